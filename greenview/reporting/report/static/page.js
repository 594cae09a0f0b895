// Joins the table, the map and their controls.

const byId = (id) => document.getElementById(id);

function element(tag, textContent, lang = "") {
  return Object.assign(document.createElement(tag), { textContent }, lang && { lang });
}

// Applies a control now, since a browser may have restored its state, and at every change.
function follow(id, apply) {
  const control = byId(id);
  if (!control) return;
  control.addEventListener("change", () => apply(control));
  apply(control);
}

function linkTableAndMap() {
  const table = districtTable((index, button) => {
    choose(index);
    map.zoomTo(index);
    visitMap(button);
  });
  const map = districtMap(JSON.parse(byId("map-data").textContent), table.nameOf, (index) => {
    choose(index);
    byId("go-back").hidden = true;
    byId("chosen").scrollIntoView({ block: "nearest" });
  });

  function describe(...content) {
    byId("chosen-figures").replaceChildren(...content);
    byId("chosen").classList.add("filled");
  }

  function choose(index) {
    table.mark(index);
    map.mark(index);
    const figures = document.createElement("dl");
    for (const { label, text } of table.figuresOf(index)) {
      figures.append(element("dt", label), element("dd", text));
    }
    const { textContent, lang } = table.nameOf(index);
    describe(element("h3", textContent, lang), figures);
  }

  // The focus stays on the button, so the next Tab goes on from where the reader was.
  function visitMap(button) {
    button.focus({ preventScroll: true });
    byId("go-back").hidden = false;
    byId("go-back").onclick = () => {
      button.scrollIntoView({ block: "center" });
      button.focus();
    };
    byId("map").scrollIntoView();
    byId("chosen").scrollIntoView({ block: "nearest" });
  }

  follow("measure", ({ selectedIndex }) => {
    map.colourBy(selectedIndex);
    document.querySelectorAll(".legend").forEach((legend, index) => {
      legend.hidden = index !== selectedIndex;
    });
    for (const words of document.querySelectorAll(".on-first-layer")) words.hidden = selectedIndex > 0;
  });
  for (const name of ["labels", "dots", "points", "photos"]) {
    follow(`show-${name}`, ({ checked }) => {
      map.show(name, checked);
      byId(`${name}-legend`)?.toggleAttribute("hidden", !checked);
    });
  }
  byId("show-base")?.addEventListener("change", ({ target }) => {
    byId("base-trouble").hidden = true;
    map.showBase(target.checked, () => (byId("base-trouble").hidden = false));
  });
  document.querySelectorAll(".where-taken").forEach((button, index) => {
    button.addEventListener("click", () => {
      if (!byId("show-photos").checked) byId("show-photos").click();
      map.showPhoto(index);
      describe(element("h3", `Photo ${button.textContent}`));
      visitMap(button);
    });
  });
}

// Leaflet's buttons are links, and the table's headings are text, which a printer repeats on
// every page. Neither answers to all the keys of a button by itself.
function pressWithKeys(event) {
  const keys = event.target.matches("a") ? [" "] : [" ", "Enter"];
  if (!event.target.matches("[role=button]") || !keys.includes(event.key)) return;
  event.preventDefault();
  event.target.click();
}

document.documentElement.classList.add("js");
addEventListener("keydown", pressWithKeys, { capture: true });
follow("show-masks", ({ checked }) => byId("samples").classList.toggle("unmasked", !checked));
linkTableAndMap();
