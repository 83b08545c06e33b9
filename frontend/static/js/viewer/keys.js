// The viewer's keys. They work wherever the focus is, except in a text box.
const MOVES = {
  ArrowUp: (viewer) => viewer.scroll(1),
  ArrowDown: (viewer) => viewer.scroll(-1),
  PageUp: (viewer) => viewer.scroll(10),
  PageDown: (viewer) => viewer.scroll(-10),
  ShiftArrowUp: (viewer) => viewer.shiftWindow(-25, 0),
  ShiftArrowDown: (viewer) => viewer.shiftWindow(25, 0),
  ShiftArrowLeft: (viewer) => viewer.shiftWindow(0, -50),
  ShiftArrowRight: (viewer) => viewer.shiftWindow(0, 50),
  "=": (viewer) => viewer.zoomBy(1.5),
};
const TYPED_IN = "textarea, .report select, input:not([type=radio], [type=checkbox], [type=range])";
const HAS_OWN_ARROWS = ".report *, select, [type=range]";

export function listenToKeys(viewer, signal) {
  // The arrows work a control that was reached with Tab. After a click on a control, they still scroll the scan.
  let wasClicked = false;
  document.addEventListener("pointerdown", () => (wasClicked = true), { signal });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Tab") wasClicked = false;
    const move = moveFor(viewer, event, wasClicked);
    if (!move) return;
    event.preventDefault();
    move(viewer);
  }, { signal });
}

function moveFor(viewer, { target, key, altKey, ctrlKey, metaKey, shiftKey }, wasClicked) {
  if (target.matches(TYPED_IN) || altKey || document.querySelector("dialog[open]")) return undefined;
  if (ctrlKey || metaKey) return !shiftKey && key.toLowerCase() === "z" && (() => viewer.undo());
  const control = [...viewer.querySelectorAll("[aria-keyshortcuts]")].find((one) => one.ariaKeyShortcuts === key.toUpperCase());
  if (control?.name === "earlier" && control.labels[0].hidden) return () => viewer.say("noEarlier");
  if (control) return () => control.click();
  // Left and right still move among radio buttons, and along a slider.
  return (wasClicked || !target.matches(HAS_OWN_ARROWS)) && ((shiftKey && MOVES[`Shift${key}`]) || MOVES[key]);
}
