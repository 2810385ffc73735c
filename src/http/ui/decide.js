// Editing and deciding the open call.
//
// - A draft belongs to its call, and lasts until that call is decided here or the draft is discarded.
// - An answer is written to the draft that it is about, and only the open call's draft is drawn.
// - An edit can be approved only while the tree shows that very text and the gate has found it valid.

import { Problem, decide, validate } from "./api.js";
import { fateOf } from "./attempts.js";
import { byId, escapeUnseen, setText } from "./dom.js";
import { guard } from "./guard.js";
import { parse, print } from "./json.js";
import { showArguments } from "./verdict.js";
import { say } from "./words.js";

const TYPING_PAUSE_MS = 200;
const RETRY_MS = 2000;
/** Larger arguments are laid out only at their top level, to keep the text box quick. */
const FULLY_INDENTED_CHARS = 50_000;

const editor = byId("editor", HTMLTextAreaElement);
const reason = byId("reason", HTMLInputElement);
const editButton = byId("edit", HTMLButtonElement);
const discardButton = byId("discard", HTMLButtonElement);
const approveButton = byId("approve", HTMLButtonElement);
const denyButton = byId("deny", HTMLButtonElement);
const notice = byId("notice", HTMLElement);

const subjects = ["call-name", "verdict", "arguments"].map((id) => byId(id, HTMLElement));
const enableApprove = guard(approveButton, () => send("approve"), subjects);
const enableDeny = guard(denyButton, () => send("deny"), subjects);
guard(discardButton, discardEdit, subjects);
// It replaces the edit in progress.
guard(byId("use-suggestion", HTMLButtonElement), useSuggestion, subjects);

/**
 * @typedef {object} Draft
 * @property {string} reason
 * @property {string} [edit]
 * @property {{edit: string, runs?: Exact}} [passed] the edit that was found valid, and what would run for it
 * @property {Problem} [checkFailure] why the edit has no verdict
 * @property {Attempt[]} attempts
 * @property {Problem} [sendFailure] of the last attempt
 * @property {boolean} [isSending]
 */

/** @type {Map<string, Draft>} */
const drafts = new Map();
/** @type {{call: Call, draft: Draft, key: string | null, reload: () => Promise<void>} | undefined} */
let open;
/** The repair that the verdict on screen suggests. @type {Exact | undefined} */
let suggestion;
let checkTimer = 0;

/**
 * @param {Call} call
 * @param {string | null} key the name of the key that is signed in
 * @param {() => Promise<void>} reload
 */
export function offer(call, key, reload) {
  const draft = drafts.get(call.id) ?? { reason: "", attempts: [] };
  drafts.set(call.id, draft);
  if (open?.call.id !== call.id) {
    withdraw();
    [editor.value, reason.value] = [draft.edit ?? "", draft.reason];
    if (draft.edit !== undefined) show({ value: readEdit(draft.edit).value, original: call.arguments });
  }
  open = { call, draft, key, reload };
  showDraft();
}

export function withdraw() {
  open = undefined;
  show({});
}

/** @param {Parameters<typeof showArguments>[0]} shown */
function show(shown) {
  suggestion = shown.verdict?.suggestion;
  showArguments(shown);
}

function showDraft() {
  if (!open) return;
  const { call, draft } = open;
  draft.passed = draft.checkFailure = undefined;
  showControls();
  if (call.verdict && draft.edit !== undefined) void checkEdit();
  else show({ value: call.arguments ?? call.sent, verdict: call.verdict, repairs: call.repairs });
}

function showControls() {
  if (!open) return;
  const { call, draft, key } = open;
  const [isHeld, isEditing, isOwn] = [call.verdict !== undefined, draft.edit !== undefined, call.agent === key];
  const canDecide = isHeld && !draft.isSending;
  editor.hidden = discardButton.hidden = !isEditing;
  editButton.hidden = isEditing || !isHeld;
  editor.readOnly = reason.readOnly = !canDecide;
  // It stays under a typist, to take the rest of the sentence.
  reason.hidden = !isHeld && document.activeElement !== reason;
  enableDeny(canDecide);
  enableApprove(canDecide && !isOwn && draft.edit === draft.passed?.edit);
  setText(approveButton, say(isEditing ? "approveEdit" : "approve"));
  const fate = !isHeld && draft.sendFailure ? fateOf(draft.attempts, call) : undefined;
  setText(notice, fate ? say(fate) : isHeld ? obstacle(draft, isOwn) : "");
  notice.classList.toggle("good", fate === "applied");
}

/**
 * What stands in the way of deciding a held call.
 * @param {Draft} draft
 * @param {boolean} isOwn
 */
function obstacle({ sendFailure, checkFailure }, isOwn) {
  if (checkFailure) return checkFailure.code ? checkFailure.message : say("unchecked");
  if (sendFailure?.code === "ALREADY_DECIDED") return say("alreadyDecided");
  if (sendFailure) return sendFailure.code ? sendFailure.message : say("unanswered");
  return isOwn ? say("ownCall") : "";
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

/** @param {unknown} error */
function asProblem(error) {
  if (error instanceof Problem) return error;
  throw error;
}

/** @param {number} delay */
function checkEditAfter(delay) {
  clearTimeout(checkTimer);
  checkTimer = setTimeout(checkEdit, delay);
}

async function checkEdit() {
  const { call, draft } = open ?? {};
  const edit = draft?.edit;
  if (!call?.verdict || !draft || edit === undefined) return;
  const { value, text } = readEdit(edit);
  const answer = await validate(call.id, text).catch(asProblem);
  if (open?.call !== call || draft.edit !== edit) return;
  const [verdict, failure] = answer instanceof Problem ? [undefined, answer] : [answer, undefined];
  // The gate also takes a blank or a string for an object; only what is drawn as one can be approved.
  if (verdict && value?.kind !== "object") verdict.error ??= { code: "ARGUMENTS_PARSE_ERROR" };
  draft.passed = verdict && !verdict.error ? { edit, runs: verdict.repaired ?? value } : undefined;
  draft.checkFailure = failure;
  if (failure && (failure.status === 0 || failure.status >= 500)) checkEditAfter(RETRY_MS);
  show({ value, verdict, original: call.arguments });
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
  discardButton.scrollIntoView();
}

/** Starts an edit, or returns to the one in progress. Returns whether there is one now. */
export function edit() {
  if (open?.draft.edit !== undefined) editor.focus();
  else if (open?.call.verdict && open.call.arguments) startEdit(open.call.arguments);
  return open?.draft.edit !== undefined;
}

function useSuggestion() {
  if (suggestion) startEdit(suggestion);
}

function discardEdit() {
  if (open) open.draft.edit = undefined;
  showDraft();
  editButton.focus();
}

/** @param {Choice} decision */
async function send(decision) {
  if (!open) return;
  const { call, draft, key, reload } = open;
  const edit = decision === "approve" ? draft.passed : undefined;
  draft.attempts.push({ decision, by: key, reason: draft.reason, edit: edit?.runs });
  [draft.isSending, draft.sendFailure] = [true, undefined];
  showControls();
  try {
    await decide(call.id, { decision, reason: draft.reason, arguments: edit && readEdit(edit.edit).text });
    draft.edit = undefined;
  } catch (error) {
    draft.sendFailure = asProblem(error);
  }
  await reload();
  draft.isSending = false;
  if (open?.draft !== draft) return;
  showControls();
  const isTyping = document.activeElement?.matches("input, textarea");
  if (!open.call.verdict && !isTyping) byId("next-call", HTMLElement).focus();
}

editor.oninput = () => {
  if (open) open.draft.edit = editor.value;
  showControls();
  checkEditAfter(TYPING_PAUSE_MS);
};
reason.oninput = () => {
  if (open) open.draft.reason = reason.value;
};
// Enter leads to Deny without pressing it: a reason may go with an approval too.
reason.addEventListener("keydown", (event) => {
  // Safari marks the Enter that ends a composition only by its code.
  if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  denyButton.focus();
});
editButton.onclick = edit;
