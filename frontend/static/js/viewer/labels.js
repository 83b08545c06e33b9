// Writes what was measured beside its marks, each clear of the others. Places are in CSS pixels.
const WORDS_PX = 24; // Along each edge of a pane, where its side and numbers are written
const LINE_PX = 17;
const GAP_PX = 8;

/** Each label has a `text` and the `points` that it is about. Call it once the marks are drawn. */
export function writeLabels(context, density, labels) {
  const size = [context.canvas.width / density, context.canvas.height / density];
  const taken = [];
  context.save();
  context.setTransform(density, 0, 0, density, 0, 0);
  Object.assign(context, { font: "bold 14px system-ui", fillStyle: "#ffd83d", strokeStyle: "#000", lineWidth: 4 });
  for (const { text, points } of labels) {
    const place = placeFor(context.measureText(text).width, points, size, taken);
    if (!place) continue;
    taken.push(place);
    context.strokeText(text, place.left, place.base);
    context.fillText(text, place.left, place.base);
  }
  context.restore();
}

/** Beside the points or, where that would leave the pane or go under its words, above them. None if they are out of view. */
function placeFor(length, points, [width, height], taken) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  if (Math.max(...xs) < 0 || Math.min(...xs) > width || Math.max(...ys) < 0 || Math.min(...ys) > height) return undefined;
  const [x, y] = points[xs.indexOf(Math.max(...xs))];
  const [latestStart, highest, lowest] = [width - WORDS_PX - length, WORDS_PX + 14, height - WORDS_PX];
  const [start, wanted] = x + GAP_PX <= latestStart ? [x + GAP_PX, y + 5] : [latestStart, Math.min(...ys) - GAP_PX];
  const [left, best] = [Math.max(start, WORDS_PX), Math.min(Math.max(wanted, highest), lowest)];
  const across = (from) => taken.filter((one) => one.left < from + length + GAP_PX && from < one.right + GAP_PX);
  const isFree = (from, base) => base >= highest && base <= lowest && across(from).every((one) => Math.abs(one.base - base) > LINE_PX - 1);
  // If the best place is taken, try the mark's other end before moving up or down.
  const [before, level] = [Math.min(...xs) - GAP_PX - length, ys[xs.indexOf(Math.min(...xs))] + 5];
  if (!isFree(left, best) && before >= WORDS_PX && before <= latestStart && isFree(before, level)) return { left: before, right: before + length, base: level };
  const free = [best, ...across(left).flatMap(({ base }) => [base + LINE_PX, base - LINE_PX])]
    .filter((base) => isFree(left, base))
    .sort((one, other) => Math.abs(one - best) - Math.abs(other - best));
  return { left, right: left + length, base: free[0] ?? best };
}
