// One page of grants. Their tab stays hidden until there is a sign that this gate has any.

import { Problem, endGrant, readGrants } from "./api.js";
import { countdown } from "./clock.js";
import { button, clipped, element, fill, isOutdated, link, part, setText, untrusted } from "./dom.js";
import { isPointedAt } from "./list.js";
import { shownAs } from "./names.js";
import { ruleName } from "./review.js";
import { figure, phrase, say } from "./words.js";

const LOOK_EVERY_MS = 30_000;

const tab = part("grants");
const list = part("grant-rows");

/** @typedef {{item: HTMLElement, text: HTMLElement, end: HTMLButtonElement, hasEnded?: boolean}} Card */

/** @type {Map<string, Card>} */
const cards = new Map();
let lookedAt = -Infinity;

export function revealGrants() {
  tab.hidden = false;
}

export async function lookForGrants() {
  if (!tab.hidden || performance.now() - lookedAt < LOOK_EVERY_MS) return;
  lookedAt = performance.now();
  // The poll reports a lost connection.
  const page = await readGrants("", 1).catch(() => undefined);
  if (page?.grants.length) revealGrants();
}

export function clearGrants() {
  cards.clear();
  list.replaceChildren();
}

/**
 * As in the list of calls, nothing moves under the pointer, and what has the focus stays.
 * @param {Grant[]} grants
 */
export function showGrants(grants) {
  const isStill = cards.size > 0 && isPointedAt(list);
  for (const [id, card] of cards) {
    if (grants.some((grant) => grant.id === id)) continue;
    markEnded(card);
    if (isStill || card.item.contains(document.activeElement)) continue;
    card.item.remove();
    cards.delete(id);
  }
  /** @type {HTMLElement | null} */
  let following = null;
  for (const grant of grants.filter(({ id }) => !isStill || cards.has(id)).reverse()) {
    const card = cards.get(grant.id) ?? newCard(grant.id);
    if (isOutdated(card.text, grant)) draw(card, grant);
    if (!card.item.isConnected) list.insertBefore(card.item, following);
    following = card.item;
  }
}

/** @param {string} id */
function newCard(id) {
  const [text, failure] = [element("div", ""), element("p", "issue")];
  failure.role = "alert";
  const end = button("", async () => {
    if (card.hasEnded) return;
    setText(failure, "");
    try {
      await endGrant(id);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (error.code !== "NOT_FOUND") return setText(failure, error.code ? error.message : say("notEnded"));
    }
    markEnded(card);
  });
  /** @type {Card} */
  const card = { item: element("div", "grant", text, end, failure), text, end };
  cards.set(id, card);
  return card;
}

/** @param {Card} card */
function markEnded(card) {
  card.hasEnded = true;
  card.item.classList.add("ended");
  card.end.ariaDisabled = "true";
  setText(card.end, say("ended"));
}

/**
 * @param {Card} card
 * @param {Grant} grant
 */
function draw({ text, end, hasEnded }, grant) {
  const scope = [shownAs(grant.agent), grant.session, grant.user ?? ""].map(clipped);
  fill(
    text,
    element("p", "heading", element("strong", "", untrusted(grant.tool)), countdown(grant.expires_at)),
    element("p", "", phrase("grantRule", ruleName(grant.rule), figure(grant.uses))),
    element("p", "muted", phrase(grant.user ? "grantScopeUser" : "grantScope", ...scope)),
    link(`#${grant.call_id}`, "", phrase("approvedBy", untrusted(shownAs(grant.by)))),
  );
  setText(end, say(hasEnded ? "ended" : "endGrant"));
}
