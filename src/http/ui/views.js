// The views besides the inbox, which only admins have, and the links between them.

import { parameters } from "./address.js";
import { element, fill, isOutdated, link, part } from "./dom.js";
import { say } from "./words.js";

/** @typedef {import("./words.js").Word} Word */
/** @typedef {(container: HTMLElement, parameters: URLSearchParams) => void} Draw */

const links = part("views");
const container = part("view");

/** @type {Map<Word, Draw>} */
const views = new Map();
let isAdmin = false;

/**
 * Adds the view `?view=NAME`. It is drawn again when the query or the language changes.
 * @param {Word} name also the word on its link
 * @param {Draw} draw fills the container. An element that it puts back keeps the focus.
 */
export function addView(name, draw) {
  views.set(name, draw);
}

/** None while the inbox is shown. */
export const currentView = () => [...views.keys()].find((name) => isAdmin && name === parameters().get("view"));

/**
 * Shows the view in the address, or else the inbox.
 * @param {Inbox | undefined} inbox none while nobody is signed in
 */
export function showView(inbox) {
  isAdmin = inbox?.admin ?? false;
  const name = currentView();
  part("inbox").hidden = !inbox || name !== undefined;
  container.hidden = name === undefined;
  links.hidden = !isAdmin || !views.size;
  if (inbox) document.title = `${inbox.held ? `(${inbox.held}) ` : ""}${say(name ?? "title")} · toolgate`;
  if (isOutdated(links)) drawLinks();
  for (const each of links.querySelectorAll("a")) each.ariaCurrent = String(each.dataset.view === name);
  if (!isOutdated(container, name && [location.search, inbox?.key])) return;

  const focused = document.activeElement;
  if (name) views.get(name)?.(container, parameters());
  else fill(container);
  if (!name || !(focused instanceof HTMLElement) || focused === document.activeElement) return;
  (container.contains(focused) ? focused : container).focus({ preventScroll: true });
}

function drawLinks() {
  const others = Array.from(views.keys(), (name) => {
    const made = link(`?view=${name}`, "", say(name));
    made.dataset.view = name;
    return made;
  });
  links.ariaLabel = say("views");
  fill(links, element("div", "", link("?", "", say("inbox")), ...others));
}
