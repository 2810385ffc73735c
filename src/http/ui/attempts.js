// What became of the decisions sent from this page. An answer can be lost, and a repeat is then
// refused as if someone else had been first, so only the call's record tells.

import { isSame } from "./json.js";
import { isOwnName } from "./standing.js";

/**
 * @param {Attempt} attempt
 * @param {Call} call
 */
function isRecorded(attempt, call) {
  /** @param {{by: string, reason?: string | null}} made */
  const isIt = (made) => isOwnName(made.by, attempt.by) && (made.reason ?? "").trim() === attempt.reason.trim();
  if (attempt.decision === "deny") return call.decision?.decision === "deny" && isIt(call.decision);
  return call.approvals.some(isIt) && (attempt.runs ? isSame(attempt.runs, call.arguments) : !call.edited_by);
}

/**
 * @param {Attempt[]} attempts oldest first
 * @param {Call} call
 */
export function fateOf(attempts, call) {
  const applied = attempts.findLast((attempt) => isRecorded(attempt, call));
  if (!applied) return "notApplied";
  if (applied !== attempts.at(-1)) return "earlierApplied";
  // An approval can count without being what settles the call.
  return applied.decision === call.decision?.decision ? "applied" : "recorded";
}
