// Gets slices from the server. Until the exact one is here, a small copy of the volume stands in.
export const PLANES = ["axial", "coronal", "sagittal"];

const NEAR = 6; // Missing slices this close to the one in view are fetched ahead.
const RUN = 8; // The most slices in one request
const MOST_KEPT = 160; // About 120 MB, in memory only: the server lets no browser cache a scan.
const MOST_AT_ONCE = 3; // Requests. At most two are runs, so the slice in view never queues behind them.
const HEADER_BYTES = 16;
const PREVIEW = { px: 128, columns: 16, huStep: 5, lowestHu: -1024 };

export class Slices {
  #kept = new Map();
  #loading = new Set();
  #failed = new Set();
  #requests = 0;
  #runs = 0;
  #preview;
  #isPreviewDue = false;

  /** `draft` says whether to show strokes that were made since the report was signed. */
  constructor(url, draft, counts, spacing, onChange) {
    Object.assign(this, { url, draft, counts, spacing, onChange });
  }

  /** The best that is here now for each of `cuts`, or nothing. It never waits. The first matters most. */
  get(cuts) {
    const map = (cut) => cut.fused && this.#path(cut, "fused.jpg?");
    // The preview comes before any exact slice but the one in view, since it serves them all.
    const [wanted, most] = this.#isPreviewDue ? [cuts.slice(0, 1), 1] : [cuts, MOST_AT_ONCE];
    for (const path of wanted.flatMap((cut) => [this.#path(cut), map(cut)])) {
      if (path && this.#isNeeded(path) && this.#requests < most) this.#fetch(path, [path]);
    }
    if (!this.#isPreviewDue) for (const step of [1, -1]) this.#fetchRun(cuts[0], step);
    return cuts.map((cut) => {
      const exact = this.#kept.get(this.#path(cut));
      const slice = exact ?? (cut.machine ? undefined : this.#rough(cut.plane, cut.level));
      return { slice, map: this.#kept.get(map(cut)), failed: !exact && this.#failed.has(this.#path(cut)) };
    });
  }

  /** Drop the slices that a correction of these axial slices has made out of date. */
  forget(indices) {
    const isSpared = (path) => path.includes("plane=axial&thin=false") && !indices.has(Number(path.split("/")[1]));
    for (const store of [this.#kept, this.#loading]) {
      for (const path of [...store.keys()]) if (path.endsWith("machine=false") && !isSpared(path)) store.delete(path);
    }
    this.generation = Symbol();
    this.loadPreview();
  }

  retry() {
    this.#failed.clear();
  }

  async loadPreview() {
    if (this.counts.length < 3) return; // Pictures make no volume.
    this.#isPreviewDue = true;
    try {
      const [tiles, labels] = await Promise.all([
        this.#preview?.tiles ?? this.#read(`preview/densities.jpg?draft=${this.draft}`).then(pixelsOf),
        this.#read(`preview/labels?fluid=true&air=true&draft=${this.draft}`).then((bytes) => new Uint8Array(bytes)),
      ]);
      this.#preview = { tiles, labels };
    } catch {
      // Scrolling then waits for each exact slice.
    }
    this.#isPreviewDue = false;
    this.onChange();
  }

  #path({ plane, index, thin, slab, slabmm, machine }, name = "voxels?fluid=true&air=true&") {
    const query = new URLSearchParams({ plane, thin: Boolean(thin), ...(slab && { slab, slab_mm: slabmm }), draft: this.draft, machine });
    return `slices/${index}/${name}${query}`;
  }

  #isNeeded(path) {
    return ![this.#kept, this.#loading, this.#failed].some((store) => store.has(path));
  }

  /** Fetch the first run of missing slices near `cut`, in the direction of `step`. */
  async #fetchRun(cut, step) {
    if (this.#requests >= MOST_AT_ONCE || this.#runs >= MOST_AT_ONCE - 1) return;
    const pathOf = (index) => this.#path({ ...cut, index });
    const isMissing = (index) => index >= 0 && index < cut.count && this.#isNeeded(pathOf(index));
    const first = Array.from({ length: NEAR }, (_, n) => cut.index + step * (n + 1)).find(isMissing);
    if (first === undefined) return;
    const run = [first];
    while (run.length < RUN && isMissing(run.at(-1) + step)) run.push(run.at(-1) + step);
    this.#runs++;
    await this.#fetch(`${pathOf(first)}&to=${run.at(-1)}`, run.map(pathOf));
    this.#runs--;
  }

  /** The answer to `request` holds what each of `paths` would, in turn. */
  async #fetch(request, paths) {
    const { generation } = this;
    const due = [...paths];
    const keep = (answer) => {
      const path = due.shift();
      this.#loading.delete(path);
      if (generation === this.generation) this.#kept.set(path, answer);
      if (this.#kept.size > MOST_KEPT) this.#kept.delete(this.#kept.keys().next().value);
      this.onChange();
    };
    for (const path of paths) this.#loading.add(path);
    this.#requests++;
    try {
      if (request.includes(".jpg")) keep(await this.#read(request));
      else for await (const slice of slicesIn(await this.#ask(request))) keep(slice);
    } catch {
      // Whatever is still due has failed.
    }
    this.#requests--;
    for (const path of due) {
      this.#loading.delete(path);
      this.#failed.add(path);
    }
    this.onChange();
  }

  async #ask(path) {
    const response = await fetch(this.url + path);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response;
  }

  async #read(path) {
    const response = await this.#ask(path);
    return path.includes(".jpg") ? createImageBitmap(await response.blob()) : response.arrayBuffer();
  }

  /** The same object while the place is the same, so that it is not drawn again. */
  #rough(plane, index) {
    if (!this.#preview) return undefined;
    const last = this.#preview[plane];
    if (last?.index !== index) this.#preview[plane] = { ...this.#fromPreview(plane, index), index };
    return this.#preview[plane];
  }

  #fromPreview(plane, index) {
    const { px, columns: tilesAcross, huStep, lowestHu } = PREVIEW;
    const axis = PLANES.indexOf(plane);
    const [down, across] = [0, 1, 2].filter((other) => other !== axis);
    const [rows, depth] = [axis ? this.counts[0] : px, Math.floor(((index + 0.5) * px) / this.counts[axis])];
    const [hu, labels, fluid] = [Int16Array, Uint8Array, Uint8Array].map((Kind) => new Kind(rows * px));
    for (let at = 0; at < hu.length; at++) {
      const row = Math.floor(at / px);
      const z = axis ? rows - 1 - row : index;
      const y = axis === 0 ? row : axis === 1 ? depth : at % px;
      const x = axis === 2 ? depth : at % px;
      const inTiles = (Math.floor(z / tilesAcross) * px + y) * tilesAcross * px + (z % tilesAcross) * px + x;
      hu[at] = lowestHu + huStep * this.#preview.tiles[4 * inTiles];
      const inLabels = (z * px + y) * px + x;
      labels[at] = this.#preview.labels[inLabels];
      fluid[at] = this.#preview.labels[this.counts[0] * px * px + inLabels];
    }
    const mm = (along, size) => (this.spacing[along] * this.counts[along]) / size;
    return { rows, columns: px, mmY: mm(down, rows), mmX: mm(across, px), hu, labels, fluid, isRough: true };
  }
}

/** Yields each slice as soon as it has come, since on a slow line a run takes seconds. The layout is in docs/api.md. */
async function* slicesIn(response) {
  const reader = response.body.getReader();
  let chunk = new Uint8Array();
  const take = async (count) => {
    const bytes = new Uint8Array(count);
    for (let filled = 0; filled < count; ) {
      if (!chunk.length) chunk = (await reader.read()).value;
      if (!chunk) return undefined;
      const part = chunk.subarray(0, count - filled);
      bytes.set(part, filled);
      filled += part.length;
      chunk = chunk.subarray(part.length);
    }
    return bytes;
  };
  for (let header; (header = await take(HEADER_BYTES)); ) {
    const shape = new Float32Array(header.buffer);
    yield unpack(shape, await take(4 * shape[0] * shape[1]));
  }
}

function unpack([rows, columns, mmY, mmX], bytes) {
  const size = rows * columns;
  const hu = new Int16Array(size);
  for (let at = 0, value = 0; at < size; at++) {
    const zigzag = bytes[at] | (bytes[size + at] << 8);
    hu[at] = value += (zigzag >> 1) ^ -(zigzag & 1);
  }
  return { rows, columns, mmY, mmX, hu, labels: bytes.slice(2 * size, 3 * size), fluid: bytes.slice(3 * size) };
}

function pixelsOf(bitmap) {
  const size = { width: bitmap.width, height: bitmap.height };
  const context = Object.assign(document.createElement("canvas"), size).getContext("2d"); // Safari 16.0 has no OffscreenCanvas.
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height).data;
}
