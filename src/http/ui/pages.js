// Which of the inbox's lists is shown, with which filters, and which page of it.

import { addressWith, go, goToCall, parameters } from "./address.js";
import { byId, part, setText } from "./dom.js";
import { filterBar } from "./filters.js";
import { clearGrants, revealGrants, showGrants } from "./grants.js";
import { clearRows, isListStill, neighbour, nextWaiting, openRow, showRows } from "./list.js";
import { onViewerGone } from "./viewer.js";
import { say } from "./words.js";

/** The button of each list, by its name in the address. */
const TABS = /** @type {const} */ ({ waiting: "held", history: "decided", grants: "grants" });
/** A search of the history is repeated only after this many times as long as it took, so that a costly one spares the gate. */
const SEARCH_REST = 10;
const LONGEST_REST_MS = 15_000;
const previousButton = byId("previous-page", HTMLButtonElement);
const nextButton = byId("next-page", HTMLButtonElement);
const bar = filterBar("inbox-filters");

/** Stands for the page that the address asks for. */
let wanted = "";
let isLoaded = false;
let hadCalls = false;
/** @type {string | null} */
let nextCursor = null;
/** Finds the call to open once the page has come. @type {(() => string | undefined) | undefined} */
let onArrival;
let searchAfter = 0;

const tab = () => Object.entries(TABS).find(([name]) => name === parameters().get("view"))?.[1] ?? "held";
const filters = () => (tab() === "grants" ? {} : bar.values());
const isFiltered = () => Object.keys(filters()).length > 0;

/** The cursor of each page after the first, up to the one shown. They survive a reload. @returns {string[]} */
const cursors = () => history.state?.cursors ?? [];

/** Starts afresh if the address asks for another page than before. */
export function followPage() {
  const [before, now] = [wanted, JSON.stringify([tab(), filters(), cursors()])];
  if (before === now) return;
  [wanted, isLoaded, hadCalls, nextCursor, onArrival, searchAfter] = [now, false, false, null, undefined, 0];
  for (const id of Object.values(TABS)) part(id).ariaPressed = String(id === tab());
  if (tab() === "grants") revealGrants();
  bar.show().hidden = tab() === "grants";
  clearRows();
  clearGrants();
  for (const id of ["no-rows", "search-note"]) setText(part(id), "");
}

/** What to ask the gate for now: a page of `calls` or of `grants`, or neither while a search rests. */
export function pageQuery() {
  const cursor = cursors().at(-1) ?? "";
  if (tab() === "grants") return { grants: { cursor } };
  if (performance.now() < searchAfter) return {};
  return { calls: { history: String(tab() === "decided"), cursor, ...filters() } };
}

/**
 * @param {Inbox} inbox
 * @param {string} openId
 * @param {number} tookMs
 */
export function showCalls(inbox, openId, tookMs) {
  const isSearch = tab() === "decided" && (isFiltered() || inbox.stopped_early);
  if (isSearch) searchAfter = performance.now() + Math.min(tookMs * SEARCH_REST, LONGEST_REST_MS);
  hadCalls ||= inbox.calls.length > 0;
  showRows(inbox.calls, openId, inbox.key);
  for (const name of /** @type {const} */ (["name", "agent", "user"])) bar.suggest(name, inbox.calls.map((row) => row[name]));
  showPager(inbox.calls.length, inbox.next_cursor, inbox.stopped_early);
  const arrival = onArrival?.();
  onArrival = undefined;
  if (arrival) openRow(arrival);
  // The last page of a search that stopped early may have been empty from the start.
  const isEmptied = !inbox.calls.length && !nextCursor && (hadCalls || (tab() === "held" && !isFiltered()));
  if (isEmptied && cursors().length && !isListStill()) turnTo(cursors().slice(0, -1), true);
}

/** @param {{grants: Grant[], next_cursor: string | null}} page */
export function showGrantPage({ grants, next_cursor }) {
  showGrants(grants);
  showPager(grants.length, next_cursor, false);
}

/**
 * @param {number} count
 * @param {string | null} next
 * @param {boolean} hasStoppedEarly
 */
function showPager(count, next, hasStoppedEarly) {
  [isLoaded, nextCursor] = [true, next];
  bar.show();
  const whyEmpty = cursors().length ? "noMore" : isFiltered() ? "noMatch" : /** @type {const} */ (`${tab()}Empty`);
  setText(part("no-rows"), count || hasStoppedEarly ? "" : say(whyEmpty));
  setText(part("search-note"), hasStoppedEarly ? say("stoppedEarly") : "");
  setText(nextButton, say(hasStoppedEarly ? "searchOn" : "nextPage"));
  part("pager").classList.toggle("unused", !next && !cursors().length);
  [previousButton.disabled, nextButton.disabled] = [!cursors().length, !next];
}

/** @param {string[]} newCursors */
const turnTo = (newCursors, replace = false) => go(location.href, { state: { cursors: newCursors }, replace });

/**
 * @param {1 | -1} direction
 * @param {typeof onArrival} [find]
 * @returns {boolean} whether there is such a page
 */
function turn(direction, find) {
  if (direction > 0 && nextCursor) turnTo([...cursors(), nextCursor]);
  else if (direction < 0 && cursors().length) turnTo(cursors().slice(0, -1));
  else return false;
  onArrival = find;
  return true;
}

/**
 * Opens the call after the open one, or before it, on whichever page that is.
 * @param {1 | -1} direction
 */
export function step(direction) {
  if (tab() === "grants") return;
  // Waiting calls are in the order of their ids, so the open one has a place even on another page.
  const place = tab() === "held" ? location.hash.slice(1) : undefined;
  const find = () => neighbour(direction, false, place);
  if (!isLoaded) return void (onArrival ??= find);
  const id = find();
  if (id) openRow(id);
  else turn(direction, () => neighbour(direction, true));
}

/** Opens the next waiting call that this key has not approved, or returns to the list if there is none. */
function openNextWaiting() {
  const { after, first } = nextWaiting();
  if (!after && tab() === "held" && turn(1, () => nextWaiting().first)) return;
  const id = after ?? first;
  if (id) openRow(id);
  else goToCall("");
}

part("rows").parentElement?.before(bar.show());
for (const [name, id] of Object.entries(TABS)) {
  part(id).onclick = () => go(addressWith({ view: id === "held" ? "" : name }));
}
onViewerGone(() => {
  wanted = "";
  followPage();
});
previousButton.onclick = () => turn(-1);
nextButton.onclick = () => turn(1);
part("next-call").onclick = openNextWaiting;
