// Issues and repairs, drawn to stand beside the arguments that they are about.

import { element, untrusted } from "./dom.js";
import { sayRemark } from "./messages.js";
import { say } from "./words.js";

/** @typedef {Map<string, HTMLElement[]>} Remarks by JSON Pointer */

/** @param {Remark} repair */
export const drawRepair = (repair) => element("p", "repair", say("repaired"), untrusted(sayRemark(repair)));

/** @type {(remarks: Remarks, path: string, remark: HTMLElement) => void} */
export const addRemark = (remarks, path, remark) => void remarks.set(path, [...(remarks.get(path) ?? []), remark]);

/** @type {(issues: Remark[], repairs: Remark[]) => Remarks} */
export function drawRemarks(issues, repairs) {
  const remarks = new Map();
  for (const issue of issues) addRemark(remarks, issue.path, element("p", "issue", untrusted(sayRemark(issue))));
  for (const repair of repairs) addRemark(remarks, repair.path, drawRepair(repair));
  return remarks;
}

/**
 * Remarks that have no field to stand beside, under its path.
 * @type {(className: string, path: string, remarks: HTMLElement[]) => HTMLElement}
 */
export const underPath = (className, path, remarks) =>
  element("div", className, path && element("code", "", untrusted(path)), ...remarks);
