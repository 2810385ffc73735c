// Times. Time left counts from the server's clock, since the browser's may be wrong.

import { element, setText } from "./dom.js";
import { language, say } from "./words.js";

const URGENT_SECONDS = 60;
const DAY_SECONDS = 86_400;
/** @type {Intl.DateTimeFormatOptions} */
const FULL = { dateStyle: "medium", timeStyle: "long" };
/** @type {Intl.DateTimeFormatOptions} */
const BRIEF = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
/** @type {[string, number][]} */
const UNITS = [["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000]];

let serverAhead = 0;

/** @param {string} now the server's time */
export function setClock(now) {
  serverAhead = Date.parse(now) - performance.now();
}

export const serverTime = () => serverAhead + performance.now();

/** @type {(time: string, ms: number) => boolean} */
export const isOlderThan = (time, ms) => serverTime() - Date.parse(time) > ms;

/** @param {string} time */
export function moment(time, { brief = false } = {}) {
  const shown = new Date(time).toLocaleString(language(), brief ? BRIEF : FULL);
  return Object.assign(element("time", "", shown), { dateTime: time });
}

/**
 * A length of time in words, in the largest unit that divides it.
 * @param {number} ms
 */
export function period(ms) {
  const [unit, size] = UNITS.find(([, size]) => ms % size === 0) ?? ["second", 1000];
  return (ms / size).toLocaleString(language(), { style: "unit", unit, unitDisplay: "long" });
}

/** @param {string} deadline */
export function countdown(deadline) {
  const shown = Object.assign(element("time", "countdown"), { dateTime: deadline });
  update(shown);
  return shown;
}

/** @param {HTMLTimeElement} shown */
function update(shown) {
  const seconds = Math.ceil((Date.parse(shown.dateTime) - serverTime()) / 1000);
  setText(shown, seconds > 0 ? say("left", duration(seconds)) : say("expired"));
  shown.classList.toggle("urgent", seconds <= URGENT_SECONDS);
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 2 * DAY_SECONDS) return say("days", Math.floor(seconds / DAY_SECONDS));
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor).slice(seconds < 3600 ? 1 : 0);
  return parts.map((part, index) => String(part).padStart(index ? 2 : 1, "0")).join(":");
}

setInterval(() => {
  for (const shown of document.querySelectorAll("time")) if (shown.matches(".countdown")) update(shown);
}, 250);
