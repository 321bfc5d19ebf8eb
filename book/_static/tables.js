// A table that is too wide for the screen says that it scrolls or, if it holds prose, stacks its rows.
function stack(table) {
  const headings = [...table.querySelectorAll("thead th")];
  for (const row of table.querySelectorAll("tbody tr")) {
    for (const cell of row.cells) {
      const label = Object.assign(document.createElement("div"), { className: "cell-label" });
      label.append(...(headings[cell.cellIndex]?.cloneNode(true).childNodes ?? []));
      cell.prepend(label);
    }
  }
}

function watch(table) {
  const frame = table.parentElement;
  const cue = Object.assign(document.createElement("p"), { className: "scroll-cue", hidden: true });
  cue.textContent = "The table scrolls sideways →";
  frame.before(cue);
  const longest = Math.max(...[...table.querySelectorAll("td")].map((cell) => cell.innerText.length));
  const hasProse = longest > 40;
  if (hasProse) stack(table);
  new ResizeObserver(() => requestAnimationFrame(() => {
    table.classList.remove("stacked");
    const cramped = frame.scrollWidth > frame.clientWidth + 1 || (longest > 80 && table.rows[0].cells.length > 2);
    table.classList.toggle("stacked", hasProse && frame.clientWidth < 500 && cramped);
    cue.hidden = frame.scrollWidth <= frame.clientWidth + 1;
  })).observe(frame);
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  document.querySelectorAll("article table.table:not(.live table)").forEach(watch);
});
