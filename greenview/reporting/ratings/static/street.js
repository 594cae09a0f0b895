"use strict";

// Shows a street: a panorama to turn, or flat views side by side.

const ENLARGED_AT_LEAST = 1.6;
// Without a viewer, a panorama is shown this many degrees high.
const STRIP_DEGREES = 90;

let hasWebGL = Boolean(document.createElement("canvas").getContext("webgl"));

async function picture(source) {
  const image = Object.assign(new Image(), { src: source, alt: "The street to rate", draggable: false });
  await image.decode();
  return image;
}

function centre(box) {
  box.scrollTo((box.scrollWidth - box.clientWidth) / 2, (box.scrollHeight - box.clientHeight) / 2);
}

async function flatView(cell, { source }) {
  const image = await picture(source);
  const button = cell.appendChild(Object.assign(document.createElement("button"), { className: "view" }));
  button.append(image);
  button.setAttribute("aria-expanded", false);
  button.onclick = () => {
    const enlarged = cell.classList.toggle("enlarged");
    const scales = [cell.offsetWidth / image.naturalWidth, cell.offsetHeight / image.naturalHeight];
    const scale = Math.max(...scales, ENLARGED_AT_LEAST * Math.min(...scales));
    button.style.width = enlarged ? `${scale * image.naturalWidth}px` : "";
    button.setAttribute("aria-expanded", enlarged);
    centre(cell);
  };
  cell.aspect = image.naturalWidth / image.naturalHeight;
  return "Press a picture to enlarge it, and again to go back.";
}

async function strip(cell, { source, sphere }) {
  const image = await picture(source);
  image.style.height = `${Math.max(100, (100 * 180 * sphere.height) / STRIP_DEGREES)}%`;
  Object.assign(cell, { className: "strip", tabIndex: 0 }).replaceChildren(image);
  cell.onpointermove = (event) => {
    if (event.pointerType === "mouse" && event.buttons) cell.scrollBy(-event.movementX, -event.movementY);
  };
  centre(cell);
  return "Drag or scroll sideways to look around.";
}

async function panorama(cell, view, signal) {
  if (!hasWebGL) return strip(cell, view);
  const { source, sphere } = view;
  const viewer = pannellum.viewer(cell.appendChild(document.createElement("div")), {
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
  signal.addEventListener("abort", () => viewer.destroy());
  hasWebGL = await new Promise((resolve) => {
    viewer.on("load", () => resolve(true)).on("error", () => resolve(false));
  });
  return hasWebGL ? "Drag to look around." : strip(cell, view);
}

// Takes the number of columns that makes the pictures largest.
function arrange() {
  const stage = byId("stage");
  const count = stage.children.length;
  const aspect = stage.firstElementChild?.aspect ?? 1;
  const width = (columns) =>
    Math.min(stage.offsetWidth / columns, (aspect * stage.offsetHeight) / Math.ceil(count / columns));
  const choices = Array.from(stage.children, (_, index) => index + 1);
  stage.style.setProperty("--columns", choices.reduce((a, b) => (width(b) > width(a) ? b : a), 1));
}

new ResizeObserver(arrange).observe(byId("stage"));
askQuestions(async ({ views }, stage, signal) => {
  const cells = views.map(() => stage.appendChild(document.createElement("div")));
  const hints = await Promise.all(
    views.map((view, index) => (view.sphere ? panorama : flatView)(cells[index], view, signal)),
  );
  arrange();
  return hints[0];
});
