// JSON as it was written. `JSON.parse` rounds numbers to doubles and moves keys such as "1" to the
// front, so arguments never pass through it: only their strings do, one at a time.

import { startOf } from "./text.js";

const SEPARATORS = /[\s,:]*/y;
const LITERAL = /[^\s,\]}]+/y;

/**
 * @param {string} text
 * @returns {Exact}
 * @throws {SyntaxError} if `text` is not JSON
 */
export function parse(text) {
  JSON.parse(text);
  let at = 0;

  /** @param {RegExp} pattern */
  function take(pattern) {
    pattern.lastIndex = at;
    const taken = pattern.exec(text)?.[0] ?? "";
    at += taken.length;
    return taken;
  }

  function peek() {
    take(SEPARATORS);
    return text.charAt(at);
  }

  /** @returns {string} */
  function string() {
    const start = at++;
    while (text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
    return JSON.parse(text.slice(start, ++at));
  }

  /** @returns {Exact} */
  function value() {
    const first = peek();
    if (first === '"') return { kind: "string", text: string() };
    if (first !== "{" && first !== "[") return { kind: "literal", text: take(LITERAL) };
    at++;
    /** @type {[string, Exact][]} */
    const entries = [];
    while (!"]}".includes(peek())) entries.push([first === "{" ? string() : String(entries.length), value()]);
    at++;
    return { kind: first === "{" ? "object" : "array", entries };
  }

  return value();
}

/** @param {string} text */
export function parseIfJson(text) {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/**
 * @param {Exact} value
 * @param {number} levels how many levels of nesting put each entry on a line
 * @returns {string}
 */
export function print(value, levels = 0, indent = "\n") {
  if (!("entries" in value)) return value.kind === "string" ? JSON.stringify(value.text) : value.text;
  const [inner, outer, colon] = levels > 0 && value.entries.length ? [`${indent}  `, indent, ": "] : ["", "", ":"];
  const isObject = value.kind === "object";
  const entries = value.entries.map(
    ([key, entry]) => inner + (isObject ? JSON.stringify(key) + colon : "") + print(entry, levels - 1, inner),
  );
  return isObject ? `{${entries.join()}${outer}}` : `[${entries.join()}${outer}]`;
}

/**
 * The start of its text, as long as the gate's own `preview` of a call.
 * @param {Exact | undefined} value
 */
export const previewOf = (value) => (value ? startOf(print(value), 200) : "");

/** @type {(one: Exact | undefined, other: Exact | undefined) => boolean} */
export const isSame = (one, other) => (one && print(one)) === (other && print(other));

/**
 * @param {Exact | undefined} value
 * @param {string} key
 */
export function member(value, key) {
  return value && "entries" in value ? value.entries.find(([name]) => name === key)?.[1] : undefined;
}

/**
 * @param {string} parent a JSON Pointer
 * @param {string} key
 */
export const pointerTo = (parent, key) => `${parent}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
