// Asks before an edit is lost.

import { onAddress } from "./address.js";
import { byId, part, setText } from "./dom.js";
import { hasUnsentEdits } from "./drafts.js";
import { guard } from "./guard.js";
import { say } from "./words.js";

const dialog = byId("discarding", HTMLDialogElement);

/** @type {(() => void) | undefined} */
let onConfirm;

/**
 * @param {import("./words.js").Word} question
 * @param {() => void} discard
 */
export function confirmDiscard(question, discard) {
  onConfirm = discard;
  setText(part("discarding-title"), say(question));
  dialog.showModal();
}

guard(byId("discarding-confirm", HTMLButtonElement), () => {
  dialog.close();
  onConfirm?.();
});
part("discarding-keep").onclick = () => dialog.close();
onAddress(() => dialog.close());
addEventListener("beforeunload", (event) => hasUnsentEdits() && event.preventDefault());
