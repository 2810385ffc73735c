// Everything that the inbox says, in English and Chinese. `{0}`, `{1}` and so on take values.

import { ADMIN_WORDS } from "./admin-words.js";
import { element, withCode } from "./dom.js";

/** The keys that press a guarded button. */
export const CHORD = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "Cmd+Enter" : "Ctrl+Enter";

const WORDS = /** @type {const} */ ({
  ...ADMIN_WORDS,
  title: ["Approvals", "审批"],
  otherLanguage: ["中文", "English"],
  signIn: ["Sign in", "登录"],
  signOut: ["Sign out", "退出"],
  signInTitle: ["Sign in to decide calls", "登录以审批工具调用"],
  useSso: ["Continue with single sign-on", "使用单点登录"],
  signInStale: ["That sign-in was too old, or began in another browser. Try again.", "此次登录已过期，或是在其他浏览器中发起的，请重试。"],
  signInDenied: ["The identity provider did not let you in.", "身份提供方拒绝了此次登录。"],
  signInFailed: ["Signing in failed. Try again; the gate's log has the cause.", "登录失败，请重试。原因见网关日志。"],
  noRole: ["Your account has no role here. Ask whoever runs this gate.", "你的账号在此没有任何角色，请联系网关管理员。"],
  sessionEnded: ["Your session has ended.", "你的会话已结束。"],
  signOutFailed: ["You are still signed in. Try again.", "退出失败，请重试。"],
  key: ["Approver key", "审批密钥"],
  keyHint: ["A key stays in this tab, until you close it.", "密钥仅保存在此标签页中，关闭后即清除。"],
  unknownKey: ["This key is not known.", "无法识别此密钥。"],
  wrongRole: ["This key cannot decide calls. Use an approver's.", "此密钥无权审批，请使用审批密钥。"],
  offline: ["No connection. Retrying…", "连接中断，正在重试…"],
  slow: ["Waiting for the gate to answer…", "正在等待网关响应…"],
  views: ["Views", "视图"],
  inbox: ["Inbox", "收件箱"],
  search: ["Search", "搜索"],
  filters: ["Filters", "筛选"],
  someFilters: ["Filters ({0})", "筛选（{0}）"],
  clearFilters: ["Clear all", "全部清除"],
  anyValue: ["Any", "不限"],
  byTool: ["Tool", "工具"],
  byUser: ["End user", "终端用户"],
  byRule: ["Rule", "规则"],
  noMatch: ["No call matches.", "没有符合条件的调用。"],
  noMore: ["There are no more.", "没有更多了。"],
  stoppedEarly: ["The search stopped before the end. More calls may match.", "搜索尚未查完全部调用，可能还有更多结果。"],
  searchOn: ["Search further", "继续搜索"],
  held: ["Waiting", "待审批"],
  decided: ["History", "历史"],
  heldEmpty: ["Nothing is waiting. New calls appear here by themselves.", "暂无待审批的调用，新调用会自动显示。"],
  decidedEmpty: ["No call has been decided, or has expired or been cancelled.", "暂无已审批、已过期或已取消的调用。"],
  heldCount: ["Calls waiting: {0}", "{0} 个调用待审批"],
  previousPage: ["Previous", "上一页"],
  nextPage: ["Next", "下一页"],
  large: ["Large arguments", "参数较大"],
  choose: ["Choose a call to see what it asks.", "选择一个调用以查看详情。"],
  shortcuts: [
    "`j` `k` next and previous call · `e` edit · `a` go to Approve · `d` give a reason · `h` history · `/` search",
    "`j` `k` 下一个、上一个 · `e` 编辑 · `a` 转到“批准” · `d` 填写理由 · `h` 历史 · `/` 搜索",
  ],
  decidingKeys: [
    `Approve: \`a\` \`${CHORD}\` · Deny: \`d\` a reason \`Enter\` \`${CHORD}\``,
    `批准：\`a\` \`${CHORD}\` · 拒绝：\`d\` 理由 \`Enter\` \`${CHORD}\``,
  ],
  chordHint: [`Press with ${CHORD}.`, `请按 ${CHORD} 执行。`],
  back: ["‹ All calls", "‹ 返回列表"],
  noSuchCall: ["There is no such call. It may have been purged.", "没有此调用，可能已被清理。"],
  agent: ["Agent", "智能体"],
  asked: ["Asked", "发起时间"],
  lastSeen: ["Agent last seen", "智能体最近在线"],
  justNow: ["just now", "刚刚"],
  nobodyWaits: ["Nobody is waiting", "无人等待"],
  agentAway: ["Nobody has waited for this call since {0}. If approved, it may still run.", "自 {0} 起已无人等待此调用。批准后它仍可能执行。"],
  restored: ["Restored", "来自备份"],
  restoredCall: [
    "This call was restored from a backup, and may have run since. Check its executor's records before you approve it.",
    "此调用恢复自备份，可能在备份之后已经执行过。批准前，请先核对执行端的记录。",
  ],
  wasRestored: ["This call was restored from a backup, and may have run without a record.", "此调用恢复自备份，可能曾执行过而未留下记录。"],
  ownTool: ["The agent's own tool. ", "智能体自带的工具。"],
  id: ["Call", "调用"],
  left: ["{0} left", "剩余 {0}"],
  days: ["{0} days", "{0} 天"],
  expired: ["Expired", "已过期"],
  arguments: ["Arguments", "参数"],
  sent: ["As the agent sent them", "智能体的原始参数"],
  result: ["What the model reads", "返回给模型的内容"],
  noArguments: ["No arguments", "无参数"],
  moreEntries: ["Show more ({0} hidden)", "显示更多（还有 {0} 项）"],
  moreText: ["Show more ({0} characters hidden)", "显示更多（还有 {0} 个字符）"],
  repaired: ["Repaired: ", "已自动修复："],
  added: ["Added", "新增"],
  changed: ["Changed from ", "已修改，原为 "],
  reordered: ["Keys reordered from ", "键的顺序已调整，原为 "],
  removed: ["Removed: ", "已删除："],
  unseen: ["Contains invisible characters, marked below as U+ codes.", "参数含有不可见字符，已用 U+ 编码标出。"],
  valid: ["The arguments are valid.", "参数验证通过。"],
  invalid: ["Not valid. If approved as it is, this call will not run.", "参数无效。直接批准将返回错误，不会执行。"],
  invalidEdit: ["Not valid. Correct the edit to approve it.", "参数无效。修正后才能批准。"],
  toolGone: ["The agent no longer has this tool, so the call cannot run.", "该智能体已无法使用此工具，调用无法执行。"],
  moreIssues: ["and {0} more", "另有 {0} 个问题"],
  useSuggestion: ["Use the suggested repair", "采用建议的修复"],
  edit: ["Edit", "编辑"],
  discard: ["Discard edit", "放弃修改"],
  editor: ["Arguments as JSON", "JSON 格式的参数"],
  reason: ["Reason (the model reads it if you deny)", "理由（拒绝时会告知模型）"],
  approve: ["Approve", "批准"],
  approveEdit: ["Approve edit", "批准修改"],
  deny: ["Deny", "拒绝"],
  nextCall: ["Next call", "下一个"],
  ownCall: ["This call is your own, so someone else has to approve it.", "这是你自己发起的调用，须由他人批准。"],
  applied: ["Your decision got through.", "你的决定已生效。"],
  earlierApplied: ["Your earlier decision got through, so your last one changed nothing.", "你之前的决定已生效，最后一次提交未产生影响。"],
  notApplied: ["Your decision was not applied. This happened instead:", "你的决定未生效，实际结果如下："],
  alreadyDecided: ["This call is no longer waiting. This page will show why.", "该调用已被处理，稍后将显示结果。"],
  unchecked: ["The edit could not be checked. Retrying…", "无法验证修改，正在重试…"],
  unanswered: ["The gate did not answer. This page will show whether it got through.", "网关无响应。恢复连接后将显示最新状态。"],
  notRecorded: ["The gate is back, and has no record of your decision. It is safe to decide again.", "网关已恢复，但没有你的决定的记录。可以放心重新提交。"],
  perhapsRecorded: ["The gate has an approval of yours, which may be an earlier one. It is safe to approve again.", "网关记录了你的一次批准，但可能是较早的那次。可以放心再次批准。"],
  discardQuestion: ["Discard your edit?", "要放弃你的修改吗？"],
  signOutQuestion: ["Sign out, and discard your unsent edits?", "要退出并放弃尚未提交的修改吗？"],
  keepEditing: ["Keep editing", "继续编辑"],
  discardIt: ["Yes, discard", "确认放弃"],
  unsentDraft: ["Your draft. It was not applied to the call.", "你的草稿，未应用于此调用。"],
  asRecorded: ["The arguments that the call really had:", "此调用实际的参数："],
  changedIn: ["Changed here:", "以下位置已修改："],
  pastDescription: ["As described at the time; the tool has changed since. ", "以下是当时的描述，该工具此后已变更。"],
  descriptionLost: ["The tool has changed since, and its description of the time is not on record.", "该工具此后已变更，当时的描述没有记录。"],
  wasCancelled: ["Cancelled", "已取消"],
  cancelledBy: ["Cancelled by {0}", "已由 {0} 取消"],
  cancelledBySomeone: ["This call was cancelled.", "此调用已被取消。"],
  thenFailed: ["The call then failed.", "此调用随后执行失败。"],
  thenNotRun: ["But the call never ran.", "但此调用并未执行。"],
  thenUnknown: ["It is not known whether the call ran.", "无法确定此调用是否已执行。"],
  settledBy: ["Its outcome was unknown, and {0} settled it: {1}", "结果原本未知，已由 {0} 认定为：{1}"],
  denied: ["Denied", "已拒绝"],
  gone: ["No longer waiting", "已处理"],
  approvedBy: ["Approved by {0}", "已由 {0} 批准"],
  editedBy: ["Edited and approved by {0}", "已由 {0} 修改并批准"],
  deniedBy: ["Denied by {0}", "已由 {0} 拒绝"],
  timedOut: ["Nobody decided in time.", "超时未审批。"],
  withdrawn: ["This call was withdrawn, since its agent stopped waiting.", "智能体已停止等待，此调用已撤回。"],
  cancelled: ["The agent cancelled this call.", "智能体已取消此调用。"],
  notHeld: ["This call is not waiting for a decision.", "此调用无需审批。"],
  context: ["Context", "上下文"],
  needs: ["Approvals needed", "所需审批"],
  haveOf: ["{0} of {1}", "{0} / {1}"],
  toolsOwn: ["The tool itself asks for approval.", "该工具本身要求审批。"],
  heldByRule: ["A rule asks for approval.", "规则要求审批。"],
  anyApprover: ["any approver", "任一审批人"],
  metByGrant: ["Met by a remembered approval from {0}", "已由 {0} 记住的批准满足"],
  lastEditedBy: ["Edited by {0}", "已由 {0} 修改"],
  missing: ["Still missing: {0}", "尚缺：{0}"],
  oneFrom: ["{0} approval from {1}", "{1} 的 {0} 次批准"],
  someFrom: ["{0} approvals from {1}", "{1} 的 {0} 次批准"],
  otherRules: ["Rules that applied: {0}", "适用的规则：{0}"],
  ruleError: ["Rule {0} applies because it could not be evaluated: {1}", "规则 {0} 无法求值，因此视为适用：{1}"],
  observed: ["Observed, not enforced: {0}", "仅观察、未强制执行的规则：{0}"],
  stillWaiting: ["Your approval is recorded. The call still waits for someone else.", "你的批准已记录，该调用仍在等待他人批准。"],
  recorded: ["Your approval was recorded.", "你的批准已记录。"],
  approveAgain: ["You approved earlier. A need may have arisen since, so you can approve again.", "你此前已批准。之后可能新增了审批要求，你可以再次批准。"],
  alreadyApproved: ["You have already approved this call. It needs someone else.", "你已批准过此调用，还需他人批准。"],
  outsider: ["You can deny this call, but only {0} can approve it.", "你可以拒绝此调用，但只有 {0} 可以批准。"],
  mayNotApprove: ["This key can deny this call, but not approve it.", "此密钥可以拒绝此调用，但无权批准。"],
  editDiscards: ["An edit discards the approvals given so far.", "修改参数会使已有的批准作废。"],
  editIsJudged: [
    "Your approval also counts for any further rule that holds the edit.",
    "若修改触发其他规则，你的批准同样计入。",
  ],
  editDenied: ["A rule denies this edit.", "规则不允许此修改。"],
  editRefused: ["The edit is no longer valid, so nothing was approved.", "修改已不再有效，因此未批准。"],
  callDenied: ["A rule denies this call. Approved as it is, it will not run.", "规则不允许此调用。即使直接批准也不会执行。"],
  changedByEdit: ["This call has changed: {0} edited its arguments.", "此调用已变更：{0} 修改了参数。"],
  changedNeeds: ["This call has changed: it needs approving anew.", "此调用已变更：需要重新审批。"],
  changedFirst: ["The call changed first, so your approval was not counted.", "调用已先行变更，你的批准未计入。"],
  notCounted: ["Your approval was not counted.", "你的批准未计入。"],
  readChange: ["Read the call as it is now before you approve it.", "批准前，请先查看调用的当前内容。"],
  acknowledge: ["I have read the change", "我已查看变更"],
  editIsOlder: [
    "These are the call's arguments now. Your edit, in the box above, began before the change and would replace them.",
    "这是调用的当前参数。上方编辑框中你的修改始于变更之前，批准后将取代这些参数。",
  ],
  keepEdit: ["Go on with my edit", "继续我的修改"],
  handedOn: [
    "Your approval is recorded. The call now needs another group, so you can no longer see it.",
    "你的批准已记录。该调用现需其他组审批，因此你无法再查看。",
  ],
  outOfSight: [
    "You can no longer see this call. It may now need another group, or have been purged.",
    "你已无法查看此调用。它可能已转由其他组审批，或已被清理。",
  ],
  yourEdit: ["Your edit:", "你的修改："],
  identicalRan: ["An identical call has just run ({0}: {1}).", "刚刚执行过完全相同的调用（{0}：{1}）。"],
  identicalRuns: ["An identical call is running now.", "完全相同的调用正在执行。"],
  openIt: ["Open it", "查看"],
  repeatsPending: ["Still looking for identical and similar calls…", "仍在查找相同或相似的调用…"],
  repeatsUnknown: ["Could not look for identical and similar calls. Retrying…", "无法查找相同或相似的调用，正在重试…"],
  similar: ["Similar calls waiting: {0}", "另有 {0} 个相似调用待审批"],
  sameSession: ["They have the same agent, tool and session.", "它们的智能体、工具和会话均相同。"],
  sameUser: ["They have the same agent, tool and user.", "它们的智能体、工具和用户均相同。"],
  sameTool: ["They have the same agent and tool.", "它们的智能体和工具均相同。"],
  denySimilar: ["Deny them with this one…", "与此调用一并拒绝…"],
  denyTogether: ["Deny these {0} calls?", "拒绝这 {0} 个调用？"],
  denyAll: ["Deny {0} calls", "拒绝 {0} 个调用"],
  denyRest: ["Deny the rest ({0})", "拒绝其余 {0} 个"],
  deniedSome: ["Denied {0} of {1}.", "共 {1} 个，已拒绝 {0} 个。"],
  goneSome: ["No longer waiting, and perhaps approved: {0}.", "{0} 个已被处理，可能已获批准。"],
  failedSome: ["Failed, and perhaps still waiting: {0}.", "{0} 个提交失败，可能仍在等待。"],
  notDenied: ["Failed", "提交失败"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
  remember: ["Remember: ", "记住批准："],
  ruleFor: ["rule {0} for {1}", "规则 {0}，{1}内有效"],
  rememberFor: ["Counts for later {0} calls by {1} in session {2}, whatever their arguments.", "适用于 {1} 此后在会话 {2} 中发起的 {0} 调用，不论参数。"],
  rememberForUser: [
    "Counts for later {0} calls by {1} for user {3} in session {2}, whatever their arguments.",
    "适用于 {1} 此后在会话 {2} 中为用户 {3} 发起的 {0} 调用，不论参数。",
  ],
  cannotRemember: ["This approval cannot be remembered, so it was not recorded. You can approve without that.", "此批准无法记住，因此未被记录。你可以直接批准。"],
  grants: ["Grants", "授权"],
  grantsEmpty: ["No approval is being remembered.", "暂无记住的批准。"],
  grantRule: ["Rule {0} · uses: {1}", "规则 {0} · 已使用 {1} 次"],
  grantScope: ["{0} in session {1}", "{0}，会话 {1}"],
  grantScopeUser: ["{0} for user {2} in session {1}", "{0}，用户 {2}，会话 {1}"],
  endGrant: ["End grant", "终止授权"],
  ended: ["Ended", "已终止"],
  notEnded: ["The grant may not have ended. Try again.", "授权可能尚未终止，请重试。"],
  pending_approval: ["Waiting", "待审批"],
  running: ["Running", "执行中"],
  succeeded: ["Succeeded", "执行成功"],
  cleared: ["Cleared", "已放行"],
  rejected: ["Not run", "未执行"],
  failed: ["Failed", "执行失败"],
  unknown: ["Outcome unknown", "结果未知"],
});

/** @typedef {keyof typeof WORDS} Word */

const STORED_LANGUAGE = "toolgate.language";
const preferred = [localStorage.getItem(STORED_LANGUAGE), ...navigator.languages];
let isChinese = preferred.find((tag) => /^(en|zh)\b/.test(tag ?? ""))?.startsWith("zh") ?? false;

export const language = () => (isChinese ? "zh-CN" : "en");

/**
 * A sentence in pieces, with each value in its place.
 * @template Value
 * @param {Word} word
 * @param {Value[]} values
 */
function pieces(word, values) {
  const parts = WORDS[word][isChinese ? 1 : 0].split(/\{(\d)\}/);
  return parts.map((part, index) => (index % 2 ? (values[Number(part)] ?? "") : part));
}

/** @type {(word: Word, ...values: (string | number)[]) => string} */
export const say = (word, ...values) =>
  pieces(word, values.map((value) => value.toLocaleString(language()))).join("");

/**
 * As `say`, for values that are elements.
 * @type {(word: Word, ...values: (Node | string)[]) => HTMLElement}
 */
export const phrase = (word, ...values) => element("span", "", ...pieces(word, values));

/** @param {number} count */
export const figure = (count) => count.toLocaleString(language());

/** @param {string[]} names */
export const allOf = (names) => names.join(isChinese ? "、" : ", ");
/** @param {string[]} names */
export const anyOf = (names) => names.join(isChinese ? " 或 " : " or ");

/** Fills in the page's fixed labels. */
export function translatePage() {
  document.documentElement.lang = language();
  for (const label of document.querySelectorAll("[data-word]")) {
    const text = say(/** @type {Word} */ (label.getAttribute("data-word")));
    if (label.matches("input, textarea")) {
      for (const name of ["placeholder", "aria-label"]) label.setAttribute(name, text);
    } else {
      label.replaceChildren(...withCode(text));
    }
  }
}

export function switchLanguage() {
  isChinese = !isChinese;
  localStorage.setItem(STORED_LANGUAGE, language());
  translatePage();
}
