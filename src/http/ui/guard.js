// Guards the buttons that cannot be undone against input that was meant for something else.
//
// - Enter and space occur in prose, so they press nothing. Ctrl+Enter or Cmd+Enter does.
// - A button is armed once it, and what it acts on, have been still and in sight for a second.
// - A press counts only if it began after that. An earlier one restarts the wait, so that a run of
//   taps never outlasts it.
// - A button that is not armed keeps the focus, which would otherwise stay on, or fall to, another.

import { CHORD } from "./words.js";

const TICK_MS = 100;
/** Counted in ticks, so that time in which the page was frozen does not pass for reading. */
const STILL_TICKS = 10;

/** When the press that the next click ends began. A screen reader may click without one. @type {number | undefined} */
let pressedAt;
addEventListener("pointerdown", (event) => (pressedAt = event.timeStamp), true);
for (const end of ["click", "pointercancel"]) addEventListener(end, () => (pressedAt = undefined));

/** @param {KeyboardEvent} event */
const isChord = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.altKey;

/**
 * Where `button` is on the screen, if it is shown. A phone's keyboard may move only the viewport.
 * @param {HTMLElement} button
 */
function placeOf(button) {
  if (document.hidden || !button.checkVisibility()) return undefined;
  const { x, y, width, height } = button.getBoundingClientRect();
  return [x, y, width, height, visualViewport?.offsetLeft, visualViewport?.offsetTop, visualViewport?.scale].join();
}

/**
 * @param {HTMLButtonElement} button
 * @param {() => unknown} act
 * @param {Element[]} subjects what has to be read first
 * @returns {(isEnabled: boolean) => void} stands in for setting `disabled`
 */
export function guard(button, act, subjects = []) {
  let [isEnabled, ticks, armedAt] = [true, 0, Infinity];
  /** @type {string | undefined} */
  let place;

  function disarm() {
    [ticks, armedAt] = [0, Infinity];
    button.ariaDisabled = "true";
  }

  function isStill() {
    const before = place;
    place = isEnabled ? placeOf(button) : undefined;
    return place !== undefined && place === before;
  }

  /**
   * @param {number} time when the input happened, which may be long before it is handled
   * @returns {boolean} whether it counts
   */
  function admit(time) {
    const counts = isStill() && time >= armedAt;
    if (!counts) disarm();
    return counts;
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (event.type === "keydown" && isChord(event) && !event.repeat && admit(event.timeStamp)) act();
  }

  setInterval(() => {
    if (!isStill()) return disarm();
    if (++ticks !== STILL_TICKS) return;
    armedAt = performance.now();
    button.ariaDisabled = "false";
  }, TICK_MS);
  const redraws = new MutationObserver(disarm);
  for (const subject of subjects) redraws.observe(subject, { childList: true, subtree: true });
  document.addEventListener("visibilitychange", disarm);
  button.onpointerdown = (event) => void admit(event.timeStamp);
  button.onclick = (event) => void (admit(pressedAt ?? event.timeStamp) && act());
  // Browsers differ in which of these becomes a click.
  button.onkeydown = button.onkeypress = button.onkeyup = onKey;
  button.dataset.chord = CHORD;
  button.setAttribute("aria-describedby", "chord-hint");
  disarm();

  return (enabled) => {
    isEnabled = enabled;
    if (!enabled) disarm();
  };
}
