// One page of calls. While the pointer is on the list, no row moves: a call that has left stays in
// place, greyed, and new ones join only at the end. The row that has the focus always stays.

import { goToCall } from "./address.js";
import { countdown, moment } from "./clock.js";
import { element, fill, isOutdated, link, part, untrusted } from "./dom.js";
import { shownAs } from "./names.js";
import { outcomeBadge } from "./outcome.js";
import { isAway } from "./presence.js";
import { allOf, say } from "./words.js";

const list = part("rows");

/** @type {Map<string, {item: HTMLAnchorElement, row: Row}>} */
const shown = new Map();
/** The name of the key that is signed in. @type {string | null} */
let ownKey = null;
/** The open call, if it has had a row in this list. It keeps its place there after the row has gone. */
let placeId = "";

/** @param {HTMLElement} pane */
export const isPointedAt = (pane) => pane.matches(":hover") && matchMedia("(hover: hover)").matches;

export const isListStill = () => isPointedAt(list);

export function clearRows() {
  placeId = "";
  shown.clear();
  list.replaceChildren();
}

/**
 * @param {Row[]} rows
 * @param {string} openId
 * @param {string | null} key
 */
export function showRows(rows, openId, key) {
  ownKey = key;
  const isStill = isListStill();
  const listed = new Set(rows.map((row) => row.id));
  for (const [id, { item, row }] of shown) {
    if (listed.has(id)) continue;
    if (isStill || item === document.activeElement) {
      draw(row, true);
    } else {
      item.remove();
      shown.delete(id);
    }
  }
  const lastKnown = rows.findLastIndex((row) => shown.has(row.id));
  const placed = rows.filter((row, index) => !isStill || shown.has(row.id) || index > lastKnown);
  /** @type {HTMLElement | null} */
  let following = null;
  for (const row of placed.reverse()) {
    const item = draw(row, false);
    if (!item.isConnected) list.insertBefore(item, following);
    following = item;
  }
  markOpen(openId);
}

/** @param {string} openId */
export function markOpen(openId) {
  if (openId !== placeId) placeId = shown.has(openId) ? openId : "";
  for (const [id, { item }] of shown) item.ariaCurrent = String(id === openId);
}

/**
 * @param {Row} row
 * @param {boolean} hasLeft
 */
function draw(row, hasLeft) {
  const item = shown.get(row.id)?.item ?? link(`#${row.id}`, "row");
  shown.set(row.id, { item, row });
  // The time changes at every poll while the agent waits.
  const { last_seen_at, ...facts } = row;
  const isAlone = !hasLeft && isAway(last_seen_at);
  if (!isOutdated(item, facts, isAlone, hasLeft, ownKey)) return item;
  const isWaiting = row.status === "pending_approval";
  const caution = row.restored ? "restored" : isAlone && "nobodyWaits";
  item.classList.toggle("waiting", isWaiting && !hasLeft);
  item.classList.toggle("approved", row.approved_by?.some((name) => name === ownKey) ?? false);
  item.classList.toggle("left", isWaiting && hasLeft);
  const endedAt = row.decided_at ?? row.ended_at;
  // Neither takes a line of its own, since no row may move.
  const mark = row.approved_by
    ? element("span", "votes", "✓ ", untrusted(allOf(row.approved_by.map(shownAs))))
    : caution && element("span", "away caution", say(caution));
  fill(
    item,
    element("strong", "", untrusted(row.name)),
    isWaiting ? timeLeft(row, hasLeft) : outcomeBadge(row),
    element("span", "line", drawPreview(row.preview), mark),
    element("span", "who", untrusted(shownAs(row.agent)), ...drawUser(row.user)),
    !isWaiting && element("span", "line", drawDecider(row), endedAt && moment(endedAt, { brief: true })),
  );
  return item;
}

/** @param {string | null} preview */
const drawPreview = (preview) =>
  element("span", "preview", preview === null ? say("large") : untrusted(readable(preview)));

/** @param {string | undefined} user */
const drawUser = (user) => (user ? [" · ", element("code", "", untrusted(user))] : []);

/**
 * A call on one line, among others of the same agent and tool.
 * @param {Pick<Row, "id" | "preview" | "user">} row
 */
export function briefRow({ id, preview, user }) {
  return link(`#${id}`, "brief", drawPreview(preview), user ? element("code", "muted", untrusted(user)) : "");
}

/** @type {(row: Row, hasLeft: boolean) => HTMLElement} */
const timeLeft = (row, hasLeft) =>
  row.expires_at && !hasLeft ? countdown(row.expires_at) : element("span", "badge", say("gone"));

/** @param {Row} row */
const drawDecider = ({ decision, decided_by }) =>
  element("span", "decider", decided_by && untrusted(say(decision === "deny" ? "deniedBy" : "approvedBy", shownAs(decided_by))));

/**
 * The start of some JSON text, evenly spaced, without its outer braces or the escapes that hide letters.
 * @param {string} json
 */
function readable(json) {
  return json
    .replace(/^\s*\{\s*|\s*\}\s*$/g, "")
    .replace(/("(?:[^"\\]|\\.)*"?)|\s*([,:])\s*|\s+/g, (_, string, mark) => string ?? (mark ? `${mark} ` : ""))
    .replace(/\\(?:u([\da-f]{4})|.)/gi, (escape, code) => (code ? String.fromCharCode(parseInt(code, 16)) : escape));
}

/** @param {string} selector */
const idsOf = (selector) => Array.from(list.querySelectorAll(selector), (item) => item.getAttribute("href")?.slice(1) ?? "");

/**
 * The call after the open one on this page, or before it. Without an open one here, the page's first.
 * @param {1 | -1} direction
 * @param {boolean} isEntering whether the page is entered from that side
 * @param {string} place the id to start from
 */
export function neighbour(direction, isEntering = false, place = placeId) {
  const ids = idsOf("a:not(.left)");
  if (isEntering || !place) return ids.at(isEntering && direction < 0 ? -1 : 0);
  if (ids.includes(place)) return ids[ids.indexOf(place) + direction];
  // Only waiting calls leave their list, and those are in the order of their ids.
  return direction > 0 ? ids.find((id) => id > place) : ids.findLast((id) => id < place);
}

/** Of this page's other waiting calls that this key has not approved: the first, and the first after the open one. */
export function nextWaiting() {
  const ids = idsOf(".waiting:not(.approved)").filter((id) => `#${id}` !== location.hash);
  return { first: ids[0], after: ids.find((id) => id > placeId) };
}

/** @param {string} id */
export function openRow(id) {
  shown.get(id)?.item.scrollIntoView({ block: "nearest" });
  goToCall(id);
}
