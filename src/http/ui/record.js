// One call of the audit trail, in full.

import { drawArguments, drawText } from "./arguments.js";
import { moment } from "./clock.js";
import { drawJson } from "./definition.js";
import { element, untrusted } from "./dom.js";
import { isSame, member, parse } from "./json.js";
import { sayError, sayRemark } from "./messages.js";
import { shownAs } from "./names.js";
import { badge, disclosure, facts } from "./panel.js";
import { phrase, say } from "./words.js";

/** @param {Status} status */
export const statusBadge = (status) => badge(status, say(status));

/**
 * Arguments as a model wrote them. Most providers put their JSON in a string.
 * @param {CallRecord} call
 */
export function sentArguments(call) {
  const sent = member(call.exact, "sent_arguments");
  try {
    return sent?.kind === "string" ? parse(sent.text) : sent;
  } catch {
    return sent;
  }
}

/**
 * Arguments, with each issue and repair beside its field, or below them if that is not drawn.
 * @param {Exact | undefined} value
 * @param {Remark[]} issues
 * @param {Remark[]} repairs
 */
export function drawRemarked(value, issues = [], repairs = []) {
  /** @type {Map<string, HTMLElement[]>} */
  const remarks = new Map();
  /** @type {(path: string, remark: HTMLElement) => void} */
  const add = (path, remark) => void remarks.set(path, [...(remarks.get(path) ?? []), remark]);
  for (const it of issues) add(it.path, element("p", "issue", untrusted(sayRemark(it))));
  for (const it of repairs) add(it.path, element("p", "repair", say("repaired"), untrusted(sayRemark(it))));
  const tree = value && drawArguments(value, remarks);
  const left = [...remarks].map(([path, its]) =>
    element("div", "", path && element("code", "", untrusted(path)), ...its),
  );
  return element("div", "stack", tree, ...left);
}

/** @type {(word: import("./words.js").Word, step: {by: string, at: string, reason: string | null}) => HTMLElement} */
const drawStep = (word, { by, at, reason }) =>
  element(
    "p",
    "",
    phrase(word, untrusted(shownAs(by))),
    " · ",
    moment(at),
    reason && element("q", "", drawText(reason)),
  );

/** @param {CallRecord} call */
export function drawRecord(call) {
  const [sent, final] = [sentArguments(call), member(call.exact, "arguments")];
  const { decision, resolution, error } = call;
  const verdict = decision?.decision === "deny" ? "deniedBy" : decision?.edited ? "editedBy" : "approvedBy";
  return element(
    "div",
    "record stack",
    facts(
      [say("agent"), untrusted(shownAs(call.agent))],
      [say("byUser"), call.context?.user && untrusted(call.context.user)],
      [say("asked"), moment(call.created_at)],
      [say("id"), element("code", "", call.id)],
    ),
    decision && drawStep(verdict, decision),
    resolution && drawStep("resolvedBy", resolution),
    element("strong", "", say("arguments")),
    drawRemarked(final ?? sent, error?.issues, call.repairs),
    final && sent && !isSame(final, sent) && disclosure([say("sent")], () => drawArguments(sent)),
    element("strong", "", say("result")),
    error && sayError(error),
    element("div", "block", drawText(call.content)),
    disclosure([say("wholeRecord")], () => drawJson(say("wholeRecord"), call.exact)),
  );
}
