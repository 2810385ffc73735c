// What may need an admin now: unknown calls, breakers, and upstreams with their changes.

import { acceptChange, readStatus, readUpstreamChanges, resetBreaker, without } from "./admin-api.js";
import { confirmStep } from "./confirm.js";
import { drawDifferences } from "./definition.js";
import { button, clipped, element, fill, isOutdated, link, setText, untrusted } from "./dom.js";
import { auditAddress, toolAddress } from "./links.js";
import { shownAs } from "./names.js";
import { badge, facts, live, note, panel, whyFailed } from "./panel.js";
import { settleButton } from "./settle.js";
import { figure, phrase, say } from "./words.js";

const POLL_MS = 5000;

/** @typedef {import("./panel.js").Child} Child */

/** @type {(action: Child, ...text: Child[]) => HTMLElement} */
const item = (action, ...text) => element("div", "item", element("div", "", ...text), action);

/** @type {(count: number, isCut: boolean) => string} */
const atLeast = (count, isCut) => figure(count) + (isCut ? "+" : "");

/** The panels keep themselves current for as long as they are on the page. */
export function drawHealth() {
  const box = () => element("div", "items", note(say("reading")));
  const [backlog, unknown, breakers, upstreams, failure] = [box(), box(), box(), box(), live("alert", "issue")];
  let [timer, latest] = [0, 0];

  async function refresh() {
    clearTimeout(timer);
    const thisRead = ++latest;
    try {
      const status = await readStatus();
      const changes = status.upstreams.some((it) => it.changes) ? await readUpstreamChanges() : [];
      if (thisRead !== latest) return;
      setText(failure, status.database.error ? say("databaseFault", status.database.error) : "");
      const tripped = status.breakers.map(({ tool, state, failures }) => ({ tool, state, failures }));
      redraw(backlog, status.backlog, () => drawBacklog(status.backlog));
      redraw(unknown, status.unknown, () => drawUnknown(status.unknown, refresh));
      redraw(breakers, tripped, () => drawBreakers(tripped, refresh));
      redraw(upstreams, [status.upstreams, changes], () => drawUpstreams(status.upstreams, changes, refresh));
    } catch (error) {
      if (thisRead !== latest) return;
      setText(failure, say("notCurrent", whyFailed(error)));
    }
    timer = setTimeout(poll, POLL_MS);
  }

  function poll() {
    if (!failure.checkVisibility()) return;
    if (document.hidden) timer = setTimeout(poll, POLL_MS);
    else void refresh();
  }

  void refresh();
  return {
    backlog: panel(say("rightNow"), backlog, failure),
    panels: [panel(say("unknownCalls"), unknown), panel(say("breakers"), breakers), panel(say("upstreams"), upstreams)],
  };
}

/**
 * @param {HTMLElement} box
 * @param {unknown} inputs
 * @param {() => Child[]} draw
 */
function redraw(box, inputs, draw) {
  if (!isOutdated(box, inputs)) return;
  // The keyboard keeps its place, but not on a button that may now be another item's.
  if (box.contains(document.activeElement)) Object.assign(box, { tabIndex: -1 }).focus({ preventScroll: true });
  fill(box, ...draw());
}

/** @param {GateStatus["backlog"]} backlog */
function drawBacklog(backlog) {
  if (!backlog) return [note(say("notReadable"))];
  const most = Math.max(backlog.held, backlog.queued, backlog.running);
  /** @param {number} count */
  const shown = (count) => atLeast(count, backlog.truncated && count === most);
  return [
    facts(
      [say("held"), shown(backlog.held)],
      [say("queued"), shown(backlog.queued)],
      [say("running"), shown(backlog.running)],
    ),
  ];
}

/**
 * @param {GateStatus["unknown"]} unknown
 * @param {() => void} onSent
 */
function drawUnknown(unknown, onSent) {
  if (!unknown?.count) return [note(say(unknown ? "noUnknown" : "notReadable"))];
  const rows = unknown.latest.map((call) =>
    item(
      settleButton(call, onSent),
      element("strong", "", untrusted(call.name)),
      note(untrusted(shownAs(call.agent))),
      note(element("code", "", call.id)),
    ),
  );
  const all = link(
    auditAddress({ status: "unknown" }),
    "",
    say("allUnknown", atLeast(unknown.count, unknown.truncated)),
  );
  return [...rows, unknown.count > rows.length && item(undefined, all)];
}

/**
 * @param {GateStatus["breakers"]} breakers
 * @param {() => void} onSent
 */
function drawBreakers(breakers, onSent) {
  if (!breakers.length) return [note(say("noBreakers"))];
  return breakers.map(({ tool, state, failures }) => {
    const step = {
      title: phrase("resetTitle", clipped(tool)),
      subject: [note(say("resetHint"))],
      action: say("resetBreaker"),
      send: () => resetBreaker(tool),
      onSent,
    };
    return item(
      button(say("reset"), () => confirmStep(step)),
      link(toolAddress(tool), "", element("strong", "", untrusted(tool))),
      " ",
      state === "open" ? badge("failed", say("breakerOpen")) : badge("unknown", say("breakerHalfOpen")),
      note(say("failuresInRow", failures)),
    );
  });
}

/**
 * @param {GateStatus["upstreams"]} upstreams
 * @param {UpstreamChange[]} changes
 * @param {() => void} onSent
 */
function drawUpstreams(upstreams, changes, onSent) {
  if (!upstreams.length) return [note(say("noUpstreams"))];
  return upstreams.flatMap(({ name, connected, error }) => [
    item(
      connected ? badge("succeeded", say("connected")) : badge("failed", say("notConnected")),
      element("strong", "", untrusted(name)),
      error && note(untrusted(error)),
    ),
    ...changes.filter((change) => change.upstream === name).map((change) => drawChange(change, onSent)),
  ]);
}

/**
 * @param {UpstreamChange} change
 * @param {() => void} onSent
 */
function drawChange(change, onSent) {
  const { tool, pinned, offered, problem } = change;
  const kind = !pinned ? "toolOffered" : offered ? "toolChanged" : "toolWithdrawn";
  const review = () =>
    confirmStep({
      title: phrase(kind, clipped(tool)),
      subject: [
        problem ? element("p", "issue", say("cannotAccept"), untrusted(problem)) : note(say("acceptHint")),
        drawDifferences(pinned && without(pinned), offered && without(offered)),
      ],
      action: say("acceptChange"),
      isReady: () => !problem,
      send: () => acceptChange(change),
      onSent,
    });
  return item(button(say("reviewChange"), review), phrase(kind, clipped(tool)));
}
