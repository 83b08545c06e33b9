// Distances and the key image. While a report is written they are two of its fields, and so are saved
// with its draft. Otherwise they are the signed report's, and any that are added last for this visit.
import { PLANES } from "./slices.js";

const MOST_DISTANCES = 50;

export const lengthOf = ({ ends_mm: [from, to] }) => Math.hypot(to[0] - from[0], to[1] - from[1]);

const field = (name) => document.querySelector(`form.sign [name=${name}]`);

export class Annotations {
  #passing = [];

  /** `nameOf` words a plane. `depth` is how many thin slices make an analysed one. */
  constructor(nameOf, depth, onChange) {
    Object.assign(this, { nameOf, depth, onChange });
  }

  get distances() {
    if (field("distances")) return JSON.parse(field("distances").value || "[]") ?? [];
    return [...(JSON.parse(document.getElementById("signed-annotations").textContent)?.distances ?? []), ...this.#passing];
  }

  add(distance) {
    if (field("distances")) this.#write("distances", [...this.distances, distance].slice(-MOST_DISTANCES));
    else this.#passing.push(distance);
    this.onChange();
  }

  setKeyImage({ plane, index, thin, slab, slabmm }, { window, view }) {
    this.#write("key_image", { plane, index, thin: Boolean(thin), slab, slab_mm: slabmm, window, overlay: view !== "original" });
  }

  /** In the form, each with a link to its slice. */
  list() {
    const list = document.getElementById("annotations");
    if (!list) return;
    const { distances } = this;
    const lines = distances.map((one) => [`${Math.round(lengthOf(one))} mm`, one, () => this.#write("distances", distances.filter((other) => other !== one))]);
    const key = JSON.parse(field("key_image").value || "null");
    if (key) {
      const index = key.thin && key.plane === "axial" ? (key.index + 0.5) / this.depth - 0.5 : key.index;
      const view = `&window=${key.window}&thin=${Number(key.thin)}&slab=${key.slab}&slabmm=${key.slab_mm}`;
      lines.unshift([list.dataset.keyImage, { plane: key.plane, index, view }, () => this.#write("key_image", null)]);
    }
    const template = list.querySelector("template");
    list.replaceChildren(template, ...lines.map((line) => this.#line(template.content.cloneNode(true), ...line)));
  }

  #line(item, what, { plane, index, view = "" }, remove) {
    Object.assign(item.querySelector("a"), {
      textContent: `${what} (${this.nameOf(plane)} ${Math.round(index) + 1})`,
      href: `#plane=${plane}&at=${PLANES.map((other) => (other === plane ? index : -1))}${view}`,
    });
    item.querySelector("button").addEventListener("click", remove);
    return item;
  }

  #write(name, value) {
    field(name).value = JSON.stringify(value);
    field(name).dispatchEvent(new Event("input", { bubbles: true }));
    this.list();
    this.onChange();
  }
}
