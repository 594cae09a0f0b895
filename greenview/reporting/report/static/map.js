// The choropleth. `data` is described in choropleth.py.

const MOST_LABELS = 40;
const [TOO_FEW, MISSING_CLASS] = [-1, -2];
const NO_COLOUR = "#7d8580";
const OPENSTREETMAP = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';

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
  pen.fillStyle = pen.strokeStyle = NO_COLOUR;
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

// Names the districts in view, but only those whose colour would still show round the name.
function districtLabels(map, districts, centres, labelOf) {
  const group = L.layerGroup();
  const areaOf = (box) => box.getSize().x * box.getSize().y;
  function place() {
    group.clearLayers();
    if (!map.hasLayer(group)) return;
    const view = map.getBounds();
    const inView = [...centres.keys()].filter((index) => view.contains(centres[index]));
    const placed = [];
    for (const index of inView.length <= MOST_LABELS ? inView : []) {
      const options = { permanent: true, direction: "center", className: "place", opacity: 1 };
      const label = L.tooltip(centres[index], options).setContent(labelOf(index)).addTo(group);
      const { left, top, right, bottom } = label.getElement().getBoundingClientRect();
      const box = L.bounds([left, top], [right, bottom]);
      const extent = districts[index].getBounds();
      const room = L.bounds(map.project(extent.getNorthWest()), map.project(extent.getSouthEast()));
      const fits = 5 * areaOf(box) < areaOf(room) && box.getSize().x < 1.2 * room.getSize().x;
      if (fits && !placed.some((other) => other.overlaps(box))) placed.push(box);
      else label.getElement().hidden = true;
    }
  }
  map.on("moveend", place);
  return group.on("add", place);
}

function photoNumber(position, number) {
  const icon = L.divIcon({ className: "photo-number", html: String(number), iconSize: [24, 24] });
  return L.marker(position, { icon, interactive: false, keyboard: false });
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

// Streets as thin lines to find one's way by, or as thick ones in a layer's colours.
function streetLines(map, streets) {
  const group = L.layerGroup().addTo(map);
  const draw = (lines, style) => L.polyline(lines.flat(), { ...style, interactive: false }).addTo(group);
  let coloured = [];
  const weight = () => Math.min(Math.max(map.getZoom() - 10.5, 1.5), 6);
  map.on("zoomend", () => group.eachLayer((line) => "edge" in line.options && line.setStyle({ weight: weight() + line.options.edge })));
  return {
    paint({ colours, streets: classes }) {
      group.clearLayers();
      draw(streets, { color: "#1b2621", opacity: 0.28, weight: 0.8 });
      coloured = classes ? [...streets.keys()].filter((index) => classes[index] >= 0) : [];
      const thick = (indices, color, edge) =>
        draw(indices.map((index) => streets[index]), { color, edge, weight: weight() + edge });
      // A dark edge, without which the palest class would not show.
      thick(coloured, "#3c4741", 1.6);
      colours.forEach((colour, shade) => thick(coloured.filter((index) => classes[index] === shade), colour, 0));
    },
    // The index of a coloured street under this position, if there is one.
    at(position) {
      const squeeze = Math.cos((position.lat * Math.PI) / 180);
      const flat = ({ lat, lng }) => L.point(lng * squeeze, lat);
      const reach = (8 * 360 * squeeze) / (256 * 2 ** map.getZoom());
      const here = flat(position);
      const touches = (line) =>
        line.some((end, at) => at && L.LineUtil.pointToSegmentDistance(here, flat(line[at - 1]), flat(end)) < reach);
      return coloured.find((index) => streets[index].some(touches));
    },
  };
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
  if (data.usesOpenStreetMap) map.attributionControl.addAttribution(OPENSTREETMAP);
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
  const pointsAt = decode(data.points);
  const bounds = L.featureGroup(districts).getBounds();
  for (const point of pointsAt) bounds.extend(point);
  const fit = (area = bounds, margin = 12) =>
    map.fitBounds(area, { padding: [margin, margin], maxZoom: 17, animate: false });
  fit();
  addWholeAreaButton(map, fit);
  keepViewOnPaper(map);
  thinBordersWhenFar(map, districts);

  const textures = {
    [TOO_FEW]: texture("too-few", (pen) => pen.stroke(new Path2D("M-1 9L9-1M-1 1L1-1M7 9L9 7"))),
    [MISSING_CLASS]: texture("missing", (pen) => pen.fillRect(3, 3, 1.3, 1.3)),
  };
  const base = L.tileLayer(`${data.tileServer}/{z}/{x}/{y}.png`, { attribution: OPENSTREETMAP, maxZoom: 19 });
  let layer = data.layers[0];

  const colourOf = (kind) => (index) => layer.colours[layer[kind]?.[index]] ?? NO_COLOUR;
  const streetsAt = data.streets.map((lines) => lines.map(decode));
  const streets = streetLines(map, streetsAt);
  const photos = decode(data.photos).map((position, index) => photoNumber(position, index + 1));
  const overlays = {
    labels: districtLabels(map, districts, decode(data.centres), labelOf),
    points: new Dots(pointsAt, colourOf("points"), { diamonds: true }),
    photos: L.layerGroup(photos),
  };

  function paint() {
    const fillOpacity = map.hasLayer(base) ? 0.7 : 1;
    districts.forEach((district, index) => {
      const shade = layer.districts?.[index];
      const fillColor = layer.colours[shade] ?? textures[shade] ?? "white";
      district.setStyle({ fillColor, fillOpacity: layer.districts ? fillOpacity : 0.5 });
    });
    streets.paint(layer);
    for (const mark of marks) mark.bringToFront();
    overlays.dots?.draw();
    overlays.points.draw();
  }

  for (const district of districts) district.addTo(map);
  // The white edge shows on dark green to a reader who cannot tell it from purple.
  const marks = [{ color: "white", weight: 7 }, { color: "#b4008c", weight: 3 }].map((style) =>
    L.polyline([], { ...style, interactive: false }),
  );

  const hint = L.tooltip({ direction: "top", offset: [0, -8] });
  let hovered = null;
  districts.forEach((district, index) => {
    district.on({ mouseover: () => (hovered = index), mouseout: () => (hovered = null) });
  });
  map.on("mousemove click", ({ latlng, containerPoint }) => {
    const textContent = data.labels.points[overlays.points.at(containerPoint)] || data.labels.streets[streets.at(latlng)];
    if (textContent) hint.setContent(Object.assign(document.createElement("bdi"), { textContent }));
    else if (hovered !== null) hint.setContent(labelOf(hovered));
    else return hint.remove();
    hint.setLatLng(latlng).addTo(map);
  });
  map.on("mouseout", () => hint.remove());

  return {
    colourBy(index) {
      layer = data.layers[index];
      paint();
    },
    show(name, shown) {
      // A city's dots take a moment to lay out, so that waits until they are wanted.
      if (shown) (overlays[name] ??= new Dots(decode(data.dots), colourOf("dots"))).addTo(map);
      else overlays[name]?.remove();
    },
    showBase(shown, onTrouble) {
      if (shown) base.once("tileerror", onTrouble).addTo(map);
      else base.remove();
      paint();
    },
    mark(index) {
      for (const mark of marks) mark.setLatLngs(data.districts[index].map(decode)).addTo(map);
    },
    zoomTo: (index) => fit(districts[index].getBounds(), 40),
    showPlace(kind, index) {
      const lines = kind === "streets" ? streetsAt[index] : [[pointsAt[index]]];
      const extent = L.latLngBounds(lines.flat());
      fit(extent, 90);
      // A frame round it, since a line on it would hide its colour.
      const [from, to] = [extent.getNorthWest(), extent.getSouthEast()].map((corner, at) =>
        map.unproject(map.project(corner).add(at ? [14, 14] : [-14, -14])),
      );
      const frame = [from, [from.lat, to.lng], to, [to.lat, from.lng], from];
      for (const mark of marks) mark.setLatLngs(frame).addTo(map);
    },
    showPhoto(index) {
      for (const mark of marks) mark.remove();
      photos.forEach((photo, other) => photo.getElement().classList.toggle("marked", other === index));
      map.setView(photos[index].getLatLng(), Math.min(map.getBoundsZoom(bounds) + 1, 17), { animate: false });
    },
  };
}
