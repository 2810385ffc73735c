// A box in which to try arguments on a tool. They are only validated: nothing is stored or run.

import { tryArguments } from "./admin-api.js";
import { drawText } from "./arguments.js";
import { element, escapeUnseen, fill, untrusted } from "./dom.js";
import { parseIfJson, print } from "./json.js";
import { disclosure, live, note, whyFailed } from "./panel.js";
import { drawRemarked } from "./record.js";
import { say } from "./words.js";

const PAUSE_MS = 300;
const INDENTED_LEVELS = 8;

/** By tool, so that the text outlasts a change of language or a look at another view. @type {Map<string, string>} */
const typed = new Map();

/** @param {string} tool */
export function drawTrial(tool) {
  const box = element("textarea", "");
  Object.assign(box, {
    id: "trial",
    ariaLabel: say("editor"),
    placeholder: "{}",
    spellcheck: false,
    autocapitalize: "off",
    dir: "ltr",
  });
  const [banner, details] = [live("status"), element("div", "stack")];
  let timer = 0;

  /** @type {(look: string, text?: string) => void} */
  function announce(look, text) {
    banner.className = text ? `banner ${look}` : "";
    fill(banner, text && element("strong", "", untrusted(text)));
  }

  async function check() {
    const text = box.value;
    try {
      const { error, repairs, repaired, content } = await tryArguments(tool, text);
      if (text !== box.value) return;
      const isRead = error?.code !== "ARGUMENTS_PARSE_ERROR";
      announce(error ? "bad" : "good", say(error ? "wouldBeRejected" : "valid"));
      fill(
        details,
        (error || repaired) &&
          drawRemarked(repaired ?? (isRead ? parseIfJson(text) : undefined), error?.issues, repairs),
        error && disclosure([say("result")], () => element("div", "block", drawText(content))),
      );
    } catch (error) {
      if (text === box.value) announce("warn", whyFailed(error));
    }
  }

  function onChange() {
    clearTimeout(timer);
    typed.set(tool, box.value);
    const isEmpty = !box.value.trim();
    // The verdict on other text must not stand beside this one.
    announce("", isEmpty ? undefined : say("trying"));
    fill(details);
    if (!isEmpty) timer = setTimeout(check, PAUSE_MS);
  }

  /** @param {Exact} value a string is text that was not JSON */
  function tryOut(value) {
    box.value = escapeUnseen(value.kind === "string" ? value.text : print(value, INDENTED_LEVELS));
    onChange();
    box.focus();
  }

  box.value = typed.get(tool) ?? "";
  box.oninput = onChange;
  onChange();
  return { parts: [note(say("trialHint")), box, banner, details], tryOut };
}
