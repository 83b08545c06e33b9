// Two scans and their heat map, which scroll as one.
import { fromHash } from "./viewer/link.js";

const PREFETCH = [1, -1, 2, -2];
const WHEEL_PER_SLICE = 40;

class LinkedSlices extends HTMLElement {
  #images = new Map(); // In memory only: the server lets no browser cache a scan.
  #wheel = 0;
  #loading = false;
  #page = new AbortController();

  connectedCallback() {
    this.slider = this.querySelector("[type=range]");
    this.matches = JSON.parse(this.querySelector("script").textContent);
    this.addEventListener("input", () => this.#show());
    this.querySelector(".triptych").addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
    addEventListener("hashchange", () => this.#followLink(), { signal: this.#page.signal });
    this.#show();
  }

  disconnectedCallback() {
    this.#page.abort();
    for (const image of this.#images.values()) image.then(URL.revokeObjectURL, () => {});
  }

  #followLink() {
    const { at } = fromHash(location.hash);
    if (!at) return;
    this.slider.value = at[0];
    history.replaceState(null, "", location.pathname); // So that the same link works again
    this.scrollIntoView({ block: "nearest" });
    this.#show();
  }

  #scroll(event) {
    if (event.ctrlKey) return;
    event.preventDefault();
    this.#wheel += event.deltaY;
    if (Math.abs(this.#wheel) < WHEEL_PER_SLICE) return;
    this.slider.valueAsNumber -= Math.sign(this.#wheel);
    this.#wheel = 0;
    this.#show();
  }

  #urls(index) {
    const { earlier, later, heat } = this.dataset;
    const view = this.querySelector("[name=view]:checked").value;
    return [
      `${earlier}slices/${this.matches[index]}/${view}.jpg`,
      `${later}slices/${index}/${view}.jpg`,
      `${heat}heat-maps/${index}.jpg`,
    ];
  }

  /** All three change together, and a fast drag skips slices instead of queueing them. */
  async #show() {
    if (this.#loading) return;
    this.#loading = true;
    const index = this.slider.valueAsNumber;
    const urls = this.#urls(index);
    const sources = await Promise.all(urls.map((url) => this.#fetch(url))).catch(() => null);
    this.#loading = false;
    this.querySelector(".failed").hidden = Boolean(sources);
    this.querySelectorAll("figure").forEach((pane, which) => {
      if (!sources) return;
      pane.querySelector("img").src = sources[which];
      pane.querySelector(".number").textContent = 1 + (which ? index : this.matches[index]);
    });
    if (String(this.#urls(this.slider.valueAsNumber)) !== String(urls)) return this.#show();
    const near = PREFETCH.map((step) => index + step).filter((at) => at in this.matches);
    for (const url of near.flatMap((at) => this.#urls(at))) this.#fetch(url).catch(() => {});
  }

  #fetch(url) {
    if (!this.#images.has(url)) {
      const loaded = fetch(url).then(async (response) => {
        if (!response.ok) throw new Error(`HTTP ${response.status}`);
        return URL.createObjectURL(await response.blob());
      });
      loaded.catch(() => this.#images.delete(url));
      this.#images.set(url, loaded);
    }
    return this.#images.get(url);
  }
}

customElements.define("linked-slices", LinkedSlices);
