// Keeps what a radiologist types through a reload, and lets the stage follow corrected marks.
const currentForm = () => document.querySelector("form.sign");
const { key, myVersion } = document.getElementById("state").dataset;

// `typed` holds only the fields that were touched, so the rest are always the server's latest.
const kept = { typed: {}, ...JSON.parse(sessionStorage.getItem(key)) };
const keep = () => sessionStorage.setItem(key, JSON.stringify(kept));

if (Number(myVersion) > kept.amends) {
  sessionStorage.removeItem(key); // It has been signed.
  kept.typed = {};
}
restore(currentForm());

document.addEventListener("input", ({ target }) => {
  if (target.form !== currentForm() || !target.name || target.closest(".invalid.checkbox")) return;
  kept.typed[target.name] = target.type === "checkbox" ? target.checked : target.value;
  kept.amends = Number(target.form.elements.amends.value);
  keep();
});

addEventListener("refreshed", () => {
  const form = currentForm();
  const { draftedStage } = document.getElementById("measurements").dataset;
  // Not while a signature waits: the server then asks, since nobody has seen the new stage.
  if (!form || !draftedStage || "stage" in kept.typed || "isWaiting" in form.dataset) return;
  const { stage, drafted_stage } = form.elements;
  if (stage.value === drafted_stage.value) stage.value = drafted_stage.value = draftedStage;
});

function restore(form) {
  if (!form || form.querySelector(".problems")) return; // Such a form holds what was typed.
  const hasNewerReport = Number(form.elements.amends.value) > kept.amends;
  for (const [name, value] of Object.entries(kept.typed)) {
    const field = form.elements[name];
    if (field?.type === "checkbox") field.checked = value;
    else if (field?.type === "textarea" && hasNewerReport) field.value = `${field.value}\n${value}`.trim();
    else if (field) field.value = value;
  }
  // So that a live update leaves the form alone.
  if (Object.keys(kept.typed).length) form.elements.amends.dispatchEvent(new Event("input", { bubbles: true }));
}
