// The line at the top that says when the gate is slow, or cannot be reached.

import { setText } from "./dom.js";
import { say } from "./words.js";

const SLOW_MS = 2000;

let slowRequests = 0;
let failure = "";

function show() {
  const line = document.getElementById("connection");
  if (line) setText(line, failure || (slowRequests ? say("slow") : ""));
}

/** @param {string} text why the latest poll failed, or nothing */
export function showFailure(text) {
  failure = text;
  show();
}

/**
 * Notes that a request has begun.
 * @returns {() => void} notes its end
 */
export function awaitAnswer() {
  let isSlow = false;
  const timer = setTimeout(() => {
    isSlow = true;
    slowRequests++;
    show();
  }, SLOW_MS);
  return () => {
    clearTimeout(timer);
    if (isSlow) slowRequests--;
    show();
  };
}
