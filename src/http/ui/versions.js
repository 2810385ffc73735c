// A tool's past versions, each with what it changed.

import { readChanges } from "./admin-api.js";
import { moment } from "./clock.js";
import { drawDifferences, drawJson } from "./definition.js";
import { element, link, untrusted } from "./dom.js";
import { addressLink } from "./links.js";
import { shownAs } from "./names.js";
import { disclosure, loaded, note, paged } from "./panel.js";
import { say } from "./words.js";

const PAGE = "20";
const ACTIONS = /** @type {const} */ ({
  created: "versionCreated",
  replaced: "versionReplaced",
  deleted: "versionDeleted",
  breaker_reset: "breakerWasReset",
});

/** @param {string} name */
export function drawVersions(name) {
  return paged(async (cursor) => {
    const { changes: all, next } = await readChanges({ name, cursor, limit: PAGE });
    // A model can make up the name under which reloads are recorded.
    const changes = all.filter(({ action }) => action in ACTIONS);
    const items = changes.map((change, index) =>
      drawVersion(change, () => definitionIn(name, changes.slice(index + 1), next)),
    );
    return { items, next };
  }, say("noVersions"));
}

/**
 * The newest definition among `changes`, or on the pages after them.
 * @param {string} name
 * @param {ToolChange[]} changes
 * @param {string | null} next
 */
async function definitionIn(name, changes, next) {
  for (;;) {
    const definition = changes.find((change) => change.definition)?.definition;
    if (definition || !next) return definition;
    ({ changes, next } = await readChanges({ name, cursor: next, limit: PAGE }));
  }
}

/**
 * @param {ToolChange} change
 * @param {() => Promise<Exact | undefined>} readFormer
 */
function drawVersion({ action, version, at, by, definition }, readFormer) {
  const who = by && element("span", "", " · ", untrusted(shownAs(by)));
  const gist = element(
    "span",
    "gist",
    element("strong", "", say(ACTIONS[action], version)),
    element("span", "muted", moment(at), who),
  );
  if (!definition) return element("div", "item", gist);
  const whole = () => drawJson(say("wholeDefinition"), definition);
  return disclosure([gist], () =>
    loaded(async () => {
      const former = action === "created" ? undefined : await readFormer();
      const shown = former
        ? [drawDifferences(former, definition), disclosure([say("wholeDefinition")], whole)]
        : [whole()];
      return [...shown, note(link(addressLink({ since: at }), "", say("mistakesSince")))];
    }),
  );
}
