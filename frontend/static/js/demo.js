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

// On a narrow screen the frames are below the fold.
addEventListener("click", ({ target }) => {
  if (target.closest("[target=radiologist]")) document.querySelector(".desk").scrollIntoView({ block: "nearest" });
});
