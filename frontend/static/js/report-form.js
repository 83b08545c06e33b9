// Saves the report as it is typed, and updates its drafted text when the marks on the scan are corrected.
import { api } from "./api.js";
import { autosave } from "./autosave.js";
import { showFollowUp, weighRelease } from "./diagnosis.js";

const CONFLICT = 409;

const currentForm = () => document.querySelector("form.sign");

const wasTyped = autosave(currentForm, {
  pins: ["amends"],
  bodyOf: ({ typed, pinned }) => ({ ...pinned, typed }),
  say,
});

function say(words) {
  if (!("isWaiting" in currentForm().dataset)) currentForm().querySelector("[role=status]").textContent = words;
}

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

if (currentForm()) {
  showFollowUp(currentForm());
  weighRelease(currentForm());
}

addEventListener("refreshed", () => {
  const form = currentForm();
  // Once Sign has been pressed, the fields are left alone: the server's question quotes what is on screen.
  if (!form || "isWaiting" in form.dataset || form.elements.keeps_stage) return;
  const { draftedStage, draftedCourse, draftedImpression, draftedFindings } =
    document.getElementById("measurements").dataset;
  if (form.querySelector(`[type=radio][name=stage][value="${draftedStage}"]`)) follow(form, "stage", draftedStage);
  if (draftedCourse !== undefined) follow(form, "course", draftedCourse);
  follow(form, "impression", draftedImpression);
  follow(form, "findings", draftedFindings);
  weighRelease(form);
});

function follow({ elements }, name, drafted) {
  const [field, suggested] = [elements[name], elements[`drafted_${name}`]];
  const isLeftAlone = !wasTyped(name) && field.type !== "hidden" && field.value.trim() === suggested.value.trim();
  if (isLeftAlone) field.value = suggested.value = drafted;
}

// After "Sign and next". If a colleague has just claimed this scan, go to the next in the queue.
const claim = document.querySelector("[data-claim]")?.dataset.claim;
if (claim && location.search === "?claim") {
  history.replaceState(null, "", location.pathname + location.hash);
  api("POST", claim, {}).catch((error) => error.status === CONFLICT && location.replace("/reading/next/"));
  document.getElementById("next-patient").hidden = false;
  refuseStrayClicks();
}

// A second click on the last patient's button must not sign for this one.
function refuseStrayClicks() {
  const untilUsed = new AbortController();
  const early = { capture: true, signal: untilUsed.signal };
  const isSignButton = (target) => target.closest?.("form.sign .actions button");
  for (const kind of ["pointerdown", "keydown", "wheel"]) {
    addEventListener(kind, ({ target }) => isSignButton(target) || untilUsed.abort(), early);
  }
  addEventListener(
    "submit",
    (event) => {
      if (event.target !== currentForm()) return;
      event.preventDefault();
      event.stopPropagation();
      say(event.target.dataset.unread);
    },
    early,
  );
}
