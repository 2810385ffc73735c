// What models get wrong at one tool, with examples, and which calls the figures are of.

import { readRecord } from "./admin-api.js";
import { moment } from "./clock.js";
import { button, element, fill, link, untrusted } from "./dom.js";
import { addressLink } from "./links.js";
import { sayRemark } from "./messages.js";
import { badge, disclosure, facts, loaded, note } from "./panel.js";
import { drawRecord, sentArguments } from "./record.js";
import { figure, language, phrase, say } from "./words.js";

/** The most calls that the gate looks at. */
const MOST_CALLS = "1000000";

/**
 * A count, with its share of `all`.
 * @param {number} count
 * @param {number} all
 */
export function share(count, all) {
  const percent = (count / all).toLocaleString(language(), { style: "percent", maximumSignificantDigits: 2 });
  return element(
    "span",
    "",
    figure(count),
    count > 0 && element("span", "muted share", ` ${percent}`),
  );
}

/**
 * Which calls the address asks about.
 * @param {URLSearchParams} address
 */
export const mistakesQuery = (address) =>
  Object.fromEntries([...address].filter(([name]) => ["name", "since", "limit"].includes(name)));

/**
 * @param {Mistakes} report
 * @param {URLSearchParams} address
 */
export function drawCoverage({ calls, since, truncated, tools_truncated }, address) {
  const canGoFurther = truncated && address.get("limit") !== MOST_CALLS;
  const extent = truncated ? "ofNewestCalls" : address.has("since") ? "ofCallsSince" : "ofAllCalls";
  return note(
    since ? phrase(extent, figure(calls), moment(since)) : say("noCallsFound"),
    canGoFurther && element("span", "", " ", link(addressLink({ limit: MOST_CALLS }), "", say("lookFurther"))),
    address.has("since") && element("span", "", " ", link(addressLink({ since: "" }), "", say("includeOlder"))),
    tools_truncated && ` ${say("namesLeftOut")}`,
  );
}

/**
 * Where a group's calls went wrong, and by which keyword.
 * @param {MistakeGroup} group
 */
export function placeOf({ path, keyword, kind }) {
  return element(
    "span",
    "place",
    path && element("code", "", untrusted(path)),
    " ",
    badge(kind ? "repaired" : "failed", keyword ?? kind ?? ""),
  );
}

/**
 * @param {ToolMistakes} tool
 * @param {(value: Exact) => void} [tryOut] puts arguments into the box that tries them
 */
export function drawMistakes(tool, tryOut) {
  /** @type {(title: string, groups: MistakeGroup[]) => HTMLElement | false} */
  const list = (title, groups) =>
    groups.length > 0 &&
    element("div", "", element("h4", "", title), element("div", "items", ...groups.map((it) => drawGroup(it, tryOut))));
  return [
    facts(
      [say("callCount"), figure(tool.calls)],
      [say("invalidCount"), share(tool.invalid, tool.calls)],
      [say("repairedCount"), share(tool.repaired, tool.calls)],
    ),
    tool.unknown_tool > 0 && note(say("calledUnknown", tool.unknown_tool)),
    list(say("whyInvalid"), tool.issues),
    list(say("whatRepaired"), tool.repairs),
    tool.groups_truncated && element("p", "caution", say("groupsLeftOut")),
  ];
}

/**
 * @param {MistakeGroup} group
 * @param {(value: Exact) => void} [tryOut]
 */
function drawGroup(group, tryOut) {
  const gist = element("span", "gist", placeOf(group), element("span", "", untrusted(sayRemark(group))));
  return disclosure([gist, element("strong", "", figure(group.calls))], () =>
    drawExamples(group.example_ids, tryOut),
  );
}

/**
 * One at a time, since each is a whole call.
 * @param {string[]} ids
 * @param {(value: Exact) => void} [tryOut]
 */
function drawExamples(ids, tryOut) {
  const shown = element("div", "");
  const choices = ids.map((_, index) => button(say("example", index + 1), () => choose(index)));

  /** @param {number} chosen */
  function choose(chosen) {
    choices.forEach((choice, index) => (choice.ariaPressed = String(index === chosen)));
    const example = loaded(async () => {
      const call = await readRecord(ids[chosen] ?? "");
      const sent = sentArguments(call);
      return [drawRecord(call), tryOut && sent && button(say("tryThese"), () => tryOut(sent))];
    });
    fill(shown, example);
  }

  choose(0);
  return element("div", "stack", element("div", "choices", ...choices), shown);
}
