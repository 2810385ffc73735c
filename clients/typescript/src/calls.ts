// Submits a call or a batch, waits for its end, and withdraws it if the caller leaves first.

import { randomUUID } from "node:crypto";

import { type Connection, GRACE_MS, pause } from "./connection.js";
import { isObject, toRequestJson } from "./json.js";
import type { Batch, Call, Context, RunOptions } from "./types.js";

/** Below the idle timeout of common proxies, and the connection's own. */
const WAIT_SECONDS = 25;
/** A gate that is stopping or busy ends a wait early, and must not be asked again at once. */
const PAUSE_MS = 250;

export function isCall(answer: unknown): answer is Call {
  return isObject(answer) && [answer.id, answer.status, answer.content].every((field) => typeof field === "string");
}

export function hasCalls(answer: unknown): answer is Record<string, unknown> & { calls: Call[] } {
  return isObject(answer) && Array.isArray(answer.calls) && answer.calls.every(isCall);
}

function isBatch(answer: unknown): answer is Batch {
  return hasCalls(answer) && typeof answer.id === "string" && typeof answer.done === "boolean";
}

/** What differs between a call and a batch. */
interface Kind<Item> {
  path: string;
  is: (answer: unknown) => answer is Item;
  ended: (item: Item) => boolean;
}

export const CALL: Kind<Call> = {
  path: "/v1/calls",
  is: isCall,
  ended: (call) => call.status !== "pending_approval" && call.status !== "running",
};

export const BATCH: Kind<Batch> = {
  path: "/v1/batches",
  is: isBatch,
  ended: (batch) => batch.done,
};

export interface Submission extends RunOptions {
  body: unknown;
  query?: Record<string, string>;
  idempotencyKey?: string;
}

export interface Link {
  connection: Connection;
  withdrawAfterMs: number;
}

export async function submit<Item extends { id: string }>(
  { connection, withdrawAfterMs }: Link,
  kind: Kind<Item>,
  { body, query, context, signal, idempotencyKey = randomUUID() }: Submission,
): Promise<Item> {
  // No wait here: nothing can be withdrawn until its id is known.
  const search = new URLSearchParams({ ...query, wait: "0", withdraw_after: String(withdrawAfterMs / 1000) });
  let item = await connection.send(`${kind.path}?${search.toString()}`, {
    expect: kind.is,
    body: toRequestJson(body),
    headers: { "Idempotency-Key": idempotencyKey, ...contextHeader(context) },
    signal,
  });
  const { id } = item;
  const path = `${kind.path}/${encodeURIComponent(id)}`;
  const expect = (answer: unknown): answer is Item => kind.is(answer) && answer.id === id;
  try {
    while (!kind.ended(item)) {
      item = await connection.send(`${path}?wait=${WAIT_SECONDS}`, { expect, signal });
      if (!kind.ended(item)) await pause(PAUSE_MS, signal);
    }
    return item;
  } catch (error) {
    const cancel = { expect, body: "{}", timeoutMs: GRACE_MS, retryMs: Math.min(connection.retryMs, GRACE_MS) };
    // If this fails, either nothing was held or `withdraw_after` will end it.
    await connection.send(`${path}/cancel`, cancel).catch(() => undefined);
    throw error;
  }
}

function contextHeader(context: Context = {}): Record<string, string> {
  // A string or a Map has entries too, but not the user's.
  if (Object.prototype.toString.call(context) !== "[object Object]") {
    throw new TypeError("the context must be an object of strings");
  }
  const entries = new URLSearchParams();
  for (const [name, value] of Object.entries(context)) {
    // Made into text, every user object would be the same "[object Object]".
    if (typeof value === "string") entries.set(name, value);
    else if (value != null) throw new TypeError(`the context's '${name}' must be a string`);
  }
  return entries.size > 0 ? { "Toolgate-Context": entries.toString() } : {};
}
