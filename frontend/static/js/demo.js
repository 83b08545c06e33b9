// "Start here" sends its sample without leaving the page, so that both frames show it arriving.
addEventListener("submit", async (event) => {
  if (event.target.id !== "send") return;
  event.preventDefault();
  const button = event.target.querySelector("button");
  const label = button.innerHTML;
  Object.assign(button, { disabled: true, textContent: button.dataset.busy });
  const sent = await fetch(location.href, { method: "POST", body: new FormData(event.target) }).catch(() => null);
  if (!sent?.ok) Object.assign(button, { disabled: false, innerHTML: label });
  dispatchEvent(new Event("stale"));
}, { capture: true });

// On a narrow screen the frames lie one under the other, so the page goes to the one that matters.
const bringIntoView = (device) => document.querySelector(device).scrollIntoView({ block: "nearest" });
const step = () => document.getElementById("step").dataset.step;
let lastStep = step();

addEventListener("click", ({ target }) => target.closest("[target=radiologist]") && bringIntoView(".desk"));
addEventListener("refreshed", () => {
  if (step() === "read" && lastStep !== "read") bringIntoView(".handset");
  lastStep = step();
});
