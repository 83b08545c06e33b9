// Observations that have yet to reach the server. They name no patient, and go once they are sent.
import { Refused, api, newKey } from "./api.js";

const [STORE, SIGNED_IN] = ["lungline-unsent", "lungline-user"];
const [GIVE_UP_MS, RETRY_MS] = [8_000, 15_000];
const WORTH_RETRYING = [401, 403, 429]; // As when the session has ended

const { user } = document.body.dataset;
const panel = document.getElementById("unsent");
const underWay = new Set();

const stored = () => JSON.parse(localStorage.getItem(STORE)) ?? [];
const own = () => stored().filter((entry) => entry.user === user);

export const unsent = (key) => own().find((entry) => entry.key === key);

/** Resolves to "sent", "kept" or "refused". It is stored first, so that no closed tab can lose it. */
export async function send(set) {
  const entry = { ...set, user, key: newKey() };
  underWay.add(entry.key);
  put(entry.key, entry);
  const outcome = await post(entry);
  if (outcome === "refused") forget(entry.key); // The form is still there to say why.
  return outcome;
}

export const forget = (key) => put(key);

function put(key, entry) {
  const entries = [...stored().filter((one) => one.key !== key), ...(entry ? [entry] : [])];
  if (entries.length) localStorage.setItem(STORE, JSON.stringify(entries));
  else localStorage.removeItem(STORE);
  show();
}

async function post(entry) {
  const { key, url, values } = entry;
  underWay.add(key);
  const error = await api("POST", url, values, { key, giveUpMs: GIVE_UP_MS }).then(() => null, (failure) => failure);
  underWay.delete(key);
  if (!error) {
    forget(key);
    dispatchEvent(new Event("stale"));
    return "sent";
  }
  const isRefused = error instanceof Refused && !WORTH_RETRYING.includes(error.status);
  if (unsent(key)) put(key, { ...entry, isKept: true, refusal: isRefused && error.message });
  return isRefused ? "refused" : "kept";
}

async function sendWaiting() {
  for (const entry of own()) {
    // Another tab may since have signed in as a colleague, who did not take these.
    if (localStorage.getItem(SIGNED_IN) === user && !entry.refusal && !underWay.has(entry.key)) await post(entry);
  }
}

function show() {
  const template = panel?.querySelector("template");
  const kept = own().filter(({ key, isKept }) => isKept || !underWay.has(key));
  panel?.replaceChildren(template, ...kept.map((entry) => noticeOf(entry, template.content.cloneNode(true))));
}

function noticeOf({ key, chart, form, values, summary, refusal }, notice) {
  const part = (selector) => notice.querySelector(selector);
  const when = { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" };
  part("time").textContent = new Date(values.taken_at).toLocaleString(document.documentElement.lang, when);
  part("[data-chart]").href = chart;
  part("[data-values]").textContent = summary;
  part("[data-waiting]").hidden = Boolean(refusal);
  part("[data-refusal]").textContent = refusal || "";
  Object.assign(part("[data-mend]"), { href: `${form}#${key}`, hidden: !refusal });
  part("button").addEventListener("click", () => confirm(panel.dataset.discard) && forget(key));
  return notice;
}

localStorage.setItem(SIGNED_IN, user);
show();
sendWaiting();
addEventListener("online", sendWaiting);
addEventListener("storage", show);
setInterval(sendWaiting, RETRY_MS);
// Signing out empties the device.
document.getElementById("sign-out")?.addEventListener("submit", (event) => {
  if (stored().length && panel && !confirm(panel.dataset.signOut)) event.preventDefault();
});
