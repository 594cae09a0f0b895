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
  const table = districtTable((index) => {
    choose(index);
    map.zoomTo(index);
    byId("where").scrollIntoView();
    byId("chosen").focus({ preventScroll: true });
  });
  const map = districtMap(JSON.parse(byId("map-data").textContent), table.nameOf, choose);

  function choose(index) {
    table.mark(index);
    map.mark(index);
    const figures = document.createElement("dl");
    for (const { label, text } of table.figuresOf(index)) {
      figures.append(element("dt", label), element("dd", text));
    }
    const { textContent, lang } = table.nameOf(index);
    byId("chosen").replaceChildren(element("h3", textContent, lang), figures);
  }

  follow("measure", ({ selectedIndex }) => {
    map.colourBy(selectedIndex);
    document.querySelectorAll(".legend").forEach((legend, index) => {
      legend.hidden = index !== selectedIndex;
    });
  });
  follow("show-dots", ({ checked }) => map.showDots(checked));
  byId("show-base")?.addEventListener("change", ({ target }) => {
    byId("base-trouble").hidden = true;
    map.showBase(target.checked, () => (byId("base-trouble").hidden = false));
  });
}

document.documentElement.classList.add("js");
follow("show-masks", ({ checked }) => byId("samples").classList.toggle("unmasked", !checked));
if (byId("map")) linkTableAndMap();
