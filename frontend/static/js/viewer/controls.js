// The viewer's switches, buttons and keys.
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
const BUTTONS = {
  closer: (viewer) => viewer.zoomBy(1.5),
  further: (viewer) => viewer.zoomBy(1 / 1.5),
  reset: (viewer) => viewer.resetView(),
  undo: (viewer) => viewer.undo(),
  keyImage: (viewer) => viewer.makeKeyImage(),
  share: (viewer) => viewer.share(),
  keys: (viewer) => viewer.querySelector("dialog").showModal(),
};
const SETTINGS = {
  plane: ({ value }) => ({ plane: value, zoom: 1 }),
  view: ({ value }) => ({ view: value }),
  preset: ({ value }) => ({ window: value.split(",").map(Number) }),
  opacity: ({ value }) => ({ opacity: Number(value) }),
  three: ({ checked }) => ({ three: checked }),
  earlier: ({ checked }) => ({ earlier: checked, ...(checked && { plane: "axial" }) }),
  thin: ({ checked }) => ({ thin: Number(checked) }),
  mip: ({ checked }) => ({ slab: checked ? "mip" : "" }),
  minip: ({ checked }) => ({ slab: checked ? "minip" : "" }),
  slab_mm: ({ value }) => ({ slabmm: Number(value) }),
};

export const labelOf = (control) => control.ariaLabel ?? control.labels[0].textContent.trim();

export function connect(viewer, signal) {
  viewer.addEventListener("input", ({ target }) => {
    viewer.retry();
    if (target.name === "index") viewer.scroll(target.value - viewer.cutOf(viewer.state.plane).index);
    else viewer.set(SETTINGS[target.name]?.(target) ?? {});
  });
  viewer.addEventListener("click", ({ target }) => BUTTONS[target.closest("button")?.name]?.(viewer));
  document.addEventListener("keydown", (event) => obey(viewer, event), { signal });

  const keys = viewer.querySelector(".keys");
  for (const control of viewer.querySelectorAll("[aria-keyshortcuts]")) {
    const line = keys.appendChild(keys.firstElementChild.cloneNode(true));
    [line.children[0].textContent, line.children[1].textContent] = [control.ariaKeyShortcuts, labelOf(control)];
  }
}

export function reflect(viewer, { index, count }, hasEarlier) {
  const { state, controls } = viewer;
  Object.assign(controls.index, { max: count - 1, value: index });
  for (const name of ["plane", "view", "opacity"]) controls[name].value = state[name];
  for (const preset of controls.preset) preset.checked = preset.value === String(state.window);
  const ticks = { three: state.three, earlier: state.earlier, thin: state.thin, mip: state.slab === "mip", minip: state.slab === "minip" };
  for (const [name, isOn] of Object.entries(ticks)) if (controls[name]) controls[name].checked = Boolean(isOn);
  if (controls.slab_mm) Object.assign(controls.slab_mm, { value: state.slabmm, hidden: !state.slab });
  if (controls.earlier) controls.earlier.labels[0].hidden = !hasEarlier;
  if (controls.undo) controls.undo.disabled = !viewer.strokes.lastOwn;
}

/** Keys work wherever the focus is, short of the report and of a control that has its own use for them. */
function obey(viewer, event) {
  const { target, key } = event;
  if (target.matches("textarea, input[type=text], select") || event.altKey || document.querySelector("dialog[open]")) return;
  let move;
  if (event.ctrlKey || event.metaKey) {
    move = !event.shiftKey && key.toLowerCase() === "z" && BUTTONS.undo;
  } else if (!target.closest(".report")) {
    const control = [...viewer.querySelectorAll("[aria-keyshortcuts]")].find((one) => one.ariaKeyShortcuts === key.toUpperCase());
    const own = target.matches("[type=range]") ? undefined : ((event.shiftKey && MOVES[`Shift${key}`]) || MOVES[key]);
    move = control ? () => control.click() : own; // Left and right still move among the radio buttons.
  }
  if (!move) return;
  event.preventDefault();
  move(viewer);
}
