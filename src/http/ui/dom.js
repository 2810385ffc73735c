// Builds elements. A string only ever becomes a text node.

import { startOf } from "./text.js";

/** A character that draws nothing, looks like a plain space, or changes the direction of the text. */
const UNSEEN = String.raw`(?![ \n\t]|\r\n)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]`;
/** The joiners, tags and one selector of a standard emoji are part of its picture. The look ahead is for speed. */
const EMOJI = String.raw`(?=\p{Extended_Pictographic}|[#*0-9]\ufe0f)\p{RGI_Emoji}(?:(?<!\ufe0f)\ufe0f)?`;
/** Their group is a run of unseen characters. An emoji is matched only to be passed over. */
const RUNS = new RegExp(`${EMOJI}|((?:${UNSEEN})+)`, "gv");
const RUNS_AND_BREAKS = new RegExp(`${EMOJI}|((?:${UNSEEN}|[\\r\\n\\t])+)`, "gv");

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string | false | null | undefined)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  fill(made, ...children);
  return made;
}

/**
 * @param {Element} parent
 * @param {...(Node | string | false | null | undefined)} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * @param {string} href
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function link(href, className, ...children) {
  return Object.assign(element("a", className, ...children), { href });
}

/**
 * @param {string} label
 * @param {(button: HTMLButtonElement) => void} act
 */
export function button(label, act) {
  const made = element("button", "small", label);
  made.onclick = () => act(made);
  return made;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new TypeError(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export const part = (id) => byId(id, HTMLElement);

/**
 * @param {EventTarget | null} target
 * @returns {target is HTMLElement}
 */
export const isTextField = (target) =>
  target instanceof HTMLElement && target.matches("input:not([type=checkbox]), textarea");

/**
 * Leaves equal text alone, so that a selection in it survives and a screen reader stays quiet.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Whether `target` has to be drawn again. If not, its focus, selection and opened parts survive.
 * @param {Element} target
 * @param {unknown[]} inputs all that its look depends on, besides the page's language
 */
export function isOutdated(target, ...inputs) {
  const [before, now] = [drawnFrom.get(target), JSON.stringify([document.documentElement.lang, inputs])];
  drawnFrom.set(target, now);
  return before !== now;
}

/** @param {number | undefined} code */
const hex = (code) => (code ?? 0).toString(16).toUpperCase().padStart(4, "0");

/**
 * Someone else's text, with a label in place of each character that could not be seen.
 * @param {string} text
 * @param {{lines?: boolean}} options `lines` lets line feeds and tabs stand
 */
export function untrusted(text, { lines = false } = {}) {
  const shown = element("span", "untrusted");
  let at = 0;
  for (const { 1: run, index } of text.matchAll(lines ? RUNS : RUNS_AND_BREAKS)) {
    if (!run) continue;
    const labels = Array.from(run, (character) => `U+${hex(character.codePointAt(0))}`);
    shown.append(text.slice(at, index), element("mark", "unseen", labels.join(" ")));
    at = index + run.length;
  }
  shown.append(text.slice(at));
  return shown;
}

/**
 * The start of someone else's name for something, boxed so that it cannot pass for the sentence around it.
 * @param {string} text
 */
export function clipped(text) {
  const start = startOf(text, 40);
  return element("code", "name", untrusted(start), start !== text && "…");
}

/** @param {string} text */
export function hasUnseen(text) {
  for (const [, run] of text.matchAll(RUNS)) if (run) return true;
  return false;
}

/**
 * The same JSON for a text box, which cannot hold labels.
 * @param {string} json
 */
export function escapeUnseen(json) {
  return json.replace(RUNS, (match, run) => (run ? match.replace(/./gs, (unit) => `\\u${hex(unit.charCodeAt(0))}`) : match));
}

/**
 * Our own text, in which backticks mark code.
 * @param {string} text
 */
export function withCode(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}
