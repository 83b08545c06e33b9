// What every page does. Pages work without it; they then just don't change by themselves.
import { keepLive } from "./live.js";

if (document.body.dataset.navigation) keepLive();

navigator.serviceWorker?.register("/service-worker.js").catch(() => {});

// Going back after signing out must not bring a patient's page out of the browser's memory.
addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}

// A repeat would change nothing, but its answer would replace the first, and a code is shown once.
const RESUBMIT_AFTER_MS = 3000;
const submittedAt = new WeakMap();
addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  const last = submittedAt.get(event.target) ?? -Infinity;
  if (event.timeStamp - last < RESUBMIT_AFTER_MS) event.preventDefault();
  else submittedAt.set(event.target, event.timeStamp);
});
