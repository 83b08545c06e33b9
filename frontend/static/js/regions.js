// Swaps the regions marked `data-live` for fresh ones, without disturbing whoever is using them.
const LONGEST_PRESS_MS = 1_000;

const served = new Map(); // Region id to what the server last sent for it
const edited = new WeakSet(); // Forms that the user has typed in, or is about to
let press; // Settles once a click under way is over

for (const region of document.querySelectorAll("[data-live]")) served.set(region.id, signature(region));
for (const type of ["input", "focusin"]) {
  addEventListener(type, ({ target }) => target.matches?.("[method=post] :is(input, select, textarea)") && edited.add(target.form));
}
addEventListener("pointerdown", () => (press = released()));

/** The rows that need not be sent again. */
export const stampsIn = (part) => [...part.querySelectorAll("[data-stamp]")].map((row) => row.dataset.stamp);

export async function swap(part, html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  await press; // A button that is replaced or moved while it is down is never clicked.
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const region = part.querySelector(`#${fresh.id}[data-live]`);
    if (!region || served.get(fresh.id) === signature(fresh)) continue;
    if ([...region.querySelectorAll("form")].some((form) => edited.has(form) || "isWaiting" in form.dataset)) continue;
    served.set(fresh.id, signature(fresh));
    replace(region, fresh);
  }
}

function replace(region, fresh) {
  const nameOf = (element) => element.textContent.trim() + (element.getAttribute("href") ?? "");
  const focused = region.contains(document.activeElement) && nameOf(document.activeElement);
  const opened = [...region.querySelectorAll("[open] > summary")].map(nameOf);
  for (const row of fresh.querySelectorAll("[data-stamp]:empty")) {
    row.replaceWith(region.querySelector(`[data-stamp="${row.dataset.stamp}"]`).cloneNode(true));
  }
  for (const summary of fresh.querySelectorAll("summary")) summary.parentElement.open ||= opened.includes(nameOf(summary));
  region.replaceWith(fresh);
  [...fresh.querySelectorAll("a, button, summary")].find((control) => nameOf(control) === focused)?.focus({ preventScroll: true });
}

/** A row is known by its stamp. A form's keys are new in each response, which is not a change. */
function signature(region) {
  const copy = region.cloneNode(true);
  for (const row of copy.querySelectorAll("[data-stamp]")) row.replaceChildren();
  for (const key of copy.querySelectorAll("[name=csrfmiddlewaretoken], [name=idempotency_key]")) key.remove();
  return copy.outerHTML;
}

function released() {
  return new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
}
