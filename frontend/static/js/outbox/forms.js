// Every form that changes something goes through the outbox: it is kept first, and then sent.
// The form gets the event "kept" if the entry has to wait. It gets "sent" once the server has it, and can
// cancel that event to stay on the page.
import { newKey } from "../api.js";
import { serverNow } from "../clock.js";
import { authors } from "../device.js";
import { entryOf, forget, isUnsent, keep, keepFiles } from "./entries.js";
import { open, send } from "./sending.js";

const PATIENCE_MS = 5_000;
const NOT_TYPED = ["csrfmiddlewaretoken", "idempotency_key", "typed_at"];

const awaited = new Map(); // By key, each form that is still as it was when its button was pressed
const busy = new WeakSet();

export const coveredForms = () => [...document.querySelectorAll("form [name=typed_at]")].map(({ form }) => form);
export const keyOf = (form) => form.elements.idempotency_key.value;
export const urlOf = (form, button) =>
  new URL(button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "", location).pathname;

/** Empties a form for its next entry. The last entry stays in the outbox until it is sent. */
export function startAfresh(form) {
  awaited.delete(keyOf(form));
  busy.delete(form);
  form.elements.idempotency_key.value = newKey();
  // A page that came back with errors has them as its defaults, so `reset` would not empty it.
  for (const box of form.querySelectorAll("input:not([type=hidden]), textarea")) {
    if (["radio", "checkbox"].includes(box.type)) box.checked = false;
    else box.value = "";
  }
  for (const remark of form.querySelectorAll(".problems, .error, .question")) remark.remove();
  for (const field of form.querySelectorAll(".invalid")) field.classList.remove("invalid");
  dispatchEvent(new Event("outbox"));
}

export function coverForms() {
  // The page that is kept for use offline is shown many times, so the server gives it no key.
  for (const form of coveredForms()) form.elements.idempotency_key.value ||= newKey();
  takeUpEntry();
  addEventListener("input", ({ target }) => isCovered(target.form) && keepTyped(target.form));
  addEventListener("submit", (event) => {
    if (event.defaultPrevented || !isCovered(event.target)) return;
    event.preventDefault();
    if (!busy.has(event.target)) press(event.target, event.submitter);
  });
  addEventListener("settled", ({ detail }) => settle(detail));
}

const isCovered = (form) => authors.length > 0 && coveredForms().includes(form);

/** A form that the server has sent back is the same entry, with the same key and time. */
function takeUpEntry() {
  const { entry: key, keyIsSpent } = document.body.dataset;
  const entry = entryOf(key);
  const form = entry && coveredForms().find((one) => urlOf(one) === entry.url);
  if (!form) return;
  if (keyIsSpent === undefined) form.elements.idempotency_key.value = key;
  else forget(entry);
  keep({ ...entry, key: keyOf(form), keepsTime: true });
}

function keepTyped(form) {
  const earlier = entryOf(keyOf(form));
  awaited.delete(keyOf(form));
  if ("save" in form.dataset || (earlier && isUnsent(earlier))) return; // A draft saves itself.
  const entry = { ...entryFrom(form), state: "typed" };
  if (!entry.keepsTime) entry.typedAt = serverNow().toISOString();
  if (entry.summary) keep(entry);
  else forget(entry);
}

async function press(form, button) {
  const files = [...new FormData(form)].filter(([, value]) => value.name);
  const entry = { ...entryFrom(form, button), state: "waiting", pressedAt: serverNow().toISOString(), keepsTime: true };
  entry.files = files.map(([field, { name }]) => ({ field, name }));
  busy.add(form);
  awaited.set(entry.key, form);
  if (files.length) await keepFiles(entry.key, files);
  keep(entry);
  send(entry, { isPressed: true });
  setTimeout(() => entryOf(entry.key)?.state === "waiting" && wait(entry.key, form), PATIENCE_MS);
}

function settle({ entry, state, next, mayWait }) {
  const form = coveredForms().find((one) => keyOf(one) === entry.key) ?? awaited.get(entry.key);
  const isAwaited = awaited.has(entry.key);
  if (["waiting", "signed-out"].includes(state)) return wait(entry.key, form);
  if (state === "sent") {
    if (isAwaited && form.dispatchEvent(new Event("sent", { cancelable: true }))) return goTo(next);
    dispatchEvent(new Event("stale"));
  } else if (isAwaited) {
    // The author is still on the page, so they are shown the server's answer. A refused entry stays
    // listed as unsent only if it is of a kind that may be stored late, such as observations.
    if (!entry.summary) forget(entry);
    else if (state === "refused" && !mayWait) keep({ ...entry, state: "typed" });
    return open(entry);
  }
  if (form) busy.delete(form);
}

function wait(key, form) {
  keep({ ...entryOf(key), hasWaited: true });
  if (!busy.delete(form) || keyOf(form) !== key) return;
  document.getElementById("unsent").scrollIntoView({ block: "center" });
  form.dispatchEvent(new Event("kept"));
}

function goTo(url) {
  const next = new URL(url, location);
  const isThere = next.hash && next.pathname + next.search === location.pathname + location.search;
  location.assign(next);
  if (isThere) location.reload(); // Only the fragment would change.
}

function entryFrom(form, button) {
  const earlier = entryOf(keyOf(form));
  const fields = [...new FormData(form)].filter(([name, value]) => !NOT_TYPED.includes(name) && typeof value === "string");
  return {
    ...described(form, button),
    key: keyOf(form),
    url: urlOf(form, button),
    fields: button?.name ? [...fields, [button.name, button.value]] : fields,
    ...(earlier && { typedAt: earlier.typedAt, keepsTime: earlier.keepsTime }),
  };
}

/** Who typed it, when and for whom, and the words by which they will know it again. */
export function described(form, button) {
  const { patient, recordNumber } = document.getElementById("banner")?.dataset ?? {};
  const title = form.dataset.title ?? form.elements.typed_at.dataset.title ?? (button ?? form.querySelector(".button")).textContent.trim();
  const typedAt = serverNow().toISOString();
  return { authors, typedAt, patient, recordNumber, title, summary: summaryOf(form), warning: form.dataset.warning };
}

/** What it holds, in the form's own words. */
function summaryOf(form) {
  const said = (box) => {
    const label = (box.labels[0]?.textContent ?? box.getAttribute("aria-label") ?? "").trim();
    if (["radio", "checkbox"].includes(box.type)) return box.checked && label;
    const value = box.files?.[0]?.name ?? box.value;
    return value && `${label}: ${value}`;
  };
  return [...form.querySelectorAll("input:not([type=hidden]), textarea")].map(said).filter(Boolean).join(" · ");
}
