// Shows a schema or a tool's definition, and how two of them differ.

import { drawText } from "./arguments.js";
import { changes } from "./changes.js";
import { element, untrusted } from "./dom.js";
import { print } from "./json.js";
import { note, scrolling } from "./panel.js";
import { drawPassages } from "./passages.js";
import { say } from "./words.js";

/** Longer text is drawn a part at a time. */
const WHOLE_CHARS = 40_000;
const SHORT_TEXT_CHARS = 120;
const INDENTED_LEVELS = 16;
/** Past this, the two are easier to read whole. */
const MOST_DIFFERENCES = 100;

/** @param {string} text */
const whole = (text) => (text.length > WHOLE_CHARS ? drawText(text) : untrusted(text, { lines: true }));

/** @type {(label: string, value: Exact) => HTMLElement} */
export const drawJson = (label, value) => scrolling(label, "block", whole(print(value, INDENTED_LEVELS)));

/**
 * @param {"before" | "after"} side
 * @param {Exact} value
 */
function drawSide(side, value) {
  const text = whole(print(value, INDENTED_LEVELS));
  return element("div", `side ${side}`, element("span", "", say(side)), element("div", "block", text));
}

/**
 * A few words changed in a long description would be hard to find by eye.
 * @param {Change} change
 */
function markPassages({ before, after }) {
  if (before?.kind !== "string" || after?.kind !== "string") return [];
  return before.text.length > SHORT_TEXT_CHARS ? drawPassages(before.text, after.text) : [];
}

/**
 * @param {Exact | undefined} before
 * @param {Exact | undefined} after
 */
export function drawDifferences(before, after) {
  const found = changes(before, after);
  const shown = found.length > MOST_DIFFERENCES ? [{ path: "", before, after }] : found;
  /** @param {Change} change */
  const draw = (change) =>
    element(
      "div",
      "difference",
      change.path && element("code", "", untrusted(change.path)),
      change.formerOrder && note(say("keysReordered")),
      ...markPassages(change),
      change.before && drawSide("before", change.before),
      change.after && drawSide("after", change.after),
    );
  // The count tells of those that are scrolled out of sight.
  return element(
    "div",
    "stack",
    note(say(found.length ? "differenceCount" : "noDifference", found.length)),
    ...shown.map(draw),
  );
}
