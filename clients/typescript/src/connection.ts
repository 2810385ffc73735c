// One request to the gate, with its retries.

import { setTimeout as sleep } from "node:timers/promises";

import { ToolgateError } from "./errors.js";
import { isObject } from "./json.js";

/** How long an attempt may take. Node's own limit is 300 s of silence. */
const TIMEOUT_MS = 60_000;
/** How long an abort is kept waiting, so that the call can be withdrawn. */
export const GRACE_MS = 5_000;
/** What the gate, or a proxy in front of it, answers while it is away. */
const TRANSIENT = new Set([408, 429, 502, 503, 504]);

export interface Request<Answer> {
  /** Whether a successful answer is the kind that was asked for. */
  expect: (answer: unknown) => answer is Answer;
  /** JSON text, which makes the request a POST. */
  body?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  retryMs?: number;
  timeoutMs?: number;
}

export class Connection {
  readonly #url: string;
  readonly #key: string;

  constructor(
    url: string,
    key: string,
    readonly retryMs: number,
  ) {
    // Checked here because fetch would quote the secret in its own complaint.
    const address = URL.canParse(url) ? new URL(url) : undefined;
    if (!address || !/^https?:$/.test(address.protocol) || address.href !== address.origin + address.pathname) {
      throw new TypeError("toolgate's address must start with http:// or https://, and have no password or query");
    }
    this.#url = address.href.replace(/\/+$/, "");
    this.#key = key.trim();
    if (/[^ -~]/.test(this.#key)) throw new TypeError("toolgate's key must be one line of ASCII");
    if (!(retryMs >= 0)) throw new TypeError("retryMs must be a number, 0 or more");
  }

  /** Repeats the request until it is answered, for `retryMs` from its first failure. */
  async send<Answer>(path: string, request: Request<Answer>): Promise<Answer> {
    const { signal, retryMs = this.retryMs } = request;
    let deadline: number | undefined;
    for (let delay = 50; ; delay = Math.min(2 * delay, 1000)) {
      signal?.throwIfAborted();
      const reply = await this.#attempt(path, request);
      if (!(reply instanceof ToolgateError) && !TRANSIENT.has(reply.status)) return read(reply, request.expect);
      signal?.throwIfAborted();
      deadline ??= performance.now() + retryMs;
      if (performance.now() >= deadline) throw reply instanceof ToolgateError ? reply : refusal(reply);
      await pause(delay * (0.5 + Math.random() / 2), signal);
    }
  }

  async #attempt(path: string, request: Request<unknown>): Promise<Reply | ToolgateError> {
    const { body, timeoutMs = TIMEOUT_MS } = request;
    const method = body === undefined ? "GET" : "POST";
    const headers = new Headers({ "Content-Type": "application/json", ...request.headers });
    if (this.#key) headers.set("Authorization", `Bearer ${this.#key}`);

    const attempt = new AbortController();
    const stopAfter = (ms: number) => setTimeout(() => attempt.abort(new Error("no answer in time")), ms);
    const timers = [stopAfter(timeoutMs)];
    // A POST outlives an abort for a moment: only its answer says what there is to withdraw.
    const onAbort = () => timers.push(stopAfter(method === "POST" ? GRACE_MS : 0));
    const caller = follow(request.signal);
    caller.addEventListener("abort", onAbort);
    try {
      const init = { method, headers, body, redirect: "manual", signal: attempt.signal } as const;
      const response = await fetch(this.#url + path, init);
      return { status: response.status, text: await response.text() };
    } catch (cause) {
      return new ToolgateError(`toolgate cannot be reached at ${new URL(this.#url).origin}`, "UNREACHABLE", { cause });
    } finally {
      caller.removeEventListener("abort", onAbort);
      timers.forEach(clearTimeout);
    }
  }
}

export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal: follow(signal) }).catch(() => signal?.throwIfAborted());
}

/** A signal to listen on. A run's calls share one, and Node warns of a leak at its eleventh listener. */
function follow(signal?: AbortSignal): AbortSignal {
  return AbortSignal.any(signal ? [signal] : []);
}

interface Reply {
  status: number;
  text: string;
}

function parse(reply: Reply): unknown {
  try {
    return JSON.parse(reply.text);
  } catch {
    return undefined;
  }
}

function read<Answer>(reply: Reply, expect: Request<Answer>["expect"]): Answer {
  const answer = parse(reply);
  if ((reply.status === 200 || reply.status === 202) && expect(answer)) return answer;
  throw refusal(reply);
}

function refusal(reply: Reply): ToolgateError {
  const problem = parse(reply);
  if (isObject(problem) && typeof problem.code === "string" && typeof problem.detail === "string") {
    return new ToolgateError(`toolgate answered ${reply.status} ${problem.code}: ${problem.detail}`, problem.code);
  }
  return new ToolgateError(`toolgate's address gave an unexpected answer (HTTP ${reply.status})`, "UNEXPECTED_ANSWER");
}
