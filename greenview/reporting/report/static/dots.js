// Captures as dots, or points as diamonds, on one canvas.
// Leaflet's own markers are an object each, too slow for a city.

const MOST_ROUND_DOTS = 5000;

const Dots = L.Layer.extend({
  // `colourOf` takes the index of a position.
  initialize(positions, colourOf, { diamonds = false } = {}) {
    Object.assign(this, { colourOf, diamonds, inView: [] });
    this.world = positions.map((position) => L.CRS.EPSG3857.latLngToPoint(position, 0));
    this.canvas = L.DomUtil.create("canvas", "dots");
  },

  onAdd(map) {
    map.getPane("markerPane").append(this.canvas);
    this.draw();
  },

  onRemove() {
    this.canvas.remove();
    this.inView = [];
  },

  // The index of a dot under this point of the map's container, if there is one.
  at({ x, y }) {
    return this.inView.findLast((dot) => Math.hypot(dot.x - x, dot.y - y) < 9)?.index;
  },

  getEvents() {
    return { zoomstart: () => (this.canvas.hidden = true), moveend: this.draw };
  },

  draw() {
    const map = this._map;
    if (!map) return;
    const { canvas } = this;
    const size = map.getSize();
    Object.assign(canvas, {
      width: size.x * devicePixelRatio,
      height: size.y * devicePixelRatio,
      hidden: false,
    });
    Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));

    const scale = 2 ** map.getZoom();
    const corner = map.getPixelBounds().min;
    const inView = (this.inView = []);
    this.world.forEach((point, index) => {
      const x = point.x * scale - corner.x;
      const y = point.y * scale - corner.y;
      if (x >= 0 && y >= 0 && x <= size.x && y <= size.y) inView.push({ x, y, index });
    });

    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.min(Math.max(Math.sqrt((size.x * size.y) / inView.length) / 12, 2), 4);
    for (const { x, y, index } of inView) {
      pen.fillStyle = this.colourOf(index);
      if (inView.length > MOST_ROUND_DOTS) {
        pen.fillRect(x - 1, y - 1, 2, 2);
        continue;
      }
      pen.beginPath();
      if (this.diamonds) {
        for (const [dx, dy] of [[0, -2], [2, 0], [0, 2], [-2, 0]]) pen.lineTo(x + dx * radius, y + dy * radius);
        pen.closePath();
      } else {
        pen.arc(x, y, radius, 0, 2 * Math.PI);
      }
      // A light ring round a dark one stands out from a district of any shade.
      Object.assign(pen, { strokeStyle: "white", lineWidth: 2.5 }).stroke();
      pen.fill();
      Object.assign(pen, { strokeStyle: "#1b2621", lineWidth: 0.7 }).stroke();
    }
  },
});
