// Shows push alerts, and a page of advice when another cannot be reached. That page names nobody.
// The server puts `KEPT` before this: that page, its files, their edition, and a patient's pages.
const CACHE = `lungline-page-${KEPT.edition}`;
const [PATIENT_WAITS_MS, STAFF_WAIT_MS, LATE_PAGE_KEPT_MS] = [2_000, 10_000, 10_000];
const BAD_GATEWAY = 502;

const latePages = new Map(); // By address, pages that came after the kept one was shown in their place
let isShowingKeptPage = false;

async function keepPage() {
  await (await caches.open(CACHE)).add(new Request(KEPT.page, { headers: { "X-Lungline-Background": "1" } }));
}

addEventListener("install", (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(KEPT.files)).then(keepPage));
  skipWaiting();
});

addEventListener("activate", (event) => {
  const isOlder = (name) => name !== CACHE && name !== "lungline-files";
  const dropOlder = (names) => Promise.all(names.filter(isOlder).map((name) => caches.delete(name)));
  event.waitUntil(caches.keys().then(dropOlder).then(() => clients.claim()));
});

addEventListener("message", (event) => {
  const { data, ports, source } = event;
  if (data === "renew") event.waitUntil(keepPage().then(() => ports[0].postMessage("kept")));
  else if (latePages.has(data.waitsFor)) source.postMessage({ arrived: data.waitsFor });
});

// An alert may mean that the limits or the advice have changed, so the kept page is fetched again now.
// The patient may lose their signal before they next open the app.
addEventListener("push", (event) => event.waitUntil(keepPage().catch(() => {})));

addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (event.request.mode === "navigate") event.respondWith(pageFor(event));
  else if (KEPT.files.includes(pathname)) event.respondWith(fileFor(event.request, pathname));
});

async function pageFor(event) {
  const { pathname, search } = new URL(event.request.url);
  const [address, isGet] = [pathname + search, event.request.method === "GET"];
  // Going back to the answer to a post asks for a stored copy. There is none, so its form opens instead.
  const request = event.request.cache === "only-if-cached" ? new Request(address, { redirect: "manual" }) : event.request;
  const arriving = (isGet && latePages.get(address)) || fetch(request).catch(() => null);
  latePages.delete(address);
  // A download or a post may rightly take long.
  const mayGiveUp = isGet && pathname.endsWith("/") && !pathname.startsWith("/api/");
  const waitMs = KEPT.patientPages.includes(pathname) ? PATIENT_WAITS_MS : STAFF_WAIT_MS;
  const page = await (mayGiveUp ? Promise.race([arriving, after(waitMs)]) : arriving);
  const kept = !isAnswer(page) && (await caches.match(KEPT.page, { ignoreVary: true }));
  isShowingKeptPage = Boolean(kept);
  if (kept && page === undefined) event.waitUntil(offerWhenItComes(arriving, address));
  return kept || (await arriving) || Response.error();
}

/** If the page arrives after the kept one was shown, tells the kept one, which then reloads into it. */
async function offerWhenItComes(arriving, address) {
  const page = await arriving;
  if (!isAnswer(page)) return;
  latePages.set(address, page);
  for (const client of await clients.matchAll()) client.postMessage({ arrived: address });
  await after(LATE_PAGE_KEPT_MS);
  latePages.delete(address);
}

/** While the kept page shows, its files come from the cache, since the network has just stalled. */
async function fileFor(request, pathname) {
  const kept = () => caches.match(pathname, { ignoreVary: true });
  const file = (isShowingKeptPage && (await kept())) || (await fetch(request).catch(() => null));
  return isAnswer(file) ? file : kept();
}

const isAnswer = (response) => Boolean(response) && response.status < BAD_GATEWAY;
const after = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

addEventListener("push", (event) => event.waitUntil(showAlert(event.data.json())));

/**
 * It takes the place of earlier alerts of its own kind only, so a routine one never hides an urgent one.
 * Each has a new tag, because in Firefox one that reuses a tag makes no sound.
 */
async function showAlert({ body, url, urgent }) {
  const kind = urgent ? "urgent" : "routine";
  const earlier = await registration.getNotifications().catch(() => []);
  const tag = `${kind} ${crypto.randomUUID()}`;
  await registration.showNotification("Lungline", { body, tag, data: url, icon: "/static/icon.png", requireInteraction: urgent });
  for (const alert of earlier) if (alert.tag.startsWith(kind)) alert.close();
}

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(clients.openWindow(event.notification.data));
});
