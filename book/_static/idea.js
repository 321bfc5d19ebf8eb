// The front page's picture holds every stop of its slider. Show one, in place of the still picture.
for (const figure of document.querySelectorAll(".idea-figure")) {
  const captions = JSON.parse(figure.dataset.captions);
  const slider = Object.assign(document.createElement("input"), { type: "range", max: captions.length - 1, value: figure.dataset.start });
  const label = Object.assign(document.createElement("label"), { textContent: "Noise on the weights" });
  const numbers = document.createElement("output");
  label.append(slider);
  figure.append(label, numbers);
  slider.oninput = () => {
    for (const part of figure.querySelectorAll("[id^='stop-']")) {
      part.style.display = part.id.split("-")[1] === slider.value ? "" : "none";
    }
    numbers.replaceChildren(...captions[slider.value].map((words) => Object.assign(document.createElement("span"), { textContent: words })));
    slider.setAttribute("aria-valuetext", captions[slider.value].join(", "));
  };
  slider.oninput();
  figure.hidden = false;
  figure.closest(".book-figure").classList.add("moving");
}
