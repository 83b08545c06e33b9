// Gets slices from the server. Until the exact one is here, a small copy of the volume stands in.
export const PLANES = ["axial", "coronal", "sagittal"];

const PREFETCH = [1, -1, 2, -2, 3, -3, 4, -4];
const MOST_KEPT = 160; // About 120 MB, in memory only: the server lets no browser cache a scan.
const MOST_AT_ONCE = 3; // So that on a slow line the slice in view never queues behind others.
const PREVIEW = { px: 128, columns: 16, huStep: 5, lowestHu: -1024 };

export class Slices {
  #kept = new Map();
  #loading = new Set();
  #failed = new Set();
  #wanted = [];
  #preview;
  #isPreviewDue = false;

  /** `draft` says whether to show strokes that were made since the report was signed. */
  constructor(url, draft, counts, spacing, onChange) {
    Object.assign(this, { url, draft, counts, spacing, onChange });
  }

  /** The best that is here now for each of `cuts`, or nothing. It never waits. The first matters most. */
  get(cuts) {
    const path = ({ plane, index, thin, slab, slabmm, machine }, name) => {
      const query = new URLSearchParams({ plane, thin: Boolean(thin), ...(slab && { slab, slab_mm: slabmm }), draft: this.draft, machine });
      return `slices/${index}/${name}${query}`;
    };
    const voxels = (cut) => path(cut, "voxels?fluid=true&");
    const map = (cut) => cut.fused && path(cut, "fused.jpg?");
    const near = PREFETCH.map((step) => ({ ...cuts[0], index: cuts[0].index + step })).filter(({ index, count }) => index >= 0 && index < count);
    // The preview comes before any exact slice but the one in view, since it serves them all.
    const wanted = this.#isPreviewDue ? cuts.slice(0, 1) : [...cuts, ...near];
    this.#wanted = wanted.flatMap((cut) => [voxels(cut), cuts.includes(cut) && map(cut)]).filter(Boolean);
    this.#fetchMore();
    return cuts.map((cut) => {
      const exact = this.#kept.get(voxels(cut));
      const slice = exact ?? (cut.machine ? undefined : this.#rough(cut.plane, cut.level));
      return { slice, map: this.#kept.get(map(cut)), failed: !exact && this.#failed.has(voxels(cut)) };
    });
  }

  /** After a correction of these axial slices. */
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
        this.#read(`preview/labels?fluid=true&draft=${this.draft}`).then((bytes) => new Uint8Array(bytes)),
      ]);
      this.#preview = { tiles, labels };
    } catch {
      // Scrolling then waits for each exact slice.
    }
    this.#isPreviewDue = false;
    this.onChange();
  }

  #fetchMore() {
    const isNeeded = (path) => ![this.#kept, this.#loading, this.#failed].some((store) => store.has(path));
    for (const path of this.#wanted.filter(isNeeded)) {
      if (this.#loading.size >= (this.#isPreviewDue ? 1 : MOST_AT_ONCE)) return;
      this.#fetch(path);
    }
  }

  async #fetch(path) {
    const { generation } = this;
    this.#loading.add(path);
    const answer = await this.#read(path).catch(() => null);
    this.#loading.delete(path);
    if (!answer) this.#failed.add(path);
    else if (generation === this.generation) this.#kept.set(path, path.includes(".jpg") ? answer : unpack(answer));
    if (this.#kept.size > MOST_KEPT) this.#kept.delete(this.#kept.keys().next().value);
    this.onChange();
  }

  async #read(path) {
    const response = await fetch(this.url + path);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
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

/** The layout is in docs/api.md. */
function unpack(buffer) {
  const [rows, columns, mmY, mmX] = new Float32Array(buffer, 0, 4);
  const size = rows * columns;
  const bytes = new Uint8Array(buffer, 16);
  const hu = new Int16Array(size);
  for (let at = 0, value = 0; at < size; at++) {
    const zigzag = bytes[at] | (bytes[size + at] << 8);
    hu[at] = value += (zigzag >> 1) ^ -(zigzag & 1);
  }
  return { rows, columns, mmY, mmX, hu, labels: bytes.slice(2 * size, 3 * size), fluid: bytes.slice(3 * size) };
}

function pixelsOf(bitmap) {
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height).data;
}
