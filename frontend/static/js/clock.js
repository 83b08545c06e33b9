// The server's time, since a ward's tablet can be minutes out.
const { now } = document.body.dataset;
const aheadMs = now ? Date.parse(now) - Date.now() : 0;
const words = new Intl.RelativeTimeFormat(document.documentElement.lang, { style: "short", numeric: "always" });

export const serverNow = () => new Date(Date.now() + aheadMs);

/** Turns each time into how long ago it was, so that the server need not draw it again. */
export function showAges() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    const minutes = (Date.parse(time.dateTime) - serverNow()) / 60_000;
    const [size, unit] = Math.abs(minutes) < 120 ? [1, "minute"] : Math.abs(minutes) < 2880 ? [60, "hour"] : [1440, "day"];
    time.textContent = words.format(Math.trunc(minutes / size), unit);
  }
}
