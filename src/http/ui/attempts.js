// What became of the decisions sent from this page. An answer can be lost, and a repeat is then
// refused as if someone else had been first, so only the call's record tells.

import { print } from "./json.js";

/**
 * @param {Attempt} attempt
 * @param {Call} call
 */
function isRecorded(attempt, { decision, arguments: final }) {
  if (decision?.decision !== attempt.decision) return false;
  return (
    (attempt.by === null || decision.by === attempt.by) &&
    (decision.reason ?? "").trim() === attempt.reason.trim() &&
    (attempt.edit && final ? print(attempt.edit) === print(final) : !decision.edited)
  );
}

/**
 * @param {Attempt[]} attempts oldest first
 * @param {Call} call one that is no longer held
 */
export function fateOf(attempts, call) {
  const applied = attempts.findLast((attempt) => isRecorded(attempt, call));
  return !applied ? "notApplied" : applied === attempts.at(-1) ? "applied" : "earlierApplied";
}
