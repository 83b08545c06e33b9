// The X-ray's viewer. Its buttons and keys act on the film that was last touched.
import { Annotations } from "../viewer/annotations.js";
import { History } from "../viewer/history.js";
import { lengthOf } from "../viewer/measures.js";
import { Film } from "./film.js";

const ARROWS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };
const RIGHT_BUTTON = 2;
const LEAST_MM = 1; // Anything shorter was a slip of the hand.

const isReporting = () => Boolean(document.querySelector("form.sign"));
const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;

class XrayViewer extends HTMLElement {
  connectedCallback() {
    if (this.films) return;
    this.tools = this.querySelector("form").elements;
    this.films = [...this.querySelectorAll(".film")].map((figure) => new Film(figure, (name) => this.say(name)));
    this.films.forEach((film) => this.listen(film));
    this.activate(this.films[0]);
    this.keepMarks(this.films[0]);

    this.addEventListener("click", ({ target }) => {
      const button = target.closest("button");
      if (button) this.press(button);
    });
    this.addEventListener("change", () => {
      const [today, earlier] = this.films;
      if (earlier) earlier.figure.hidden = !this.tools.earlier.checked;
      this.activate(this.active.figure.hidden ? today : this.active);
    });
    this.addEventListener("keydown", (event) => this.onKey(event));
  }

  disconnectedCallback() {
    this.page.abort();
  }

  /** Distances on this scan's own film are part of the report. Those on the earlier film are not. */
  keepMarks(film) {
    const { signal } = (this.page = new AbortController());
    this.history = new History();
    this.annotations = new Annotations(() => this.dataset.picture, 1, this.history, () => film.draw());
    film.kept = () => this.annotations.all("distances");
    const catchUp = () => {
      this.tools.keyImage.hidden = !isReporting();
      this.annotations.list();
      film.draw();
    };
    const followLink = () => {
      const link = new URLSearchParams(location.hash.slice(1));
      const centre = link.get("centre")?.split(",").map(Number) ?? [];
      if (link.has("at")) film.show(parseInt(link.get("at")), Number(link.get("zoom")) || 1, [0, 1].map((axis) => (Number.isFinite(centre[axis]) ? centre[axis] : 0.5)));
      if (link.has("at")) history.replaceState(null, "", location.pathname); // So that the same link works twice.
    };
    addEventListener("refreshed", catchUp, { signal });
    addEventListener("hashchange", followLink, { signal });
    catchUp();
    followLink();
  }

  keepRuler(film) {
    if (film !== this.films[0] || !film.ruler || !isReporting()) return;
    if (lengthOf(film.ruler.ends_mm) >= LEAST_MM) this.annotations.add("distances", film.ruler);
    film.ruler = null;
    film.draw();
  }

  keyImage() {
    const [{ place, zoom, centre }] = this.films;
    if (!isReporting()) return;
    this.annotations.setKeyImage(place, { view: "original", zoom, centre });
    this.say("keyed");
  }

  activate(film) {
    this.active = film;
    for (const one of this.films) one.figure.toggleAttribute("data-active", one === film);
    this.tools.invert.setAttribute("aria-pressed", film.isInverted);
    this.say(this.tools.tool.value === "ruler" && (film.view.pixelMm ? "scale" : "noScale"));
  }

  say(name) {
    this.querySelector("[role=status]").textContent = this.dataset[name] ?? "";
  }

  press(button) {
    if (button.name === "keyImage") return this.keyImage();
    this.active[button.name]();
    this.activate(this.active);
  }

  onKey(event) {
    const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
    if (isUndo && this.history.last) this.history.undoLast();
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
    const arrow = event.target.matches("canvas") && ARROWS[event.key];
    const button = [...this.tools].find((tool) => tool.getAttribute("aria-keyshortcuts") === event.key.toUpperCase());
    if (button) this.press(button);
    else if (!arrow) return;
    else if (this.tools.tool.value === "window") this.active.changeWindow(...arrow);
    else this.active.move(...arrow);
    event.preventDefault();
    event.stopPropagation();
  }

  listen(film) {
    const { canvas } = film;
    const pointers = new Map();
    let start; // Of a drag with one pointer

    film.figure.addEventListener("focusin", () => this.activate(film));
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      film.zoomBy(event.deltaY < 0 ? 1.15 : 1 / 1.15, event);
    }, { passive: false });

    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
      start = pointers.size === 1 ? event : undefined;
      if (!start && isReporting()) film.ruler = null; // It was the start of a pinch.
      this.activate(film);
    });
    canvas.addEventListener("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      const other = [...pointers.values()].find((pointer) => pointer !== last);
      const step = [event.clientX - last.clientX, event.clientY - last.clientY];
      const tool = start && (start.button === RIGHT_BUTTON ? "window" : this.tools.tool.value);
      pointers.set(event.pointerId, event);
      if (other) {
        film.zoomBy(distance(event, other) / distance(last, other), other);
        film.move(step[0] / 2, step[1] / 2);
      } else if (tool === "window") film.changeWindow(...step);
      else if (tool === "ruler") film.measure(start, event);
      else film.move(...step);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(type, (event) => pointers.delete(event.pointerId));
    }
    canvas.addEventListener("pointerup", () => this.keepRuler(film));
  }
}

customElements.define("xray-viewer", XrayViewer);
