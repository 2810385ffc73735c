// Where two long texts differ. Their starts alone may look the same.

import { drawText } from "./arguments.js";
import { element, untrusted } from "./dom.js";
import { splitsPair } from "./text.js";

const CONTEXT_CHARS = 24;
/** Equal text of this length between two changes keeps them apart. */
const ANCHOR_CHARS = 60;
/** So there are at most 16 passages, however many changes they hold. */
const MOST_SPLITS = 4;

/** @typedef {{at: number, removed: string, added: string}} Passage `at` is a place in the former text */

/** @type {(before: string, after: string, at?: number, splits?: number) => Passage[]} */
function passages(before, after, at = 0, splits = MOST_SPLITS) {
  if (before === after) return [];
  const shorter = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < shorter && before[start] === after[start]) start++;
  if (splitsPair(before, start)) start--;
  while (start + end < shorter && before.at(-1 - end) === after.at(-1 - end)) end++;
  if (end && splitsPair(before, before.length - end)) end--;
  const [removed, added] = [before.slice(start, before.length - end), after.slice(start, after.length - end)];
  const cut = splits > 0 && commonPlace(removed, added);
  if (!cut) return [{ at: at + start, removed, added }];
  return [
    ...passages(removed.slice(0, cut.before), added.slice(0, cut.after), at + start, splits - 1),
    ...passages(removed.slice(cut.before), added.slice(cut.after), at + start + cut.before, splits - 1),
  ];
}

/**
 * Where the middle of `before` is in `after`. If it is there more than once, the nearest counts.
 * @type {(before: string, after: string) => {before: number, after: number} | undefined}
 */
function commonPlace(before, after) {
  if (before.length < 2 * ANCHOR_CHARS) return undefined;
  const middle = (before.length >> 1) - Number(splitsPair(before, before.length >> 1));
  const anchor = before.slice(middle, middle + ANCHOR_CHARS);
  const places = [after.indexOf(anchor, middle), after.lastIndexOf(anchor, middle)].filter((place) => place >= 0);
  const [nearest] = places.sort((one, other) => Math.abs(one - middle) - Math.abs(other - middle));
  return nearest === undefined ? undefined : { before: middle, after: nearest };
}

/** @type {(before: string, after: string) => HTMLElement[]} */
export function drawPassages(before, after) {
  /** @type {(from: number, to: number) => HTMLElement} */
  const context = (from, to) => untrusted(before.slice(Math.max(from, 0), to).replace(/\p{Cs}/gu, "").replace(/[\r\n\t]+/g, " "));
  return passages(before, after).map(({ at, removed, added }) => {
    const end = at + removed.length;
    return element(
      "code",
      "passage",
      at > CONTEXT_CHARS && "…",
      context(at - CONTEXT_CHARS, at),
      removed && element("del", "", drawText(removed)),
      added && element("ins", "", drawText(added)),
      context(end, end + CONTEXT_CHARS),
      end + CONTEXT_CHARS < before.length && "…",
    );
  });
}
