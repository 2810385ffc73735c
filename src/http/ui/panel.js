// The parts that the admins' views are made of.

import { Problem } from "./api.js";
import { button, element, fill, untrusted } from "./dom.js";
import { say } from "./words.js";

/** @typedef {Node | string | false | null | undefined} Child */

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const panel = (title, ...children) => element("section", "panel", element("h3", "", title), ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const note = (...children) => element("p", "note", ...children);

/** @type {(kind: string, label: string) => HTMLElement} */
export const badge = (kind, label) => element("span", `badge ${kind}`, label);

/**
 * Text that a screen reader announces when it changes.
 * @param {"status" | "alert"} role
 */
export const live = (role, className = "") => Object.assign(element("div", className), { role });

/** @param {[string, Child][]} pairs those without a value are left out */
export function facts(...pairs) {
  const shown = pairs.filter(([, value]) => value);
  return element(
    "dl",
    "facts",
    ...shown.map(([name, it]) => element("div", "", element("dt", "", name), element("dd", "", it))),
  );
}

/**
 * A table whose rows are named by their first cell.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  /** @type {(scope: string, child: Child) => HTMLElement} */
  const heading = (scope, child) => Object.assign(element("th", "", child), { scope });
  /** @param {Child[]} cells */
  const row = ([first, ...rest]) =>
    element("tr", "", heading("row", first), ...rest.map((it) => element("td", "", it)));
  const head = element("tr", "", ...headings.map((it) => heading("col", it)));
  return element("table", "", element("thead", "", head), element("tbody", "", ...rows.map(row)));
}

/**
 * A box that scrolls, by keyboard too.
 * @type {(label: string, className: string, ...children: Child[]) => HTMLElement}
 */
export const scrolling = (label, className, ...children) =>
  Object.assign(element("div", `scrolling ${className}`, ...children), {
    tabIndex: 0,
    role: "group",
    ariaLabel: label,
  });

/**
 * A disclosure whose content is made when it is first opened.
 * @param {Child[]} summary
 * @param {() => Node} draw
 */
export function disclosure(summary, draw) {
  const details = element("details", "", element("summary", "", ...summary));
  details.addEventListener("toggle", () => details.append(draw()), { once: true });
  return details;
}

/** @param {unknown} error */
export function whyFailed(error) {
  if (error instanceof Problem && error.status) return error.message;
  // What is not JSON is a proxy's answer, and not the gate's.
  if (error instanceof Problem || error instanceof SyntaxError) return say("noAnswer");
  throw error;
}

/**
 * A box that is filled once `draw` has read what it needs. A failure offers another try.
 * @param {() => Promise<Child[]>} draw
 */
export function loaded(draw) {
  const box = element("div", "stack");
  async function load() {
    // The keyboard keeps its place when the button goes.
    if (box.contains(document.activeElement)) Object.assign(box, { tabIndex: -1 }).focus();
    fill(box, note(say("reading")));
    try {
      fill(box, ...(await draw()));
    } catch (error) {
      const banner = live("alert", "banner bad");
      fill(banner, untrusted(whyFailed(error)), button(say("tryAgain"), load));
      fill(box, banner);
    }
  }
  void load();
  return box;
}

/**
 * Draws one page of a list, and a button that adds the next.
 * @param {(cursor: string) => Promise<{items: HTMLElement[], next: string | null, stoppedEarly?: boolean}>} drawPage
 * @param {string} whenEmpty
 * @returns {HTMLElement}
 */
export function paged(drawPage, whenEmpty, cursor = "") {
  return loaded(async () => {
    const { items, next, stoppedEarly } = await drawPage(cursor);
    if (!items.length && !next) return [note(cursor ? say("noMore") : whenEmpty)];
    const warning = note(say("stoppedEarly"));
    const more = button(say(stoppedEarly ? "searchOn" : "showOlder"), () => {
      const page = Object.assign(paged(drawPage, whenEmpty, next ?? ""), { tabIndex: -1 });
      warning.remove();
      more.replaceWith(page);
      page.focus({ preventScroll: true });
    });
    return [element("div", "items", ...items), stoppedEarly && warning, next && more];
  });
}
