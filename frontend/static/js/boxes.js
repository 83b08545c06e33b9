// Lets a row of numbers be typed without a tap between them, on a keypad that has no Tab.
const nextBox = (box) => {
  const boxes = [...(box.closest("[data-flow]")?.querySelectorAll("[data-most]") ?? [])];
  return boxes[boxes.indexOf(box) + 1];
};

const usualIn = (box) => JSON.parse(box.dataset.usual ?? "[0, 9999]");
const isUsual = (box, digits) => digits >= usualIn(box)[0] && digits <= usualIn(box)[1];

function mayBegin(box, digits) {
  const [low, high] = usualIn(box);
  return digits[0] !== "0" && [1, 10, 100].some((times) => digits * times <= high && (Number(digits) + 1) * times > low);
}

// The focus moves on only when a digit cannot be part of this box's number. Other keys work as usual.
addEventListener("beforeinput", (event) => {
  const { target: box, data: digit } = event;
  const next = box.dataset?.most && nextBox(box);
  if (!next || next.value || !/^\d$/.test(digit) || !/^\d+$/.test(box.value)) return;
  const isFull = box.value.length >= box.dataset.most.length || Number(box.value + digit) > box.dataset.most;
  if (!isFull || box.selectionStart < box.value.length) return;
  event.preventDefault();
  // "894" is 8 breaths and then 94%, not 89 and then 4.
  const [shorter, longer] = [box.value.slice(0, -1), box.value.slice(-1) + digit];
  const fitsAsTyped = isUsual(box, box.value) && mayBegin(next, digit);
  const splitsEarlier = box.dataset.usual && shorter && !fitsAsTyped && isUsual(box, shorter) && mayBegin(next, longer);
  if (splitsEarlier) box.value = shorter;
  next.focus();
  next.value = splitsEarlier ? longer : digit;
  next.dispatchEvent(new Event("input", { bubbles: true }));
});

addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target.enterKeyHint !== "next") return;
  event.preventDefault(); // Or it would send half a set.
  const next = nextBox(event.target);
  if (next) next.focus();
  else event.target.blur();
});

// A numeric keyboard has no < or >, so a key beside the box puts each in turn before the number.
const NEXT_SIGN = { "": "<", "<": ">" };
addEventListener("mousedown", (event) => event.target.dataset?.bound && event.preventDefault()); // The keyboard stays up.
addEventListener("click", ({ target }) => {
  const box = target.dataset?.bound && document.getElementById(target.dataset.bound);
  if (!box) return;
  box.value = box.value.replace(/^[<>≤≥]?/, (sign) => NEXT_SIGN[sign] ?? "");
  box.focus();
  box.dispatchEvent(new Event("input", { bubbles: true }));
});
