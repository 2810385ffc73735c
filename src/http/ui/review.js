// Who a call is for, and what rules and people have said about it.

import { drawText } from "./arguments.js";
import { moment } from "./clock.js";
import { element, fill, isOutdated, part, setText, untrusted } from "./dom.js";
import { sayRuleError } from "./messages.js";
import { shownAs } from "./names.js";
import { isMet } from "./standing.js";
import { anyOf, phrase, say } from "./words.js";

/** These come first, the last of them foremost. */
const SEARCHABLE = ["session", "user"];

const context = part("context");
const review = part("review");
const missing = part("missing");

/** @param {Call} call */
export function showReview(call) {
  const isHeld = call.status === "pending_approval";
  if (isOutdated(context, call.context)) drawContext(call.context);
  const { needs, approvals, edited_by, rules, rule_errors, observed_rules } = call;
  if (!isOutdated(review, isHeld, needs, approvals, edited_by, rules, rule_errors, observed_rules)) return;

  // A tool's own approval, alone, says no more than the buttons do.
  const hasRules = needs.some((need) => need.rule !== null);
  const otherRules = rules.filter((rule) => !needs.some((need) => need.rule === rule));
  fill(
    review,
    hasRules && element("h3", "", say("needs")),
    hasRules && element("ul", "needs", ...needs.map(drawNeed)),
    hasRules && edited_by && element("p", "vote edit", phrase("lastEditedBy", untrusted(shownAs(edited_by)))),
    ...(hasRules ? approvals.map(drawVote) : []),
    otherRules.length > 0 && element("p", "muted", phrase("otherRules", untrusted(otherRules.join(", ")))),
    ...rule_errors.map((error) => drawError(error, !rules.includes(error.rule))),
    observed_rules.length > 0 && element("p", "muted", phrase("observed", untrusted(observed_rules.join(", ")))),
  );
  setText(missing, hasRules && isHeld ? whatIsMissing(needs) : "");
}

/** @param {Call["context"]} entries */
function drawContext(entries) {
  const sorted = Object.entries(entries).sort(([a], [b]) => SEARCHABLE.indexOf(b) - SEARCHABLE.indexOf(a));
  const pairs = sorted.map(([name, value]) =>
    element("div", "", element("dt", "", untrusted(name)), element("dd", "", untrusted(value))),
  );
  context.hidden = !pairs.length;
  fill(context, element("h3", "", say("context")), element("dl", "", ...pairs));
}

/** @param {string[]} groups */
const whoMay = (groups) => (groups.length ? anyOf(groups) : say("anyApprover"));

/** @param {Need} need */
function drawNeed(need) {
  const { rule, message, approvers, have, quorum, grant } = need;
  return element(
    "li",
    "",
    element("span", `badge ${isMet(need) ? "approve" : "running"}`, isMet(need) && "✓ ", say("haveOf", have, quorum)),
    element(
      "div",
      "",
      element("p", "", message ? drawText(message) : say(rule === null ? "toolsOwn" : "heldByRule")),
      element("p", "muted", untrusted(whoMay(approvers)), rule !== null && " · ", rule !== null && ruleName(rule)),
      grant && element("p", "muted", phrase("metByGrant", untrusted(shownAs(grant.by)))),
    ),
  );
}

/** @param {string} rule */
export const ruleName = (rule) => element("code", "", untrusted(rule));

/** @param {Vote} vote */
function drawVote({ by, at, reason }) {
  const who = phrase("approvedBy", untrusted(shownAs(by)));
  return element("p", "vote", who, " ", moment(at, { brief: true }), reason && element("q", "", drawText(reason)));
}

/** @type {(error: RuleError, isObserved: boolean) => HTMLElement} */
const drawError = ({ rule, message }, isObserved) =>
  element("p", isObserved ? "muted" : "caution", phrase("ruleError", ruleName(rule), untrusted(sayRuleError(message))));

/**
 * One approval counts toward all the needs of a group, so only the largest gap of each is named.
 * @param {Need[]} needs
 */
function whatIsMissing(needs) {
  /** @type {Map<string, number>} */
  const gaps = new Map();
  for (const { approvers, have, quorum } of needs.filter((need) => !isMet(need))) {
    const who = whoMay(approvers.toSorted());
    gaps.set(who, Math.max(gaps.get(who) ?? 0, quorum - have));
  }
  const parts = Array.from(gaps, ([who, count]) => say(count === 1 ? "oneFrom" : "someFrom", count, who));
  return parts.length ? say("missing", parts.join(" · ")) : "";
}
