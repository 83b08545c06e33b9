// The server's time, since a ward's tablet can be minutes out.
const AHEAD = "lungline-clock";
const { now } = document.body.dataset;
const [navigation] = performance.getEntriesByType("navigation"); // Safari may not have it yet.
const arrivedAt = Date.now() - (navigation?.responseStart ? performance.now() - navigation.responseStart : 0);
if (now) localStorage.setItem(AHEAD, Date.parse(now) - arrivedAt); // For the page that shows with no connection
const aheadMs = Number(localStorage.getItem(AHEAD));
const { lang } = document.documentElement;
const words = new Intl.RelativeTimeFormat(lang, { style: "short", numeric: "always" });

export const serverNow = () => new Date(Date.now() + aheadMs);

/** By the device's time zone, which it names, since the page's other times are by the facility's. */
export const dayAndTime = (iso) =>
  new Date(iso).toLocaleString(lang === "en" ? "en-GB" : lang, {
    day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short",
  });

/** Turns each time into how long ago it was, so that the server need not draw it again. */
export function showAges() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const minutes = (Date.parse(time.dateTime) - serverNow()) / 60_000;
    const [size, unit] = Math.abs(minutes) < 120 ? [1, "minute"] : Math.abs(minutes) < 2880 ? [60, "hour"] : [1440, "day"];
    time.textContent = words.format(Math.trunc(minutes / size), unit);
  }
}
