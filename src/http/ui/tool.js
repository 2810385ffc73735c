// One tool: what models get wrong, a box to try arguments, its schema, its rules and its versions.

import { given, readMistakes, readRules, readTool, without } from "./admin-api.js";
import { Problem } from "./api.js";
import { drawArguments, drawText } from "./arguments.js";
import { drawJson } from "./definition.js";
import { element, link, untrusted } from "./dom.js";
import { auditAddress } from "./links.js";
import { drawCoverage, drawMistakes, mistakesQuery } from "./mistakes.js";
import { badge, disclosure, facts, loaded, note, panel } from "./panel.js";
import { drawTrial } from "./trial.js";
import { drawVersions } from "./versions.js";
import { say } from "./words.js";

const SOURCES = /** @type {const} */ ({ api: "fromApi", file: "fromFile", upstream: "fromUpstream" });

/**
 * @param {string} name
 * @param {URLSearchParams} address
 * @param {HTMLElement} refreshButton
 */
export function drawTool(name, address, refreshButton) {
  const body = loaded(async () => {
    // A name that a model made up, or a deleted tool, still has calls and versions.
    const tool = await readTool(name).catch((error) => {
      if (error instanceof Problem && error.status === 404) return undefined;
      throw error;
    });
    const trial = tool && drawTrial(name);
    const mistakes = loaded(async () => {
      const report = await readMistakes(mistakesQuery(address));
      return [...report.tools.flatMap((it) => drawMistakes(it, trial?.tryOut)), drawCoverage(report, address)];
    });
    const first = [panel(say("modelsMistakes"), mistakes), trial && panel(say("tryArguments"), ...trial.parts)];
    const second = [
      tool && panel(say("schema"), ...drawSchema(tool)),
      panel(
        say("rulesOnTool"),
        loaded(async () => drawRules(await readRules(name), tool)),
      ),
      panel(say("versions"), drawVersions(name)),
    ];
    return [
      tool ? element("p", "description", drawText(tool.description)) : element("p", "caution", say("noSuchTool")),
      tool && facts([say("version"), String(tool.version)], [say("source"), say(SOURCES[tool.source])]),
      element("div", "columns", element("div", "stack", ...first), element("div", "stack", ...second)),
    ];
  });
  return [
    link("?view=tools", "", say("allTools")),
    element(
      "div",
      "title",
      element("h2", "", untrusted(name)),
      link(auditAddress({ name }), "", say("itsCalls")),
      refreshButton,
    ),
    body,
  ];
}

/** @param {Tool & {exact: Exact}} tool */
function drawSchema({ exact, warnings = [] }) {
  const parameters = given(exact, "parameters");
  const rest = without(exact, "name", "version", "source", "warnings", "description", "parameters");
  return [
    parameters ? drawJson(say("schema"), parameters) : note(say("noSchema")),
    ...warnings.map(({ path, message }) =>
      element("p", "caution", element("code", "", untrusted(path)), " ", untrusted(message)),
    ),
    disclosure([say("otherSettings")], () => drawJson(say("otherSettings"), rest)),
  ];
}

/**
 * @param {RuleInForce[]} rules
 * @param {Tool & {exact: Exact}} [tool]
 */
function drawRules(rules, tool) {
  /** @type {(terms: Exact, ...heading: import("./panel.js").Child[]) => HTMLElement} */
  const draw = (terms, ...heading) =>
    element(
      "div",
      "",
      element("p", "choices", ...heading),
      "entries" in terms && terms.entries.length > 0 && drawArguments(terms),
    );
  const holds = () => badge("unknown", say("holds"));
  const shown = rules.map(({ name, then, mode, terms }) =>
    draw(
      terms,
      link(auditAddress({ rule: name }), "", element("strong", "", untrusted(name))),
      then === "deny" ? badge("deny", say("denies")) : holds(),
      mode === "observe" && badge("", say("onlyObserved")),
    ),
  );
  if (tool?.approval?.required) {
    shown.unshift(
      draw(without(given(tool.exact, "approval"), "required"), element("strong", "", say("ownApproval")), holds()),
    );
  }
  return shown.length ? shown : [note(say("noRules"))];
}
