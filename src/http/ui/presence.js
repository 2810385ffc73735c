// Whether the agent of a held call is still there to use its result.

import { isOlderThan, moment } from "./clock.js";
import { element, fill, isOutdated, part } from "./dom.js";
import { phrase, say } from "./words.js";

/** An open wait is noted every second, and an agent that polls may pause for some. */
const AWAY_MS = 10_000;

const fact = part("call-seen");
const warning = part("absence");

/** @param {string | undefined} lastSeenAt none unless the call is held */
export const isAway = (lastSeenAt) => lastSeenAt !== undefined && isOlderThan(lastSeenAt, AWAY_MS);

/** @param {string | undefined} lastSeenAt of the open call */
export function showPresence(lastSeenAt) {
  const awaySince = isAway(lastSeenAt) ? lastSeenAt : undefined;
  if (!isOutdated(fact, lastSeenAt === undefined, awaySince)) return;
  part("presence").hidden = lastSeenAt === undefined;
  fill(fact, awaySince ? moment(awaySince) : say("justNow"));
  const words = awaySince && element("strong", "caution", phrase("agentAway", moment(awaySince, { brief: true })));
  fill(warning, words && element("p", "banner warn", words));
}
