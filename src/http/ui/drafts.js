// What this page has seen of each call, and what has been typed for it.
//
// An approval carries the revision in `seen`. That moves on only when the approver says that they
// have read a change, or when the change is their own edit.

import { isSame, parseIfJson } from "./json.js";
import { isOwnName, ownApproval } from "./standing.js";

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** @param {string} id */
export const knownDraft = (id) => drafts.get(id);

/** @param {Call} call as it is about to be drawn */
export function draftFor(call) {
  const draft = drafts.get(call.id) ?? { reason: "", attempts: [], seen: call };
  drafts.set(call.id, draft);
  [draft.isJustApproved, draft.isReadSinceFailure, draft.isSettled] = [false, true, !call.verdict];
  // The answer to an edit may be lost, or slower than a poll.
  const own = draft.attempts.findLast((attempt) => attempt.edit !== undefined && madeRevision(attempt, call));
  if (own && hasChanged(call, draft)) {
    draft.seen = call;
    if (draft.edit === own.edit) draft.edit = undefined;
  }
  return draft;
}

/**
 * Whether the editor holds something other than the call's own arguments.
 * @param {Draft} draft
 */
export function hasEdits({ edit, seen }) {
  if (edit === undefined) return false;
  const value = parseIfJson(edit);
  return !value || !isSame(value, seen.arguments);
}

export const hasUnsentEdits = () => [...drafts.values()].some((draft) => !draft.isSettled && hasEdits(draft));

export const forgetDrafts = () => drafts.clear();

/** @type {(attempt: Attempt, call: Call) => boolean} */
const madeRevision = (attempt, call) =>
  call.revision === attempt.revision + 1 &&
  isOwnName(call.edited_by, attempt.by) &&
  isSame(attempt.runs, call.arguments);

/** @type {(call: Call, draft: Draft) => boolean} */
export const hasChanged = (call, draft) => call.verdict !== undefined && call.revision !== draft.seen.revision;

/**
 * Whether another plain approval by this key would add nothing.
 * @type {(call: Call, draft: Draft, viewer: Viewer) => boolean}
 */
export function hasApproved(call, draft, viewer) {
  const approval = ownApproval(call, viewer);
  return approval === "counted" || (approval === "outdated" && draft.approvedAt === call.revision);
}
