// The Audit view: every call that matches the filters, newest first.

import { readRecord, readTrail, recordOf } from "./admin-api.js";
import { moment } from "./clock.js";
import { button, element, fill, link, untrusted } from "./dom.js";
import { drawExport } from "./export.js";
import { CALL_FILTERS, filterBar } from "./filters.js";
import { previewOf } from "./json.js";
import { addressLink } from "./links.js";
import { shownAs } from "./names.js";
import { outcomeBadge } from "./outcome.js";
import { disclosure, live, note, paged, whyFailed } from "./panel.js";
import { drawRecord, sentArguments } from "./record.js";
import { settleButton } from "./settle.js";
import { say } from "./words.js";

const PAGE = "50";
/** @type {Status[]} */
const STATUSES = ["pending_approval", "running", "succeeded", "cleared", "rejected", "failed", "unknown"];
/** The filters that a link may bring, and that the bar has no field for. */
const LINKED = /** @type {const} */ ([
  ["since", "madeSince"],
  ["until", "madeUntil"],
  ["session", "bySession"],
  ["code", "byCode"],
]);

const bar = filterBar("audit-filters", [...CALL_FILTERS, { name: "status", word: "byStatus", choices: STATUSES }]);

/**
 * @param {URLSearchParams} address
 * @param {HTMLElement} refreshButton
 */
export function drawAudit(address, refreshButton) {
  const linked = LINKED.map(([name, word]) => ({ name, word, value: address.get(name) ?? "" })).filter(
    ({ value }) => value,
  );
  const filters = { ...bar.values(), ...Object.fromEntries(linked.map(({ name, value }) => [name, value])) };
  const list = paged(async (cursor) => {
    const { calls, next, stoppedEarly } = await readTrail({ ...filters, cursor, limit: PAGE });
    const records = calls.map(recordOf);
    bar.suggest(
      "name",
      records.map((call) => call.name),
    );
    bar.suggest(
      "agent",
      records.map((call) => call.agent),
    );
    bar.suggest(
      "user",
      records.map((call) => call.context.user),
    );
    return { items: records.map(drawRow), next, stoppedEarly };
  }, say("noCallsFound"));
  return [
    element("div", "title", element("h2", "", say("audit")), drawExport(filters), refreshButton),
    bar.show(),
    ...linked.map(drawLinkedFilter),
    element("div", "panel trail", list),
  ];
}

/** @param {{name: string, word: import("./words.js").Word, value: string}} filter */
function drawLinkedFilter({ name, word, value }) {
  const isTime = (name === "since" || name === "until") && Date.parse(value);
  const remove = link(addressLink({ [name]: "" }), "", say("removeFilter"));
  return note(element("strong", "", say(word)), " ", isTime ? moment(value) : untrusted(value), " · ", remove);
}

/**
 * @param {CallRecord} call
 * @returns {HTMLDetailsElement}
 */
function drawRow(call) {
  const gist = element(
    "span",
    "gist",
    element("strong", "", untrusted(call.name)),
    element("span", "preview", untrusted(previewOf(sentArguments(call)))),
    element(
      "span",
      "standing",
      outcomeBadge({ status: call.status, decision: call.decision?.decision ?? null, code: call.error?.code }),
    ),
    element(
      "span",
      "muted",
      untrusted(shownAs(call.agent)),
      call.context.user && " · ",
      call.context.user && untrusted(call.context.user),
    ),
    element("code", "muted why", call.error?.code),
    moment(call.created_at, { brief: true }),
  );
  const failure = live("alert", "issue");
  async function drawAgain() {
    try {
      const now = await readRecord(call.id);
      if (now.status === call.status) return fill(failure);
      const settled = Object.assign(drawRow(now), { open: true });
      row.replaceWith(settled);
      settled.querySelector("summary")?.focus();
    } catch (error) {
      fill(failure, untrusted(say("notCurrent", whyFailed(error))), " ", button(say("tryAgain"), drawAgain));
    }
  }
  const row = disclosure([gist], () =>
    element(
      "div",
      "stack",
      drawRecord(call),
      call.status === "unknown" && element("div", "", settleButton(call, drawAgain), failure),
      call.status === "pending_approval" && link(`?#${call.id}`, "", say("openInInbox")),
    ),
  );
  return row;
}
