"use strict";

(() => {
  const element = (id) => document.getElementById(id);
  const task = JSON.parse(element("task").textContent);
  const storageKey = `greenview-survey/${task.survey}/${task.rater}`;
  const buttons = [...element("answers").children];
  // The second half of a double click must not rate a picture that nobody has seen.
  const SETTLE_MS = 300;

  let answers = {};
  let position = 0;
  let visit = 0;
  let viewers = [];

  function notify(text) {
    element("notice").textContent = text;
    element("notice").hidden = !text;
  }

  // Reads before it writes, so that two tabs of one page do not undo each other's answers.
  function remember(changes) {
    answers = { ...answers, ...changes };
    try {
      answers = { ...answers, ...JSON.parse(localStorage.getItem(storageKey)), ...changes };
      localStorage.setItem(storageKey, JSON.stringify(answers));
    } catch {
      notify("This browser does not keep your progress. Save your answers before you close it.");
    }
  }

  function firstUnanswered() {
    const index = task.places.findIndex((place) => !answers[place.image]);
    return index < 0 ? task.places.length : index;
  }

  function goTo(index) {
    position = index;
    visit += 1;
    const place = task.places[position];
    viewers.forEach((viewer) => viewer.destroy());
    viewers = [];
    element("stage").replaceChildren();
    element("stage").hidden = element("question").hidden = !place;
    element("done").hidden = Boolean(place);
    element("back").disabled = position === 0;
    element("progress").value = Object.keys(answers).length;
    element("count").textContent = place ? `${position + 1} of ${task.places.length}` : "Finished";
    for (const button of buttons) {
      button.disabled = true;
      button.setAttribute("aria-pressed", Number(button.value) === answers[place?.image]);
    }
    if (place) load(place.script);
  }

  function load(path) {
    const script = document.createElement("script");
    script.src = path;
    script.onload = () => script.remove();
    script.onerror = () => notify(`${path} is missing. Copy or unpack the whole folder again.`);
    document.head.append(script);
  }

  // Each picture's script calls this.
  window.showPlace = async ({ image, credit, views }) => {
    const stage = element("stage");
    if (image !== task.places[position]?.image || stage.hasChildNodes()) return;
    const thisVisit = visit;
    stage.style.gridTemplateColumns = `repeat(${Math.ceil(Math.sqrt(views.length))}, 1fr)`;
    element("credit").textContent = credit && `Photo: ${credit}`;
    element("hint").textContent = views.some((view) => view.sphere) ? "Drag to look around." : "";
    const settled = new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    await Promise.all([settled, ...views.map((view) => (view.sphere ? panorama : photo)(view))]);
    if (visit === thisVisit) buttons.forEach((button) => (button.disabled = false));
  };

  function photo({ source }) {
    const image = element("stage").appendChild(new Image());
    image.alt = "The street to rate";
    image.src = source;
    return image.decode();
  }

  function panorama({ source, sphere }) {
    const viewer = pannellum.viewer(element("stage").appendChild(document.createElement("div")), {
      panorama: source,
      autoLoad: true,
      ignoreGPanoXMP: true,
      haov: 360 * sphere.width,
      vaov: 180 * sphere.height,
      vOffset: 90 - 180 * (sphere.top + sphere.height / 2),
      hfov: 90,
      // The answers would be out of reach on a full screen.
      showFullscreenCtrl: false,
    });
    viewers.push(viewer);
    return new Promise((resolve) => viewer.on("load", resolve));
  }

  function answer(score) {
    remember({ [task.places[position].image]: score });
    goTo(firstUnanswered());
  }

  function save() {
    remember({});
    const rows = task.places
      .filter((place) => answers[place.image])
      .map((place) => `${place.image},${task.rater},${answers[place.image]}\n`);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["image,rater,score\n", ...rows], { type: "text/csv" }));
    link.download = `${task.rater}.csv`;
    link.click();
  }

  buttons.forEach((button) => (button.onclick = () => answer(Number(button.value))));
  element("back").onclick = () => goTo(position - 1);
  element("save").onclick = element("finish").onclick = save;
  document.addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    buttons.find((button) => button.value === event.key)?.click();
  });

  notify("");
  remember({});
  goTo(firstUnanswered());
})();
