// Who is signed in. What was drawn for one person must not be left for the next.

/** @type {(() => void)[]} */
const listeners = [];
/** Null on a gate without keys; undefined while nobody is signed in. @type {string | null | undefined} */
let viewer;

/** @param {() => void} listener called when the person who was signed in no longer is */
export function onViewerGone(listener) {
  listeners.push(listener);
}

/** @param {string | null | undefined} name */
export function setViewer(name) {
  const isGone = viewer !== undefined && name !== viewer;
  viewer = name;
  if (!isGone) return;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const listener of listeners) listener();
}
