// The requests of the admins' views.

import { callOf, request } from "./api.js";
import { isSame, member, parse, print } from "./json.js";
import { withDigits } from "./messages.js";
import { learnNames } from "./names.js";

/** @typedef {Record<string, string>} Query */

/** @type {(path: string, query?: Query) => Promise<string>} */
const get = (path, query) => request(query ? `${path}?${new URLSearchParams(query)}` : path);

/** @type {(value: Exact | undefined) => boolean} */
const isNull = (value) => value?.kind === "literal" && value.text === "null";

/** @type {(value: Exact | undefined) => [string, Exact][]} */
const entries = (value) => (value && "entries" in value ? value.entries : []);

/**
 * A member of an object, unless it is null.
 * @type {(value: Exact | undefined, key: string) => Exact | undefined}
 */
export const given = (value, key) => (isNull(member(value, key)) ? undefined : member(value, key));

/**
 * An object without its null members, and without those of `keys`.
 * @type {(value: Exact | undefined, ...keys: string[]) => Exact}
 */
export const without = (value, ...keys) => ({
  kind: "object",
  entries: entries(value).filter(([key, it]) => !keys.includes(key) && !isNull(it)),
});

/** @type {(query: Query) => Promise<Stats>} */
export const readStats = async (query) => JSON.parse(await get("stats", query));

/** @param {Query} query */
export async function readMistakes(query) {
  const text = await get("stats/mistakes", query);
  /** @type {Mistakes} */
  const report = JSON.parse(text);
  const exactTools = entries(member(parse(text), "tools"));
  for (const [index, tool] of report.tools.entries()) {
    const exactIssues = entries(member(exactTools[index]?.[1], "issues"));
    tool.issues.forEach((issue, at) => (issue.exactParams = member(exactIssues[at]?.[1], "params")));
  }
  return report;
}

/** @returns {Promise<GateStatus>} */
export async function readStatus() {
  const status = JSON.parse(await get("status"));
  learnNames(...(status.unknown?.latest ?? []));
  return status;
}

/** @type {() => Promise<Tool[]>} */
export const readTools = async () => JSON.parse(await get("tools")).tools;

/**
 * @param {string} name
 * @returns {Promise<Tool & {exact: Exact}>}
 */
export async function readTool(name) {
  const text = await get(`tools/${encodeURIComponent(name)}`);
  return { ...JSON.parse(text), exact: parse(text) };
}

/**
 * @param {string} tool
 * @returns {Promise<RuleInForce[]>}
 */
export async function readRules(tool) {
  const rules = entries(member(parse(await get("rules", { name: tool })), "rules"));
  return rules.map(([name, rule]) => ({ ...JSON.parse(print(rule)), name, terms: without(rule, "then", "mode") }));
}

/**
 * @param {Query} query
 * @returns {Promise<{changes: ToolChange[], next: string | null}>}
 */
export async function readChanges(query) {
  const page = parse(await get("changes", query));
  const changes = entries(member(page, "changes")).map(([, change]) => ({
    ...JSON.parse(print(change)),
    definition: given(change, "definition"),
  }));
  learnNames(...changes);
  return { changes, next: nextCursor(page) };
}

/** @returns {Promise<UpstreamChange[]>} */
export async function readUpstreamChanges() {
  return entries(member(parse(await get("upstreams")), "upstreams")).flatMap(([, upstream]) => {
    const { name, changes } = JSON.parse(print(upstream));
    return entries(member(upstream, "changes")).map(([index, change]) => ({
      ...changes[index],
      upstream: name,
      pinned: given(change, "pinned"),
      offered: given(change, "offered"),
    }));
  });
}

/** @param {Exact} page */
function nextCursor(page) {
  const cursor = member(page, "next_cursor");
  return cursor?.kind === "string" ? cursor.text : null;
}

/** @type {(exact: Exact) => CallRecord} */
export const recordOf = (exact) => ({ ...callOf(JSON.parse(print(exact)), exact), exact });

/** @type {(id: string) => Promise<CallRecord>} */
export const readRecord = async (id) => recordOf(parse(await get(`calls/${encodeURIComponent(id)}`)));

/** @param {Query} query */
export async function readTrail(query) {
  const page = parse(await get("calls", query));
  // A proxy's own answer must not pass for the last page.
  if (!member(page, "next_cursor")) throw new SyntaxError("the answer is no page of calls");
  const calls = entries(member(page, "calls")).map(([, call]) => call);
  return { calls, next: nextCursor(page), stoppedEarly: isSame(member(page, "stopped_early"), parse("true")) };
}

/**
 * Nothing is stored or sent.
 * @param {string} name
 * @param {string} text the arguments, sent as a string so that the gate alone reads them
 */
export async function tryArguments(name, text) {
  const answer = await request("validate", { name, arguments: text });
  /** @type {{content: string, error?: CallError, repairs?: Remark[]}} */
  const plain = JSON.parse(answer);
  const exact = parse(answer);
  return { ...plain, error: withDigits(plain.error, member(exact, "error")), repaired: member(exact, "arguments") };
}

/**
 * @param {string} id
 * @param {{status: string, reason?: string}} finding
 * @param {Exact} [output]
 */
export async function resolveCall(id, finding, output) {
  const fields = entries(parse(JSON.stringify(finding)));
  if (output) fields.push(["output", output]);
  await request(`calls/${encodeURIComponent(id)}/resolve`, print({ kind: "object", entries: fields }));
}

/** @param {UpstreamChange} change */
export async function acceptChange({ upstream, id }) {
  await request(`upstreams/${encodeURIComponent(upstream)}/accept`, { changes: [id] });
}

/** @param {string} tool */
export async function resetBreaker(tool) {
  await request(`tools/${encodeURIComponent(tool)}/breaker`, undefined, "DELETE");
}
