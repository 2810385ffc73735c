// The Tools view: every tool, with those that models get wrong most at the top.

import { readMistakes, readTools } from "./admin-api.js";
import { element, fill, link, setText, untrusted } from "./dom.js";
import { toolAddress } from "./links.js";
import { drawCoverage, mistakesQuery, placeOf, share } from "./mistakes.js";
import { badge, live, loaded, table } from "./panel.js";
import { drawTool } from "./tool.js";
import { figure, say } from "./words.js";

const MOST_ROWS = 200;

/** @typedef {{name: string, isRegistered: boolean, seen?: ToolMistakes}} ToolRow */

/**
 * @param {URLSearchParams} address
 * @param {HTMLElement} refreshButton
 */
export function drawTools(address, refreshButton) {
  const name = address.get("name");
  if (name) return drawTool(name, address, refreshButton);
  const body = loaded(async () => {
    const [tools, report] = await Promise.all([readTools(), readMistakes(mistakesQuery(address))]);
    const [registered, called] = [tools, report.tools].map((list) => new Set(list.map((it) => it.name)));
    const rows = [
      ...report.tools.map((seen) => ({ name: seen.name, isRegistered: Boolean(registered?.has(seen.name)), seen })),
      ...tools.filter(({ name }) => !called?.has(name)).map(({ name }) => ({ name, isRegistered: true })),
    ];
    return [drawCoverage(report, address), ...drawSearchable(rows)];
  });
  return [element("div", "title", element("h2", "", say("tools")), refreshButton), body];
}

/** @param {ToolRow[]} rows */
function drawSearchable(rows) {
  const search = Object.assign(element("input", ""), {
    type: "search",
    placeholder: say("findTool"),
    ariaLabel: say("findTool"),
  });
  const [shown, count] = [element("div", "panel tools"), live("status", "note")];
  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const found = rows.filter(({ name }) => name.toLowerCase().includes(wanted));
    const headings = /** @type {const} */ (["toolName", "callCount", "invalidCount", "repairedCount", "topMistake"]);
    fill(
      shown,
      table(
        headings.map((word) => say(word)),
        found.slice(0, MOST_ROWS).map(cells),
      ),
    );
    shown.hidden = !found.length;
    setText(
      count,
      found.length > MOST_ROWS ? say("someTools", MOST_ROWS, found.length) : found.length ? "" : say("noTools"),
    );
  }
  search.oninput = draw;
  draw();
  return [search, shown, count];
}

/** @param {ToolRow} row */
function cells({ name, isRegistered, seen }) {
  const top = seen?.issues[0] ?? seen?.repairs[0];
  const isUnknown = seen && seen.unknown_tool === seen.calls;
  return [
    element(
      "span",
      "",
      link(toolAddress(name), "", untrusted(name)),
      " ",
      !isRegistered && badge("", say(isUnknown ? "madeUp" : "notRegistered")),
    ),
    figure(seen?.calls ?? 0),
    seen && share(seen.invalid, seen.calls),
    seen && share(seen.repaired, seen.calls),
    top && placeOf(top),
  ];
}
