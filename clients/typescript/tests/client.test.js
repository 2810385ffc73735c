import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { Toolgate } from "toolgate-client";

import { freePort, startGate } from "./support/gate.js";
import { recordingExecutor } from "./support/servers.js";

async function setUp(t, tool) {
  const [gate, executor] = [await startGate(t), await recordingExecutor(t)];
  await gate.register("refund", { executor: { url: executor.url }, ...tool });
  return { gate, client: gate.client(), received: executor.received };
}

const turn = (...amounts) => ({
  role: "assistant",
  tool_calls: amounts.map((amount) => ({
    id: `call_${amount}`,
    type: "function",
    function: { name: "refund", arguments: JSON.stringify({ amount }) },
  })),
});

test("a call waits for its executor, and is joined under its idempotency key", async (t) => {
  const { client, received } = await setUp(t);
  const call = () => client.call("refund", { amount: 5 }, { idempotencyKey: "order-1" });
  const [first, second] = [await call(), await call()];
  assert.deepEqual([first.output, second.id, received], [{ refunded: 5 }, first.id, [{ amount: 5 }]]);
  assert.equal((await client.call("refnud")).error.code, "UNKNOWN_TOOL");
});

test("a batch waits for a person across a kill -9, and answers in the provider's shape", async (t) => {
  const { gate, client } = await setUp(t);
  assert.equal((await client.tools("openai"))[0].function.name, "refund");
  const batch = client.batch("openai", turn(500), { context: { user: "åse & co" } });
  assert.deepEqual((await gate.held())[0].context, { user: "åse & co" });
  await gate.kill();
  await gate.start();
  const { id } = await gate.decide("approve");
  assert.deepEqual((await batch).messages, [{ role: "tool", tool_call_id: "call_500", content: '{"refunded":500}' }]);
  await assert.rejects(gate.approver.decide(id, { decision: "deny" }), { code: "ALREADY_DECIDED" });
});

test("an aborted batch is withdrawn, with the calls that wait their turn", async (t) => {
  const { gate, client, received } = await setUp(t, { sequential: true });
  const user = new AbortController();
  const batch = client.batch("openai", turn(500, 5, 600), { signal: user.signal });
  await gate.held(2);
  user.abort();
  await assert.rejects(batch, { name: "AbortError" });
  assert.deepEqual([await gate.outcomes(), received], [["CANCELLED", "CANCELLED", "CANCELLED"], []]);
});

test("approvals are listed past the first page", async (t) => {
  const { gate, client } = await setUp(t);
  const batch = client.batch("openai", turn(...Array.from({ length: 101 }, (_, index) => 100 + index)));
  for (const { id } of await gate.held(101)) await gate.approver.decide(id, { decision: "deny" });
  assert.equal((await batch).messages.length, 101);
});

test("a wrong setting is named, and no secret is shown", async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  const says = (pattern) => (error) => pattern.test(error.message) && !inspect(error).includes("s3cret");
  assert.throws(() => new Toolgate({ url: "localhost:8470" }), says(/must start with http/));
  assert.throws(() => new Toolgate({ url: "http://me:s3cret@127.0.0.1" }), says(/no password/));
  assert.throws(() => new Toolgate({ url, key: "s3cret\nmore" }), says(/one line/));
  assert.throws(() => new Toolgate({ url, withdrawAfterMs: 30 }), says(/withdrawAfterMs/));
  const client = new Toolgate({ url, key: "s3cret", retryMs: 0 });
  assert.doesNotMatch(inspect(client, { depth: null, showHidden: true }) + JSON.stringify(client), /s3cret/);
  await assert.rejects(client.call("refund"), says(/cannot be reached at http:\/\/127/));
});

test("a Bedrock batch holds its images as the bytes that the AWS SDK takes", async (t) => {
  const image = (bytes) => ({ image: { format: "png", source: { bytes } } });
  const messages = (bytes) => [{ role: "user", content: [{ toolResult: { content: [{ text: "a" }, image(bytes)] } }] }];
  t.mock.method(globalThis, "fetch", () => Response.json({ id: "b", done: true, calls: [], messages: messages("/wA=") }));
  const batch = await new Toolgate({ url: `http://127.0.0.1:${await freePort()}` }).batch("bedrock", []);
  assert.deepEqual(batch.messages, messages(Buffer.from([255, 0])));
});
