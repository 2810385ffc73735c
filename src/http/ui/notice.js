// The line above the buttons: what became of a decision, or what stands in the way of one.

import { fateOf } from "./attempts.js";
import { fill, isOutdated, part, untrusted } from "./dom.js";
import { hasApproved, hasChanged } from "./drafts.js";
import { isSame } from "./json.js";
import { shownAs } from "./names.js";
import { groupsOf, isOutsider, ownApproval } from "./standing.js";
import { anyOf, say } from "./words.js";

const notice = part("notice");

/** @typedef {[text: string, tone?: "good" | "warn"]} Line */

/** @type {Record<string, import("./words.js").Word>} */
const REFUSALS = {
  ALREADY_DECIDED: "alreadyDecided",
  ALREADY_APPROVED: "alreadyApproved",
  CHANGED: "changedFirst",
  FORBIDDEN: "mayNotApprove",
  CANNOT_REMEMBER: "cannotRemember",
  INVALID_EDIT: "editRefused",
};

/**
 * @param {Call} call
 * @param {Draft} draft
 * @param {Viewer} viewer
 */
export function showNotice(call, draft, viewer) {
  const [text, tone = ""] = call.verdict ? whileHeld(call, draft, viewer) : afterwards(call, draft);
  if (isOutdated(notice, text)) fill(notice, text && untrusted(text));
  notice.className = tone;
}

/** @type {(call: Call, draft: Draft) => Line} */
function afterwards(call, { sendFailure, attempts }) {
  const fate = sendFailure && fateOf(attempts, call);
  return fate ? [say(fate), fate === "applied" || fate === "recorded" ? "good" : undefined] : [""];
}

/** @type {(call: Call, draft: Draft, viewer: Viewer) => Line} */
function whileHeld(call, draft, viewer) {
  const { sendFailure, checkFailure, attempts } = draft;
  const isLost = sendFailure && !sendFailure.code && fateOf(attempts, call) !== "recorded";
  const lost = say(draft.isReadSinceFailure ? "notRecorded" : "unanswered");
  if (hasChanged(call, draft)) {
    const isEdited = call.edited_by !== undefined && !isSame(draft.seen.arguments, call.arguments);
    const what = isEdited ? say("changedByEdit", shownAs(call.edited_by ?? "")) : say("changedNeeds");
    const before = isLost ? lost : sendFailure?.code === "CHANGED" && say("notCounted");
    return [before ? `${before} ${what}` : what, "warn"];
  }
  if (checkFailure) return [checkFailure.code ? checkFailure.message : say("unchecked")];
  if (sendFailure?.code) return [refusal(sendFailure)];
  const approval = ownApproval(call, viewer);
  // An outdated approval may be an earlier one than the one that was lost.
  if (isLost || (sendFailure && approval === "outdated")) return [isLost ? lost : say("perhapsRecorded")];
  if (call.agent === viewer.key) return [say("ownCall")];
  if (isOutsider(call, viewer)) return [say("outsider", anyOf(groupsOf(call))), "warn"];
  if (draft.edit !== undefined) {
    const hasRules = call.needs.some((need) => need.rule);
    const notes = [call.approvals.length && say("editDiscards"), hasRules && say("editIsJudged")];
    return [notes.filter(Boolean).join(" "), "warn"];
  }
  if (hasApproved(call, draft, viewer)) return [say("stillWaiting"), "good"];
  return [approval === "outdated" ? say("approveAgain") : "", "warn"];
}

/** @param {import("./api.js").Problem} problem */
function refusal({ code, message, error }) {
  if (error?.code === "POLICY_DENIED") return `${say("editDenied")} ${error.message ?? ""}`;
  const word = REFUSALS[code];
  return word ? say(word) : message;
}
