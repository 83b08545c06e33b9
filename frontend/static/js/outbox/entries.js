// All that was typed on this device and that the server has not stored. An entry is a form's fields,
// with its key, its author, its patient and its time. Its `state` is one of these:
//   typed       It is still being filled in. Only its own tab has it.
//   waiting     It is sent again and again until the server answers.
//   signed-out  It will be sent once its author has signed in again.
//   refused     The server has asked something, or has found a mistake.
//   denied      Its author may no longer send it.
//   sent        The server has it. Its title and time are kept for a notice that says so.
import { authors } from "../device.js";

const PREFIX = "lungline-entry:";
const FILES = "lungline-files";
const storages = [localStorage, sessionStorage];

export const isUnsent = ({ state }) => !["typed", "sent"].includes(state);

/** This person's, oldest first. A colleague's stay on the device, unseen, until they are back. */
export const entries = () =>
  storages
    .flatMap((storage) => Object.entries(storage))
    .flatMap(([name, stored]) => (name.startsWith(PREFIX) ? JSON.parse(stored) : []))
    .filter((entry) => entry.authors.some((id) => authors.includes(id)))
    .sort((one, other) => Date.parse(one.typedAt) - Date.parse(other.typedAt));

export const entryOf = (key) => entries().find((entry) => entry.key === key);

export function keep(entry) {
  const [storage, other] = isUnsent(entry) ? storages : [...storages].reverse();
  storage.setItem(PREFIX + entry.key, JSON.stringify(entry));
  other.removeItem(PREFIX + entry.key);
  dispatchEvent(new Event("outbox"));
}

export function forget({ key, files = [] }) {
  for (const storage of storages) storage.removeItem(PREFIX + key);
  for (const file of files) inFileCache((cache) => cache.delete(placeOf(key, file)));
  inMemory.delete(key);
  dispatchEvent(new Event("outbox"));
}

// Files are too large for `localStorage`. A private window may have no cache, and then only this page has them.
const inMemory = new Map();
const placeOf = (key, { field }) => `/unsent/${key}/${field}`;
const inFileCache = async (use) => window.caches?.open(FILES).then(use).catch(() => {});

/** `files` are pairs of a field's name and a file. */
export async function keepFiles(key, files) {
  inMemory.set(key, files);
  for (const [field, file] of files) await inFileCache((cache) => cache.put(placeOf(key, { field }), new Response(file)));
}

export async function filesOf({ key, files = [] }) {
  if (inMemory.has(key)) return inMemory.get(key);
  const found = [];
  for (const file of files) {
    const content = await inFileCache(async (cache) => (await cache.match(placeOf(key, file))).blob());
    if (content) found.push([file.field, new File([content], file.name)]);
  }
  return found;
}

// What was unsent when the server was upgraded from format 2 is in two lists.
for (const name of ["lungline-unsent", "lungline-outbox"]) {
  for (const old of JSON.parse(localStorage.getItem(name)) ?? []) {
    const { taken_at = old.taken_at, ...values } = old.values ?? old.reading;
    const [url, fields] = [old.form ?? "/home-readings/new/", Object.entries(values)];
    const summary = old.summary ?? Object.values(values).join(" · ");
    keep({ key: old.key, authors: [old.user ?? old.patient], url, fields, summary, typedAt: taken_at, state: "waiting" });
  }
  localStorage.removeItem(name);
}
