// Shows what is unsent, at the top of every page, and asks before signing out would lose it.
import { dayAndTime, serverNow } from "../clock.js";
import { forgetPerson, isOfflinePage } from "../device.js";
import { isDraftOfThisPage, isTended } from "./drafts.js";
import { entries, forget, isUnsent } from "./entries.js";
import { coveredForms, keyOf, urlOf } from "./forms.js";
import { open } from "./sending.js";

const [LONG_AGO_MS, SHORT_SUMMARY] = [120_000, 240];
const panel = document.getElementById("unsent");
const template = panel.querySelector("template");
const leftByAnotherPage = new Set(entries().map(({ key }) => key));
let drawn;

export function showNotices() {
  // The page that follows is proof enough that it was saved, unless that page could not be reached.
  if (!isOfflinePage) entries().filter(({ state }) => state === "sent").forEach(forget);
  draw();
  for (const type of ["outbox", "storage"]) addEventListener(type, draw);
  addEventListener("submit", (event) => urlOf(event.target) === panel.dataset.signOutUrl && signOut(event), true);
}

async function signOut(event) {
  event.preventDefault();
  if (entries().some(isUnsent) && !confirm(panel.dataset.signOut)) return;
  entries().forEach(forget);
  await forgetPerson();
  event.target.submit();
}

function draw() {
  const shown = entries().flatMap((entry) => (kindOf(entry) ? { ...entry, kind: kindOf(entry) } : []));
  if (drawn === JSON.stringify(shown)) return; // Each retry would move the focus, and be read aloud.
  drawn = JSON.stringify(shown);
  panel.replaceChildren(template, ...shown.map(noticeOf));
}

/** Which notice an entry gets. It gets none while it is being typed, or has only just been sent. */
function kindOf(entry) {
  const [{ key, state, url, typedAt, hasWaited }, forms] = [entry, coveredForms()];
  if (entry.draft) return !isDraftOfThisPage(entry) && !isTended(entry) && state;
  if (["waiting", "signed-out", "sent"].includes(state)) return (hasWaited || leftByAnotherPage.has(key)) && state;
  if (forms.some((form) => keyOf(form) === key)) return leftByAnotherPage.has(key) && serverNow() - new Date(typedAt) > LONG_AGO_MS && "taken-up";
  return (state !== "typed" || forms.some((form) => urlOf(form) === url)) && state;
}

function noticeOf(entry) {
  const notice = template.content.firstElementChild.cloneNode(true);
  const part = (name) => notice.querySelector(`[data-${name}]`);
  const onScreen = document.getElementById("banner")?.dataset.patient;
  const isAnothers = onScreen && entry.patient && entry.patient !== onScreen;
  notice.className = `notice ${entry.warning ? "alarm" : entry.kind === "sent" ? "calm" : "warn"}`;
  for (const name of ["title", "warning", "summary"]) part(name).textContent = entry[name] ?? "";
  part("problems").textContent = entry.problems?.join(" ") ?? "";
  part("when").textContent = dayAndTime(entry.typedAt);
  part("patient").querySelector("a").textContent = entry.recordNumber;
  part("patient").querySelector("a").href = `/patients/${entry.patient}/`;
  part("values").open = entry.summary?.length < SHORT_SUMMARY;
  part("open").addEventListener("click", () => open(entry, { onlyCheck: true }));
  part("discard").addEventListener("click", () => confirm(panel.dataset.discard) && forget(entry));
  const unwanted = [
    ...[...notice.querySelectorAll("[data-if]")].filter(({ dataset }) => !dataset.if.split(" ").includes(entry.kind)),
    // One patient's values must never stand under another's name.
    ...(isAnothers ? ["values", "problems"] : ["another"]).map(part),
    ...[!entry.patient && "patient", !entry.summary && "values", !entry.warning && "warning"].filter(Boolean).map(part),
  ];
  for (const element of unwanted) element.remove();
  return notice;
}
