// The inbox's entry: signs in, polls, and keeps the list and the open call current.

import { Problem, poll, readGrants, rememberKey, signOut } from "./api.js";
import { closeCall, loadCall, openId } from "./call.js";
import { setClock } from "./clock.js";
import { byId, setText } from "./dom.js";
import { clearGrants, lookForGrants, showGrants } from "./grants.js";
import { guard } from "./guard.js";
import { clearRows, openNextWaiting, showRows } from "./list.js";
import { shownAs } from "./names.js";
import { showPresence } from "./presence.js";
import { findRelated } from "./related.js";
import { endTyping, onKey } from "./shortcuts.js";
import { hideSignIn, offersSso, showSignIn } from "./sign-in.js";
import { say, switchLanguage, translatePage } from "./words.js";

const POLL_MS = 1000;
/** A tab in the background only keeps the count in its title. */
const HIDDEN_POLL_MS = 5000;

/** @param {string} id */
const part = (id) => byId(id, HTMLElement);
const keyField = byId("key", HTMLInputElement);

const TABS = /** @type {const} */ (["held", "decided", "grants"]);
/** @typedef {(typeof TABS)[number]} Tab */

/** @type {Tab} */
let tab = "held";
/** The cursor of each page after the first, up to the one shown. @type {string[]} */
let cursors = [];
/** @type {string | null} */
let nextCursor = null;
/** The `watched` number at which the open call was drawn. @type {number | null | undefined} */
let drawnAt;
/** Whom it was drawn for. Another tab may have signed in as someone else. @type {string | null} */
let drawnFor = null;
let latestPoll = 0;
let timer = 0;

/** Polls now, and again later. An answer counts only if no other poll has begun since. */
async function refresh() {
  clearTimeout(timer);
  const thisPoll = ++latestPoll;
  try {
    const [cursor, isGrants] = [cursors.at(-1) ?? "", tab === "grants"];
    const [inbox, grantPage] = await Promise.all([
      poll({ decided: String(tab === "decided"), cursor: isGrants ? "" : cursor, watch: openId() }),
      isGrants ? readGrants(cursor) : undefined,
    ]);
    if (thisPoll !== latestPoll) return;
    show(inbox, grantPage);
    void lookForGrants();
    // One call may leave as another comes, which the count alone would hide.
    const queue = [inbox.held, ...inbox.calls.map((row) => row.id)].join();
    showPresence(inbox.watched_last_seen_at);
    if (inbox.key !== drawnFor) [drawnFor, drawnAt] = [inbox.key, undefined];
    if (inbox.watched !== drawnAt) await loadCall({ key: inbox.key, groups: inbox.groups }, queue, redraw);
    else if (inbox.watched !== null) void findRelated(openId(), queue);
    if (thisPoll !== latestPoll) return;
    drawnAt = inbox.watched;
    setText(part("connection"), "");
  } catch (error) {
    if (thisPoll !== latestPoll) return;
    const problem = error instanceof Problem ? error : undefined;
    if (problem?.code === "UNAUTHORIZED" || problem?.code === "FORBIDDEN") return askWhoItIs(problem);
    // The gate may come back with other tools.
    drawnAt = undefined;
    setText(part("connection"), problem?.code ? problem.message : say("offline"));
  }
  timer = setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

/** Polls now, and reads the open call again even if it has not changed. */
function redraw() {
  drawnAt = undefined;
  return refresh();
}

/**
 * @param {Inbox} inbox
 * @param {Awaited<ReturnType<typeof readGrants>>} [grantPage] shown instead of the calls
 */
function show(inbox, grantPage) {
  setClock(inbox.now);
  hideSignIn();
  [part("inbox").hidden, part("account").hidden] = [false, inbox.key === null];
  setText(part("key-name"), shownAs(inbox.key ?? ""));
  setText(part("held-count"), inbox.held.toLocaleString());
  setText(part("announcer"), say("heldCount", inbox.held));
  document.title = `${inbox.held ? `(${inbox.held}) ` : ""}${say("title")} · toolgate`;
  if (grantPage) showGrants(grantPage.grants);
  else showRows(inbox.calls, openId(), inbox.key);
  setText(part("no-rows"), (grantPage?.grants ?? inbox.calls).length || cursors.length ? "" : say(`${tab}Empty`));
  nextCursor = (grantPage ?? inbox).next_cursor;
  part("pager").classList.toggle("unused", !nextCursor && !cursors.length);
  byId("previous-page", HTMLButtonElement).disabled = !cursors.length;
  byId("next-page", HTMLButtonElement).disabled = !nextCursor;
}

/** @param {Problem} refusal */
function askWhoItIs(refusal) {
  showSignIn(refusal);
  setText(part("connection"), "");
  closeCall();
  drawnAt = undefined;
  [part("inbox").hidden, part("account").hidden] = [true, true];
}

/**
 * @param {Tab} newTab
 * @param {string[]} newCursors
 */
function turnTo(newTab, newCursors) {
  [tab, cursors, nextCursor] = [newTab, newCursors, null];
  for (const name of TABS) part(name).ariaPressed = String(name === tab);
  clearRows();
  clearGrants();
  void refresh();
}

function followAddress() {
  part("inbox").classList.toggle("reading", Boolean(openId()));
  // The old call's buttons go at once, so that they cannot be taken for the new one's.
  closeCall();
  void redraw();
}

part("sign-in").onsubmit = (event) => {
  event.preventDefault();
  rememberKey(keyField.value);
  keyField.value = "";
  void refresh();
};
// The reload drops every edit.
guard(byId("sign-out", HTMLButtonElement), () => {
  signOut().then(
    () => location.reload(),
    () => setText(part("sign-out-failure"), say("signOutFailed")),
  );
});
part("language").onclick = () => {
  switchLanguage();
  void redraw();
};
for (const name of TABS) part(name).onclick = () => turnTo(name, []);
part("previous-page").onclick = () => turnTo(tab, cursors.slice(0, -1));
part("next-page").onclick = () => nextCursor && turnTo(tab, [...cursors, nextCursor]);
part("next-call").onclick = openNextWaiting;
window.onhashchange = followAddress;
document.onkeydown = onKey;
document.onpointerdown = endTyping;
// Another tab may have signed in meanwhile.
document.onvisibilitychange = () => (part("sign-in").hidden || offersSso()) && refresh();

translatePage();
followAddress();
