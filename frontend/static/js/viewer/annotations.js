// Distances, regions and the key image. While a report is written they are fields of it, and so are saved
// with its draft. Otherwise they are the signed report's, and any that are added are lost on leaving the page.
// Each has a place: a `plane`, an `index` in analysed slices, and whether the slice was `thin`.
import { sizeOf } from "./measures.js";
import { PLANES } from "./slices.js";

const MOST = { distances: 50, regions: 20 };

const field = (name) => document.querySelector(`form.sign [name=${name}]`);

export class Annotations {
  #unsaved = {};

  /** `nameOf` words a plane. `depth` is how many thin slices make an analysed one. */
  constructor(nameOf, depth, history, onChange) {
    Object.assign(this, { nameOf, depth, history, onChange });
  }

  /** A thick slice shows the marks of its thin ones. */
  isOn(cut, one) {
    return one.plane === cut.plane && (one.thin && cut.thin ? this.#numberOf(one) === cut.index + 1 : Math.round(one.index) === cut.level);
  }

  /** `name` is "distances" or "regions". */
  all(name) {
    return this.#read(name) ?? [];
  }

  add(name, one) {
    this.#change(name, [...this.all(name), one].slice(-MOST[name]), one);
  }

  replaceLast(name, one) {
    this.#change(name, this.all(name).with(-1, one), one);
  }

  setKeyImage({ plane, index, thin, slab, slabmm }, { window, view, zoom, centre }) {
    const key = { plane, index, thin: Boolean(thin), slab, slab_mm: slabmm, window, overlay: view !== "original", zoom, centre };
    this.#change("key_image", key, this.#placeOfKey(key));
  }

  /** In the form, each with a link to its slice. */
  list() {
    const list = document.getElementById("annotations");
    if (!list) return;
    const linesOf = (name, wording) =>
      this.all(name).map((one, at) => [wording(one), one, "", () => this.#change(name, this.all(name).toSpliced(at, 1), one)]);
    const lines = [...linesOf("distances", sizeOf), ...linesOf("regions", (one) => `${one.mean_hu} HU, Ø ${Math.round(2 * one.radius_mm)} mm`)];
    const key = this.#read("key_image");
    if (key) {
      const view = `&window=${key.window}&slab=${key.slab}&slabmm=${key.slab_mm}&zoom=${key.zoom ?? 1}&centre=${key.centre ?? ""}`;
      const place = this.#placeOfKey(key);
      lines.unshift([list.dataset.keyImage, place, view, () => this.#change("key_image", null, place)]);
    }
    const template = list.querySelector("template");
    list.replaceChildren(template, ...lines.map((line) => this.#line(template.content.cloneNode(true), ...line)));
  }

  /** The slice's number, as the corner of the picture showed it. */
  #numberOf({ plane, index, thin }) {
    return Math.round(thin && plane === "axial" ? (index + 0.5) * this.depth - 0.5 : index) + 1;
  }

  #placeOfKey({ plane, index, thin }) {
    return { plane, thin, index: thin && plane === "axial" ? (index + 0.5) / this.depth - 0.5 : index };
  }

  #line(item, what, place, view, remove) {
    const { plane, index, thin } = place;
    Object.assign(item.querySelector("a"), {
      textContent: `${what} (${this.nameOf(plane)} ${this.#numberOf(place)})`,
      href: `#plane=${plane}&at=${PLANES.map((other) => (other === plane ? index : -1))}&thin=${thin ? 1 : 0}${view}`,
    });
    item.querySelector("button").addEventListener("click", remove);
    return item;
  }

  #read(name) {
    if (field(name)) return JSON.parse(field(name).value || "null");
    return this.#unsaved[name] ?? JSON.parse(document.getElementById("signed-annotations").textContent)?.[name];
  }

  #change(name, value, place) {
    const before = this.#read(name);
    this.history.note(place, () => this.#write(name, before));
    this.#write(name, value);
  }

  #write(name, value) {
    if (field(name)) {
      field(name).value = JSON.stringify(value);
      field(name).dispatchEvent(new Event("input", { bubbles: true }));
    } else {
      this.#unsaved[name] = value;
    }
    this.list();
    this.onChange();
  }
}
