// The slice viewer. It is a custom element, so it also starts when a live update adds it to the page.
import { Annotations } from "./annotations.js";
import { connect, labelOf, reflect } from "./controls.js";
import { History } from "./history.js";
import { listenToKeys } from "./keys.js";
import { fromHash, toHash } from "./link.js";
import { Pane } from "./pane.js";
import { PLANES, Slices } from "./slices.js";
import { Strokes } from "./strokes.js";
import { BRUSHES } from "./tools.js";

const LUNG_WINDOW = [-600, 1500];
const MOST_ZOOM = 12;
const UPDATE_ADDRESS_MS = 300;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
// The report's form carries the view, so that one which is refused comes back on the same slice.
const viewField = () => document.querySelector("form.sign [name=view]");

class SliceViewer extends HTMLElement {
  making; // The stroke, distance or region under way
  history = new History();
  #mayUndoEarlier = false;
  landing = []; // Strokes that the slices do not show yet
  #earlier;
  #frame;
  #addressTimer;
  #page = new AbortController();

  connectedCallback() {
    const { url, draft, keySlice, counts, spacing, depth } = this.dataset;
    [this.counts, this.spacing] = [counts, spacing].map((list) => list.split(",").map(Number));
    this.depth = Number(depth);
    this.controls = this.querySelector("form").elements;
    // `at` counts analysed slices, so a thin one is a fraction.
    const at = [Number(keySlice), ...[1, 2].map((axis) => Math.round((axis === 1 ? 0.55 : 0.3) * (this.counts[axis] ?? 0)))];
    const three = this.counts.length === 3 && matchMedia("(min-width: 60rem)").matches;
    const look = { view: "overlay", opacity: 60, window: LUNG_WINDOW, zoom: 1, centre: [0.5, 0.5], mark: 0 };
    this.state = { plane: "axial", at, thin: 0, slab: "", slabmm: 10, three, earlier: false, ...look };
    this.toggleAttribute("data-has-three", three);
    this.panes = [...this.querySelectorAll(".pane")].map((element) => new Pane(element, this));
    this.slices = new Slices(url, draft, this.counts, this.spacing, () => this.redraw());
    this.strokes = new Strokes(url, draft, (changed) => this.#marksChanged(changed), (status) => this.say(status));
    this.annotations = new Annotations((plane) => this.nameOf(plane), this.depth, this.history, () => this.redraw());
    this.#listen();
    // Nothing is fetched until the page's own picture has loaded, so that on a slow line it shows first.
    this.querySelector("img").decode().catch(() => {}).then(() => {
      this.isStarted = true;
      this.slices.loadPreview();
      this.#catchUp();
      this.#followLink();
    });
  }

  disconnectedCallback() {
    this.#page.abort();
    clearTimeout(this.#addressTimer);
  }

  get isPainting() {
    return this.controls.tool.value in BRUSHES;
  }

  get canUndo() {
    return Boolean(this.history.last ?? this.#earlierStroke);
  }

  /** The reader's last stroke from before this visit, if they may change the marks now. */
  get #earlierStroke() {
    return this.controls.brush && this.strokes.lastOwn;
  }

  nameOf(planeOrSlab) {
    return labelOf(this.querySelector(`[value=${planeOrSlab}], [name=${planeOrSlab}]`));
  }

  /** What to ask the server for. `level` is the analysed slice that its marks are of. */
  cutOf(plane) {
    const { at, thin, slab, slabmm, view } = this.state;
    const axis = PLANES.indexOf(plane);
    const steps = this.#stepsPerSlice(axis);
    const place = { index: Math.round((at[axis] + 0.5) * steps - 0.5), level: Math.round(at[axis]) || 0, count: this.counts[axis] * steps };
    return { plane, ...place, thin, slab, slabmm, fused: view === "fused", machine: Boolean(this.controls.machine?.checked) };
  }

  set(changes) {
    const state = Object.assign(this.state, changes);
    if (this.counts.length < 3) Object.assign(state, { plane: "axial", slab: "" });
    state.thin = Number(Boolean(state.thin) && this.depth > 1);
    state.at = state.at.map((place, axis) => {
      const steps = this.#stepsPerSlice(axis);
      return (clamp(Math.round((place + 0.5) * steps - 0.5), 0, (this.counts[axis] ?? 1) * steps - 1) + 0.5) / steps - 0.5;
    });
    state.window = [clamp(Math.round(state.window[0]), -1024, 3071), clamp(Math.round(state.window[1]), 10, 4096)];
    [state.zoom, state.opacity, state.slabmm] = [clamp(state.zoom, 1, MOST_ZOOM), clamp(state.opacity, 0, 100), clamp(Math.round(state.slabmm), 1, 50)];
    state.centre = state.centre.map((share) => clamp(share, 0.5 / state.zoom, 1 - 0.5 / state.zoom));
    this.redraw();
    clearTimeout(this.#addressTimer);
    if (viewField()) viewField().value = toHash(state);
    this.#addressTimer = setTimeout(() => history.replaceState(null, "", toHash(state)), UPDATE_ADDRESS_MS);
  }

  scroll(step, axis = PLANES.indexOf(this.state.plane)) {
    if (this.making) return;
    if (!this.strokes.isDirty) this.say("");
    this.#mayUndoEarlier = false;
    this.set({ at: this.state.at.with(axis, this.state.at[axis] + step / this.#stepsPerSlice(axis)), mark: 0 });
  }

  /** The place under `pointer` stays where it is. */
  zoomBy(factor, pane = this.panes[0], pointer) {
    if (!pane.slice || pane.isSmall) return;
    const { zoom, centre } = this.state;
    const kept = zoom / clamp(zoom * factor, 1, MOST_ZOOM);
    const fixed = pointer ? pane.drawing.placeOf(pointer).map((mm, i) => mm / pane.drawing.extent[i]) : centre;
    this.set({ zoom: zoom * factor, centre: centre.map((share, i) => fixed[i] + (share - fixed[i]) * kept) });
  }

  shiftWindow(level, width) {
    this.set({ window: [this.state.window[0] + level, this.state.window[1] + width] });
  }

  resetView() {
    this.set({ zoom: 1, window: LUNG_WINDOW });
  }

  paint(stroke) {
    const { strokes, state } = this;
    const place = { plane: "axial", index: state.at[0], thin: state.thin };
    this.landing.push(stroke);
    this.history.note(place, () => strokes.remove(stroke), () => strokes.all.includes(stroke));
    strokes.add(stroke);
  }

  /** It goes to the slice of what it undoes. Before it first undoes a stroke from an earlier visit, it asks. */
  undo() {
    if (this.making || !this.canUndo) return;
    if (this.history.last) {
      this.#mayUndoEarlier = false;
      return this.#goTo(this.history.undoLast());
    }
    const stroke = this.#earlierStroke;
    this.#goTo({ plane: "axial", index: stroke.slice, thin: false });
    if (this.#mayUndoEarlier) this.strokes.remove(stroke);
    else this.say("undoAgain");
    this.#mayUndoEarlier = true;
  }

  makeKeyImage() {
    this.annotations.setKeyImage(this.cutOf(this.state.plane), this.state);
    this.say("keyed");
  }

  async share() {
    history.replaceState(null, "", toHash(this.state));
    const copied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
    this.say(copied ? "copied" : location.href);
  }

  retry() {
    for (const slices of [this.slices, this.#earlier?.slices]) slices?.retry();
  }

  say(status) {
    this.querySelector("[role=status]").textContent = this.dataset[status] ?? status;
    this.redraw();
  }

  redraw() {
    if (!this.isStarted) return;
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = undefined;
      if (this.isConnected) this.#draw();
    });
  }

  #goTo({ plane, index, thin }) {
    const { state } = this;
    const at = state.at.with(PLANES.indexOf(plane), index);
    const isInView = plane === state.plane && at.every((place, axis) => Math.abs(place - state.at[axis]) < 0.01);
    this.set({ plane, at, thin, ...(isInView || { zoom: 1 }) });
  }

  #stepsPerSlice(axis) {
    return axis === 0 && this.state.thin ? this.depth : 1;
  }

  #listen() {
    const { signal } = this.#page;
    connect(this, signal);
    listenToKeys(this, signal);
    new ResizeObserver(() => this.redraw()).observe(this.panes[0].element);
    addEventListener("hashchange", () => this.#followLink(), { signal });
    addEventListener("refreshed", () => this.#catchUp(), { signal });
    addEventListener("beforeunload", (event) => this.strokes.isDirty && event.preventDefault(), { signal });
    document.addEventListener("submit", (event) => this.#signOnceSaved(event), { signal });
  }

  /** A report is of the marks that the server has, so signing waits for them. */
  async #signOnceSaved(event) {
    const form = event.target;
    if (!form.matches(".sign") || !this.strokes.isDirty) return;
    event.preventDefault();
    if ("isWaiting" in form.dataset) return;
    const status = form.querySelector("[role=status]");
    [form.dataset.isWaiting, status.textContent] = ["", form.dataset.measuring];
    const outcome = await this.strokes.outcome;
    delete form.dataset.isWaiting;
    status.textContent = outcome === "saved" ? "" : (this.dataset[outcome] ?? outcome);
    if (outcome === "saved") form.requestSubmit(event.submitter);
  }

  /** In `at`, -1 leaves that axis where it is. */
  #followLink() {
    const { at, ...linked } = fromHash(location.hash || (viewField()?.value ?? ""));
    if (!at && !Object.keys(linked).length) return this.redraw();
    this.set({ ...(at && { zoom: 1, mark: 0, at: at.map((place, axis) => (place === -1 ? this.state.at[axis] : place)) }), ...linked });
    if (at) this.panes[0].element.scrollIntoView({ block: "nearest" });
  }

  #catchUp() {
    this.retry();
    const version = Number(document.querySelector("[data-correction]")?.dataset.correction);
    if (version !== this.strokes.state?.version) this.strokes.load().catch(() => {});
    const earlier = JSON.parse(document.getElementById("earlier-scan").textContent);
    const slices = earlier?.url === this.#earlier?.url ? this.#earlier?.slices : undefined;
    this.#earlier = earlier && { ...earlier, slices: slices ?? new Slices(earlier.url, false, [], [], () => this.redraw()) };
    this.annotations.list();
    this.redraw();
  }

  #marksChanged(slices) {
    const { opacities, version } = this.strokes.state;
    const most = Math.max(...opacities, 5);
    const bars = opacities.map((share, index) => `${index},${1 - share / most} ${index + 1},${1 - share / most}`);
    this.querySelector("polygon").setAttribute("points", `0,1 ${bars.join(" ")} ${opacities.length},1`);
    if (slices.size) this.slices.forget(slices);
    // The report is signed on the marks that this viewer shows.
    for (const field of document.querySelectorAll("[name=correction]")) field.value = version;
    this.redraw();
  }

  #draw() {
    const { state } = this;
    const [main, earlier, ...small] = this.panes;
    const showsEarlier = Boolean(state.earlier && this.#earlier && state.plane === "axial");
    const showsThree = state.three && !showsEarlier;
    for (const [name, isOn] of Object.entries({ "has-three": showsThree, "has-earlier": showsEarlier, "is-painting": this.isPainting })) {
      this.toggleAttribute(`data-${name}`, isOn);
    }
    const shown = [main, ...(showsThree ? small : [])];
    const planes = [state.plane, ...PLANES.filter((plane) => plane !== state.plane)];
    const found = this.slices.get(shown.map((pane, at) => (pane.cut = this.cutOf(planes[at]))));
    shown.forEach((pane, at) => pane.show(found[at]));
    if (this.landing.length && !main.isReloading && !this.strokes.isDirty) {
      this.landing = [];
      this.redraw();
    }
    if (showsEarlier) {
      const { levels, when, slices } = this.#earlier;
      const index = levels[main.cut.level];
      earlier.cut = { ...main.cut, index, level: index, count: Math.max(...levels) + 1, thin: 0, machine: false, label: when };
      earlier.show(slices.get([earlier.cut])[0]);
    }
    Object.assign(this.dataset, { plane: state.plane, view: state.view, shown: main.element.dataset.shown });
    this.querySelector(".caption").textContent = (!main.axis && this.strokes.state?.captions[main.cut.level]) || "";
    reflect(this, main.cut, Boolean(this.#earlier));
  }
}

customElements.define("slice-viewer", SliceViewer);
