// Everything that the inbox says, in English and Chinese. `{0}` takes a value.

import { withCode } from "./dom.js";

/** The keys that press a guarded button. */
export const CHORD = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "Cmd+Enter" : "Ctrl+Enter";

const WORDS = /** @type {const} */ ({
  title: ["Approvals", "审批"],
  otherLanguage: ["中文", "English"],
  signIn: ["Sign in", "登录"],
  signOut: ["Sign out", "退出"],
  signInTitle: ["Sign in to decide calls", "登录以审批工具调用"],
  key: ["Approver key", "审批密钥"],
  keyHint: ["It stays in this tab, until you close it.", "密钥仅保存在此标签页中，关闭后即清除。"],
  unknownKey: ["This key is not known.", "无法识别此密钥。"],
  wrongRole: ["This key cannot decide calls. Use an approver's.", "此密钥无权审批，请使用审批密钥。"],
  offline: ["No connection. Retrying…", "连接中断，正在重试…"],
  held: ["Waiting", "待审批"],
  decided: ["History", "历史"],
  heldEmpty: ["Nothing is waiting. New calls appear here by themselves.", "暂无待审批的调用，新调用会自动显示。"],
  decidedEmpty: ["No decisions yet.", "暂无审批记录。"],
  heldCount: ["Calls waiting: {0}", "{0} 个调用待审批"],
  previousPage: ["Previous", "上一页"],
  nextPage: ["Next", "下一页"],
  large: ["Large arguments", "参数较大"],
  choose: ["Choose a call to see what it asks.", "选择一个调用以查看详情。"],
  shortcuts: [
    "`j` `k` next and previous call · `e` edit · `a` go to Approve · `d` give a reason · `h` history",
    "`j` `k` 下一个、上一个 · `e` 编辑 · `a` 转到“批准” · `d` 填写理由 · `h` 历史",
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
  approved: ["Approved", "已批准"],
  denied: ["Denied", "已拒绝"],
  gone: ["No longer waiting", "已处理"],
  approvedBy: ["Approved by {0}", "已由 {0} 批准"],
  editedBy: ["Edited and approved by {0}", "已由 {0} 修改并批准"],
  deniedBy: ["Denied by {0}", "已由 {0} 拒绝"],
  timedOut: ["Nobody decided in time.", "超时未审批。"],
  cancelled: ["The agent cancelled this call.", "智能体已取消此调用。"],
  notHeld: ["This call is not waiting for a decision.", "此调用无需审批。"],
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
 * @param {Word} word
 * @param {string | number} value
 */
export function say(word, value = "") {
  return WORDS[word][isChinese ? 1 : 0].replace("{0}", () => value.toLocaleString(language()));
}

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
