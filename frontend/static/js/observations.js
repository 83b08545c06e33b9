// Scores a set as it is typed, by the server's own bands, and sends it whatever the signal.
import { valuesOf } from "./api.js";
import { serverNow } from "./clock.js";
import { forget, send, unsent } from "./unsent.js";

const form = document.getElementById("observe");
const dialog = form?.closest("dialog");
const scoring = form && JSON.parse(document.getElementById("scoring").textContent);
const mended = unsent(location.hash.slice(1));
let isSending = false;

if (form) {
  // An unsent set keeps its own time, which may be in another zone than the box expects.
  for (const [name, value] of Object.entries(mended?.values ?? {})) {
    if (name === "taken_at") form.elements.taken_at.type = "text";
    form.elements[name].value = value;
  }
  form.addEventListener("input", showScore);
  form.addEventListener("change", ({ target }) => {
    if (target.name !== "oxygen_device") return;
    if (target.value === "air") form.elements.oxygen_flow.value = form.elements.fio2.value = "";
    else if (target.matches(":not(:focus-visible)")) form.elements.oxygen_flow.focus();
  });
  form.addEventListener("submit", submit);
  showScore();
}

addEventListener("click", (event) => {
  const link = dialog && event.target.closest("a");
  if (!link || !(link.href === form.action || link.matches("[data-close]"))) return;
  event.preventDefault();
  if (dialog.open) dialog.close();
  else dialog.showModal();
});

async function submit(event) {
  event.preventDefault();
  if (isSending) return;
  const { blood_pressure_diastolic: under, values_checked, ...typed } = valuesOf(form);
  if (under.trim()) typed.blood_pressure += `/${under}`;
  const given = Object.fromEntries(Object.entries(typed).filter(([, value]) => value.trim()));
  isSending = true;
  const { url, chart } = form.dataset;
  const values = { taken_at: serverNow().toISOString(), ...given };
  const sending = send({ url, chart, form: form.action, values, summary: summary() });
  if (mended) forget(mended.key);
  const outcome = await sending;
  if (outcome === "refused") return form.submit(); // To say why, or to confirm what was asked
  if (outcome === "sent" && !dialog) return location.assign(chart);
  isSending = false;
  // A page that came back with errors has them as its defaults, so `reset` would not empty it.
  for (const box of form.querySelectorAll("input:not([type=hidden])")) {
    if (["radio", "checkbox"].includes(box.type)) box.checked = false;
    else box.value = "";
  }
  showScore();
  dialog?.close();
  scrollTo(0, 0);
}

function summary() {
  const filled = [...form.querySelectorAll(".field input")].filter((box) => (box.type === "radio" ? box.checked : box.value));
  const said = (box) => `${box.labels[0]?.textContent.trim() ?? "/"} ${box.type === "radio" ? "" : box.value}`.trim();
  return filled.filter((box) => box.type !== "checkbox").map(said).join(" · ");
}

function showScore() {
  if (!scoring) return;
  const points = pointsOf(valuesOf(form));
  for (const [name, scored] of Object.entries(points)) {
    const { dataset } = document.getElementById(`id_${name}_field`);
    if (scored) dataset.points = scored;
    else delete dataset.points;
  }
  const all = Object.values(points);
  const total = all.reduce((sum, scored) => sum + (scored ?? 0), 0);
  const output = form.querySelector("output");
  output.hidden = false;
  output.className = `tint-${scoring.tints.find(([from]) => total >= from)?.[1] ?? Number(all.includes(3))}`;
  output.querySelector("small").textContent = all.includes(undefined) ? form.dataset.incomplete : "";
  output.querySelector("b").textContent = total;
}

/** By field. A value that is missing or unreadable has none, which is not 0. */
function pointsOf({ oxygen_device: device, consciousness, ...typed }) {
  const banded = (name, band = name, places = 0) => {
    const number = parseFloat(typed[name].replace(",", "."));
    const value = Number((/f\s*$/i.test(typed[name]) ? ((number - 32) * 5) / 9 : number).toFixed(places));
    const isPossible = value <= form.elements[name].dataset.most;
    return isPossible ? scoring.bands[band].find(([top]) => top === null || value <= top)[1] : undefined;
  };
  const [onAir, onOxygen] = [banded("spo2", "spo2_on_air"), banded("spo2", "spo2_on_oxygen")];
  return {
    respiration: banded("respiration"),
    spo2: device === "air" || onAir === onOxygen ? onAir : device && onOxygen,
    oxygen_device: device && (device === "air" ? 0 : scoring.oxygen),
    blood_pressure: banded("blood_pressure", "systolic"),
    pulse: banded("pulse"),
    consciousness: consciousness && (consciousness === "alert" ? 0 : scoring.not_alert),
    temperature: banded("temperature", "temperature", 1),
  };
}
