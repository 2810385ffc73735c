// Draws arguments as a tree, with each remark beside its field. One step draws a bounded amount;
// the rest waits behind a button that says how much is hidden.

import { button, element, untrusted } from "./dom.js";
import { pointerTo } from "./json.js";
import { splitsPair } from "./text.js";
import { say } from "./words.js";

/** What one step may draw, in characters. A row counts as `ROW_COST` of them. */
const STEP_BUDGET = 40_000;
const ROW_COST = 100;
/** One long value must not push the fields after it out of sight. */
const FIRST_TEXT = /^(?:.{0,200}\n?){0,12}/u;
const FIRST_ENTRIES = 20;
/** Below this depth, rows are stacked and indented no further, so that they fit a phone. */
const INDENTED_LEVELS = 8;

/** @typedef {{left: number, remarks: Map<string, HTMLElement[]>}} Step */

/**
 * @param {Exact} value
 * @param {Map<string, HTMLElement[]>} remarks by JSON Pointer; those that are drawn are taken out
 */
export function drawArguments(value, remarks = new Map()) {
  if (value.kind === "object" && !value.entries.length) return element("p", "tree muted", say("noArguments"));
  return element("div", "tree", draw(value, "", { left: STEP_BUDGET, remarks }));
}

/** @param {string} text */
export const drawText = (text) => longText(text, { left: STEP_BUDGET, remarks: new Map() }, true);

/**
 * @param {Exact} value
 * @param {string} pointer
 * @param {Step} step
 * @returns {HTMLElement}
 */
function draw(value, pointer, step) {
  if (!("entries" in value)) {
    const isBlock = value.text.length > 120 || value.text.includes("\n");
    return element("div", isBlock ? "block" : value.kind, longText(value.text, step, true));
  }
  if (!value.entries.length) return element("div", "literal", value.kind === "array" ? "[]" : "{}");
  const rows = element("div", value.kind);
  rows.classList.toggle("deep", pointer.split("/").length > INDENTED_LEVELS);
  addRows(rows, value.entries, pointer, step, pointer ? FIRST_ENTRIES : Infinity);
  return rows;
}

/**
 * @param {HTMLElement} rows
 * @param {[string, Exact][]} entries those that are not drawn yet
 * @param {string} parent
 * @param {Step} step
 * @param {number} most
 */
function addRows(rows, entries, parent, step, most) {
  let count = 0;
  for (const [key, value] of entries) {
    if (count === most || step.left <= 0) break;
    count++;
    step.left -= ROW_COST;
    const pointer = pointerTo(parent, key);
    const remarks = step.remarks.get(pointer) ?? [];
    step.remarks.delete(pointer);
    const [name, shown] = [element("div", "key", longText(key, step, false)), draw(value, pointer, step)];
    const row = element("div", "field", name, element("div", "value", ...remarks, shown));
    row.classList.toggle("nested", shown.matches(".object, .array"));
    rows.append(row);
  }
  if (count === entries.length) return;
  const more = () => addRows(rows, entries.slice(count), parent, { ...step, left: STEP_BUDGET }, Infinity);
  rows.append(moreButton(say("moreEntries", entries.length - count), rows, more));
}

/**
 * @param {string} text
 * @param {Step} step
 * @param {boolean} lines
 */
function longText(text, step, lines) {
  const shown = element("span", "text");
  const first = FIRST_TEXT.exec(text.slice(0, STEP_BUDGET).replace(/[\r\u2028\u2029]/g, " "))?.[0].length ?? 0;
  step.left -= first;

  /**
   * @param {number} start
   * @param {number} end
   */
  function add(start, end) {
    const stop = splitsPair(text, end) || text.startsWith("\r\n", end - 1) ? end + 1 : end;
    shown.append(untrusted(text.slice(start, stop), { lines }));
    if (stop >= text.length) return;
    shown.append(moreButton(say("moreText", text.length - stop), shown, () => add(stop, stop + STEP_BUDGET)));
  }

  add(0, first);
  return shown;
}

/**
 * @param {string} label
 * @param {HTMLElement} parent
 * @param {() => void} addMore
 */
function moreButton(label, parent, addMore) {
  return button(label, (pressed) => {
    pressed.remove();
    addMore();
    // The keyboard keeps its place.
    parent.tabIndex = -1;
    (parent.lastChild instanceof HTMLButtonElement ? parent.lastChild : parent).focus({ preventScroll: true });
  });
}
