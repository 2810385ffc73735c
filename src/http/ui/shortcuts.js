// Single-key shortcuts. None of them decides a call: they only move the focus to where Enter does.

import { edit } from "./decide.js";
import { byId } from "./dom.js";
import { step } from "./list.js";

/** @type {Record<string, () => void>} */
const SHORTCUTS = {
  j: () => step(1),
  k: () => step(-1),
  e: edit,
  a: () => byId("approve", HTMLElement).focus(),
  d: () => byId("reason", HTMLElement).focus(),
  h: () => byId(byId("held", HTMLElement).ariaPressed === "true" ? "decided" : "held", HTMLElement).click(),
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { target } = event;
  if (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) {
    if (event.key === "Escape") target.blur();
    return;
  }
  const act = SHORTCUTS[event.key.toLowerCase()];
  if (!act) return;
  event.preventDefault();
  act();
}
