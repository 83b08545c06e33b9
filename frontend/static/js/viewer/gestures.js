// Turns wheel, mouse and touch on one pane into the viewer's few moves.
import { startDrag } from "./tools.js";

const WHEEL_PER_SLICE = 40;
const TAP_WITHIN_PX = 4;

export function listen(pane, viewer) {
  const { canvas } = pane.drawing;
  const pointers = new Map();
  let wheel = 0;
  let drag, tap;

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey) return viewer.zoomBy(event.deltaY < 0 ? 1.1 : 1 / 1.1, pane, event);
    wheel += event.deltaY;
    if (Math.abs(wheel) < WHEEL_PER_SLICE) return;
    viewer.scroll(-Math.sign(wheel), pane.axis); // Down the page is down the body.
    wheel = 0;
  }, { passive: false });

  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("dblclick", () => pane.isSmall && viewer.set({ plane: pane.cut.plane, zoom: 1 }));

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    drag?.cancel?.(); // A second finger makes it a pinch, so the first was not a stroke.
    tap = pointers.size === 1 ? event : undefined;
    drag = tap && pane.slice && startDrag(viewer, pane, [undefined, "pan", "window"][event.button], event);
    pane.point(event);
  });

  canvas.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (last) {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      const other = [...pointers.values()].find((pointer) => pointer !== last);
      pointers.set(event.pointerId, event);
      if (tap && distance(tap, event) > TAP_WITHIN_PX) tap = undefined;
      // What is under the resting finger stays there, so two that move together pan.
      if (other) viewer.zoomBy(distance(event, other) / distance(last, other), pane, other);
      else drag?.move(event, dx, dy);
    }
    pane.point(event);
  });

  for (const type of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(type, (event) => {
      pointers.delete(event.pointerId);
      (type === "pointerup" ? drag?.end : drag?.cancel)?.();
      if (tap && type === "pointerup") drag?.tap?.();
      drag = tap = undefined;
    });
  }
  // After a touch the HU stays on screen, since the finger hid that place while it was down.
  canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && pane.point(null));
}

const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
