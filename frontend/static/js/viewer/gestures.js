// Turns wheel, keys, mouse and touch into the viewer's few moves.
const WHEEL_PER_SLICE = 40;
const KEYS = {
  ArrowUp: (viewer) => viewer.scroll(1),
  ArrowDown: (viewer) => viewer.scroll(-1),
  PageUp: (viewer) => viewer.scroll(10),
  PageDown: (viewer) => viewer.scroll(-10),
  "+": (viewer) => viewer.zoomBy(1.25),
  "=": (viewer) => viewer.zoomBy(1.25),
  "-": (viewer) => viewer.zoomBy(0.8),
  0: (viewer) => viewer.resetView(),
  ShiftArrowUp: (viewer) => viewer.shiftWindow(-25, 0),
  ShiftArrowDown: (viewer) => viewer.shiftWindow(25, 0),
  ShiftArrowLeft: (viewer) => viewer.shiftWindow(0, -50),
  ShiftArrowRight: (viewer) => viewer.shiftWindow(0, 50),
};

export function listen(canvas, viewer) {
  const pointers = new Map();
  let wheel = 0;
  let drag;

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.ctrlKey) return viewer.zoomBy(event.deltaY < 0 ? 1.1 : 1 / 1.1, event);
    wheel += event.deltaY;
    if (Math.abs(wheel) < WHEEL_PER_SLICE) return;
    viewer.scroll(-Math.sign(wheel)); // Down the page is down the body.
    wheel = 0;
  }, { passive: false });

  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    const move = (event.shiftKey && KEYS[`Shift${event.key}`]) || KEYS[event.key];
    if (!move) return;
    event.preventDefault();
    move(viewer);
  });

  canvas.addEventListener("contextmenu", (event) => event.preventDefault());

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    drag?.cancel?.(); // A second finger makes it a pinch, so the first was not a stroke.
    drag = pointers.size === 1 ? viewer.startDrag([undefined, "pan", "window"][event.button], event) : undefined;
    viewer.point(event);
  });

  canvas.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (last) {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      const other = [...pointers.values()].find((pointer) => pointer !== last);
      pointers.set(event.pointerId, event);
      if (other) {
        viewer.zoomBy(distance(event, other) / distance(last, other), other);
      } else {
        drag?.move(event, dx, dy);
      }
    }
    viewer.point(event);
  });

  for (const type of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(type, (event) => {
      pointers.delete(event.pointerId);
      (type === "pointerup" ? drag?.end : drag?.cancel)?.();
      drag = undefined;
    });
  }
  canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && viewer.point(null));
}

const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
