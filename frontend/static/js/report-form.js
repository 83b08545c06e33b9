// Keeps what a radiologist types through a reload, and lets the stage follow corrected marks.
const currentForm = () => document.querySelector("form.sign");
const { key, myVersion } = document.getElementById("state").dataset;

// `typed` holds only the fields that were touched, so the rest are always the server's latest.
const kept = { typed: {}, ...JSON.parse(sessionStorage.getItem(key)) };

if (Number(myVersion) > kept.amends) {
  sessionStorage.removeItem(key); // It has been signed.
  kept.typed = {};
}

document.addEventListener("input", ({ target }) => {
  const isQuestion = target.closest(".question");
  if (!target.form || target.form !== currentForm() || isQuestion) return;
  kept.typed[target.name] = target.type === "checkbox" ? target.checked : target.value;
  kept.amends = Number(target.form.elements.amends.value);
  sessionStorage.setItem(key, JSON.stringify(kept));
});

// From a tick box or a choice, Enter skips the form's disabled first button and would sign.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("form.sign input")) event.preventDefault();
});

// A browser's Undo takes back the last thing typed on the page, wherever the keyboard now is.
let undoingIn;
document.addEventListener("keydown", ({ target }) => (undoingIn = target));
document.addEventListener("pointerdown", ({ target }) => (undoingIn = target));
document.addEventListener("beforeinput", (event) => {
  if (event.inputType === "historyUndo" && event.target !== undoingIn) event.preventDefault();
});

restore(currentForm());

addEventListener("refreshed", () => {
  const form = currentForm();
  const { draftedStage } = document.getElementById("measurements").dataset;
  if (!form || !draftedStage || "stage" in kept.typed) return;
  const { stage, drafted_stage, keeps_stage } = form.elements;
  // Once Sign is pressed the stage is theirs to change: the server asks, and names the one on screen.
  if ("isWaiting" in form.dataset || keeps_stage) return;
  if (stage.value === drafted_stage.value) stage.value = drafted_stage.value = draftedStage;
});

function restore(form) {
  if (!form) return;
  const holdsWhatWasTyped = Boolean(form.querySelector(".problems"));
  const hasNewerReport = Number(form.elements.amends.value) > kept.amends;
  for (const [name, value] of Object.entries(kept.typed)) {
    const field = form.elements[name];
    if (!field) continue;
    if (!holdsWhatWasTyped) {
      if (field.type === "checkbox") field.checked = value;
      else if (field.type === "textarea" && hasNewerReport) field.value = `${field.value}\n${value}`.trim();
      else field.value = value;
    }
    // As if typed again: it is kept with a colleague's words in it, and a live update leaves it alone.
    const control = field.dispatchEvent ? field : form.querySelector(`[name=${name}]:checked`);
    control?.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
