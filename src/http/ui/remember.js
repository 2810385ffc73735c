// The offer to remember an approval. A tick holds only for the terms that stood beside it.

import { period } from "./clock.js";
import { byId, clipped, element, fill, isOutdated, part } from "./dom.js";
import { shownAs } from "./names.js";
import { ruleName } from "./review.js";
import { phrase, say } from "./words.js";

const offer = part("remember-offer");
const box = byId("remember", HTMLInputElement);
const terms = part("remember-terms");

export const wantsRemembering = () => !offer.hidden && box.checked;

export function untick() {
  box.checked = false;
}

/**
 * @param {Call} call
 * @param {Need[]} needs those that would be remembered
 */
export function offerRemembering(call, needs) {
  offer.hidden = !needs.length;
  if (!isOutdated(terms, call.id, call.revision, needs.map((need) => [need.rule, need.remember_ms]))) return;
  untick();
  const { user, session = "" } = call.context;
  const rules = needs.map((need) => phrase("ruleFor", ruleName(need.rule ?? ""), period(need.remember_ms ?? 0)));
  const scope = [call.name, shownAs(call.agent), session, user ?? ""].map(clipped);
  fill(
    terms,
    element("strong", "", say("remember"), ...rules.flatMap((rule, at) => (at ? [" · ", rule] : rule))),
    element("span", "muted", phrase(user ? "rememberForUser" : "rememberFor", ...scope)),
  );
}
