// Keeps a page current. The socket only says what has changed. Each part of the page that has that
// topic (the navigation, a list, the record) then fetches itself, with the user's own rights.
import { showAges } from "./clock.js";
import { stampsIn, swap } from "./regions.js";
import { chime } from "./sound.js";

const POLL_MS = 30_000; // Ages on the page move on, and a lost message is made good.
const POLL_WITHOUT_SOCKET_MS = 5_000;
const GIVE_UP_MS = 10_000;
const LONGEST_RECONNECT_MS = 5_000;
const NOT_RECORDS = ["inbox", "slice"];
const LAST_LIST = "lungline-list";

const page = document.querySelector(".page");
let parts, socket;
let userActed = false;
let leftAt = 0;

export function keepLive() {
  parts = [...document.querySelectorAll("[data-topic]:not([data-topic=''])")].map((element) => new Part(element));
  showAges();
  if (!parts.length) return;
  if (page.querySelector("#list")) sessionStorage.setItem(LAST_LIST, location.pathname + location.search);
  for (const type of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(type, () => (userActed = true), { passive: true });
  }
  const beside = parts.find(({ element }) => element.id === "beside");
  if (beside) {
    beside.url = sessionStorage.getItem(LAST_LIST) ?? beside.url;
    new ResizeObserver(() => beside.refresh()).observe(beside.element);
  }
  addEventListener("beforeunload", () => (leftAt = Date.now()));
  addEventListener("offline", showOffline);
  showOffline();
  for (const type of ["online", "stale"]) addEventListener(type, refreshAll);
  document.addEventListener("visibilitychange", () => document.hidden || refreshAll());
  connect(250);
}

const refreshAll = () => parts.forEach((part) => part.refresh());

function connect(delay) {
  socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/`);
  socket.onopen = () => {
    delay = 250;
    document.body.dataset.connected = "";
    refreshAll(); // Catch up on whatever happened while there was no socket.
  };
  socket.onmessage = ({ data }) => parts.forEach((part) => part.hear(JSON.parse(data).topic));
  socket.onclose = () => {
    delete document.body.dataset.connected;
    // At a random moment, or every page of a node that restarts would come back at once.
    setTimeout(() => {
      refreshAll();
      connect(Math.min(2 * delay, LONGEST_RECONNECT_MS));
    }, delay * (0.5 + Math.random() / 2));
  };
}

class Part {
  #isFetching = false;
  #isStale = false;
  #poll;

  constructor(element) {
    Object.assign(this, { element, url: element.dataset.source });
  }

  /** "*" is any record. Other topics are only for those that name them. */
  hear(topic) {
    if ([topic, !NOT_RECORDS.includes(topic) && "*"].includes(this.element.dataset.topic)) this.refresh();
  }

  async refresh() {
    this.#isStale = true;
    if (this.#isFetching || (this.element.id === "beside" && !this.element.offsetWidth)) return;
    this.#isFetching = true;
    clearTimeout(this.#poll);
    let isReached = true;
    while (this.#isStale) {
      this.#isStale = false;
      isReached = await this.#fetch().catch(() => false);
      this.element.toggleAttribute("data-failed", !isReached);
      showOffline();
    }
    this.#isFetching = false;
    const isLive = isReached && socket.readyState === WebSocket.OPEN;
    this.#poll = setTimeout(() => this.refresh(), isLive ? POLL_MS : POLL_WITHOUT_SOCKET_MS);
  }

  async #fetch() {
    // Only what the user does puts off the idle time-out.
    const headers = { "X-Lungline-Refresh": ["-", ...stampsIn(this.element)].join(" "), ...(userActed || { "X-Lungline-Background": "1" }) };
    userActed = false;
    const response = await fetch(this.url ?? location.href, { headers, signal: AbortSignal.timeout(GIVE_UP_MS) });
    if (response.status >= 500 || response.status === 429) return false;
    if (response.status === 401) goTo(location.pathname); // Which leads to signing in
    else if (response.ok && !response.redirected) await this.#show(await response.text());
    else if (!this.url) leave(response);
    return true;
  }

  async #show(html) {
    const heardUpTo = newestMessage();
    await swap(this.element, html);
    if (newestMessage() > heardUpTo) chime();
    for (const row of this.element.querySelectorAll(`[data-episode="${page.dataset.topic}"]`)) row.ariaCurrent = "page";
    showAges();
    if (!this.url) dispatchEvent(new Event("refreshed"));
  }
}

/** Not at once if the user is leaving, or it would cancel that. */
const goTo = (url) => setTimeout(() => location.replace(url), Math.max(0, leftAt + GIVE_UP_MS - Date.now()));

/** Signed out, or this record is no longer theirs to see. */
function leave(response) {
  const isWorking = Boolean(document.querySelector("main form"));
  if (response.redirected || response.status === 404 || (response.status === 403 && !isWorking)) {
    goTo(response.url);
  }
}

const newestMessage = () => Number(document.getElementById("navigation")?.dataset.newest || 0);

/** An answer that was on its way when the network went can still arrive, and proves nothing. */
function showOffline() {
  const hasFailed = parts.some(({ element }) => element.hasAttribute("data-failed"));
  document.getElementById("offline").hidden = navigator.onLine && !hasFailed;
}
