// What an edit changes, so that the approver need not compare two texts by eye.

import { parseIfJson, pointerTo, print } from "./json.js";

/**
 * What an edited call is marked against: the object that its agent sent, which most providers put in a string.
 * @param {Call} call
 */
export function beforeEdit({ edited_by, sent }) {
  if (!edited_by) return undefined;
  const value = sent?.kind === "string" ? parseIfJson(sent.text) : sent;
  return value?.kind === "object" ? value : undefined;
}

/**
 * @param {Exact | undefined} before
 * @param {Exact | undefined} after
 * @returns {Change[]}
 */
export function changes(before, after, path = "") {
  if (!before || !after) return [{ path, before, after }];
  // Once a list grows or shrinks, its positions no longer pair up.
  const pairsUp =
    "entries" in before &&
    "entries" in after &&
    before.kind === after.kind &&
    (after.kind === "object" || before.entries.length === after.entries.length);
  if (!pairsUp) return print(before) === print(after) ? [] : [{ path, before, after }];
  const [old, now] = [new Map(before.entries), new Map(after.entries)];
  const keys = new Set([...now.keys(), ...old.keys()]);
  const inner = [...keys].flatMap((key) => changes(old.get(key), now.get(key), pointerTo(path, key)));
  const formerOrder = [...old.keys()].filter((key) => now.has(key));
  const isReordered = [...now.keys()].filter((key) => old.has(key)).some((key, at) => key !== formerOrder[at]);
  return isReordered ? [{ path, formerOrder }, ...inner] : inner;
}
