// Saves the referral sheet as it is typed. Until the server has a change, this tab keeps it.
import { Refused, api, newKey, valuesOf } from "./api.js";

const SAVE_AFTER_MS = 800;
const RETRY_MS = 3000;
const CONFLICT = 409;

const form = document.getElementById("draft");
const text = form.dataset;
const state = document.getElementById("draft-state");
let saving = Promise.resolve();
let timer;
let isSubmitting = false;
let isLeaving = false;
let unanswered; // A save that may have arrived. It is sent again, unchanged, before any other.

const unsaved = JSON.parse(sessionStorage.getItem(text.key));
// A form that came back with errors already holds what was typed.
if (unsaved && !form.querySelector(".problems")) {
  // With its old version, so that it cannot silently replace someone's newer work.
  for (const [name, value] of Object.entries(unsaved)) form.elements[name].value = value;
  saveSoon(0);
}

form.addEventListener("input", () => {
  keep();
  state.textContent = "";
  saveSoon(SAVE_AFTER_MS);
});

form.addEventListener("submit", async (event) => {
  if (isLeaving) return;
  event.preventDefault();
  if (isSubmitting) return; // A second tap would save again, and so outdate the first's version.
  isSubmitting = true;
  clearTimeout(timer);
  // Saving first proves the connection: a post that failed would take the page with it.
  if (await queueSave()) {
    isLeaving = true;
    clearTimeout(timer);
    sessionStorage.removeItem(text.key);
    form.requestSubmit(event.submitter);
  } else {
    isSubmitting = false;
    state.textContent = text.unsent;
  }
});

function sheet() {
  return valuesOf(form);
}

function keep() {
  sessionStorage.setItem(text.key, JSON.stringify(sheet()));
}

function saveSoon(delay) {
  clearTimeout(timer);
  timer = setTimeout(queueSave, delay);
}

function queueSave() {
  return (saving = saving.then(save));
}

/** Whether the server could be reached. */
async function save() {
  const { sent, key } = (unanswered ??= { sent: sheet(), key: newKey() });
  try {
    const { version } = await api("POST", text.save, sent, { key });
    unanswered = undefined;
    const isCurrent = JSON.stringify(sent) === JSON.stringify(sheet());
    form.elements.version.value = version;
    if (isCurrent) sessionStorage.removeItem(text.key);
    else keep();
    state.textContent = isCurrent ? text.saved : "";
    if (!isCurrent) saveSoon(SAVE_AFTER_MS);
  } catch (error) {
    if (!(error instanceof Refused)) {
      if (state.textContent !== text.unsent) state.textContent = text.kept;
      saveSoon(RETRY_MS);
      return false;
    }
    unanswered = undefined;
    state.textContent = error.status === CONFLICT ? text.conflict : error.message;
  }
  return true;
}
