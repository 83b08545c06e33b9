// Draws one slice on a 2D canvas. Places on a slice are in mm from its top left corner.
import { writeLabels } from "./labels.js";

const OUTLINE = [86, 180, 233, 255];
const FLUID = [0, 200, 160, 200];
const FREE_AIR = [255, 150, 40, 200];
const VESSEL = [110, 20, 255, 255];
const LESIONS = [null, [240, 228, 66, 200], [190, 80, 220, 200]];
const LOBES = [null, [0, 158, 115, 200], [230, 159, 0, 200], [0, 114, 178, 200], [204, 121, 167, 200], [86, 180, 233, 200]];
const BRUSHES = { 0: "#000a", 1: "#f0e44299", 2: "#be50dc99", 4: "#00c8a099" };

export class Drawing {
  #layer = document.createElement("canvas");
  #picture = document.createElement("canvas");
  #made = []; // What the picture is of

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
    const density = (this.density = Math.min(devicePixelRatio, 2));
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((px) => Math.round(px * density));
    const [width, height] = (this.extent = [slice.columns * slice.mmX, slice.rows * slice.mmY]);
    const scale = zoom * Math.min(canvas.width / width, canvas.height / height);
    this.screenPx = density / scale;
    this.transform = new DOMMatrix()
      .translate(canvas.width / 2, canvas.height / 2)
      .scale(scale)
      .translate(-centre[0] * width, -centre[1] * height);
    context.setTransform(this.transform);
    context.drawImage(this.#pictureOf(slice, map, view, opacity, window), 0, 0, width, height);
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

  /** Each is a text, and the places that it is about. */
  labels(labels) {
    const onScreen = ([x, y]) => this.transform.transformPoint({ x, y });
    const pointsOf = (places) => places.map(onScreen).map(({ x, y }) => [x / this.density, y / this.density]);
    writeLabels(this.context, this.density, labels.map(([text, places]) => ({ text, points: pointsOf(places) })));
  }

  ring([x, y], radius) {
    const angles = Array.from({ length: 33 }, (_, step) => (step * Math.PI) / 16);
    this.ruler(angles.map((angle) => [x + radius * Math.cos(angle), y + radius * Math.sin(angle)]));
  }

  /** Where the other planes cut this one. It leaves the place itself clear. */
  cross([x, y]) {
    const [near, far] = [10, 24].map((px) => px * this.screenPx);
    for (const [dx, dy] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
      this.line([near, far].map((mm) => [x + dx * mm, y + dy * mm]), "#ff9d3c", 1.5 * this.screenPx);
    }
  }

  /** The slice as a canvas of its own size. It is cached, since a moving pointer redraws often. */
  #pictureOf(slice, map, view, opacity, window) {
    const wanted = [slice.hu, map, view, opacity, ...window];
    if (wanted.every((part, at) => part === this.#made[at])) return this.#picture;
    this.#made = wanted;
    const picture = Object.assign(this.#picture, { width: slice.columns, height: slice.rows }).getContext("2d");
    const lay = (fill, through) => picture.drawImage(this.#layerOf(slice, fill, through), 0, 0);
    lay((pixels) => greys(pixels, slice.hu, window));
    picture.globalAlpha = opacity / 100;
    if (view === "fused" && map) lay((pixels) => lungs(pixels, slice.labels), map);
    if (view === "overlay" || view === "lobes") lay((pixels) => marks(pixels, slice, view));
    return this.#picture;
  }

  /** With a `picture`, `fill` makes only the stencil that it shows through. */
  #layerOf({ rows, columns }, fill, picture) {
    const layer = Object.assign(this.#layer, { width: columns, height: rows }).getContext("2d");
    const image = layer.createImageData(columns, rows);
    fill(image.data);
    layer.putImageData(image, 0, 0);
    layer.globalCompositeOperation = "source-in";
    if (picture) layer.drawImage(picture, 0, 0, columns, rows);
    return this.#layer;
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
    if (fluid[at] && view === "overlay") pixels.set(fluid[at] & 3 ? FLUID : FREE_AIR, 4 * at);
    if (!label) continue;
    const isEdge = !(labels[at - 1] && labels[at + 1] && labels[at - columns] && labels[at + columns]);
    const colour =
      view === "lobes"
        ? (label >> 7 ? VESSEL : LOBES[(label >> 4) & 7])
        : (isEdge ? OUTLINE : LESIONS[(label >> 2) & 3]);
    if (colour) pixels.set(colour, 4 * at);
  }
}
