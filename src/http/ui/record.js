// One call of the audit trail, in full.

import { drawArguments, drawText } from "./arguments.js";
import { moment } from "./clock.js";
import { drawDifferences, drawJson } from "./definition.js";
import { element, untrusted } from "./dom.js";
import { isSame, parseIfJson } from "./json.js";
import { sayError } from "./messages.js";
import { shownAs } from "./names.js";
import { drawOutcome } from "./outcome.js";
import { disclosure, facts } from "./panel.js";
import { drawRemarks, underPath } from "./remarks.js";
import { allOf, say } from "./words.js";

/**
 * Arguments as a model wrote them. Most providers put their JSON in a string, which stays one if the
 * gate could not read it: it may be nested without limit.
 * @param {CallRecord} call
 */
export function sentArguments(call) {
  return (call.arguments && call.sent?.kind === "string" && parseIfJson(call.sent.text)) || call.sent;
}

/**
 * Arguments, with each issue and repair beside its field, or below them if that is not drawn.
 * @param {Exact | undefined} value
 * @param {Remark[]} issues
 * @param {Remark[]} repairs
 */
export function drawRemarked(value, issues = [], repairs = []) {
  const remarks = drawRemarks(issues, repairs);
  const tree = value && drawArguments(value, remarks);
  const left = [...remarks].map(([path, its]) => underPath("", path, its));
  return element("div", "stack", tree, ...left);
}

/** @param {CallRecord} call */
export function drawRecord(call) {
  const [sent, final] = [sentArguments(call), call.arguments];
  const { error, edited_by } = call;
  const hasOutcome = call.decision ?? call.resolution ?? ["CANCELLED", "APPROVAL_TIMEOUT"].includes(error?.code ?? "");
  const headline = error && sayError(error);
  return element(
    "div",
    "record stack",
    facts(
      [say("agent"), untrusted(shownAs(call.agent))],
      [say("byUser"), call.context.user && untrusted(call.context.user)],
      [say("rulesOnTool"), call.rules.length > 0 && untrusted(allOf(call.rules))],
      [say("asked"), moment(call.created_at)],
      [say("id"), element("code", "", call.id)],
    ),
    hasOutcome && drawOutcome(call),
    headline && element("p", "issue", headline),
    element("strong", "", say("arguments")),
    // Repairs were made to what the agent sent, and not to an edit.
    drawRemarked(final ?? sent, error?.issues, edited_by ? [] : call.repairs),
    edited_by && element("strong", "", untrusted(say("lastEditedBy", shownAs(edited_by)))),
    edited_by && drawDifferences(sent, final),
    final && sent && !isSame(final, sent) && disclosure([say("sent")], () => drawArguments(sent)),
    element("strong", "", say("result")),
    element("div", "block", drawText(call.content)),
    disclosure([say("wholeRecord")], () => drawJson(say("wholeRecord"), call.exact)),
  );
}
