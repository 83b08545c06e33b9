// What a drag on a pane does. Each tool gives `move`, and any of `end`, `cancel` and `tap`.
import { lengthOf } from "./annotations.js";

export const BRUSHES = { erase: 0, ggo: 1, consolidation: 2, fluid: 4 }; // The value that each paints

const DRAG_PX_PER_SLICE = 5;
const MOST_POINTS = 2000;
const LEAST_MM = 1;

export function startDrag(viewer, pane, tool = viewer.controls.tool.value, start) {
  // Only the main pane is marked, and a small one is never zoomed.
  const isOffered = pane.role === "main" || tool === "window" || (tool === "pan" && !pane.isSmall);
  return (isOffered ? (TOOLS[tool] ?? brush) : TOOLS.scroll)(viewer, pane, start, tool);
}

const TOOLS = {
  scroll(viewer, pane, start) {
    let scrolled = 0;
    const move = ({ clientY }) => {
      const steps = Math.trunc((start.clientY - clientY) / DRAG_PX_PER_SLICE);
      if (steps !== scrolled) viewer.scroll(steps - scrolled, pane.axis);
      scrolled = steps;
    };
    return { move, tap: () => pane.role === "earlier" || viewer.set({ at: pane.voxelAt(start) }) };
  },

  pan: (viewer, { drawing }) => ({
    move: (_, ...moved) =>
      viewer.set({ centre: viewer.state.centre.map((share, i) => share - (moved[i] * drawing.screenPx) / drawing.extent[i]) }),
  }),

  window: (viewer) => ({ move: (_, dx, dy) => viewer.shiftWindow(3 * dy, 4 * dx) }),

  ruler(viewer, pane, start) {
    const place = (event) => pane.drawing.placeOf(event).map(tenths);
    const distance = { plane: pane.cut.plane, index: +viewer.state.at[pane.axis].toFixed(3), ends_mm: [place(start), place(start)] };
    const cancel = () => (viewer.making = undefined);
    viewer.making = { distance };
    const end = () => {
      cancel();
      if (lengthOf(distance) >= LEAST_MM) viewer.annotations.add(distance);
    };
    return { move: (event) => (distance.ends_mm[1] = place(event)), cancel, end };
  },
};

function brush(viewer, pane, start, tool) {
  const { mmX, mmY, isRough, isStale } = pane.slice;
  if (pane.axis) viewer.say("axial");
  if (pane.axis || isRough || isStale || !viewer.strokes.state) return undefined;
  const { brush, outline, machine } = viewer.controls;
  const stroke = { slice: pane.cut.level, lesion: BRUSHES[tool], radius_mm: brush.valueAsNumber / 2, moves_outline: outline.checked, points_xy: [] };
  const move = (event) => {
    const [x, y] = pane.drawing.placeOf(event);
    if (stroke.points_xy.length < MOST_POINTS) stroke.points_xy.push([x / mmX - 0.5, y / mmY - 0.5].map(tenths));
  };
  const cancel = () => (viewer.making = undefined);
  move(start);
  viewer.making = { stroke };
  machine.checked = false;
  viewer.set({ view: "overlay" });
  const end = () => {
    cancel();
    viewer.landing.push(stroke);
    viewer.strokes.add(stroke);
  };
  return { move, cancel, end };
}

const tenths = (value) => Math.round(10 * value) / 10;
