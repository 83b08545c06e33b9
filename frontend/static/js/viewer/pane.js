// One plane on one canvas, with what is drawn over it and written in its corners.
import { Drawing } from "./drawing.js";
import { listen } from "./gestures.js";
import { sizeOf } from "./measures.js";
import { PLANES } from "./slices.js";

const MARK_MM = 14;

export class Pane {
  cut; // The slice that it should show
  slice; // The slice that it shows now, which may be older or rougher
  #pointer;

  constructor(element, viewer) {
    Object.assign(this, { element, viewer, role: element.dataset.role });
    this.isSmall = ["second", "third"].includes(this.role);
    this.drawing = new Drawing(element.querySelector("canvas"));
    listen(this, viewer);
  }

  get axis() {
    return PLANES.indexOf(this.cut?.plane ?? "axial");
  }

  point(event) {
    this.#pointer = event && this.slice ? this.drawing.placeOf(event) : undefined;
    this.viewer.redraw();
  }

  /** The viewer's place, moved within this plane to under a pointer. */
  voxelAt(event) {
    const { spacing, counts, state } = this.viewer;
    const [x, y] = this.drawing.placeOf(event);
    const [down, across] = this.#axes();
    const row = y / spacing[down] - 0.5;
    return counts.length < 3 ? state.at : state.at.with(across, x / spacing[across] - 0.5).with(down, down ? row : counts[0] - 1 - row);
  }

  show({ slice, map, failed }) {
    const { state } = this.viewer;
    const place = `${this.cut.plane} ${this.cut.index}`;
    const kind = JSON.stringify([place, this.cut.thin, this.cut.slab, this.cut.slabmm]);
    // While corrected marks are fetched, the exact slice is better than a rough one.
    this.isReloading = this.slice?.kind === kind && !this.slice.isRough && (!slice || slice.isRough);
    if (this.isReloading) this.slice.isStale = false;
    else if (slice) this.slice = { ...slice, kind };
    else if (this.slice) this.slice.isStale = true;
    const isShown = this.slice && !this.slice.isStale;
    this.element.dataset.shown = isShown ? `${place} ${this.slice.isRough ? "rough" : "exact"}` : "";
    this.#part("failed").hidden = !failed;
    if (!this.slice) return;
    this.element.querySelector("img")?.remove();
    this.drawing.slice(this.slice, map, this.isSmall ? { ...state, zoom: 1, centre: [0.5, 0.5] } : state);
    if (this.role !== "earlier") this.#drawMarks();
    this.#writeCorners();
  }

  #drawMarks() {
    const { drawing, viewer, cut } = this;
    const { state, making, annotations, controls, spacing, counts } = viewer;
    for (const stroke of [...viewer.landing.filter((one) => viewer.strokes.all.includes(one)), making?.stroke]) {
      if (stroke?.slice === cut.level && !this.axis) drawing.stroke(stroke, this.slice);
    }
    const labels = [];
    const isHere = (one) => one && annotations.isOn(cut, one);
    const distances = annotations.all("distances").slice(0, making?.isLast ? -1 : undefined);
    for (const one of [...distances, making?.distance].filter(isHere)) {
      for (const ends of [one.ends_mm, one.across_mm].filter(Boolean)) drawing.ruler(ends);
      labels.push([sizeOf(one), [...one.ends_mm, ...(one.across_mm ?? [])]]);
    }
    for (const { centre_mm: [x, y], radius_mm, mean_hu } of [...annotations.all("regions"), making?.region].filter(isHere)) {
      drawing.ring([x, y], radius_mm);
      if (Number.isFinite(mean_hu)) labels.push([`${mean_hu} HU`, [[x - radius_mm, y], [x + radius_mm, y], [x, y - radius_mm]]]);
    }
    drawing.labels(labels);
    const [down, across] = this.#axes();
    const row = down ? state.at[down] : counts[0] - 1 - state.at[0];
    const here = [(state.at[across] + 0.5) * spacing[across], (row + 0.5) * spacing[down]];
    if (state.mark) drawing.ring(here, MARK_MM);
    else if (viewer.hasAttribute("data-has-three")) drawing.cross(here);
    if (this.#pointer && viewer.isPainting && this.role === "main") drawing.ring(this.#pointer, controls.brush.value / 2);
    else if (this.#pointer && matchMedia("(pointer: coarse)").matches) drawing.ring(this.#pointer, 5 * drawing.screenPx);
  }

  #writeCorners() {
    const { cut, viewer } = this;
    const { hu, rows, columns, mmX, mmY, isRough, isStale } = this.slice;
    const [x, y] = this.#pointer ? [Math.floor(this.#pointer[0] / mmX), Math.floor(this.#pointer[1] / mmY)] : [];
    const isVolume = viewer.counts.length === 3;
    const hasHu = isVolume && !isRough && !isStale && x >= 0 && x < columns && y >= 0 && y < rows;
    const slab = cut.slab && !isRough && `${viewer.nameOf(cut.slab)} ${cut.slabmm} mm`;
    const [start = "", end = ""] = cut.plane === "sagittal" ? ["A", "P"] : viewer.dataset.sides.split(",");
    const words = {
      start,
      end,
      name: [cut.label ?? (isVolume && viewer.nameOf(cut.plane)), slab].filter(Boolean).join(" · "),
      number: this.role === "earlier" ? cut.index + 1 : `${cut.index + 1} / ${cut.count}`,
      reading: hasHu ? `${hu[y * columns + x]} HU` : "",
      levels: isVolume && this.role === "main" ? viewer.state.window.join(" / ") : "",
    };
    for (const [name, text] of Object.entries(words)) this.#part(name).textContent = text;
  }

  #axes() {
    return [0, 1, 2].filter((other) => other !== this.axis);
  }

  #part(name) {
    return this.element.querySelector(`.${name}`);
  }
}
