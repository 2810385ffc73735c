// The open call: what it asks, and what became of it.

import { Problem, readCall } from "./api.js";
import { drawArguments, drawText } from "./arguments.js";
import { beforeEdit } from "./changes.js";
import { countdown, moment } from "./clock.js";
import { endOffer, offer } from "./decide.js";
import { element, fill, isOutdated, part, setText, untrusted } from "./dom.js";
import { knownDraft } from "./drafts.js";
import { drawFailure } from "./failure.js";
import { revealGrants } from "./grants.js";
import { shownAs } from "./names.js";
import { drawOutcome } from "./outcome.js";
import { showPresence } from "./presence.js";
import { findRelated, forgetRelated, showRelated } from "./related.js";
import { drawRepair, underPath } from "./remarks.js";
import { showReview } from "./review.js";
import { currentView } from "./views.js";
import { say } from "./words.js";

const MOST_REPAIRS = 100;

const pane = part("call");
const placeholder = part("placeholder");

/** The call in the address, while the inbox is shown. */
export const openId = () => (currentView() ? "" : location.hash.slice(1));

/** @type {string | undefined} */
let shownId;
let latestRead = 0;

/** @param {import("./words.js").Word} [why] nothing, while the next call loads */
export function closeCall(why) {
  latestRead++;
  shownId = undefined;
  endOffer();
  forgetRelated();
  fill(part("unsent"));
  pane.hidden = true;
  placeholder.hidden = !why;
  if (why) setText(part("why-empty"), say(why));
}

/**
 * Reads and draws the call in the address.
 * @param {Viewer} viewer
 * @param {string} queue changes whenever the held calls are known to
 * @param {() => Promise<void>} reload
 */
export async function loadCall(viewer, queue, reload) {
  if (!openId()) return closeCall("choose");
  const read = ++latestRead;
  const warnings = findRelated(openId(), queue);
  const call = await readCall(openId()).catch((error) => {
    if (!(error instanceof Problem && error.status === 404)) throw error;
  });
  // They come with the call, so that it cannot be approved ahead of them.
  if (call?.verdict && shownId !== call.id) await warnings;
  if (read !== latestRead) return;
  if (!call) return explainAbsence(knownDraft(openId()));
  if (isOutdated(pane, call.id, call.status, call.expires_at, call.description, call.past_tool, call.revision)) draw(call);
  showPresence(call.last_seen_at);
  showReview(call);
  showRelated(call);
  if (call.needs.some((need) => need.remember_ms)) revealGrants();
  offer(call, viewer, reload);
  [pane.hidden, placeholder.hidden] = [false, true];
  if (shownId === call.id) return;
  shownId = call.id;
  part("call-body").scrollTop = 0;
  // A search that is being typed keeps the keyboard.
  if (!document.activeElement?.closest(".filters input")) part("call-name").focus();
}

/**
 * A call that comes to need other groups is hidden from this key, even by its own edit.
 * @param {Draft | undefined} draft
 */
function explainAbsence(draft) {
  if (!draft) return closeCall("noSuchCall");
  closeCall(draft.isJustApproved ? "handedOn" : "outOfSight");
  if (draft.edit !== undefined) fill(part("unsent"), say("yourEdit"), element("div", "block", drawText(draft.edit)));
}

/** @param {Call} call */
function draw(call) {
  const isHeld = call.status === "pending_approval";
  pane.classList.toggle("settled", !isHeld);
  fill(part("call-name"), untrusted(call.name));
  fill(part("call-state"), call.expires_at ? countdown(call.expires_at) : statusBadge(call.status));
  fill(part("call-description"), ...describe(call));
  fill(part("call-agent"), untrusted(shownAs(call.agent)));
  fill(part("call-asked"), moment(call.created_at));
  fill(part("call-id"), call.id);
  const caution = call.restored && element("strong", "caution", say(isHeld ? "restoredCall" : "wasRestored"));
  fill(part("restored"), caution && element("p", "banner warn", caution));
  fill(part("outcome"), !isHeld && drawOutcome(call));
  const original = call.edited_by || call.decision?.edited || call.repairs?.length ? call.sent : undefined;
  const hasResult = !isHeld && call.status !== "running";
  fill(
    part("aftermath"),
    original && drawSent(call, original),
    call.error && drawFailure(call.error),
    hasResult && element("h3", "", say("result")),
    hasResult && element("div", "block", drawText(call.content)),
  );
}

/** @param {Status} status */
const statusBadge = (status) => element("span", `badge ${status}`, say(status));

/**
 * An agent's word for its own tool must not pass for an admin's, nor today's for that of the time.
 * @param {Call} call
 */
function describe({ tool, tool_version, description, past_tool }) {
  const isOwn = tool && tool_version === undefined;
  const text = past_tool ? past_tool.description : description;
  const source = past_tool ? (text === null ? "descriptionLost" : "pastDescription") : isOwn && "ownTool";
  return [source && element("em", "", say(source)), text && drawText(text)];
}

/**
 * Repairs were made to these, and not to an edit that has replaced them.
 * @type {(call: Call, sent: Exact) => HTMLElement}
 */
function drawSent(call, sent) {
  const { edited_by, repairs = [] } = call;
  const notes = (edited_by ? repairs.slice(0, MOST_REPAIRS) : []).map((repair) => underPath("", repair.path, [drawRepair(repair)]));
  const details = element("details", "", element("summary", "", say("sent")), drawArguments(sent), ...notes);
  // Text that had to be repaired cannot be marked, so the reader must see it to find the edit.
  return Object.assign(details, { open: Boolean(edited_by) && !beforeEdit(call) });
}
