// Requests to the gate. The key stays in this tab's storage and travels only as a header.

import { awaitAnswer } from "./connection.js";
import { member, parse } from "./json.js";
import { sayProblem, withDigits } from "./messages.js";
import { learnNames } from "./names.js";

const STORED_KEY = `toolgate.key:${location.pathname}`;
const PATIENCE_MS = 30_000;

/** An answer that is not a success. `status` is 0 if none came. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   * @param {CallError} [error] why an edit was refused
   * @param {string} [signInUrl] where a person who was refused can sign in
   */
  constructor(status, detail, code = "", error = undefined, signInUrl = undefined) {
    super();
    this.detail = detail;
    this.status = status;
    this.code = code;
    this.error = error;
    this.signInUrl = signInUrl;
  }

  /** In the page's language at this moment. */
  get message() {
    return sayProblem(this.code, this.detail);
  }
}

export const hasKey = () => sessionStorage.getItem(STORED_KEY) !== null;
export const forgetKey = () => sessionStorage.removeItem(STORED_KEY);

/** @param {string} key */
export function rememberKey(key) {
  // A header holds bytes, and `fetch` takes them as Latin-1 characters.
  const bytes = new TextEncoder().encode(key.trim().replace(/^bearer\s+/i, ""));
  sessionStorage.setItem(STORED_KEY, Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/**
 * @param {string} path from `v1/`
 * @param {object | string} [body] a string is JSON text
 * @throws {Problem}
 */
export async function request(path, body, method = body ? "POST" : "GET") {
  let response, text;
  const noteEnd = awaitAnswer();
  try {
    response = await fetch(`v1/${path}`, {
      method,
      headers: {
        "Content-Type": "application/json",
        ...(hasKey() && { Authorization: `Bearer ${sessionStorage.getItem(STORED_KEY)}` }),
      },
      body: typeof body === "string" ? body : JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    text = await response.text();
  } catch (error) {
    throw new Problem(0, String(error));
  } finally {
    noteEnd();
  }
  if (response.ok) return text;
  // A proxy's own refusal is not one of the gate's problems.
  const problem = response.headers.get("Content-Type") === "application/problem+json" ? JSON.parse(text) : {};
  const detail = problem.detail ?? `HTTP ${response.status}`;
  throw new Problem(response.status, detail, problem.code, problem.error, problem.sign_in_url);
}

export async function signOut() {
  if (hasKey()) forgetKey();
  else await request("../ui/sign-out", {});
}

/** @param {string} id */
const approval = (id) => `approvals/${encodeURIComponent(id)}`;

/**
 * @param {{error?: CallError}} plain
 * @param {Exact | undefined} exact the same verdict
 * @returns {Verdict}
 */
function verdictOf(plain, exact) {
  const suggestion = member(member(exact, "error"), "suggested_arguments");
  return { error: withDigits(plain.error, member(exact, "error")), suggestion, repaired: member(exact, "arguments") };
}

/**
 * @param {Record<string, string>} query
 * @returns {Promise<Inbox>}
 */
export async function poll(query) {
  const inbox = JSON.parse(await request(`inbox?${new URLSearchParams(query)}`));
  learnNames(...inbox.calls, inbox);
  return inbox;
}

/**
 * @param {string} id
 * @returns {Promise<Call>}
 */
export async function readCall(id) {
  const text = await request(approval(id));
  return callOf(JSON.parse(text), parse(text));
}

/**
 * @param {any} plain
 * @param {Exact} exact the same call
 * @returns {Call}
 */
export function callOf(plain, exact) {
  learnNames(plain);
  return {
    // The gate leaves out what is empty.
    ...{ context: {}, needs: [], approvals: [], revision: 0, rules: [], observed_rules: [], rule_errors: [] },
    ...plain,
    arguments: member(exact, "arguments"),
    sent: member(exact, "sent_arguments"),
    error: withDigits(plain.error, member(exact, "error")),
    verdict: plain.validation && verdictOf(plain.validation, member(exact, "validation")),
  };
}

/**
 * @param {string} id
 * @param {string} edit JSON text, sent as a string so that the gate alone reads it
 */
export async function validate(id, edit) {
  const text = await request(`${approval(id)}/validate`, { arguments: edit });
  return verdictOf(JSON.parse(text), parse(text));
}

/**
 * @param {string} id
 * @param {{decision: Choice, reason: string, arguments?: string, revision?: number, remember?: boolean}} ruling
 */
export async function decide(id, ruling) {
  await request(approval(id), ruling);
}

/**
 * @param {string} id
 * @returns {Promise<Related>}
 */
export async function readRelated(id) {
  return JSON.parse(await request(`${approval(id)}/related`));
}

/**
 * @param {string} cursor
 * @returns {Promise<{grants: Grant[], next_cursor: string | null}>}
 */
export async function readGrants(cursor, limit = 50) {
  const page = JSON.parse(await request(`grants?${new URLSearchParams({ cursor, limit: String(limit) })}`));
  learnNames(...page.grants);
  return page;
}

/** @param {string} id */
export async function endGrant(id) {
  await request(`grants/${encodeURIComponent(id)}`, undefined, "DELETE");
}
