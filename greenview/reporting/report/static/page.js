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
  const data = JSON.parse(byId("map-data").textContent);
  const map = districtMap(data, table.nameOf, (index) => {
    choose(index);
    byId("go-back").hidden = true;
    byId("chosen").scrollIntoView({ block: "nearest" });
  });

  function describe(...content) {
    byId("chosen-figures").replaceChildren(...content);
    byId("chosen").classList.add("filled");
  }

  function describeRow(row, { tHead }) {
    const figures = document.createElement("dl");
    for (const heading of [...tHead.rows[0].cells].slice(1)) {
      const pair = figures.appendChild(document.createElement("div"));
      pair.append(element("dt", heading.textContent), element("dd", row.cells[heading.cellIndex].textContent));
    }
    const name = row.querySelector("button");
    describe(element("h3", name.textContent, name.closest("[lang]")?.lang), figures);
  }

  function choose(index) {
    table.mark(index);
    map.mark(index);
    describeRow(table.nameOf(index).closest("tr"), byId("district-table"));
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
    for (const words of document.querySelectorAll("[data-colours]")) {
      words.hidden = !(words.dataset.colours in data.layers[selectedIndex]);
    }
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
  for (const button of document.querySelectorAll("[data-kind]")) {
    button.addEventListener("click", () => {
      const { kind, index } = button.dataset;
      const measure = byId("measure");
      if (!(kind in data.layers[measure.selectedIndex])) {
        measure.selectedIndex = data.layers.findIndex((layer) => kind in layer);
        measure.dispatchEvent(new Event("change"));
      }
      map.showPlace(kind, index);
      describeRow(button.closest("tr"), button.closest("table"));
      visitMap(button);
    });
  }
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
