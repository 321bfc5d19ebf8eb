// Turn the slides from the keyboard, and shrink each one's text until it fits.
const slides = [...document.querySelectorAll(".slide")];

function overflows(content) {
  const tooWide = [content, ...content.querySelectorAll("div.math, p")].some(
    (part) => part.scrollWidth > part.clientWidth + 1,
  );
  return tooWide || content.scrollHeight > content.parentElement.clientHeight + 1;
}

// Each size is set on all the slides before any is measured, so the deck is laid out only once for it.
function fit(contents) {
  for (let size = 100; size >= 30; size -= 5) {
    // A long statement reads better in two columns than in very small type.
    for (const twoColumns of size <= 75 ? [false, true] : [false]) {
      for (const content of contents) {
        content.style.fontSize = `${size}%`;
        content.classList.toggle("two-columns", twoColumns && Boolean(content.closest(".box")));
      }
      contents = contents.filter(overflows);
    }
  }
}

async function fitAll() {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  fit([...document.querySelectorAll(".content")]);
  document.body.dataset.fitted = "yes";
}

addEventListener("load", fitAll);
addEventListener("resize", fitAll);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "f") document.documentElement.requestFullscreen();
  const now = Math.round(scrollY / innerHeight);
  const [next, previous] = [now + 1, now - 1];
  const place = {
    ArrowRight: next, ArrowDown: next, PageDown: next, " ": event.shiftKey ? previous : next,
    ArrowLeft: previous, ArrowUp: previous, PageUp: previous, Home: 0, End: slides.length - 1,
  }[event.key];
  if (place === undefined) return;
  event.preventDefault(); // the browser would glide, and a second press could stop it half way
  slides[place]?.scrollIntoView();
});
