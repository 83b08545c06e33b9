// Draws one slice on a 2D canvas. Places on a slice are in mm from its top left corner.
const OUTLINE = [86, 180, 233, 255];
const FLUID = [0, 200, 160, 200];
const VESSEL = [110, 20, 255, 255];
const LESIONS = [null, [240, 228, 66, 200], [190, 80, 220, 200]];
const LOBES = [null, [0, 158, 115, 200], [230, 159, 0, 200], [0, 114, 178, 200], [204, 121, 167, 200], [86, 180, 233, 200]];
const BRUSHES = { 0: "#000a", 1: "#f0e44299", 2: "#be50dc99", 4: "#00c8a099" };

export class Drawing {
  #layer = document.createElement("canvas");

  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
  }

  /** The place under a pointer. */
  placeOf({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const scale = this.canvas.width / box.width;
    const point = new DOMPoint((clientX - box.left) * scale, (clientY - box.top) * scale);
    const { x, y } = this.transform.inverse().transformPoint(point);
    return [x, y];
  }

  slice(slice, map, { view, opacity, window, zoom, centre }) {
    const { canvas, context } = this;
    canvas.width = canvas.height = Math.round(canvas.clientWidth * Math.min(devicePixelRatio, 2));
    const [width, height] = (this.extent = [slice.columns * slice.mmX, slice.rows * slice.mmY]);
    const scale = (zoom * canvas.width) / Math.max(width, height);
    this.screenPx = canvas.width / canvas.clientWidth / scale;
    this.transform = new DOMMatrix()
      .translate(canvas.width / 2, canvas.height / 2)
      .scale(scale)
      .translate(-centre[0] * width, -centre[1] * height);
    context.setTransform(this.transform);
    this.#lay(slice, (pixels) => greys(pixels, slice.hu, window));
    context.globalAlpha = opacity / 100;
    if (view === "fused" && map) this.#lay(slice, (pixels) => lungs(pixels, slice.labels), map);
    if (view === "overlay" || view === "lobes") this.#lay(slice, (pixels) => marks(pixels, slice, view));
    context.globalAlpha = 1;
    context.lineCap = context.lineJoin = "round";
  }

  line(points, colour, width) {
    const { context } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: width });
    context.beginPath();
    for (const [x, y] of points) context.lineTo(x, y);
    context.lineTo(points.at(-1)[0] + 0.001, points.at(-1)[1]); // A single tap is a dot.
    context.stroke();
  }

  stroke({ points_xy, lesion, radius_mm }, { mmX, mmY }) {
    this.line(points_xy.map(([x, y]) => [(x + 0.5) * mmX, (y + 0.5) * mmY]), BRUSHES[lesion], 2 * radius_mm);
  }

  ruler(ends) {
    this.line(ends, "#000", 4 * this.screenPx);
    this.line(ends, "#ffd83d", 2 * this.screenPx);
  }

  ring([x, y], radius) {
    const angles = Array.from({ length: 33 }, (_, step) => (step * Math.PI) / 16);
    this.ruler(angles.map((angle) => [x + radius * Math.cos(angle), y + radius * Math.sin(angle)]));
  }

  /** With a `picture`, `fill` makes only the stencil that it shows through. */
  #lay({ rows, columns }, fill, picture) {
    const layer = Object.assign(this.#layer, { width: columns, height: rows }).getContext("2d");
    const image = layer.createImageData(columns, rows);
    fill(image.data);
    layer.putImageData(image, 0, 0);
    layer.globalCompositeOperation = "source-in";
    if (picture) layer.drawImage(picture, 0, 0, columns, rows);
    this.context.drawImage(this.#layer, 0, 0, ...this.extent);
  }
}

function greys(pixels, hu, [level, width]) {
  for (let at = 0; at < hu.length; at++) {
    pixels[4 * at] = pixels[4 * at + 1] = pixels[4 * at + 2] = 255 * ((hu[at] - level) / width + 0.5);
    pixels[4 * at + 3] = 255;
  }
}

function lungs(pixels, labels) {
  for (let at = 0; at < labels.length; at++) pixels[4 * at + 3] = labels[at] ? 255 : 0;
}

function marks(pixels, { labels, fluid, columns }, view) {
  for (let at = 0; at < labels.length; at++) {
    const label = labels[at];
    if (fluid[at] && view === "overlay") pixels.set(FLUID, 4 * at);
    if (!label) continue;
    const isEdge = !(labels[at - 1] && labels[at + 1] && labels[at - columns] && labels[at + columns]);
    const colour =
      view === "lobes"
        ? (label >> 7 ? VESSEL : LOBES[(label >> 4) & 7])
        : (isEdge ? OUTLINE : LESIONS[(label >> 2) & 3]);
    if (colour) pixels.set(colour, 4 * at);
  }
}
