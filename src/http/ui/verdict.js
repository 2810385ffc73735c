// Arguments together with their verdict. An issue stands beside its field, or in the banner if that
// field is not drawn.

import { drawArguments } from "./arguments.js";
import { changes } from "./changes.js";
import { element, fill, hasUnseen, isOutdated, part, untrusted } from "./dom.js";
import { print } from "./json.js";
import { drawPassages } from "./passages.js";
import { addRemark, drawRemarks, underPath } from "./remarks.js";
import { startOf } from "./text.js";
import { say } from "./words.js";

/** Issues come first and are few, but repairs and changes can be as many as there are values. */
const MOST_ELSEWHERE = 100;
const SHORT_VALUE_CHARS = 80;

const banner = part("verdict");
const tree = part("arguments");
const suggestionButton = part("use-suggestion");
/** The remarks that found no field. @type {HTMLElement[]} */
let elsewhere = [];

/**
 * @param {object} shown
 * @param {Exact} [shown.value]
 * @param {Verdict} [shown.verdict] none for a call that is no longer held, or an edit that is not judged yet
 * @param {Remark[]} [shown.repairs]
 * @param {Exact} [shown.original] what `value` is an edit of
 * @param {boolean} [shown.isDraft] whether that edit is still unsent
 */
export function showArguments({ value, verdict, repairs = [], original, isDraft = false }) {
  const { error, suggestion } = verdict ?? {};
  const issues = error?.issues ?? [];
  const isNewTree = isOutdated(tree, value && print(value), issues, repairs, original && print(original));
  if (isNewTree) drawTree(value, issues, repairs, value && original ? changes(original, value) : []);
  const fault = error && [error.code, error.message, error.omitted_issues];
  const gist = verdict && [isDraft, fault, suggestion && print(suggestion)];
  if (!isOutdated(banner, gist) && !isNewTree) return;

  banner.hidden = !verdict;
  banner.className = `banner ${error ? "bad" : "good"}`;
  suggestionButton.hidden = !suggestion;
  fill(
    banner,
    element("strong", "", say(error ? faultOf(error, isDraft) : "valid")),
    error?.code === "POLICY_DENIED" && error.message && element("p", "elsewhere", untrusted(error.message)),
    suggestionButton,
    ...elsewhere,
    error?.omitted_issues && element("p", "elsewhere", say("moreIssues", error.omitted_issues.count)),
    value && hidesCharacters(value) && element("p", "elsewhere caution", say("unseen")),
  );
}

/**
 * @param {CallError} error
 * @param {boolean} isDraft
 */
function faultOf({ code }, isDraft) {
  if (code === "UNKNOWN_TOOL") return "toolGone";
  if (code === "POLICY_DENIED") return isDraft ? "editDenied" : "callDenied";
  return isDraft ? "invalidEdit" : "invalid";
}

/**
 * Looks at all of `value`: a label may be out of sight, or in a part that is not drawn yet.
 * @param {Exact} value
 * @returns {boolean}
 */
function hidesCharacters(value) {
  if (!("entries" in value)) return hasUnseen(value.text);
  return value.entries.some(([key, entry]) => hasUnseen(key) || hidesCharacters(entry));
}

/** @param {Exact} value */
const textOf = (value) => (value.kind === "string" ? value.text : print(value));

/** @param {Change} change */
function drawChange({ before, after, formerOrder }) {
  if (formerOrder) return element("p", "change", say("reordered"), drawFormer(JSON.stringify(formerOrder)));
  if (!before) return element("p", "change", say("added"));
  if (after?.kind === before.kind && [before, after].some((value) => print(value).length > SHORT_VALUE_CHARS)) {
    return element("p", "change", say("changedIn"), ...drawPassages(textOf(before), textOf(after)));
  }
  return element("p", "change", say(after ? "changed" : "removed"), drawFormer(print(before)));
}

/** @param {string} whole */
function drawFormer(whole) {
  const start = startOf(whole, SHORT_VALUE_CHARS);
  return element("code", "", untrusted(start), start !== whole && "…");
}

/**
 * @param {Exact | undefined} value
 * @param {Remark[]} issues
 * @param {Remark[]} repairs
 * @param {Change[]} edits
 */
function drawTree(value, issues, repairs, edits) {
  const remarks = drawRemarks(issues, repairs);
  for (const change of edits) addRemark(remarks, change.path, drawChange(change));
  fill(tree, value && drawArguments(value, remarks));
  elsewhere = [...remarks].slice(0, MOST_ELSEWHERE).map(([path, left]) => underPath("elsewhere", path, left));
}
