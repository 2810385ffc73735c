// Editing and deciding the open call.
//
// - A draft belongs to its call, and lasts until that call is decided here or the draft is discarded.
// - An edit can be approved only while the tree shows that very text and the gate has found it valid.

import { Problem, decide, validate } from "./api.js";
import { byId, escapeUnseen, setText } from "./dom.js";
import { parse, print } from "./json.js";
import { showArguments } from "./verdict.js";
import { say } from "./words.js";

const TYPING_PAUSE_MS = 200;
/** Larger arguments are laid out only at their top level, to keep the text box quick. */
const FULLY_INDENTED_CHARS = 50_000;

const editor = byId("editor", HTMLTextAreaElement);
const reason = byId("reason", HTMLInputElement);
const editButton = byId("edit", HTMLButtonElement);
const approveButton = byId("approve", HTMLButtonElement);
const denyButton = byId("deny", HTMLButtonElement);
const notice = byId("notice", HTMLElement);

/** @typedef {{reason: string, edit?: string, passed?: string, isSending?: boolean}} Draft */

/** @type {Map<string, Draft>} */
const drafts = new Map();
/** @type {{call: Call, draft: Draft, isOwn: boolean, reload: () => Promise<void>} | undefined} */
let open;
let typing = 0;

/**
 * @param {Call} call
 * @param {boolean} isOwn whether the key that is signed in made it
 * @param {() => Promise<void>} reload
 */
export function offer(call, isOwn, reload) {
  const draft = drafts.get(call.id) ?? { reason: "" };
  drafts.set(call.id, draft);
  if (open?.call.id !== call.id) {
    [editor.value, reason.value] = [draft.edit ?? "", draft.reason];
    setText(notice, isOwn && call.verdict ? say("ownCall") : "");
  }
  open = { call, draft, isOwn, reload };
  showDraft();
}

export function withdraw() {
  open = undefined;
}

function showDraft() {
  if (!open) return;
  const { call, draft } = open;
  draft.passed = undefined;
  showControls();
  if (call.verdict && draft.edit !== undefined) void checkEdit();
  else showArguments({ value: call.arguments ?? call.sent, verdict: call.verdict, repairs: call.repairs }, startEdit);
}

function showControls() {
  if (!open) return;
  const { call, draft, isOwn } = open;
  const [isHeld, isEditing] = [call.verdict !== undefined, draft.edit !== undefined];
  editor.hidden = !isEditing;
  editor.readOnly = reason.readOnly = !isHeld;
  editButton.hidden = !isHeld && !isEditing;
  denyButton.disabled = !isHeld || Boolean(draft.isSending);
  approveButton.disabled = denyButton.disabled || isOwn || draft.edit !== draft.passed;
  setText(editButton, say(isEditing ? "discard" : "edit"));
  setText(approveButton, say(isEditing ? "approveEdit" : "approve"));
}

/**
 * The edit as a value, and as the text to send. What cannot be read goes as it is, for the gate to explain.
 * @param {string} edit
 */
function readEdit(edit) {
  try {
    const value = parse(edit);
    return { value, text: print(value) };
  } catch {
    return { text: edit };
  }
}

async function checkEdit() {
  const { call, draft } = open ?? {};
  const edit = draft?.edit;
  if (!call?.verdict || !draft || edit === undefined) return;
  const { value, text } = readEdit(edit);
  const verdict = await validate(call.id, text).catch(explain);
  if (!verdict || open?.call !== call || draft.edit !== edit) return;
  // The gate also takes a blank or a string for an object; only what is drawn as one can be approved.
  if (value?.kind !== "object") verdict.error ??= { code: "ARGUMENTS_PARSE_ERROR" };
  draft.passed = verdict.error ? undefined : edit;
  if (!open.isOwn) setText(notice, "");
  showArguments({ value, verdict, original: call.arguments }, startEdit);
  showControls();
}

/** @param {Exact} value */
function startEdit(value) {
  if (!open) return;
  const levels = print(value).length > FULLY_INDENTED_CHARS ? 1 : 8;
  open.draft.edit = editor.value = escapeUnseen(print(value, levels));
  showDraft();
  editor.setSelectionRange(0, 0);
  editor.focus({ preventScroll: true });
  // Leaves the most room for the verdict below it.
  editButton.scrollIntoView();
}

/** Starts an edit, or returns to the one in progress. */
export function edit() {
  if (open?.draft.edit !== undefined) editor.focus();
  else if (open?.call.verdict && open.call.arguments) startEdit(open.call.arguments);
}

function discardEdit() {
  if (open) open.draft.edit = undefined;
  showDraft();
}

/** @param {unknown} error */
function explain(error) {
  if (!(error instanceof Problem)) throw error;
  const isLate = error.code === "ALREADY_DECIDED";
  setText(notice, isLate ? say("tooLate") : error.status ? error.message : say("unanswered"));
  return undefined;
}

/** @param {Choice} decision */
async function send(decision) {
  if (!open) return;
  const { call, draft, reload } = open;
  const edited = decision === "approve" && draft.edit !== undefined ? readEdit(draft.edit).text : undefined;
  draft.isSending = true;
  setText(notice, "");
  showControls();
  try {
    await decide(call.id, { decision, reason: draft.reason, arguments: edited });
    draft.edit = undefined;
  } catch (error) {
    if (open?.draft === draft) explain(error);
  }
  await reload();
  draft.isSending = false;
  if (open?.draft !== draft) return;
  showControls();
  byId(open.call.verdict ? "reason" : "next-call", HTMLElement).focus();
}

editor.oninput = () => {
  if (open) open.draft.edit = editor.value;
  showControls();
  clearTimeout(typing);
  typing = setTimeout(checkEdit, TYPING_PAUSE_MS);
};
reason.oninput = () => {
  if (open) open.draft.reason = reason.value;
};
// Enter leads to Deny without pressing it: a reason may go with an approval too.
reason.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  denyButton.focus();
});
editButton.onclick = () => (editor.hidden ? edit() : discardEdit());
approveButton.onclick = () => send("approve");
denyButton.onclick = () => send("deny");
