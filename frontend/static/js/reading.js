// Advises on a reading at once, by the server's own limits, and only then tries to send it.
import { valuesOf } from "./api.js";
import { discardLast, kit, send } from "./outbox.js";

const POSSIBLE = { spo2: [20, 100], pulse: [20, 300] };
const form = document.getElementById("reading");
const panel = document.getElementById("advice");
let isSending = false;

for (const link of kit.patient ? panel.querySelectorAll("[data-call]") : []) {
  const number = kit[link.dataset.call];
  [link.href, link.firstElementChild.textContent, link.hidden] = [`tel:${number.replaceAll(" ", "")}`, number, false];
}
if (kit.patient) document.querySelector("[data-for-patients]")?.removeAttribute("hidden");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  const reading = Object.fromEntries(Object.entries(valuesOf(form)).filter(([, value]) => value));
  const advice = advise(reading);
  if (advice && advice !== "carry_on") show(advice);
  const outcome = await send(reading);
  if (outcome === "sent") return location.assign(form.dataset.done);
  if (outcome === "invalid" && form.elements.csrfmiddlewaretoken) return form.submit(); // To say why
  isSending = false;
  if (advice && outcome !== "invalid") {
    form.reset();
    return show(advice, outcome);
  }
  if (outcome === "kept") discardLast();
  show(advice, "unreadable");
});

addEventListener("reading-sent", () => {
  if (!panel.querySelector("[data-state=kept]").hidden) showOne("state", "sent");
});

/** Nothing if the reading is empty or a number in it makes no sense, short of a danger sign. */
function advise(reading) {
  const signs = { danger_signs: Number("danger_signs" in reading), feels_worse: Number("feels_worse" in reading) };
  for (const [sign, [low, high]] of Object.entries(POSSIBLE)) {
    if (!(sign in reading)) continue;
    signs[sign] = Math.round(parseFloat(reading[sign].replace(",", ".")));
    if (!(signs[sign] >= low && signs[sign] <= high) && !signs.danger_signs) return undefined;
  }
  const limit = kit.limits.find(({ sign, low, high }) => signs[sign] >= low && signs[sign] <= high);
  return limit?.advice ?? (Object.keys(reading).length ? "carry_on" : undefined);
}

function show(advice, state) {
  showOne("advice", advice);
  showOne("state", state);
  panel.focus();
  panel.scrollIntoView();
}

function showOne(kind, wanted) {
  for (const part of panel.querySelectorAll(`[data-${kind}]`)) part.hidden = part.dataset[kind] !== wanted;
}
