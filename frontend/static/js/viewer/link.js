// A view as the end of a URL, so that a link opens the very same one.
const WORDS = { plane: /^(axial|coronal|sagittal)$/, view: /^(original|overlay|lobes|fused)$/, slab: /^(mip|minip|)$/ };
const NUMBERS = { at: 3, window: 2, centre: 2, zoom: 1, opacity: 1, thin: 1, slabmm: 1, mark: 1 };

export function toHash(state) {
  const text = (value) => [value].flat().map((part) => (typeof part === "number" ? +part.toFixed(3) : part));
  return `#${Object.keys({ ...WORDS, ...NUMBERS }).map((key) => `${key}=${text(state[key])}`).join("&")}`;
}

/** Whatever makes no sense is left out. */
export function fromHash(hash) {
  const state = {};
  for (const [key, text] of new URLSearchParams(hash.slice(1))) {
    const numbers = text.split(",").map(Number);
    if (WORDS[key]?.test?.(text)) state[key] = text;
    if (numbers.length === NUMBERS[key] && numbers.every(Number.isFinite)) {
      state[key] = numbers.length === 1 ? numbers[0] : numbers;
    }
  }
  return state;
}
