// Editing and deciding the open call.
//
// - A draft belongs to its call, and lasts until that call is decided here or the draft is discarded.
// - An answer is written to the draft that it is about, and only the open call's draft is drawn.
// - An edit can be approved only while the tree shows that very text and the gate has found it valid.
// - Once the call has changed, the tree shows its new arguments, and nothing can be approved until
//   the approver says that they have read them.

import { Problem, decide, validate } from "./api.js";
import { beforeEdit } from "./changes.js";
import { confirmDiscard } from "./discard.js";
import { byId, escapeUnseen, isTextField, part, setText } from "./dom.js";
import { draftFor, hasApproved, hasChanged, hasEdits } from "./drafts.js";
import { guard } from "./guard.js";
import { parseIfJson, print } from "./json.js";
import { showNotice } from "./notice.js";
import { offerRemembering, untick, wantsRemembering } from "./remember.js";
import { isOutsider, rememberable } from "./standing.js";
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
const nextButton = byId("next-call", HTMLButtonElement);
const changed = part("changed");
const acknowledgeButton = byId("acknowledge", HTMLButtonElement);

const subjects = ["call-name", "repeat", "verdict", "arguments", "review"].map(part);
const enableApprove = guard(approveButton, () => send("approve"), subjects);
const enableDeny = guard(denyButton, () => send("deny"), subjects);
guard(acknowledgeButton, acknowledge, subjects);
guard(discardButton, askToDiscard, subjects);
// It replaces the edit in progress.
guard(byId("use-suggestion", HTMLButtonElement), useSuggestion, subjects);

/** @type {{call: Call, draft: Draft, viewer: Viewer, reload: () => Promise<void>} | undefined} */
let open;
/** The repair that the verdict on screen suggests. @type {Exact | undefined} */
let suggestion;
let checkTimer = 0;

/**
 * @param {Call} call
 * @param {Viewer} viewer
 * @param {() => Promise<void>} reload
 */
export function offer(call, viewer, reload) {
  const draft = draftFor(call);
  const isNews = open?.call.id === call.id && open.call.revision !== call.revision && hasChanged(call, draft);
  if (open?.call.id !== call.id) {
    endOffer();
    [editor.value, reason.value] = [draft.edit ?? "", draft.reason];
    if (draft.edit !== undefined) show({ value: readEdit(draft.edit).value, original: call.arguments });
  }
  open = { call, draft, viewer, reload };
  showDraft();
  if (!isNews || document.activeElement === editor) return;
  // If both do not fit, the arguments win.
  for (const each of [changed, part("arguments")]) each.scrollIntoView({ block: "nearest" });
}

export function endOffer() {
  open = undefined;
  untick();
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
  const isChanged = hasChanged(call, draft);
  if (call.verdict && draft.edit !== undefined && !isChanged) return void checkEdit();
  // Someone's edit is marked against what this approver last read, or else against what the agent sent.
  const original = isChanged ? draft.seen.arguments : beforeEdit(call);
  show({ value: call.arguments ?? call.sent, verdict: call.verdict, repairs: call.edited_by ? [] : call.repairs, original });
}

function showControls() {
  if (!open) return;
  const { call, draft, viewer } = open;
  const [isHeld, isEditing] = [call.verdict !== undefined, draft.edit !== undefined];
  const isChanged = hasChanged(call, draft);
  const canDecide = isHeld && !draft.isSending;
  const isDone = isHeld && !isEditing && !isChanged && hasApproved(call, draft, viewer);
  const mayApprove = isHeld && !isDone && call.agent !== viewer.key && !isOutsider(call, viewer);
  editor.hidden = discardButton.hidden = !isEditing;
  for (const id of ["unsent-label", "recorded-label"]) part(id).hidden = isHeld || !isEditing;
  editButton.hidden = isEditing || !isHeld;
  editor.readOnly = reason.readOnly = !canDecide;
  // It stays under a typist, to take the rest of the sentence.
  reason.hidden = !isHeld && document.activeElement !== reason;
  nextButton.hidden = isHeld && !isDone;
  enableDeny(canDecide);
  enableApprove(canDecide && mayApprove && !isChanged && draft.edit === draft.passed?.edit);
  setText(approveButton, say(isEditing ? "approveEdit" : "approve"));
  changed.hidden = !isChanged;
  setText(part("changed-text"), say(isEditing ? "editIsOlder" : "readChange"));
  setText(acknowledgeButton, say(isEditing ? "keepEdit" : "acknowledge"));
  offerRemembering(call, mayApprove ? rememberable(call, viewer) : []);
  showNotice(call, draft, viewer);
}

function acknowledge() {
  if (!open) return;
  [open.draft.seen, open.draft.sendFailure] = [open.call, undefined];
  showDraft();
  part("call-name").focus({ preventScroll: true });
}

/**
 * The edit as a value, and as the text to send. What cannot be read goes as it is, for the gate to explain.
 * @param {string} edit
 */
function readEdit(edit) {
  const value = parseIfJson(edit);
  return { value, text: value ? print(value) : edit };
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
  if (!call?.verdict || !draft || edit === undefined || hasChanged(call, draft)) return;
  const { value, text } = readEdit(edit);
  const answer = await validate(call.id, text).catch(asProblem);
  if (open?.call !== call || draft.edit !== edit) return;
  const [verdict, failure] = answer instanceof Problem ? [undefined, answer] : [answer, undefined];
  // The gate also takes a blank or a string for an object; only what is drawn as one can be approved.
  if (verdict && value?.kind !== "object") verdict.error ??= { code: "ARGUMENTS_PARSE_ERROR" };
  draft.passed = verdict && !verdict.error ? { edit, runs: verdict.repaired ?? value } : undefined;
  draft.checkFailure = failure;
  // A restart between two polls may bring another schema, and an upstream's tools come late.
  if (!draft.passed) checkEditAfter(RETRY_MS);
  show({ value, verdict, original: call.arguments, isDraft: true });
  showControls();
}

/** @param {string | undefined} text */
function setEdit(text) {
  if (!open) return;
  open.draft.edit = text;
  if (open.draft.sendFailure?.code === "INVALID_EDIT") open.draft.sendFailure = undefined;
}

/** @param {Exact} value */
function startEdit(value) {
  if (!open) return;
  const levels = print(value).length > FULLY_INDENTED_CHARS ? 1 : 8;
  editor.value = escapeUnseen(print(value, levels));
  setEdit(editor.value);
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

function askToDiscard() {
  if (open && hasEdits(open.draft)) confirmDiscard("discardQuestion", discardEdit);
  else discardEdit();
}

function discardEdit() {
  setEdit(undefined);
  showDraft();
  editButton.focus();
}

/** @param {Choice} decision */
async function send(decision) {
  if (!open) return;
  const { call, draft, viewer, reload } = open;
  const [isApproval, { revision }] = [decision === "approve", draft.seen];
  const passed = isApproval ? draft.passed : undefined;
  const runs = passed ? passed.runs : call.arguments;
  draft.attempts.push({ decision, by: viewer.key, reason: draft.reason, revision, edit: passed?.edit, runs });
  const remember = wantsRemembering() || undefined;
  const terms = { revision, remember, arguments: passed && readEdit(passed.edit).text };
  [draft.isSending, draft.sendFailure] = [true, undefined];
  showControls();
  try {
    await decide(call.id, { decision, reason: draft.reason, ...(isApproval && terms) });
    [draft.edit, draft.isJustApproved] = [undefined, isApproval];
  } catch (error) {
    [draft.sendFailure, draft.isReadSinceFailure] = [asProblem(error), false];
    // Reading the call may take as long again.
    if (!draft.sendFailure.code && open?.draft === draft) showControls();
  }
  const refusal = draft.sendFailure?.code;
  if (isApproval && (refusal === undefined || refusal === "ALREADY_APPROVED")) draft.approvedAt = revision;
  if (refusal === "CANNOT_REMEMBER" && open?.draft === draft) untick();
  await reload();
  draft.isSending = false;
  if (open?.draft !== draft) return;
  showControls();
  if (!isTextField(document.activeElement)) nextButton.focus();
}

editor.oninput = () => {
  setEdit(editor.value);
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
