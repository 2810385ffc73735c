// Denies a call together with similar ones. The dialog's list is fixed when it opens, so a call that
// arrives later is never denied.

import { onAddress } from "./address.js";
import { Problem, decide } from "./api.js";
import { byId, element, fill, part, setText } from "./dom.js";
import { guard } from "./guard.js";
import { previewOf } from "./json.js";
import { briefRow } from "./list.js";
import { say } from "./words.js";

/** Leaves the browser a connection for its polls. */
const AT_ONCE = 4;

const dialog = byId("together", HTMLDialogElement);
const list = part("together-rows");
const reason = byId("together-reason", HTMLInputElement);
const report = part("together-report");
const confirmButton = byId("together-deny", HTMLButtonElement);
const closeButton = byId("together-close", HTMLButtonElement);
const enableConfirm = guard(confirmButton, denyAll, [list]);

/** @typedef {{id: string, badge: HTMLElement, fate?: "denied" | "gone" | "notDenied"}} Target */

/** @type {Target[]} */
let targets = [];
let isSending = false;

/** @param {Target["fate"]} fate */
const count = (fate) => targets.filter((target) => target.fate === fate).length;
const remaining = () => targets.filter(({ fate }) => !fate || fate === "notDenied");

/**
 * @param {Call} call
 * @param {Row[]} similar
 */
export function confirmDenial(call, similar) {
  if (isSending) return dialog.showModal();
  const own = { id: call.id, user: call.context.user, preview: previewOf(call.arguments ?? call.sent) };
  const rows = [own, ...similar].map((row) => ({ id: row.id, row, badge: element("span", "") }));
  targets = rows;
  fill(list, ...rows.map(({ row, badge }) => element("li", "", briefRow(row), badge)));
  setText(part("together-title"), say("denyTogether", rows.length));
  reason.value = byId("reason", HTMLInputElement).value;
  showProgress();
  dialog.showModal();
}

function showProgress() {
  const hasBegun = isSending || count(undefined) < targets.length;
  const left = remaining().length;
  const parts = [
    say("deniedSome", count("denied"), targets.length),
    count("gone") && say("goneSome", count("gone")),
    count("notDenied") && say("failedSome", count("notDenied")),
  ];
  setText(report, hasBegun ? parts.filter(Boolean).join(" ") : "");
  setText(confirmButton, say(hasBegun ? "denyRest" : "denyAll", left));
  setText(closeButton, say(hasBegun ? "close" : "cancel"));
  enableConfirm(!isSending && left > 0);
  reason.readOnly = isSending || !left;
}

async function denyAll() {
  const queue = remaining();
  isSending = true;
  showProgress();
  const work = async () => {
    for (let target; (target = queue.shift()); ) await deny(target);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  isSending = false;
  showProgress();
  // A failure is reported even to someone who has closed the dialog meanwhile.
  if (!dialog.open && count("denied") < targets.length) dialog.showModal();
  if (!remaining().length) closeButton.focus();
}

/** @param {Target} target */
async function deny(target) {
  try {
    await decide(target.id, { decision: "deny", reason: reason.value });
    target.fate = "denied";
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    target.fate = ["ALREADY_DECIDED", "NOT_FOUND"].includes(error.code) ? "gone" : "notDenied";
  }
  target.badge.className = `badge ${target.fate === "denied" ? "deny" : "unknown"}`;
  setText(target.badge, say(target.fate));
  showProgress();
}

closeButton.onclick = () => dialog.close();
onAddress(() => dialog.close());
