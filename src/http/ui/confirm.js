// Asks before an admin's step that cannot be undone. The dialog shows what was read when it opened.

import { onAddress } from "./address.js";
import { Problem } from "./api.js";
import { element, fill, setText, untrusted } from "./dom.js";
import { guard } from "./guard.js";
import { live, scrolling, whyFailed } from "./panel.js";
import { say } from "./words.js";

/**
 * @typedef {object} Step
 * @property {Node} title
 * @property {import("./panel.js").Child[]} subject what has to be read first
 * @property {HTMLElement} [fields]
 * @property {string} action the button's label
 * @property {() => boolean} [isReady] whether the fields are filled in
 * @property {() => Promise<unknown>} send
 * @property {() => void} onSent called after a failure too, since that may hide a success
 */

const title = Object.assign(element("h2", ""), { id: "confirm-title", tabIndex: -1, autofocus: true });
const [body, report] = [element("div", "body"), live("alert", "issue")];
const [closeButton, confirmButton] = [element("button", ""), element("button", "primary")];
const dialog = element("dialog", "admin", title, body, report, element("div", "buttons", closeButton, confirmButton));
const enableConfirm = guard(confirmButton, send, [body]);

/** @type {Step | undefined} */
let current;
/** @type {Set<Step>} */
const sending = new Set();

/** @param {Step} step */
export function confirmStep(step) {
  current = step;
  fill(title, step.title);
  fill(body, scrolling(say("details"), "stack", ...step.subject), step.fields);
  setText(report, "");
  setText(closeButton, say("cancel"));
  update();
  if (!dialog.open) dialog.showModal();
}

function update() {
  if (!current) return;
  setText(confirmButton, sending.has(current) ? say("sendingStep") : current.action);
  enableConfirm(!sending.has(current) && (current.isReady?.() ?? true));
}

async function send() {
  const step = current;
  if (!step) return;
  sending.add(step);
  setText(report, "");
  update();
  try {
    await step.send();
    if (step === current) dialog.close();
  } catch (error) {
    // A failure is reported even to someone who has closed the dialog meanwhile.
    confirmStep(step);
    fill(report, error instanceof Problem && !error.code ? say("perhapsDone") : untrusted(whyFailed(error)));
    setText(closeButton, say("close"));
  }
  sending.delete(step);
  update();
  step.onSent();
}

dialog.id = "confirm";
dialog.setAttribute("aria-labelledby", title.id);
body.oninput = update;
closeButton.onclick = () => dialog.close();
onAddress(() => dialog.close());
document.body.append(dialog);
