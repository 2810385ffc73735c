// What became of a call that is no longer held, and who had a part in that.

import { drawText } from "./arguments.js";
import { moment } from "./clock.js";
import { element, untrusted } from "./dom.js";
import { shownAs } from "./names.js";
import { allOf, say } from "./words.js";

/** An approval is green only if the call then went well. @type {Partial<Record<Status, import("./words.js").Word>>} */
const SETBACKS = { failed: "thenFailed", rejected: "thenNotRun", unknown: "thenUnknown" };
/** @type {Partial<Record<Status, string>>} */
const TONES = { succeeded: "good", cleared: "good", failed: "bad", rejected: "bad", unknown: "warn" };

/** @param {Pick<Row, "status" | "decision" | "code">} row */
export function outcomeBadge({ status, decision, code }) {
  if (decision === "deny") return element("span", "badge deny", say("denied"));
  const word = code === "APPROVAL_TIMEOUT" ? "expired" : code === "CANCELLED" ? "wasCancelled" : status;
  return element("span", `badge ${status}`, say(word));
}

/** @param {Call} call */
export function drawOutcome(call) {
  const { status, decision, resolution, error } = call;
  const isCancelled = error?.code === "CANCELLED";
  const setback = decision?.decision === "approve" && !isCancelled && SETBACKS[status];
  return element(
    "div",
    `banner ${((decision ?? resolution) && TONES[status]) ?? ""}`,
    ...(decision ? step(whoDecided(call, decision), decision.at, decision.reason) : []),
    ...(isCancelled || (!decision && !resolution) ? step(whyUndecided(call), call.ended_at) : []),
    setback && !resolution && element("strong", "setback", say(setback)),
    ...(resolution ? step(say("settledBy", shownAs(resolution.by), say(status)), resolution.at, resolution.reason) : []),
  );
}

/** @type {(what: string, at?: string, why?: string | null) => HTMLElement[]} */
const step = (what, at, why) => [
  element("p", "step", element("strong", "", untrusted(what)), at && moment(at)),
  ...(why ? [element("p", "elsewhere", drawText(why))] : []),
];

/** @type {(call: Call, decision: NonNullable<Call["decision"]>) => string} */
function whoDecided({ approvals, edited_by }, decision) {
  const isDenied = decision.decision === "deny";
  const names = isDenied || !approvals.length ? [decision.by] : approvals.map((vote) => vote.by);
  const isEditor = decision.edited && names.length === 1 && (edited_by ?? decision.by) === decision.by;
  return say(isDenied ? "deniedBy" : isEditor ? "editedBy" : "approvedBy", allOf(names.map(shownAs)));
}

/** @param {Call} call */
function whyUndecided({ error, agent, cancelled_by }) {
  if (error?.code !== "CANCELLED") return say(error?.code === "APPROVAL_TIMEOUT" ? "timedOut" : "notHeld");
  // Of cancellations, only a withdrawal may be retried.
  if (error.retryable) return say("withdrawn");
  if (!cancelled_by) return say("cancelledBySomeone");
  return cancelled_by === agent ? say("cancelled") : say("cancelledBy", shownAs(cancelled_by));
}
