// The slice viewer. An element of its own, so that it also works when it arrives live.
import { Drawing } from "./drawing.js";
import { listen } from "./gestures.js";
import { fromHash, toHash } from "./link.js";
import { PLANES, Slices } from "./slices.js";
import { Strokes } from "./strokes.js";

const BRUSHES = { erase: 0, ggo: 1, consolidation: 2, fluid: 4 }; // The value that each paints
const DRAG_PX_PER_SLICE = 5;
const MOST_POINTS = 2000;
const UPDATE_ADDRESS_MS = 300;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class SliceViewer extends HTMLElement {
  #slice; // The one on screen
  #marks = { landing: [] }; // Drawn over it: pointer, ruler, stroke, and strokes just saved
  #frame;
  #addressTimer;
  #page = new AbortController();

  connectedCallback() {
    const { url, draft, keySlice } = (this.text = this.dataset);
    [this.counts, this.spacing] = [this.text.counts, this.text.spacing].map((list) => list.split(",").map(Number));
    this.controls = this.querySelector("form").elements;
    this.state = {
      plane: "axial",
      at: [Number(keySlice), ...[1, 2].map((axis) => Math.round(0.55 * (this.counts[axis] ?? 0)))],
      view: "overlay",
      opacity: 60,
      window: [-600, 1500],
      zoom: 1,
      centre: [0.5, 0.5],
      mark: 0,
    };
    this.drawing = new Drawing(this.querySelector("canvas"));
    this.slices = new Slices(url, draft, this.counts, this.spacing, () => this.#redraw());
    this.strokes = new Strokes(url, draft, (changed) => this.#marksChanged(changed), (status) => this.#say(status));
    this.#listen();
    // The picture in the page comes first, on a slow line.
    const first = this.querySelector("img");
    first.decode().catch(() => {}).then(() => {
      this.isStarted = true;
      this.slices.loadPreview();
      this.strokes.load().catch(() => {});
      this.#followLink();
    });
  }

  disconnectedCallback() {
    this.#page.abort();
  }

  get axis() {
    return PLANES.indexOf(this.state.plane);
  }

  set(changes) {
    const state = Object.assign(this.state, changes);
    if (this.counts.length === 1) state.plane = "axial";
    state.at = state.at.map((index, axis) => clamp(Math.round(index), 0, (this.counts[axis] ?? 1) - 1));
    state.window = [clamp(Math.round(state.window[0]), -1024, 3071), clamp(Math.round(state.window[1]), 10, 4096)];
    [state.zoom, state.opacity] = [clamp(state.zoom, 1, 12), clamp(state.opacity, 0, 100)];
    state.centre = state.centre.map((share) => clamp(share, 0.5 / state.zoom, 1 - 0.5 / state.zoom));
    if (changes.at || changes.plane) this.#marks.ruler = undefined;
    this.#redraw();
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => history.replaceState(null, "", toHash(state)), UPDATE_ADDRESS_MS);
  }

  scroll(step) {
    if (this.#marks.stroke) return;
    this.set({ at: this.state.at.with(this.axis, this.state.at[this.axis] + step), mark: 0 });
  }

  /** The place under `pointer` stays where it is. */
  zoomBy(factor, pointer) {
    if (!this.#slice) return;
    const { zoom, centre } = this.state;
    const kept = zoom / clamp(zoom * factor, 1, 12);
    const fixed = pointer ? this.drawing.placeOf(pointer).map((mm, i) => mm / this.drawing.extent[i]) : centre;
    this.set({ zoom: zoom * factor, centre: centre.map((share, i) => fixed[i] + (share - fixed[i]) * kept) });
  }

  shiftWindow(level, width) {
    this.set({ window: [this.state.window[0] + level, this.state.window[1] + width] });
  }

  resetView() {
    this.set({ zoom: 1, window: [-600, 1500] });
  }

  undo() {
    if (this.controls.undo) this.strokes.undo();
    this.#redraw();
  }

  point(event) {
    this.#marks.pointer = event && this.#slice ? this.drawing.placeOf(event) : undefined;
    this.#redraw();
  }

  startDrag(tool = this.controls.tool.value, start) {
    if (!this.#slice) return undefined;
    if (tool in BRUSHES) return this.#startStroke(BRUSHES[tool], start);
    const [from, index] = [this.drawing.placeOf(start), this.state.at[this.axis]];
    const moves = {
      scroll: ({ clientY }) =>
        this.scroll(index + Math.trunc((start.clientY - clientY) / DRAG_PX_PER_SLICE) - this.state.at[this.axis]),
      pan: (_, ...moved) =>
        this.set({
          centre: this.state.centre.map((share, i) => share - (moved[i] * this.drawing.screenPx) / this.drawing.extent[i]),
        }),
      window: (_, dx, dy) => this.shiftWindow(3 * dy, 4 * dx),
      ruler: (event) => (this.#marks.ruler = [from, this.drawing.placeOf(event)]),
    };
    return { move: moves[tool] };
  }

  #startStroke(lesion, start) {
    const { mmX, mmY, isRough } = this.#slice;
    if (this.axis) this.#say("axial");
    if (this.axis || isRough || this.#slice.isStale || !this.strokes.state) return undefined;
    const [radius_mm, moves_outline] = [this.controls.brush.valueAsNumber / 2, this.controls.outline.checked];
    const stroke = { slice: this.state.at[0], lesion, radius_mm, moves_outline, points_xy: [] };
    const move = (event) => {
      const [x, y] = this.drawing.placeOf(event);
      const point = [x / mmX - 0.5, y / mmY - 0.5].map((px) => Math.round(10 * px) / 10);
      if (stroke.points_xy.length < MOST_POINTS) stroke.points_xy.push(point);
    };
    const cancel = () => (this.#marks.stroke = undefined);
    move(start);
    this.#marks.stroke = stroke;
    this.controls.machine.checked = false;
    this.set({ view: "overlay" });
    const end = () => {
      cancel();
      this.#marks.landing.push(stroke);
      this.strokes.add(stroke);
    };
    return { move, cancel, end };
  }

  #listen() {
    const { signal } = this.#page;
    listen(this.drawing.canvas, this);
    this.addEventListener("input", ({ target: { name, value } }) => {
      this.slices.retry();
      if (name === "index") this.scroll(value - this.state.at[this.axis]);
      else if (name === "opacity") this.set({ opacity: Number(value) });
      else if (name === "preset") this.set({ window: value.split(",").map(Number) });
      else if (name === "plane") this.set({ plane: value, zoom: 1 });
      else this.set(name === "view" ? { view: value } : {});
    });
    const buttons = {
      closer: () => this.zoomBy(1.5),
      further: () => this.zoomBy(1 / 1.5),
      undo: () => this.undo(),
      share: () => this.#share(),
    };
    this.addEventListener("click", ({ target }) => buttons[target.name]?.());
    addEventListener("resize", () => this.#redraw(), { signal });
    addEventListener("hashchange", () => this.#followLink(), { signal });
    addEventListener("refreshed", () => this.#catchUp(), { signal });
    addEventListener("beforeunload", (event) => this.strokes.isDirty && event.preventDefault(), { signal });
    document.addEventListener("keydown", (event) => this.#undoByKey(event), { signal });
    document.addEventListener("submit", (event) => this.#signOnceSaved(event), { signal });
  }

  #undoByKey(event) {
    const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
    if (!isUndo || event.target.matches("textarea, input[type=text]")) return;
    event.preventDefault();
    this.undo();
  }

  /** A report is of the marks that the server has, so signing waits for them. */
  async #signOnceSaved(event) {
    const form = event.target;
    if (!form.matches(".sign") || !this.strokes.isDirty) return;
    event.preventDefault();
    if ("isWaiting" in form.dataset) return;
    const status = form.querySelector("[data-waiting]");
    [form.dataset.isWaiting, status.textContent] = ["", status.dataset.waiting];
    const outcome = await this.strokes.outcome;
    delete form.dataset.isWaiting;
    status.textContent = outcome === "saved" ? "" : (this.text[outcome] ?? outcome);
    if (outcome === "saved") form.requestSubmit();
  }

  #followLink() {
    const linked = fromHash(location.hash);
    if (!Object.keys(linked).length) return this.#redraw();
    this.set(linked.at ? { zoom: 1, ...linked } : linked);
    if (linked.at) this.querySelector(".frame").scrollIntoView({ block: "nearest" });
  }

  async #share() {
    history.replaceState(null, "", toHash(this.state));
    const copied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
    this.#say(copied ? "copied" : location.href);
  }

  #catchUp() {
    this.slices.retry();
    const version = Number(document.querySelector("[data-correction]")?.dataset.correction);
    if (version !== this.strokes.state?.version) this.strokes.load().catch(() => {});
    this.#redraw();
  }

  #marksChanged(slices) {
    const { opacities, version } = this.strokes.state;
    const most = Math.max(...opacities, 5);
    const bars = opacities.map((share, index) => `${index},${1 - share / most} ${index + 1},${1 - share / most}`);
    this.querySelector("polygon").setAttribute("points", `0,1 ${bars.join(" ")} ${opacities.length},1`);
    if (slices.size) this.slices.forget(slices);
    // The report is signed on the marks that this viewer shows.
    for (const field of document.querySelectorAll("[name=correction]")) field.value = version;
    this.#redraw();
  }

  #say(status) {
    this.querySelector("[role=status]").textContent = this.text[status] ?? status;
    this.#redraw();
  }

  #redraw() {
    if (!this.isStarted) return;
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = undefined;
      this.#draw();
    });
  }

  #draw() {
    const { state, controls, drawing } = this;
    const index = state.at[this.axis];
    const wanted = { fused: state.view === "fused", machine: Boolean(controls.machine?.checked) };
    const { slice, map, failed } = this.slices.get(state.plane, index, wanted);
    const place = `${state.plane} ${index}`;
    // While corrected marks are fetched, the exact slice is better than a rough one.
    const isReloading = this.#slice?.place === place && !this.#slice.isRough && (!slice || slice.isRough);
    if (isReloading) this.#slice = { ...this.#slice, isReloading };
    else if (slice) this.#slice = { ...slice, place };
    else if (this.#slice) this.#slice = { ...this.#slice, isStale: true };
    this.#showControls(index, failed);
    if (!this.#slice) return;

    this.querySelector("img")?.remove();
    drawing.slice(this.#slice, map, state);
    if (!isReloading && !this.strokes.isDirty) this.#marks.landing = [];
    const { landing, stroke, ruler, pointer } = this.#marks;
    for (const one of [...landing.filter((kept) => this.strokes.all.includes(kept)), stroke]) {
      if (one?.slice === index && !this.axis) drawing.stroke(one, this.#slice);
    }
    if (ruler) drawing.ruler(ruler);
    if (state.mark && !this.axis) drawing.ring([2, 1].map((axis) => (state.at[axis] + 0.5) * this.spacing[axis]), 14);
    if (pointer && controls.tool.value in BRUSHES) drawing.ring(pointer, controls.brush.value / 2);
    this.#showReadings();
  }

  #showControls(index, failed) {
    const { state, controls } = this;
    const count = this.counts[this.axis];
    const isShown = this.#slice && !this.#slice.isStale;
    Object.assign(this.dataset, { plane: state.plane, view: state.view });
    this.dataset.shown = !isShown ? "" : `${this.#slice.place} ${this.#slice.isRough ? "rough" : "exact"}`;
    Object.assign(controls.index, { max: count - 1, value: index });
    for (const name of ["plane", "view", "opacity"]) controls[name].value = state[name];
    controls.preset.value = String(state.window);
    if (controls.undo) controls.undo.disabled = !this.strokes.lastOwn;
    this.querySelector(".failed").hidden = !failed;
    this.querySelector(".number").textContent = `${index + 1} / ${count}`;
    this.querySelector(".caption").textContent = (!this.axis && this.strokes.state?.captions[index]) || "";
  }

  #showReadings() {
    const { ruler, pointer } = this.#marks;
    const { hu, rows, columns, mmX, mmY, isRough, isStale } = this.#slice;
    const [x, y] = pointer ? [Math.floor(pointer[0] / mmX), Math.floor(pointer[1] / mmY)] : [];
    const hasHu = this.counts.length > 1 && !isRough && !isStale && x >= 0 && x < columns && y >= 0 && y < rows;
    const length = ruler && Math.hypot(ruler[1][0] - ruler[0][0], ruler[1][1] - ruler[0][1]);
    const readings = [hasHu && `${hu[y * columns + x]} HU`, ruler && `${Math.round(length)} mm`];
    this.querySelector(".reading").textContent = readings.filter(Boolean).join(" · ");
    this.querySelector(".levels").textContent = this.counts.length > 1 ? this.state.window.join(" / ") : "";
  }
}

customElements.define("slice-viewer", SliceViewer);
