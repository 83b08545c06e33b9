// Whose device this is, and what it keeps so that it can advise a patient with no connection.
const [AUTHORS, KIT, KEPT_PAGE] = ["lungline-authors", "lungline-advice", "lungline-kept-page"];
const GIVE_UP_MS = 2000;
const signedInAs = document.body.dataset.authors;
let isSigningOut = false;

export const isOfflinePage = Boolean(document.getElementById("no-connection"));

/** A patient's limits, numbers to ring and standing advice. With no `patient`, the usual limits. */
export const kit = () => storedKit() ?? servedKit();
export const keepKit = (changed) => localStorage.setItem(KIT, JSON.stringify(changed));

const storedKit = () => JSON.parse(localStorage.getItem(KIT));
const servedKit = () => JSON.parse(document.getElementById("kit")?.textContent ?? "{}");

// A patient's phone stays theirs when their session ends, so that it still advises them. Staff share devices.
if (signedInAs && signedInAs !== localStorage.getItem(AUTHORS)) {
  for (const name of [KIT, KEPT_PAGE]) localStorage.removeItem(name);
  localStorage.setItem(AUTHORS, signedInAs);
} else if (!signedInAs && !isOfflinePage && !storedKit()) localStorage.removeItem(AUTHORS);

/** The ids under which this person's entries are kept. */
export const authors = localStorage.getItem(AUTHORS)?.split(" ") ?? [];

/** Alerts end too, and those that show are taken away. It never fails, and never waits long. */
export function forgetPerson() {
  isSigningOut = true; // This page still refreshes itself, and must not bring any of it back.
  for (const name of [AUTHORS, KIT, KEPT_PAGE]) localStorage.removeItem(name);
  sessionStorage.clear();
  return Promise.race([endAlerts().catch(() => {}), new Promise((resolve) => setTimeout(resolve, GIVE_UP_MS))]);
}

async function endAlerts() {
  const worker = await navigator.serviceWorker.getRegistration();
  const ending = worker.pushManager.getSubscription().then((subscription) => subscription?.unsubscribe());
  const closing = worker.getNotifications().then((alerts) => alerts.forEach((alert) => alert.close()));
  await Promise.all([ending, closing]);
}

function renew() {
  if (isSigningOut) return;
  const served = servedKit();
  const { at = "1970", changedAt = at } = storedKit() ?? {};
  const isNewer = !isOfflinePage || Date.parse(served.at) > Date.parse(changedAt);
  if (authors.includes(served.patient) && isNewer) keepKit(served);
  // Once a patient's session has ended, the server would send a page that is not theirs.
  if (!isOfflinePage && (signedInAs || !storedKit())) renewKeptPage();
}

async function renewKeptPage() {
  const edition = JSON.stringify([document.documentElement.lang, { ...storedKit(), at: null }]);
  if (!navigator.serviceWorker || edition === localStorage.getItem(KEPT_PAGE)) return;
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => isSigningOut || localStorage.setItem(KEPT_PAGE, edition);
  (await navigator.serviceWorker.ready).active.postMessage("renew", [port2]);
}

renew();
addEventListener("refreshed", renew);
