// Takes entries to the server, as often as it takes. The key makes sure that each is stored once.
import { csrfToken } from "../api.js";
import { isDraftOfThisPage, isTended, sendDraft } from "./drafts.js";
import { entries, entryOf, filesOf, forget, isUnsent, keep } from "./entries.js";

const [GIVE_UP_MS, GIVE_UP_WITH_FILES_MS, RETRY_MS] = [10_000, 180_000, 5_000];
const underWay = new Set();

const goesByItself = ({ state }) => ["waiting", "signed-out"].includes(state);

/** Makes one try. The window then gets the event "settled", with the entry and the server's answer. */
export async function send(entry, { isPressed = false } = {}) {
  if (entry.draft) return sendLeftDraft(entry);
  underWay.add(entry.key);
  const answer = await post(entry, isPressed).catch(() => ({ state: "waiting" }));
  underWay.delete(entry.key);
  const kept = entryOf(entry.key);
  if (!kept || !isUnsent(kept) || kept.pressedAt !== entry.pressedAt) return; // Discarded, or changed, meanwhile
  if (answer.state === "sent") {
    const { key, authors, title, typedAt, hasWaited } = kept;
    forget(kept);
    keep({ key, authors, title, typedAt, hasWaited, state: "sent" });
  } else if (goesByItself(kept)) keep({ ...kept, state: answer.state, problems: answer.problems });
  dispatchEvent(new CustomEvent("settled", { detail: { entry: kept, ...answer } }));
}

async function sendLeftDraft(entry) {
  if (!goesByItself(entry) || isTended(entry) || isDraftOfThisPage(entry)) return;
  underWay.add(entry.key);
  await sendDraft(entry).catch(() => {}); // A refusal is stored on the entry.
  underWay.delete(entry.key);
}

/** Leaves this page for the server's own answer. With `onlyCheck` that is the form, filled in. */
export async function open(entry, { onlyCheck = false } = {}) {
  if (entry.draft) return location.assign(entry.page);
  const form = Object.assign(document.createElement("form"), { method: "post", action: entry.url, hidden: true });
  const { submit } = form; // A field named "submit" would hide this method.
  form.enctype = "multipart/form-data";
  for (const [name, value] of await fieldsOf(entry, onlyCheck)) {
    const isFile = value instanceof File;
    const input = Object.assign(document.createElement("input"), { name, type: isFile ? "file" : "hidden" });
    if (isFile) {
      const chosen = new DataTransfer();
      chosen.items.add(value);
      input.files = chosen.files;
    } else input.value = value;
    form.append(input);
  }
  document.body.append(form);
  submit.call(form);
}

async function post(entry, isPressed) {
  if (!csrfToken()) return { state: "signed-out" };
  const body = new FormData();
  for (const pair of await fieldsOf(entry, !goesByItself(entry))) body.append(...pair);
  const response = await fetch(entry.url, {
    method: "POST",
    body,
    headers: { "X-Lungline-Outbox": "1", ...(isPressed || { "X-Lungline-Background": "1" }) },
    redirect: "manual",
    signal: AbortSignal.timeout(entry.files?.length ? GIVE_UP_WITH_FILES_MS : GIVE_UP_MS),
  });
  if (response.type === "opaqueredirect" || response.status === 401) return { state: "signed-out" };
  if ([403, 404, 409, 410, 413].includes(response.status)) return { state: "denied" };
  // A hotel's sign-in page, or a proxy's error, says nothing of the entry.
  const answer = await response.json();
  return ["sent", "refused"].includes(answer.state) ? answer : { state: "waiting" };
}

async function fieldsOf(entry, onlyCheck) {
  const about = {
    csrfmiddlewaretoken: csrfToken(),
    idempotency_key: entry.key,
    typed_by: entry.authors.join(" "),
    typed_at: entry.typedAt,
    pressed_at: entry.pressedAt ?? "",
    only_check: onlyCheck ? "1" : "",
  };
  return [...entry.fields, ...Object.entries(about), ...(await filesOf(entry))];
}

function sendWaiting() {
  for (const entry of entries()) if (goesByItself(entry) && !underWay.has(entry.key)) send(entry);
}

export function keepSending() {
  // One that was refused may since have been stored, from the page that `open` led to.
  for (const entry of entries()) if (isUnsent(entry) && entry.key !== document.body.dataset.entry) send(entry);
  addEventListener("online", sendWaiting);
  setInterval(sendWaiting, RETRY_MS);
}
