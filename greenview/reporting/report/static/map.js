// The choropleth. `data` is described in shapes.py and choropleth.py.

const MOST_LABELS = 30;

function decodeLine(steps, stepsPerDegree) {
  const line = [];
  for (let at = 0, north = 0, east = 0; at < steps.length; at += 2) {
    north += steps[at];
    east += steps[at + 1];
    line.push(L.latLng(north / stepsPerDegree, east / stepsPerDegree));
  }
  return line;
}

// Gives a fill for the map, and paints the same on the legend's swatches of that class.
function texture(name, draw) {
  const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
  const pen = tile.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, 8, 8);
  pen.fillStyle = pen.strokeStyle = "#7d8580";
  draw(pen);
  for (const swatch of document.querySelectorAll(`.legend .${name}`)) {
    swatch.style.background = `url(${tile.toDataURL()})`;
  }
  return pen.createPattern(tile, "repeat");
}

function addWholeAreaButton(map, fit) {
  const control = L.control({ position: "topleft" });
  control.onAdd = () => {
    const bar = L.DomUtil.create("div", "leaflet-bar");
    const link = L.DomUtil.create("a", "whole-area", bar);
    Object.assign(link, { href: "#", textContent: "⌂", title: "Show the whole area" });
    link.setAttribute("role", "button");
    link.setAttribute("aria-label", link.title);
    L.DomEvent.disableClickPropagation(bar).on(link, "click", (event) => {
      event.preventDefault();
      fit();
    });
    return bar;
  };
  control.addTo(map);
}

// Names each district where there is room, and leaves out a name that would cover another.
function addLabels(map, centres, labelOf) {
  const labels = centres.map((centre, index) =>
    L.tooltip(centre, { permanent: true, direction: "center", className: "place", opacity: 1 })
      .setContent(labelOf(index))
      .addTo(map)
      .getElement(),
  );
  function declutter() {
    const placed = [];
    for (const label of labels) {
      const { left, top, right, bottom } = label.getBoundingClientRect();
      const box = L.bounds([left, top], [right, bottom]);
      const fits = !placed.some((other) => other.overlaps(box));
      label.style.visibility = fits ? "" : "hidden";
      if (fits) placed.push(box);
    }
  }
  map.on("moveend", declutter);
  declutter();
}

// The borders of many small districts would hide their colours until the reader zooms in.
function thinBordersWhenFar(map, districts) {
  const wholeZoom = map.getZoom();
  function thin() {
    const weight = Math.min(1, 2 ** (1 + map.getZoom() - wholeZoom) / districts.length ** 0.25);
    for (const district of districts) district.setStyle({ weight });
  }
  map.on("zoomend", thin);
  thin();
}

function keepViewOnPaper(map) {
  const element = map.getContainer();
  let centre, zoom;
  addEventListener("beforeprint", () => {
    [centre, zoom] = [map.getCenter(), map.getZoom()];
    const bounds = map.getBounds();
    element.classList.add("for-paper");
    map.invalidateSize().fitBounds(bounds, { animate: false });
    // Chromium prints fresh strokes on opaque white, so the dots would hide the districts.
    // Plain pixels keep their transparency.
    for (const canvas of element.querySelectorAll("canvas")) {
      const pen = canvas.getContext("2d");
      pen.putImageData(pen.getImageData(0, 0, canvas.width, canvas.height), 0, 0);
    }
  });
  addEventListener("afterprint", () => {
    element.classList.remove("for-paper");
    map.invalidateSize().setView(centre, zoom, { animate: false });
  });
}

function districtMap(data, nameOf, onChoose) {
  const decode = (steps) => decodeLine(steps, data.stepsPerDegree);
  const map = L.map("map", {
    preferCanvas: true,
    zoomAnimation: false,
    zoomSnap: 0,
    maxZoom: 19,
    scrollWheelZoom: false,
  });
  // Otherwise scrolling down the page would get caught in the map.
  map.on("focus", () => map.scrollWheelZoom.enable());
  map.on("blur", () => map.scrollWheelZoom.disable());
  map.attributionControl.setPrefix("Leaflet");
  if (data.usesOpenStreetMap) map.attributionControl.addAttribution(data.baseMap.credit);
  L.control.scale({ imperial: false }).addTo(map);

  // Leaflet puts a string into the page as HTML, so a name goes in only as an element.
  function labelOf(index) {
    const { textContent, lang } = nameOf(index);
    return Object.assign(document.createElement("bdi"), { textContent, lang });
  }

  // More smoothing would open cracks between small neighbours.
  const outline = { color: "#77837c", smoothFactor: 0.3 };
  const districts = data.districts.map((rings, index) =>
    L.polygon(rings.map((ring) => [decode(ring)]), outline).on("click", () => onChoose(index)),
  );
  const bounds = L.featureGroup(districts).getBounds();
  const fit = (area = bounds, margin = 12) =>
    map.fitBounds(area, { padding: [margin, margin], maxZoom: 17, animate: false });
  fit();
  addWholeAreaButton(map, fit);
  keepViewOnPaper(map);
  thinBordersWhenFar(map, districts);

  const textures = {
    [data.tooFew]: texture("too-few", (pen) => pen.stroke(new Path2D("M-1 9L9-1M-1 1L1-1M7 9L9 7"))),
    [data.missing]: texture("missing", (pen) => pen.fillRect(3, 3, 1.3, 1.3)),
  };
  const base = L.tileLayer(data.baseMap.tiles, { attribution: data.baseMap.credit, maxZoom: 19 });
  let layer = data.layers[0];
  let dots = null;

  function paint() {
    const fillOpacity = map.hasLayer(base) ? 0.7 : 1;
    districts.forEach((district, index) => {
      const shade = layer.classes[index];
      district.setStyle({ fillColor: layer.colours[shade] ?? textures[shade], fillOpacity });
    });
    dots?.draw();
  }

  paint();
  for (const district of districts) district.addTo(map);
  const streetStyle = { color: "#1b2621", opacity: 0.28, weight: 0.8, interactive: false };
  if (data.streets.length) L.polyline(data.streets.map(decode), streetStyle).addTo(map);
  // The white edge shows on dark green to a reader who cannot tell it from purple.
  const marks = [{ color: "white", weight: 7 }, { color: "#b4008c", weight: 3 }].map((style) =>
    L.polygon([], { ...style, fill: false, interactive: false }),
  );
  if (data.named && districts.length <= MOST_LABELS) addLabels(map, decode(data.centres), labelOf);

  const hint = L.tooltip({ direction: "top", offset: [0, -8] });
  districts.forEach((district, index) => {
    district.on("mousemove", ({ latlng }) => {
      hint.setContent(labelOf(index)).setLatLng(latlng).addTo(map);
    });
    district.on("mouseout", () => hint.remove());
  });

  // Dots have the colours of the first measure, and would mislead beside another's legend.
  const dotColour = (index) =>
    layer === data.layers[0] ? layer.colours[data.dotClasses[index]] ?? "#56635c" : "#56635c";

  return {
    colourBy(index) {
      layer = data.layers[index];
      paint();
    },
    showDots(shown) {
      if (shown) (dots ??= new Dots(decode(data.dots), dotColour)).addTo(map);
      else dots?.remove();
    },
    showBase(shown, onTrouble) {
      if (shown) base.once("tileerror", onTrouble).addTo(map);
      else base.remove();
      paint();
    },
    mark(index) {
      for (const mark of marks) mark.setLatLngs(districts[index].getLatLngs()).addTo(map);
    },
    zoomTo: (index) => fit(districts[index].getBounds(), 70),
  };
}
