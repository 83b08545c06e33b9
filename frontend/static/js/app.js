// What every page does. Pages work without it; they then just don't change by themselves.
import "./boxes.js";
import { keepLive } from "./live.js";
import { coverForms } from "./outbox/forms.js";
import { showNotices } from "./outbox/notices.js";
import { keepSending } from "./outbox/sending.js";

coverForms();
showNotices();
keepSending();
keepLive();
if (document.querySelector("[data-camera]")) import("./camera.js");

navigator.serviceWorker?.register("/service-worker.js").catch(() => {});

// Going back after signing out must not bring a patient's page out of the browser's memory.
addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}

for (const button of document.querySelectorAll("[data-share]")) {
  const url = button.dataset.share;
  button.hidden = !(navigator.share || navigator.clipboard);
  button.addEventListener("click", async () => {
    if (navigator.share) return navigator.share({ title: "Lungline", url }).catch(() => {});
    await navigator.clipboard.writeText(url);
    button.parentElement.querySelector("[role=status]").textContent = button.dataset.copied;
  });
}

const closeMenus = (kept) => document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = menu === kept));
addEventListener("click", ({ target }) => closeMenus(target.closest(".menu")));
addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());

// Of a form that the outbox does not take: a repeat's answer would replace the first, and a code is shown once.
const RESUBMIT_AFTER_MS = 3000;
const submittedAt = new WeakMap();
addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  const last = submittedAt.get(event.target) ?? -Infinity;
  if (event.timeStamp - last < RESUBMIT_AFTER_MS) event.preventDefault();
  else submittedAt.set(event.target, event.timeStamp);
});
