// Advises on a reading at once, by the server's own limits and the advice that already stands.
import { valuesOf } from "./api.js";
import { dayAndTime, serverNow } from "./clock.js";
import { isOfflinePage, keepKit, kit } from "./device.js";
import { showMistakes } from "./mistakes.js";
import { entries, isUnsent } from "./outbox/entries.js";
import { startAfresh, urlOf } from "./outbox/forms.js";
import { adviceBySign, gravest, read } from "./rules.js";

const form = document.getElementById("reading");
const panel = document.getElementById("advice");
const boxes = JSON.parse(document.getElementById("boxes").textContent);
const [calm, emergency] = [kit().levels[0], kit().levels.at(-1)];
let adviceIfKept;

const adviceOn = (typed) => adviceBySign(kit(), read(boxes, typed).values, typed);

/** By sign. As on the server, advice stands until its sign is measured again. */
function standing() {
  const unsent = entries().filter((entry) => isUnsent(entry) && entry.url === urlOf(form));
  return Object.assign({ ...kit().standing }, ...unsent.map(({ fields }) => adviceOn(Object.fromEntries(fields))));
}

form.addEventListener("submit", (event) => {
  const typed = valuesOf(form);
  const own = adviceOn(typed);
  const after = { ...standing(), ...own };
  // An emergency gets its advice, and is sent, even if a number beside it was mistyped.
  const problems = gravest(kit(), own) === emergency ? {} : read(boxes, typed).problems;
  if (!showMistakes(form, typed, problems)) return event.preventDefault();
  const advice = gravest(kit(), after);
  // Advice to get help shows at once. Calm advice shows only if the server cannot be reached, and only
  // for a reading with at least one sign.
  adviceIfKept = advice === calm && !Object.keys(own).length ? undefined : advice;
  show(advice === calm ? undefined : advice);
  form.dataset.warning = panel.querySelector("[data-advice]:not([hidden]) h2")?.textContent.trim() ?? "";
  if (kit().patient) return keepKit({ ...kit(), standing: after, changedAt: serverNow().toISOString() });
  event.preventDefault(); // The phone knows of no patient to keep it for.
  panel.querySelector("[data-signed-out]").hidden = false;
  show(adviceIfKept);
});

form.addEventListener("kept", () => {
  startAfresh(form);
  show(adviceIfKept);
});

function show(advice) {
  for (const part of panel.querySelectorAll("[data-advice]")) part.hidden = part.dataset.advice !== advice;
  if (!advice) return;
  panel.focus();
  panel.scrollIntoView({ block: "center" });
}

/** Fills in the patient's numbers to ring, since a kept page may have older ones or none. */
function showKit() {
  const own = kit();
  if (!own.patient) return;
  for (const link of document.querySelectorAll("[data-call]")) {
    const number = own[link.dataset.call];
    [link.href, link.lastElementChild.textContent, link.hidden] = [`tel:${number.replace(/[^0-9+*#,]/g, "")}`, number, !number];
  }
  for (const part of document.querySelectorAll("[data-for-patients]")) part.hidden = false;
  panel.querySelector("[data-limits-of]").textContent = dayAndTime(own.at);
}

showKit();
addEventListener("refreshed", showKit);
if (isOfflinePage && gravest(kit(), standing()) !== calm) show(gravest(kit(), standing()));
