// Settles a call whose outcome is unknown, as an admin has found it out.

import { readRecord, resolveCall } from "./admin-api.js";
import { confirmStep } from "./confirm.js";
import { button, clipped, element, setText } from "./dom.js";
import { parse } from "./json.js";
import { live, loaded, note } from "./panel.js";
import { drawRecord } from "./record.js";
import { phrase, say } from "./words.js";

/**
 * @param {{id: string, name: string}} call
 * @param {() => void} onSent
 */
export const settleButton = (call, onSent) => button(say("settle"), () => askForFinding(call, onSent));

/**
 * @param {{id: string, name: string}} call
 * @param {() => void} onSent
 */
function askForFinding({ id, name }, onSent) {
  /** @param {string} value */
  const choice = (value) => Object.assign(element("input", ""), { type: "radio", name: "finding", value });
  const [succeeded, failed] = [choice("succeeded"), choice("failed")];
  const [reason, output] = [element("input", ""), Object.assign(element("input", ""), { spellcheck: false })];
  const fault = live("status", "issue");
  const outputField = element("label", "entry", say("foundOutput"), output);
  const fields = element(
    "fieldset",
    "stack",
    element("legend", "", say("findingQuestion")),
    element("label", "choice", succeeded, say("tookEffect")),
    element("label", "choice", failed, say("tookNoEffect")),
    element("label", "entry", say("howFound"), reason),
    outputField,
    fault,
  );
  const readOutput = () => (succeeded.checked && output.value.trim() ? parse(output.value.trim()) : undefined);
  let isShown = false;

  function isReady() {
    outputField.hidden = !succeeded.checked;
    try {
      readOutput();
    } catch {
      setText(fault, say("outputNotJson"));
      return false;
    }
    setText(fault, "");
    return isShown && (succeeded.checked || failed.checked);
  }

  const record = loaded(async () => {
    const call = await readRecord(id);
    isShown = true;
    fields.dispatchEvent(new Event("input", { bubbles: true }));
    return [drawRecord(call)];
  });
  confirmStep({
    title: phrase("settleTitle", clipped(name)),
    subject: [note(say("settleHint")), record],
    fields,
    action: say("settleCall"),
    isReady,
    send() {
      const finding = { status: succeeded.checked ? "succeeded" : "failed", reason: reason.value.trim() || undefined };
      return resolveCall(id, finding, readOutput());
    },
    onSent,
  });
}
