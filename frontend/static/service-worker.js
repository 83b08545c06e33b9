// Shows push alerts, and a page of advice when offline. It caches nothing about any patient.
const CACHE = "lungline-offline";
const OFFLINE = "/offline/";
const FILES = "css/base.css css/forms.css css/clinical.css icon.svg js/api.js js/outbox.js js/reading.js";
const KEPT = [OFFLINE, ...FILES.split(" ").map((file) => `/static/${file}`)];

addEventListener("install", (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(KEPT)));
  skipWaiting();
});

addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  const isPage = event.request.mode === "navigate" && event.request.method === "GET";
  if (isPage || KEPT.includes(pathname)) {
    event.respondWith(fetch(event.request).catch(() => caches.match(isPage ? OFFLINE : pathname)));
  }
});

addEventListener("push", (event) => {
  const { body, url } = event.data.json();
  const options = { body, data: url, icon: "/static/icon.svg", tag: "inbox", renotify: true };
  event.waitUntil(registration.showNotification("Lungline", options));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(clients.openWindow(event.notification.data));
});
