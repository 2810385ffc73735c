// The form for those whom the gate has refused: single sign-on, if it has any, or a key.

import { keepQuery } from "./address.js";
import { forgetKey, hasKey } from "./api.js";
import { openId } from "./call.js";
import { byId, part, setText } from "./dom.js";
import { say } from "./words.js";

/** Why the gate has sent the browser back without a session. @type {Record<string, import("./words.js").Word>} */
const REFUSALS = { stale: "signInStale", denied: "signInDenied", unmapped: "noRole", failed: "signInFailed" };

const ssoButton = byId("sso", HTMLButtonElement);

let refusal = Object.entries(REFUSALS).find(([code]) => location.search === `?refused=${code}`)?.[1];
// Or a reload would repeat it.
if (refusal) history.replaceState(null, "", location.pathname + location.hash);

export const offersSso = () => !ssoButton.hidden;

export function hideSignIn() {
  part("sign-in").hidden = true;
  refusal = undefined;
}

/**
 * @param {import("./api.js").Problem} problem
 * @param {boolean} wasSignedIn
 */
export function showSignIn({ code, signInUrl }, wasSignedIn) {
  const [form, isForbidden] = [part("sign-in"), code === "FORBIDDEN"];
  const [hadKey, isNew] = [hasKey(), form.hidden];
  if (hadKey) refusal = isForbidden ? "wrongRole" : "unknownKey";
  else if (isForbidden) refusal = "noRole";
  else if (wasSignedIn && signInUrl) refusal = "sessionEnded";
  forgetKey();
  setText(part("refusal"), refusal ? say(refusal) : "");

  [form.hidden, ssoButton.hidden] = [false, !signInUrl];
  part("use-key").classList.toggle("primary", !signInUrl);
  ssoButton.onclick = () => {
    keepQuery();
    // The fragment would not survive the way through the provider.
    location.assign(`${signInUrl}?${new URLSearchParams({ call: openId() })}`);
  };
  if (isNew || hadKey) (signInUrl && !hadKey ? ssoButton : part("key")).focus();
}
