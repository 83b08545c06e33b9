// Scores a set as it is typed, and empties the form for the next once this one is sent or kept.
import { valuesOf } from "./api.js";
import { showMistakes } from "./mistakes.js";
import { startAfresh } from "./outbox/forms.js";
import { beyondNews2, news2, read } from "./rules.js";

const FIELDS = { systolic: "blood_pressure", on_oxygen: "oxygen_device" }; // Where they are not named for their sign
const form = document.getElementById("observe");
const dialog = form?.closest("dialog");
const table = (id) => JSON.parse(document.getElementById(id).textContent);

if (form) {
  form.addEventListener("input", showScore);
  addEventListener("refreshed", showScore); // A colleague may have changed the scale.
  form.addEventListener("change", ({ target }) => {
    if (target.name !== "oxygen_device") return;
    if (target.value === "air") form.elements.oxygen_flow.value = form.elements.fio2.value = "";
    else if (target.matches(":not(:focus-visible)")) form.elements.oxygen_flow.focus();
  });
  form.addEventListener("submit", (event) => {
    const typed = valuesOf(form);
    if (!showMistakes(form, typed, read(table("boxes"), typed).problems)) event.preventDefault();
    form.dataset.warning = alarmOf(); // Which the outbox shows for as long as the set is unsent
  });
  form.addEventListener("kept", makeRoom);
  form.addEventListener("sent", (event) => {
    if (!dialog) return;
    event.preventDefault();
    makeRoom();
  });
  showScore();
}

addEventListener("click", (event) => {
  const link = dialog && event.target.closest("a");
  if (!link || !(link.href === form.action || link.matches("[data-close]"))) return;
  event.preventDefault();
  if (dialog.open) dialog.close();
  else dialog.showModal();
});

function makeRoom() {
  startAfresh(form);
  showScore();
  dialog?.close();
  scrollTo(0, 0);
}

/** The score and the urgency as they show now, if either calls for someone to act. */
function alarmOf() {
  const output = form.querySelector("output");
  const score = !output.hidden && output.className !== "tint-0" && `NEWS2 ${output.querySelector("b").textContent}`;
  return [score, document.getElementById("typed-urgency").textContent].filter(Boolean).join(" · ");
}

function showScore() {
  const [scoring, typed, output] = [table("scoring"), valuesOf(form), form.querySelector("output")];
  const { values } = read(table("boxes"), typed);
  const onOxygen = typed.oxygen_device ? typed.oxygen_device !== "air" : undefined;
  const signs = { ...values, on_oxygen: onOxygen, consciousness: typed.consciousness };
  showUrgency({ ...signs, oxygen_device: typed.oxygen_device });
  const score = scoring && news2(scoring, signs);
  for (const field of form.querySelectorAll("[data-points]")) delete field.dataset.points;
  output.hidden = !score;
  if (!score) return;
  for (const [sign, points] of Object.entries(score.points)) {
    if (points) document.getElementById(`id_${FIELDS[sign] ?? sign}_field`).dataset.points = points;
  }
  output.className = `tint-${score.tint}`;
  output.querySelector("small").textContent = [scoring.scale, !score.isComplete && form.dataset.incomplete].filter(Boolean).join(", ");
  output.querySelector("b").textContent = score.total;
}

/** Shows urgency that NEWS2 misses, as for a child or a patient on NIV. It needs no connection. */
function showUrgency(signs) {
  const [beyond, tag] = [table("beyond-news2"), document.getElementById("typed-urgency")];
  const urgency = beyondNews2(beyond, signs);
  tag.className = urgency ? `tag ${urgency}` : "";
  tag.textContent = beyond.names[urgency] ?? "";
}
