// Warns that the open call repeats one that has run, or resembles others that are waiting.

import { Problem, readRelated } from "./api.js";
import { moment } from "./clock.js";
import { byId, element, fill, isOutdated, link, part, setText } from "./dom.js";
import { briefRow } from "./list.js";
import { confirmDenial } from "./together.js";
import { phrase, say } from "./words.js";

/** A call waits this long for its warnings, and is then drawn without them. */
const PATIENCE_MS = 2000;
const RETRY_MS = 5000;

const repeat = part("repeat");
const similar = byId("similar", HTMLDetailsElement);
const similarRows = part("similar-rows");

/**
 * @typedef {object} Search
 * @property {string} id
 * @property {Call} [call] once it is drawn
 * @property {Related} [found]
 * @property {boolean} [hasFailed]
 * @property {boolean} [isAsking]
 * @property {string} [askedFor] the state of the queue at the last request
 */

/** @type {Search | undefined} */
let search;

export function forgetRelated() {
  search = undefined;
  similar.open = false;
}

/**
 * Asks the gate, unless it was last asked about the same call in the same queue.
 * @param {string} id
 * @param {string} queue changes whenever the held calls are known to
 */
export async function findRelated(id, queue) {
  const own = (search = search?.id === id ? search : { id });
  if (own.isAsking || own.askedFor === queue || (own.call && !own.call.verdict)) return;
  [own.isAsking, own.askedFor] = [true, queue];
  await Promise.race([ask(own), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
}

/** @param {Search} own */
async function ask(own) {
  try {
    [own.found, own.hasFailed] = [await readRelated(own.id), false];
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    own.hasFailed = true;
    setTimeout(() => (own.askedFor = undefined), RETRY_MS);
  }
  own.isAsking = false;
  if (own === search) draw();
}

/** @param {Call} call */
export function showRelated(call) {
  if (search?.id !== call.id) return;
  // Other arguments have other twins.
  if (search.call && search.call.revision !== call.revision) search.askedFor = undefined;
  search.call = call;
  draw();
}

function draw() {
  if (!search?.call) return;
  const { call, found, hasFailed } = search;
  const isHeld = call.verdict !== undefined;
  const doubt = hasFailed ? "repeatsUnknown" : found ? undefined : "repeatsPending";
  if (isOutdated(repeat, isHeld, found?.identical, doubt)) {
    const lines = [found?.identical && drawIdentical(found.identical), doubt && element("p", "muted", say(doubt))];
    fill(repeat, ...(isHeld ? lines : []));
  }
  const rows = (isHeld && found?.similar) || [];
  similar.hidden = !rows.length;
  const scope = call.context.session ? "sameSession" : call.context.user ? "sameUser" : "sameTool";
  setText(part("similar-count"), say("similar", rows.length));
  setText(part("similar-scope"), say(scope));
  if (isOutdated(similarRows, rows)) fill(similarRows, ...rows.map((row) => element("li", "", briefRow(row))));
}

/** @param {NonNullable<Related["identical"]>} twin */
function drawIdentical({ id, status, ended_at }) {
  const when = ended_at && moment(ended_at, { brief: true });
  const warning = when ? phrase("identicalRan", when, say(status)) : say("identicalRuns");
  return element("p", "banner warn", element("strong", "caution", warning, " ", link(`#${id}`, "", say("openIt"))));
}

part("deny-similar").onclick = () => {
  if (search?.call && search.found) confirmDenial(search.call, search.found.similar);
};
