// What the gate says, in the page's language. Its own English stands in for whatever has no Chinese.

import { member, parse, print } from "./json.js";
import { language } from "./words.js";
import { ERRORS, PROBLEMS } from "./zh-codes.js";
import { word } from "./zh-issues.js";
import { repairInChinese } from "./zh-repairs.js";

const isEnglish = () => language() === "en";

/**
 * A value in which numbers and allowed values are their JSON text.
 * @param {Exact} value
 * @returns {any}
 */
function asWritten(value, name = "") {
  if (name === "allowedValue") return print(value);
  if (!("entries" in value)) return value.text;
  if (value.kind === "object") return Object.fromEntries(value.entries.map(([key, it]) => [key, asWritten(it, key)]));
  return value.entries.map(([, item]) => asWritten(item, name === "allowedValues" ? "allowedValue" : ""));
}

/**
 * Gives the issues of `error` the digits that `JSON.parse` took from their parameters.
 * @param {CallError | undefined} error
 * @param {Exact | undefined} exact the same error
 * @returns {CallError | undefined}
 */
export function withDigits(error, exact) {
  if (!error?.issues) return error;
  /** @param {number} index */
  const exactParams = (index) => member(member(member(exact, "issues"), String(index)), "params");
  return { ...error, issues: error.issues.map((issue, index) => ({ ...issue, exactParams: exactParams(index) })) };
}

/**
 * An issue or a repair, as text that may quote a model.
 * @param {Remark} remark
 */
export function sayRemark({ path, keyword, kind, message, params, exactParams }) {
  if (isEnglish()) return message;
  if (kind) return repairInChinese(kind, params?.key) ?? message;
  if (!keyword || !params) return message;
  try {
    return word({ path, keyword, params: asWritten(exactParams ?? parse(JSON.stringify(params))) });
  } catch {
    // Another version's parameters must not keep a call from being drawn.
    return message;
  }
}

/** @type {(table: Record<string, string>, code: string) => string | undefined} */
const lookUp = (table, code) => (isEnglish() ? undefined : table[code]);

/** @type {(code: string, detail: string) => string} */
export function sayProblem(code, detail) {
  const words = lookUp(PROBLEMS, code) ?? detail;
  return words.endsWith("：") ? words + detail : words;
}

/**
 * Nothing in English, where the call's `content` says it.
 * @param {CallError} error
 */
export const sayError = ({ code }) => lookUp(ERRORS, code);

/**
 * A rule's error has no parameters, so only the usual one is recognised: a field that the call lacks.
 * @param {string} message
 */
export function sayRuleError(message) {
  const field = /: there is no field '(.*)'$/.exec(message)?.[1];
  return isEnglish() || field === undefined ? message : `调用中没有字段“${field}”`;
}
