// Advises on a reading at once, by the server's own limits, and only then tries to send it.
import { valuesOf } from "./api.js";
import { discardLast, kit, send, unsentReadings } from "./outbox.js";

const POSSIBLE = { spo2: [20, 100], pulse: [20, 300], temperature: [20, 45], drinking: [1, 3] };
const SYMPTOMS = ["danger_signs", "feels_worse"];
const form = document.getElementById("reading");
const panel = document.getElementById("advice");
let isSending = false;

for (const link of kit.patient ? document.querySelectorAll("[data-call]") : []) {
  const number = kit[link.dataset.call];
  [link.href, link.lastElementChild.textContent, link.hidden] = [`tel:${number.replaceAll(" ", "")}`, number, false];
}
if (kit.patient) document.querySelector("[data-for-patients]")?.removeAttribute("hidden");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  const { patient, ...typed } = valuesOf(form);
  const reading = Object.fromEntries(Object.entries(typed).filter(([, value]) => value));
  const advice = advise(reading);
  if (advice && advice !== "carry_on") show(advice);
  const outcome = await send(reading);
  if (outcome === "sent") return leave();
  if (outcome === "invalid" && form.elements.csrfmiddlewaretoken) return form.submit(); // To say why
  isSending = false;
  if (advice && outcome !== "invalid") {
    form.reset();
    // Words alone are no reason to reassure: advice on a reading that was sent may still stand.
    const isMeasured = Object.keys(signsOf(reading)).length > 0;
    return show(advice !== "carry_on" || isMeasured ? advice : undefined, outcome);
  }
  if (outcome === "kept") discardLast();
  show(advice, "unreadable");
});

addEventListener("reading-sent", () => {
  if (!panel.querySelector("[data-state=kept]").hidden) showOne("state", "sent");
});

/** Nothing if the reading is empty or a number in it makes no sense, short of an emergency. */
function advise(reading) {
  const signs = signsOf(reading);
  const isMistyped = Object.keys(POSSIBLE).some((sign) => sign in reading && !(sign in signs));
  if (!Object.keys(reading).length || (isMistyped && adviceOn(signs) !== "emergency")) return undefined;
  // As on the server, a sign stands until it is measured again.
  return adviceOn(Object.assign({}, ...unsentReadings().map(signsOf), signs));
}

function signsOf(reading) {
  const signs = {};
  for (const sign of SYMPTOMS) if (sign in reading || reading.feels_better) signs[sign] = Number(sign in reading);
  for (const [sign, [low, high]] of Object.entries(POSSIBLE)) {
    const value = numberIn(reading[sign] ?? "", sign === "temperature" ? 10 : 1);
    if (value >= low && value <= high) signs[sign] = value;
  }
  return signs;
}

/** Rounded to one in `steps`, and in Celsius if it says that it is Fahrenheit. */
function numberIn(typed, steps) {
  const value = parseFloat(typed.replace(",", "."));
  return Math.round((/f\s*$/i.test(typed) ? ((value - 32) * 5) / 9 : value) * steps) / steps;
}

function adviceOn(signs) {
  return kit.limits.find(({ sign, low, high }) => signs[sign] >= low && signs[sign] <= high)?.advice ?? "carry_on";
}

function leave() {
  // The offline page stands at the address that was asked for, where only the fragment would change.
  const isThere = new URL(form.dataset.done, location).pathname === location.pathname;
  location.assign(form.dataset.done);
  if (isThere) location.reload();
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
