// For a service that the gate sends calls to.

import { Webhook } from "standardwebhooks";

import { isCall } from "./calls.js";
import { Connection } from "./connection.js";
import { resultBody } from "./execution.js";
import type { Context } from "./types.js";

/** Where the result of long work goes. Keep it with the job: it is good across restarts. */
export interface Callback {
  url: string;
  token: string;
}

/** The webhook's envelope. */
export interface Delivery<Arguments = Record<string, unknown>> {
  id: string;
  name: string;
  arguments: Arguments;
  agent: string;
  context?: Context;
  /** Given if the tool's `executor.completion` is `callback`. */
  callback?: Callback;
}

/**
 * Returns the call in a request that the gate has signed with `secret`, and throws for any other.
 * `body` must be the bytes as they arrived, not JSON that was parsed and written again.
 */
export function verify<Arguments = Record<string, unknown>>(
  secret: string,
  body: string | Uint8Array,
  headers: Headers | Record<string, string | string[] | undefined>,
): Delivery<Arguments> {
  const record = headers instanceof Headers ? Object.fromEntries(headers) : (headers as Record<string, string>);
  return new Webhook(secret).verify(body, record) as Delivery<Arguments>;
}

/**
 * Ends a call that was answered with 202. While the gate is away it is retried, for ten minutes unless `retryMs`
 * says otherwise. Throws a `ToolgateError` if the result was not recorded; sending it again is safe.
 */
export async function report(
  callback: Callback,
  result: { status: "succeeded" | "failed"; output?: unknown },
  { retryMs = 600_000, signal }: { retryMs?: number; signal?: AbortSignal } = {},
): Promise<void> {
  const connection = new Connection(callback.url, callback.token, retryMs);
  await connection.send("", { expect: isCall, body: resultBody(result.status, result.output), signal });
}
