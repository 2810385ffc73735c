// Why a call did not succeed, for an approver who reads Chinese. In English, what the model reads says it.

import { element, untrusted } from "./dom.js";
import { sayError, sayRemark } from "./messages.js";
import { say } from "./words.js";

/** @param {Remark} issue */
const drawIssue = (issue) =>
  element("p", "issue", issue.path && element("code", "", untrusted(issue.path), " "), untrusted(sayRemark(issue)));

/** @param {CallError} error */
export function drawFailure(error) {
  const headline = sayError(error);
  if (!headline) return undefined;
  const more = error.omitted_issues && element("p", "", say("moreIssues", error.omitted_issues.count));
  return element("div", "failure", element("h3", "", headline), ...(error.issues ?? []).map(drawIssue), more);
}
