// The offline page reloads when the page that was asked for arrives, unless someone has begun to type.
let isInUse = false;
addEventListener("input", () => (isInUse = true));

navigator.serviceWorker?.addEventListener("message", ({ data }) => {
  if (!isInUse && data.arrived === location.pathname + location.search) location.reload();
});
navigator.serviceWorker?.startMessages();
navigator.serviceWorker?.controller?.postMessage({ waitsFor: location.pathname + location.search });
