// What the signed-in key can do for a call. The gate has the last word; this spares a refusal.

/** @type {(groups: string[], viewer: Viewer) => boolean} */
const admits = (groups, viewer) => !groups.length || groups.some((group) => viewer.groups.includes(group));

/** @param {Need} need */
export const isMet = (need) => need.have >= need.quorum;

/**
 * On a server without keys, every name is one's own.
 * @type {(name: string | undefined, key: string | null) => boolean}
 */
export const isOwnName = (name, key) => name !== undefined && (key === null || name === key);

/** @param {Call} call */
export const groupsOf = (call) => [...new Set(call.needs.flatMap((need) => need.approvers))];

/** @type {(call: Call, viewer: Viewer) => boolean} */
export const isOutsider = (call, viewer) => !admits(groupsOf(call), viewer);

/**
 * Whether the key has approved, and if so, whether another approval could count toward a need that arose since.
 * @param {Call} call
 * @param {Viewer} viewer
 * @returns {"none" | "counted" | "outdated"}
 */
export function ownApproval(call, viewer) {
  const at = call.approvals.findIndex((vote) => isOwnName(vote.by, viewer.key));
  if (at < 0) return "none";
  // Only later approvals count toward a need that arose after this one, so it cannot have more than those.
  const later = call.approvals.length - at - 1;
  const mayLack = (/** @type {Need} */ need) => !isMet(need) && admits(need.approvers, viewer) && need.have <= later;
  return call.revision > 0 && call.needs.some(mayLack) ? "outdated" : "counted";
}

/**
 * The needs for which this key's approval can become a grant.
 * @param {Call} call
 * @param {Viewer} viewer
 */
export function rememberable(call, viewer) {
  return call.context.session ? call.needs.filter((need) => need.remember_ms && admits(need.approvers, viewer)) : [];
}
