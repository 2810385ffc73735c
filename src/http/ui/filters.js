// A search box and filters. Their values live in the address, under the names that the API gives them.

import { addressWith, go, onAddress, parameters } from "./address.js";
import { button, element, fill, hasUnseen, isOutdated, setText } from "./dom.js";
import { shownAs } from "./names.js";
import { onViewerGone } from "./viewer.js";
import { say } from "./words.js";

const TYPING_PAUSE_MS = 300;
/** As many as the gate takes. */
const SEARCH_CHARS = 100;
const MOST_SUGGESTIONS = 200;

/**
 * @typedef {object} Filter
 * @property {string} name
 * @property {import("./words.js").Word} word its label
 * @property {import("./words.js").Word[]} [choices] its only values, each of which is a word
 */

/** What both the inbox and the audit trail can be filtered by. @type {Filter[]} */
export const CALL_FILTERS = [
  { name: "name", word: "byTool" },
  { name: "agent", word: "agent" },
  { name: "user", word: "byUser" },
  { name: "rule", word: "byRule" },
];

/** @param {Filter} filter */
function newField({ name, choices }) {
  if (choices) return Object.assign(element("select", ""), { name });
  return Object.assign(element("input", ""), { name, autocomplete: "off", autocapitalize: "off", spellcheck: false });
}

/**
 * Make one for each view, once, and call its `show` whenever the view is drawn.
 * @param {string} id of its element
 * @param {Filter[]} filters besides the search, which is `q`
 */
export function filterBar(id, filters = CALL_FILTERS) {
  const search = Object.assign(newField({ name: "q", word: "search" }), { maxLength: SEARCH_CHARS, enterKeyHint: "search" });
  const parts = filters.map((filter) => {
    const [label, field] = [element("span", ""), newField(filter)];
    const offers = Object.assign(element("datalist", ""), { id: `${id}-${filter.name}` });
    if (!filter.choices) field.setAttribute("list", offers.id);
    return { ...filter, label, field, offers };
  });
  const fields = [search, ...parts.map(({ field }) => field)];
  const labelled = parts.map(({ label, field, offers }) => element("div", "", element("label", "", label, field), offers));
  const clear = button("", () => {
    for (const field of fields) field.value = "";
    apply();
    search.focus();
  });
  const more = element("div", "more", ...labelled, clear);
  const toggle = button("", () => unfold(more.hidden));
  const bar = Object.assign(element("div", "filters", search, toggle, more), { id, role: "search" });
  let timer = 0;
  /** The address that the latest pause in typing made. Further typing replaces it in the history. */
  let typedAddress = "";

  /** The filters in the address. @returns {Record<string, string>} */
  function values() {
    const given = [...parameters()].filter(([name, value]) => value && fields.some((it) => it.name === name));
    return Object.fromEntries(given.map(([name, value]) => [name, name === "q" ? [...value].slice(0, SEARCH_CHARS).join("") : value]));
  }

  /** @param {boolean} isOpen */
  function unfold(isOpen) {
    [more.hidden, toggle.ariaExpanded] = [!isOpen, String(isOpen)];
  }

  function apply() {
    clearTimeout(timer);
    const typed = Object.fromEntries(fields.map((field) => [field.name, field.value.trim()]));
    if (fields.every(({ name }) => typed[name] === (values()[name] ?? ""))) return;
    go(addressWith(typed), { replace: typedAddress === location.href });
    typedAddress = location.href;
  }

  function translate() {
    for (const name of ["placeholder", "aria-label"]) search.setAttribute(name, say("search"));
    setText(clear, say("clearFilters"));
    for (const { word, label, field, choices } of parts) {
      setText(label, say(word));
      if (choices) fill(field, new Option(say("anyValue"), ""), ...choices.map((choice) => new Option(say(choice), choice)));
    }
  }

  function show() {
    const given = values();
    if (!isOutdated(bar, given)) return bar;
    translate();
    for (const field of fields) {
      // A space that has just been typed stays.
      if (field.value.trim() !== (given[field.name] ?? "")) field.value = given[field.name] ?? "";
    }
    const count = parts.filter(({ name }) => given[name]).length;
    setText(toggle, count ? say("someFilters", count) : say("filters"));
    if (count) unfold(true);
    return bar;
  }

  /**
   * Offers values for a filter, besides those offered before.
   * @param {string} name
   * @param {(string | undefined)[]} seen
   */
  function suggest(name, seen) {
    const offers = parts.find((part) => part.name === name)?.offers;
    const known = new Set(Array.from(offers?.options ?? [], (option) => option.value));
    for (const value of seen) {
      // The browser draws the list, where an unseen character would get no label.
      if (!value || hasUnseen(value) || known.has(value) || known.size >= MOST_SUGGESTIONS) continue;
      known.add(value);
      offers?.append(new Option(name === "agent" ? shownAs(value) : value, value));
    }
  }

  bar.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => bar.checkVisibility() && apply(), TYPING_PAUSE_MS);
  };
  bar.onkeydown = (event) => void (event.key === "Enter" && !event.isComposing && event.target instanceof HTMLInputElement && apply());
  bar.onchange = (event) => void (event.target instanceof HTMLSelectElement && apply());
  onAddress(() => bar.isConnected && show());
  onViewerGone(() => parts.forEach(({ offers }) => fill(offers)));
  unfold(false);
  return { show, values, suggest };
}
