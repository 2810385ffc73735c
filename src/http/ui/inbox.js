// The inbox's entry: signs in, polls, and keeps the list and the open call current.

import { onAddress, restoreQuery } from "./address.js";
import "./admin.js";
import { Problem, poll, readGrants, rememberKey, signOut } from "./api.js";
import { closeCall, loadCall, openId } from "./call.js";
import { setClock } from "./clock.js";
import { showFailure } from "./connection.js";
import { confirmDiscard } from "./discard.js";
import { byId, part, setText } from "./dom.js";
import { forgetDrafts, hasUnsentEdits } from "./drafts.js";
import { lookForGrants } from "./grants.js";
import { guard } from "./guard.js";
import { markOpen } from "./list.js";
import { shownAs } from "./names.js";
import { followPage, pageQuery, showCalls, showGrantPage } from "./pages.js";
import { showPresence } from "./presence.js";
import { findRelated } from "./related.js";
import { endTyping, onKey } from "./shortcuts.js";
import { hideSignIn, offersSso, showSignIn } from "./sign-in.js";
import { setViewer } from "./viewer.js";
import { currentView, showView } from "./views.js";
import { figure, say, switchLanguage, translatePage } from "./words.js";

const POLL_MS = 1000;
/** A tab in the background only keeps the count in its title. */
const HIDDEN_POLL_MS = 5000;
const keyField = byId("key", HTMLInputElement);

/** The latest answer, while someone is signed in. @type {Inbox | undefined} */
let latest;
/** The call that the address last named. @type {string | undefined} */
let followedId;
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
    const { calls, grants } = currentView() ? {} : pageQuery();
    const askedAt = performance.now();
    const [inbox, grantPage] = await Promise.all([poll({ ...calls, watch: openId() }), grants && readGrants(grants.cursor)]);
    if (thisPoll !== latestPoll) return;
    show(inbox);
    if (grantPage) showGrantPage(grantPage);
    if (calls) showCalls(inbox, openId(), performance.now() - askedAt);
    // That may have turned the page, or opened a call.
    if (thisPoll !== latestPoll) return;
    void lookForGrants();
    // One call may leave as another comes, which the count alone would hide.
    const queue = [inbox.held, ...inbox.calls.map((row) => row.id)].join();
    showPresence(inbox.watched_last_seen_at);
    if (inbox.key !== drawnFor) [drawnFor, drawnAt] = [inbox.key, undefined];
    if (inbox.watched !== drawnAt) await loadCall({ key: inbox.key, groups: inbox.groups }, queue, redraw);
    else if (inbox.watched !== null) void findRelated(openId(), queue);
    if (thisPoll !== latestPoll) return;
    drawnAt = inbox.watched;
    showFailure("");
  } catch (error) {
    if (thisPoll !== latestPoll) return;
    const problem = error instanceof Problem ? error : undefined;
    if (problem?.code === "UNAUTHORIZED" || problem?.code === "FORBIDDEN") return askWhoItIs(problem);
    // The gate may come back with other tools.
    drawnAt = undefined;
    showFailure(problem?.code ? problem.message : say("offline"));
  }
  timer = setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

/** Polls now, and reads the open call again even if it has not changed. */
function redraw() {
  drawnAt = undefined;
  return refresh();
}

/** @param {Inbox} inbox */
function show(inbox) {
  latest = inbox;
  setViewer(inbox.key);
  setClock(inbox.now);
  hideSignIn();
  showView(inbox);
  part("account").hidden = inbox.key === null;
  setText(part("key-name"), shownAs(inbox.key ?? ""));
  setText(part("held-count"), figure(inbox.held));
  setText(part("announcer"), say("heldCount", inbox.held));
}

/** @param {Problem} refusal */
function askWhoItIs(refusal) {
  setViewer(undefined);
  showSignIn(refusal, latest !== undefined);
  showFailure("");
  closeCall();
  latest = drawnAt = undefined;
  showView(undefined);
  part("account").hidden = true;
}

function followAddress() {
  showView(latest);
  followPage();
  if (openId() === followedId) return void refresh();
  followedId = openId();
  part("inbox").classList.toggle("reading", Boolean(followedId));
  markOpen(followedId);
  // The old call's buttons go at once, so that they cannot be taken for the new one's.
  closeCall();
  void redraw();
}

async function leave() {
  try {
    await signOut();
  } catch {
    return setText(part("sign-out-failure"), say("signOutFailed"));
  }
  forgetDrafts();
  location.reload();
}

part("sign-in").onsubmit = (event) => {
  event.preventDefault();
  rememberKey(keyField.value);
  keyField.value = "";
  void refresh();
};
guard(byId("sign-out", HTMLButtonElement), () => (hasUnsentEdits() ? confirmDiscard("signOutQuestion", leave) : leave()));
part("language").onclick = () => {
  switchLanguage();
  showView(latest);
  void redraw();
};
onAddress(followAddress);
document.onkeydown = onKey;
document.onpointerdown = endTyping;
// Another tab may have signed in meanwhile.
document.onvisibilitychange = () => (part("sign-in").hidden || offersSso()) && refresh();

translatePage();
restoreQuery();
followAddress();
