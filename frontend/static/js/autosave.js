// Saves a form as it is typed. It sends only the fields that were changed, each with the value that it had before,
// so the server can keep what a colleague, or another device, has changed meanwhile.
import { Refused, newKey } from "./api.js";
import { sendDraft } from "./outbox/drafts.js";
import { entries, entryOf, forget, keep } from "./outbox/entries.js";
import { described } from "./outbox/forms.js";

const [SAVE_AFTER_MS, RETRY_MS] = [800, 3000];
const CONFLICT = 409;

/**
 * `currentForm` finds the form, which a live update may bring or replace. `pins` names the hidden fields that go with
 * every save, and `bodyOf` makes the API's body of them and what was typed.
 * It returns a function that says whether a field was changed on this page.
 */
export function autosave(currentForm, { pins, bodyOf, say }) {
  const [touched, changed] = [new Set(), new Set()];
  const key = newKey();
  let timer, isSubmitting, isReleased, wasHeldBack;
  let saving = Promise.resolve();

  function keepChanged({ unanswered } = entryOf(key) ?? {}) {
    const form = currentForm();
    if (!changed.size) return forget({ key });
    const each = (names, read) => Object.fromEntries([...names].map((name) => [name, read(name)]));
    const [now, opened] = [(name) => valueOf(form, name), openedOf(form)];
    const draft = { typed: each(changed, now), opened: each(changed, (name) => opened[name]), pinned: each(pins, now) };
    const where = { key, url: form.dataset.save, page: location.pathname, tendedAt: Date.now() };
    keep({ ...described(form), ...where, draft: { ...draft, body: bodyOf(draft) }, unanswered, state: "waiting" });
  }

  function saveSoon(delay) {
    clearTimeout(timer);
    timer = setTimeout(queueSave, delay);
  }

  const queueSave = () => (saving = saving.then(save));

  /** Whether the server could be reached. */
  async function save() {
    const form = currentForm();
    const [text, clashes] = [form.dataset, form.querySelector(".clashes")];
    keepChanged();
    if (!changed.size) return true;
    if (clashes) {
      say(clashes.dataset.unsaved);
      return true;
    }
    try {
      const typed = await sendDraft(entryOf(key));
      reopen(form, typed);
      for (const [name, value] of Object.entries(typed)) if (String(valueOf(form, name)) === String(value)) changed.delete(name);
      keepChanged();
      say(changed.size ? "" : text.saved);
      if (changed.size) saveSoon(SAVE_AFTER_MS);
    } catch (error) {
      if (!(error instanceof Refused)) {
        say(wasHeldBack ? text.unsent : text.kept);
        saveSoon(RETRY_MS);
        return false;
      }
      say(error.status === CONFLICT ? text.conflict : error.message);
    }
    return true;
  }

  document.addEventListener("input", ({ target: { form, name } }) => {
    if (!form || form !== currentForm() || !(name in openedOf(form) || form.elements[`keep_${name}`])) return;
    for (const names of [touched, changed]) names.add(name);
    keepChanged();
    say("");
    saveSoon(SAVE_AFTER_MS);
  });

  // A save that is under way changes what the form was opened with, so the form waits for it.
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (form !== currentForm() || event.defaultPrevented || isReleased || !entryOf(key)) return;
    event.preventDefault();
    if (isSubmitting) return;
    isSubmitting = true;
    const isReached = await queueSave();
    [isSubmitting, wasHeldBack] = [false, !isReached];
    if (!isReached) return say(form.dataset.unsent);
    clearTimeout(timer);
    forget({ key }); // The whole form now takes its place in the outbox.
    isReleased = true;
    // A form ignores a request that comes while its last submit event is still being handled.
    setTimeout(() => {
      form.requestSubmit(event.submitter);
      isReleased = false;
    });
  });

  document.addEventListener("click", ({ target }) => target.closest("[href$='/discard-draft/']") && forget({ key }));
  addEventListener("pagehide", () => entryOf(key) && keep({ ...entryOf(key), tendedAt: 0 }));

  function restoreDraft(form, left) {
    const { typed, opened, pinned } = left.draft;
    for (const [name, value] of Object.entries({ ...pinned, ...typed })) {
      if (!form.elements[name]) continue;
      const control = fill(form, name, value);
      if (!(name in typed)) continue;
      control.closest("details")?.setAttribute("open", "");
      control.dispatchEvent(new Event("input", { bubbles: true })); // So a live update leaves it alone.
      reopen(form, { [name]: opened[name] });
    }
    keepChanged(left);
    forget(left);
    saveSoon(0);
  }

  const form = currentForm();
  for (const name of form?.dataset.changed.split(" ").filter(Boolean) ?? []) changed.add(name);
  for (const left of entries()) if (left.draft && left.url === form?.dataset.save) restoreDraft(form, left);
  return (name) => touched.has(name);
}

const openedOf = (form) => JSON.parse(form.elements.opened.value);

/** As if the form had been opened with these values. */
function reopen(form, values) {
  form.elements.opened.value = JSON.stringify({ ...openedOf(form), ...values });
}

const controlsOf = (form, name) => [...form.querySelectorAll(`[name="${name}"]`)];

function valueOf(form, name) {
  const values = new FormData(form).getAll(name);
  return controlsOf(form, name)[0]?.type === "checkbox" ? values : (values[0] ?? "");
}

/** Returns the field's first control. */
function fill(form, name, value) {
  const controls = controlsOf(form, name);
  for (const control of controls) {
    if (["checkbox", "radio"].includes(control.type)) control.checked = [value].flat().includes(control.value);
    else control.value = value;
  }
  return controls[0];
}
