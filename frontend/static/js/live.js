// Keeps a page current. The socket only says that something changed. The page then fetches
// itself again, with the user's own rights, and swaps in the regions marked `data-live`.
// A page with no topic never fetches itself: it asks for its navigation alone.
import { chime } from "./sound.js";

const POLL_MS = 30_000; // Ages on the page move on, and a lost message is made good.
const POLL_WITHOUT_SOCKET_MS = 5_000;
const GIVE_UP_MS = 10_000;
const LONGEST_RECONNECT_MS = 5_000;
const LONGEST_PRESS_MS = 1_000;

const { topic, navigation } = document.body.dataset;
const served = new Map(); // Region id to its HTML as the server last sent it
const edited = new WeakSet(); // Forms that the user has typed in, or is about to
let refreshing = false;
let stale = false;
let userActed = false;
let press; // Settles once a click under way is over
let socket;
let poll;

export function keepLive() {
  for (const region of document.querySelectorAll("[data-live]")) served.set(region.id, html(region));
  for (const type of ["input", "focusin"]) {
    addEventListener(type, ({ target }) => target.matches?.("[method=post] :is(input, select, textarea)") && edited.add(target.form));
  }
  addEventListener("pointerdown", () => (press = released()));
  for (const type of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(type, () => (userActed = true), { passive: true });
  }
  addEventListener("offline", () => showOffline(true));
  addEventListener("online", refresh);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  connect(250);
}

function connect(delay) {
  socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/`);
  socket.onopen = () => {
    delay = 250;
    document.body.dataset.connected = "";
    refresh(); // Catch up on whatever happened while there was no socket.
  };
  socket.onmessage = ({ data }) => {
    if (topic === "*" || [topic, "inbox"].includes(JSON.parse(data).topic)) refresh();
  };
  socket.onclose = () => {
    delete document.body.dataset.connected;
    setTimeout(() => {
      refresh();
      connect(Math.min(2 * delay, LONGEST_RECONNECT_MS));
    }, delay);
  };
}

async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  clearTimeout(poll);
  let reached = true;
  while (stale) {
    stale = false;
    reached = await fetchPage().catch(() => false);
    showOffline(!reached);
  }
  refreshing = false;
  const isLive = reached && socket.readyState === WebSocket.OPEN;
  poll = setTimeout(refresh, isLive ? POLL_MS : POLL_WITHOUT_SOCKET_MS);
}

async function fetchPage() {
  // Only what the user does puts off the idle time-out.
  const headers = userActed ? {} : { "X-Lungline-Background": "1" };
  userActed = false;
  const response = await fetch(topic ? location.href : navigation, { headers, signal: AbortSignal.timeout(GIVE_UP_MS) });
  if (response.status >= 500) return false;
  const isWorking = Boolean(document.querySelector("main form"));
  if (response.status === 401) {
    location.replace(location.pathname); // Which leads to signing in
  } else if (response.redirected || response.status === 404 || (response.status === 403 && !isWorking)) {
    location.replace(response.url); // Signed out, or this record is no longer theirs to see.
  } else if (response.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    await press; // A button that is replaced or moved while it is down is never clicked.
    swap(page);
  }
  return true;
}

function released() {
  return new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_PRESS_MS);
  });
}

function swap(page) {
  const heardUpTo = newestMessage();
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const region = document.getElementById(fresh.id);
    if (!region?.hasAttribute("data-live") || served.get(fresh.id) === html(fresh)) continue;
    if ([...region.querySelectorAll("form")].some((form) => edited.has(form) || "isWaiting" in form.dataset)) continue;
    served.set(fresh.id, html(fresh));
    const focused = region.contains(document.activeElement) && html(document.activeElement);
    region.replaceWith(fresh);
    const controls = [...fresh.querySelectorAll("a, button")];
    controls.find((control) => html(control) === focused)?.focus({ preventScroll: true });
  }
  if (newestMessage() > heardUpTo) chime();
  dispatchEvent(new Event("refreshed"));
}

// A form's keys are new in each response, which is not a change.
const html = (element) => element.outerHTML.replace(/name="(csrfmiddlewaretoken|idempotency_key)" value="\w+"/g, "");
const newestMessage = () => Number(document.getElementById("inbox-link")?.dataset.newest || 0);
const showOffline = (offline) => (document.getElementById("offline").hidden = !offline);
