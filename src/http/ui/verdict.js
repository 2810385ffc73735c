// Arguments together with their verdict. An issue stands beside its field, or in the banner if that
// field is not drawn.

import { drawArguments } from "./arguments.js";
import { button, byId, element, fill, isOutdated, untrusted } from "./dom.js";
import { print } from "./json.js";
import { say } from "./words.js";

/** Issues come first and are few, but repairs can be as many as there are values. */
const MOST_ELSEWHERE = 100;

const banner = byId("verdict", HTMLElement);
const tree = byId("arguments", HTMLElement);
/** The remarks that found no field. @type {HTMLElement[]} */
let elsewhere = [];

/**
 * @param {object} shown
 * @param {Exact} [shown.value]
 * @param {Verdict} [shown.verdict] none for a call that is no longer held
 * @param {Remark[]} [shown.repairs]
 * @param {boolean} [shown.isEdit]
 * @param {(suggestion: Exact) => void} useSuggestion
 */
export function showArguments({ value, verdict, repairs = [], isEdit = false }, useSuggestion) {
  const { error, suggestion } = verdict ?? {};
  const issues = error?.issues ?? [];
  const isNewTree = isOutdated(tree, value && print(value), issues, repairs);
  if (isNewTree) drawTree(value, issues, repairs);
  const gist = verdict && [error?.code, error?.omitted_issues, suggestion && print(suggestion), isEdit];
  if (!isOutdated(banner, gist) && !isNewTree) return;

  banner.hidden = !verdict;
  banner.className = `banner ${error ? "bad" : "good"}`;
  const fault = error?.code === "UNKNOWN_TOOL" ? "toolGone" : isEdit ? "invalidEdit" : "invalid";
  fill(
    banner,
    element("strong", "", say(error ? fault : "valid")),
    suggestion && button(say("useSuggestion"), () => useSuggestion(suggestion)),
    ...elsewhere,
    error?.omitted_issues && element("p", "elsewhere", say("moreIssues", error.omitted_issues.count)),
  );
}

/**
 * @param {Exact | undefined} value
 * @param {Remark[]} issues
 * @param {Remark[]} repairs
 */
function drawTree(value, issues, repairs) {
  /** @type {Map<string, HTMLElement[]>} */
  const remarks = new Map();
  /** @type {(path: string, remark: HTMLElement) => void} */
  const add = (path, remark) => void remarks.set(path, [...(remarks.get(path) ?? []), remark]);
  for (const { path, message } of issues) add(path, element("p", "issue", untrusted(message)));
  for (const { path, message } of repairs) add(path, element("p", "repair", say("repaired"), untrusted(message)));
  fill(tree, value && drawArguments(value, remarks));
  elsewhere = [...remarks]
    .slice(0, MOST_ELSEWHERE)
    .map(([path, left]) => element("div", "elsewhere", path && element("code", "", untrusted(path)), ...left));
}
