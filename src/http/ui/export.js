// Saves the audit trail as JSON Lines. The gate sends one page at a time, and the file is offered only
// when the last has arrived, so an export that is cut short leaves no file.

import { readTrail } from "./admin-api.js";
import { serverTime } from "./clock.js";
import { button, element, escapeUnseen, link, setText } from "./dom.js";
import { print } from "./json.js";
import { live, whyFailed } from "./panel.js";
import { say } from "./words.js";

const PAGE = "1000";
/** The time that a browser gets to begin saving. */
const KEEP_MS = 60_000;

const control = button("", () => (running ? stop(say("exportStopped")) : start()));
const report = live("status", "note");
/** @type {Record<string, string>} */
let shownFilters = {};
/** Stands for the export that is under way. It goes on while other views are shown. @type {object | undefined} */
let running;

/** @param {Record<string, string>} filters */
export function drawExport(filters) {
  shownFilters = filters;
  if (!running) stop("");
  return element("div", "export", report, control);
}

/** @param {string} why */
function stop(why) {
  running = undefined;
  setText(report, why);
  setText(control, say("exportLines"));
}

async function start() {
  const [thisExport, filters] = [{}, shownFilters];
  running = thisExport;
  setText(control, say("stopExport"));
  // A browser can keep a blob on disk, and a string only in memory.
  const parts = [];
  let count = 0;
  try {
    for (let cursor = /** @type {string | null} */ (""); cursor !== null;) {
      setText(report, say("exporting", count));
      const { calls, next } = await readTrail({ ...filters, cursor, limit: PAGE });
      if (running !== thisExport) return;
      parts.push(new Blob([calls.map((call) => `${escapeUnseen(print(call))}\n`).join("")]));
      [count, cursor] = [count + calls.length, next];
    }
  } catch (error) {
    if (running === thisExport) stop(say("exportFailed", whyFailed(error)));
    return;
  }
  save(new Blob(parts, { type: "application/jsonl" }));
  stop(say("exported", count));
}

/** @param {Blob} file */
function save(file) {
  const [url, time] = [URL.createObjectURL(file), new Date(serverTime()).toISOString().replace(/[-:]|\.\d+/g, "")];
  Object.assign(link(url, ""), { download: `toolgate-calls-${time}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(url), KEEP_MS);
}

addEventListener("beforeunload", (event) => running && event.preventDefault());
