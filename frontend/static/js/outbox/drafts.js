// A form that saves itself has one entry, which is replaced as it is typed, and is sent through the API.
// Its `draft` has:
//   typed   The fields that were changed.
//   opened  Their values before the change.
//   pinned  Hidden fields that go with every save, such as a version.
//   body    What the API is sent.
// While the form's page is open, only that page sends the entry, since it must learn what the server has stored.
import { Refused, api, newKey } from "../api.js";
import { entryOf, forget, keep } from "./entries.js";

const GIVE_UP_MS = 10_000;
const LEFT_AFTER_MS = 120_000; // The timers of a hidden tab may run only once a minute.

/** Whether a page that is still open is saving this draft. */
export const isTended = ({ tendedAt = 0 }) => Date.now() - tendedAt < LEFT_AFTER_MS;
export const isDraftOfThisPage = ({ url }) => [...document.forms].some(({ dataset }) => dataset.save === url);

/** Resolves to the fields that the server now has. What was typed meanwhile stays in the outbox. */
export async function sendDraft({ key, url, draft, unanswered }) {
  const change = (values) => entryOf(key) && keep({ ...entryOf(key), ...values });
  // One that got no answer may have arrived, so it goes again, unchanged, before any other.
  const sent = unanswered ?? { ...draft, once: newKey() };
  change({ unanswered: sent });
  try {
    await api("POST", url, { ...sent.body, opened: sent.opened }, { key: sent.once, giveUpMs: GIVE_UP_MS });
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    const state = error.isSignedOut ? "signed-out" : "refused";
    change({ state, problems: [error.message], unanswered: undefined });
    throw error;
  }
  const latest = entryOf(key)?.draft;
  if (!latest || JSON.stringify(latest.typed) === JSON.stringify(sent.typed)) forget({ key });
  else change({ draft: { ...latest, opened: { ...latest.opened, ...sent.typed } }, unanswered: undefined });
  return sent.typed;
}
