// Captures as dots on one canvas. Leaflet's own markers are an object each, too slow for a city.

const MOST_ROUND_DOTS = 5000;

const Dots = L.Layer.extend({
  // `colourOf` takes the index of a position.
  initialize(positions, colourOf) {
    this.colourOf = colourOf;
    this.world = positions.map((position) => L.CRS.EPSG3857.latLngToPoint(position, 0));
    this.canvas = L.DomUtil.create("canvas", "dots");
  },

  onAdd(map) {
    map.getPane("markerPane").append(this.canvas);
    this.draw();
  },

  onRemove() {
    this.canvas.remove();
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
    const inView = [];
    this.world.forEach((point, index) => {
      const x = point.x * scale - corner.x;
      const y = point.y * scale - corner.y;
      if (x >= 0 && y >= 0 && x <= size.x && y <= size.y) inView.push({ x, y, index });
    });

    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.sqrt((size.x * size.y) / inView.length) / 7;
    for (const { x, y, index } of inView) {
      pen.fillStyle = this.colourOf(index);
      if (inView.length > MOST_ROUND_DOTS) {
        pen.fillRect(x - 1, y - 1, 2, 2);
        continue;
      }
      pen.beginPath();
      pen.arc(x, y, Math.min(Math.max(radius, 2), 4.5), 0, 2 * Math.PI);
      // A light ring round a dark one stands out from a district of any shade.
      Object.assign(pen, { strokeStyle: "white", lineWidth: 2.5 }).stroke();
      pen.fill();
      Object.assign(pen, { strokeStyle: "#1b2621", lineWidth: 0.7 }).stroke();
    }
  },
});
