// The address, `?view=NAME&filters#call_id`, which says what the page shows.

const STORED_QUERY = `toolgate.query:${location.pathname}`;

/** @type {(() => void)[]} */
const listeners = [];

export const parameters = () => new URLSearchParams(location.search);

/** @param {() => void} listener called whenever the address or its history entry changes */
export function onAddress(listener) {
  listeners.push(listener);
}

function announce() {
  for (const listener of listeners) listener();
}

/**
 * @param {string} address relative to the page
 * @param {{replace?: boolean, state?: unknown}} options `state` becomes `history.state`
 */
export function go(address, { replace = false, state = null } = {}) {
  const url = new URL(address, location.href);
  const isSame = url.href === location.href && JSON.stringify(state) === JSON.stringify(history.state);
  history[replace || isSame ? "replaceState" : "pushState"](state, "", url);
  announce();
}

/**
 * The present address, with other values for some parameters. An empty one is left out.
 * @param {Record<string, string>} values
 */
export function addressWith(values) {
  const query = parameters();
  for (const [name, value] of Object.entries(values)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `${location.pathname}${query.size ? `?${query}` : ""}${location.hash}`;
}

/**
 * Changes only the fragment.
 * @param {string} id of a call, or nothing
 */
export const goToCall = (id) => go(`#${id}`, { state: history.state });

/** The query stays in this tab during single sign-on, since it may name an end user. */
export const keepQuery = () => sessionStorage.setItem(STORED_QUERY, location.search);

export function restoreQuery() {
  const kept = sessionStorage.getItem(STORED_QUERY);
  sessionStorage.removeItem(STORED_QUERY);
  if (kept && !location.search) history.replaceState(null, "", kept + location.hash);
}

// A link within the page must not load it again, which would drop every edit.
addEventListener("click", (event) => {
  const href = (event.target instanceof Element && event.target.closest("a")?.getAttribute("href")) || "";
  const isPlain = !event.ctrlKey && !event.metaKey && !event.shiftKey && !event.altKey;
  if (!isPlain || event.defaultPrevented || !/^[?#]/.test(href)) return;
  event.preventDefault();
  if (href.startsWith("#")) goToCall(href.slice(1));
  else go(href);
});
addEventListener("popstate", announce);
