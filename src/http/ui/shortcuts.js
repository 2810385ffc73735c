// Single-key shortcuts. None of them decides a call, and none runs in the middle of a sentence,
// which may have lost its field or never have found one.

import { edit } from "./decide.js";
import { isTextField, part } from "./dom.js";
import { step } from "./pages.js";

/** Typing has ended after this long without a character. */
const PAUSE_MS = 1500;

/** Each returns `false` if what it leads to is not there. @type {Record<string, () => boolean | void>} */
const SHORTCUTS = {
  j: () => step(1),
  k: () => step(-1),
  "/": focusSearch,
  e: edit,
  a: () => focus("acknowledge") || focus("approve"),
  g: () => focus("grants") && part("grants").click(),
  d: () => focus("reason"),
  h: () => part(part("held").ariaPressed === "true" ? "decided" : "held").click(),
};

let typedAt = -Infinity;

/** @param {string} id */
function focus(id) {
  const target = part(id);
  target.focus();
  return document.activeElement === target;
}

function focusSearch() {
  const box = document.querySelector("main:not([hidden]) .filters input");
  if (!(box instanceof HTMLInputElement)) return false;
  box.focus();
  box.select();
  return document.activeElement === box;
}

export function endTyping() {
  typedAt = -Infinity;
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target, timeStamp } = event;
  const isInField = isTextField(target);
  const isTyping = timeStamp - typedAt < PAUSE_MS;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.isComposing) {
    typedAt = timeStamp;
  } else if (key === "Escape" || (key === "Enter" && hasModifier)) {
    endTyping();
    if (isInField && key === "Escape") target.blur();
  } else if (key.length === 1 && !hasModifier) {
    const isBusy = isInField || isTyping || document.querySelector("dialog[open], select:focus");
    const isElsewhere = part("inbox").hidden && key !== "/";
    const act = isBusy || isElsewhere ? undefined : SHORTCUTS[key.toLowerCase()];
    if (act && act() !== false) event.preventDefault();
    // A space on its own scrolls, or presses a button.
    else if (key !== " " || isInField || isTyping) typedAt = timeStamp;
  }
}
