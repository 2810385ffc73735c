// The Overview: calls over time, the time to a decision, and the gate's health.

import { readStats } from "./admin-api.js";
import { drawChart } from "./chart.js";
import { moment, period, serverTime } from "./clock.js";
import { element, link } from "./dom.js";
import { drawHealth } from "./health.js";
import { auditAddress } from "./links.js";
import { facts, loaded, note, panel } from "./panel.js";
import { language, phrase, say } from "./words.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const PERIODS = /** @type {const} */ ([
  { name: "hour", word: "lastHour", buckets: 30, ms: 2 * MINUTE },
  { name: "day", word: "lastDay", buckets: 24, ms: HOUR },
  { name: "week", word: "lastWeek", buckets: 28, ms: 6 * HOUR },
]);
/** @type {[string, number][]} */
const UNITS = [
  ["hour", HOUR],
  ["minute", MINUTE],
];

/**
 * @param {URLSearchParams} address
 * @param {HTMLElement} refreshButton
 */
export function drawOverview(address, refreshButton) {
  const chosen = PERIODS.find(({ name }) => name === address.get("period")) ?? PERIODS[1];
  const choices = PERIODS.map(({ name, word }) =>
    Object.assign(link(`?view=overview&period=${name}`, "", say(word)), { ariaCurrent: String(name === chosen.name) }),
  );
  const health = drawHealth();
  const figures = loaded(async () => {
    const stats = await readStats(stretch(chosen));
    return [panel(say("callsOverTime"), ...drawCalls(stats)), panel(say("timeToDecision"), ...drawDecisions(stats))];
  });
  return [
    element("div", "title", element("h2", "", say("overview")), element("div", "periods", ...choices), refreshButton),
    element(
      "div",
      "columns",
      element("div", "stack", figures, health.backlog),
      element("div", "stack", ...health.panels),
    ),
  ];
}

/**
 * The query for a period that ends with the present bucket, and whose buckets begin at round local times.
 * @param {{buckets: number, ms: number}} chosen
 */
function stretch({ buckets, ms }) {
  const now = serverTime();
  const offset = new Date(now).getTimezoneOffset() * MINUTE;
  const until = (Math.floor((now - offset) / ms) + 1) * ms + offset;
  return {
    since: new Date(until - buckets * ms).toISOString(),
    until: new Date(until).toISOString(),
    buckets: String(buckets),
  };
}

/** @param {Stats} stats */
function drawCalls({ buckets, bucket_ms, truncated }) {
  const since = buckets[0]?.since ?? "";
  const hasCalls = buckets.some((bucket) =>
    Object.values(bucket).some((count) => typeof count === "number" && count > 0),
  );
  return [
    truncated && element("p", "caution", phrase("countedSince", moment(since))),
    ...(hasCalls ? drawChart(buckets, (status) => auditAddress({ status, since })) : []),
    note(hasCalls ? say("barLength", period(bucket_ms)) : say("noCallsInPeriod")),
  ];
}

/** @param {number} ms */
function roughly(ms) {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ["second", 1000];
  return (ms / size).toLocaleString(language(), { style: "unit", unit, maximumFractionDigits: 1 });
}

/** @param {Stats} stats */
function drawDecisions({ decisions }) {
  if (!decisions) return [note(say("noDecisionsInPeriod"))];
  const { median_ms, p90_ms, max_ms, count, truncated } = decisions;
  return [
    facts([say("median"), roughly(median_ms)], [say("nineInTen"), roughly(p90_ms)], [say("longest"), roughly(max_ms)]),
    note(say(truncated ? "latestDecisions" : "allDecisions", count)),
  ];
}
