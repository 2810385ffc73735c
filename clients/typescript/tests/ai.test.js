import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { generateText, jsonSchema, stepCountIs, streamText, tool, ToolLoopAgent } from "ai";
import { ToolError } from "toolgate-client";
import { guard } from "toolgate-client/ai";
import { z } from "zod";

import { startGate, until } from "./support/gate.js";
import { scriptedModel } from "./support/servers.js";

const inputSchema = z.object({
  order: z.string().transform((order) => `#${order}`),
  amount: z.number().int().positive(),
  currency: z.string().default("EUR"),
});
const refundOf = (amount) => ["refund", { order: "A-1", amount }];
const parsed = (amount) => ({ order: "#A-1", amount, currency: "EUR" });
const EDIT = { arguments: { order: "A-1", amount: 120 } };
const NOTE = /An approver changed the arguments to: .*120/;
const settings = { prompt: "Refund it", stopWhen: stepCountIs(5), experimental_telemetry: { isEnabled: false } };

/** A gate, a model that follows `script`, and a refund tool that keeps what it `ran` with. */
async function setUp(t, script, { options, ...overrides } = {}) {
  const [gate, scripted, ran] = [await startGate(t), await scriptedModel(t, ...script), []];
  const execute = (input) => (ran.push(input), { refunded: input.amount });
  const refund = tool({ description: "Refunds an order", inputSchema, execute, ...overrides });
  const run = { ...settings, model: scripted.model, tools: guard(gate.client(), { refund }, options) };
  return { gate, ran, refund, run, ...scripted };
}

const RUNNERS = {
  generateText: async (run) => (await generateText(run)).text,
  streamText: async (run) => await streamText(run).text,
  async ToolLoopAgent({ prompt, abortSignal, ...agent }) {
    return (await new ToolLoopAgent(agent).generate({ prompt, abortSignal })).text;
  },
};

for (const [name, converse] of Object.entries(RUNNERS)) {
  describe(name, () => {
    test("a bad call is corrected from the gate's message", async (t) => {
      const { gate, run, ran, read } = await setUp(t, [refundOf("ten"), refundOf(10)]);
      assert.equal(await converse(run), "Done");
      assert.match(read()[0], /\[VALIDATION_ERROR\] Invalid arguments:\n- \/amount: must be integer/);
      assert.equal(read()[1], '{"refunded":10}');
      assert.deepEqual(ran, [parsed(10)]);
      assert.deepEqual(await gate.outcomes(), ["VALIDATION_ERROR", "succeeded"]);
      assert.deepEqual((await gate.calls())[1].output, { refunded: 10 });
    });

    test("an edit is approved across a kill -9, in no more model requests than with no gate", async (t) => {
      const { gate, run, ran, refund, read, requests } = await setUp(t, [refundOf(500)]);
      await converse({ ...run, tools: { refund } });
      const unguarded = requests.splice(0);
      ran.length = 0;

      const answer = converse(run);
      assert.equal((await gate.held())[0].description, "Refunds an order");
      await gate.kill();
      await gate.start();
      assert.deepEqual(ran, []);
      await gate.decide("approve", EDIT);

      assert.equal(await answer, "Done");
      assert.deepEqual(ran, [parsed(120)]);
      assert.match(read()[0], /^{"refunded":120}\n/);
      assert.match(read()[0], NOTE);
      assert.equal(requests.length, unguarded.length);
      assert.deepEqual(requests[0], unguarded[0]);
      assert.deepEqual(await gate.outcomes(), ["succeeded"]);
    });

    test("the model reads a denial", async (t) => {
      const { gate, run, ran, read } = await setUp(t, [refundOf(500)]);
      const answer = converse(run);
      await gate.decide("deny", { reason: "Already refunded" });
      assert.equal(await answer, "Done");
      assert.match(read()[0], /APPROVAL_DENIED.*Already refunded/s);
      assert.deepEqual(ran, []);
    });

    test("an aborted run withdraws its call", async (t) => {
      const { gate, run, ran, requests } = await setUp(t, [refundOf(500)]);
      const user = new AbortController();
      const ended = assert.rejects(converse({ ...run, abortSignal: user.signal }));
      await gate.held();
      user.abort();
      await ended;
      await until("the withdrawal", async () => (await gate.outcomes())[0] === "CANCELLED");
      assert.deepEqual([ran, requests.length], [[], 1]);
    });
  });
}

test("the same call twice, under the same id, runs twice", async (t) => {
  const { run, ran } = await setUp(t, [refundOf(10), refundOf(10)]);
  await generateText(run);
  assert.deepEqual(ran, [parsed(10), parsed(10)]);
});

test("two users' runs share tools, and neither context nor edits", async (t) => {
  const options = { context: async ({ experimental_context }) => experimental_context };
  const { gate, run } = await setUp(t, [refundOf(500)], { options });
  const users = ["åse & co", "u_2"];
  const runs = users.map((user) => generateText({ ...run, experimental_context: { user, session: undefined } }));
  const held = await gate.held(2);
  assert.deepEqual(new Set(held.map((call) => call.context)), new Set(users.map((user) => ({ user }))));
  for (const { id, context } of held) {
    await gate.approver.decide(id, { decision: "approve", ...(context.user === users[0] && EDIT) });
  }
  const [edited, other] = (await Promise.all(runs)).map(({ response }) => response.messages[1].content[0].output);
  assert.match(edited.value, NOTE);
  assert.deepEqual(other, { type: "json", value: { refunded: 500 } });
});

test("a fixed context is sent, and repairs reach the function", async (t) => {
  const options = { context: { session: "s9" }, repair: true };
  const { gate, run, ran } = await setUp(t, [refundOf("10")], { options });
  await generateText(run);
  assert.deepEqual(ran, [parsed(10)]);
  assert.deepEqual((await gate.calls())[0].context, { session: "s9" });
});

test("an exception is reported, and is a failed tool that still tells of the edit", async (t) => {
  const cause = new Error("The bank is closed");
  const { gate, run, read } = await setUp(t, [refundOf(500)], { execute: () => Promise.reject(cause) });
  const result = generateText(run);
  await gate.decide("approve", EDIT);
  const { error } = (await result).steps[0].content.find((part) => part.type === "tool-error");
  assert.ok(error instanceof ToolError);
  assert.equal(error.cause, cause);
  assert.match(read()[0], /EXECUTION_FAILURE.*The bank is closed/s);
  assert.equal(read()[0].split(NOTE).length, 2);
  assert.deepEqual(await gate.outcomes(), ["EXECUTION_FAILURE"]);
});

test("a refinement that JSON Schema cannot say still stops the function", async (t) => {
  const refined = inputSchema.refine(({ amount }) => amount !== 13, "Not thirteen");
  const { gate, run, ran, read } = await setUp(t, [refundOf(13)], { inputSchema: refined });
  await generateText(run);
  assert.match(read()[0], /Not thirteen/);
  assert.deepEqual([ran, await gate.outcomes()], [[], ["EXECUTION_FAILURE"]]);
});

test("a tool with a bare JSON Schema is checked too", async (t) => {
  const bare = jsonSchema({ type: "object", required: ["reason"] });
  const { run, ran, read } = await setUp(t, [refundOf(10), ["refund", "ten"]], { inputSchema: bare });
  await generateText(run);
  assert.match(read()[0], /must have required property 'reason'/);
  assert.match(read()[1], /send one JSON object/);
  assert.deepEqual(ran, []);
});

async function* steps() {
  yield "started";
  yield "refunded";
}

for (const [kind, execute, streamed] of [
  ["a generator streams its results", steps, ["started", "refunded", "refunded"]],
  ["a function that returns a generator gives its last result", () => steps(), ["refunded"]],
  ["a plain function gives one result", () => "refunded", ["refunded"]],
]) {
  test(kind, async (t) => {
    const { gate, run, read } = await setUp(t, [refundOf(10)], { execute });
    const outputs = [];
    for await (const part of streamText(run).fullStream) if (part.type === "tool-result") outputs.push(part.output);
    assert.deepEqual(outputs, streamed);
    assert.deepEqual([read(), (await gate.calls())[0].output], [["refunded"], "refunded"]);
  });
}

test("toModelOutput gets the final input, and the program gets the output untouched", async (t) => {
  const toModelOutput = ({ input, output }) => ({
    type: "content",
    value: [{ type: "text", text: `${input.amount} ${input.currency}, ${output.refunded} back` }],
  });
  const { gate, run } = await setUp(t, [refundOf(500)], { toModelOutput });
  const running = generateText(run);
  await gate.decide("approve", EDIT);
  const { response, steps } = await running;
  const [own, note] = response.messages[1].content[0].output.value;
  assert.equal(own.text, "120 EUR, 120 back");
  assert.match(note.text, NOTE);
  assert.deepEqual(steps[0].toolResults[0].output, { refunded: 120 });
});

test("the SDK's own hooks see parsed input, and its own approval still comes first", async (t) => {
  const seen = [];
  const { gate, run, ran } = await setUp(t, [refundOf(10)], {
    onInputAvailable: ({ input }) => void seen.push(input),
    needsApproval: ({ currency }) => currency === "EUR",
  });
  const { content, response } = await generateText(run);
  assert.deepEqual([seen, await gate.calls()], [[parsed(10)], []]);

  const { approvalId } = content.find((part) => part.type === "tool-approval-request");
  const approval = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
  const messages = [{ role: "user", content: run.prompt }, ...JSON.parse(JSON.stringify(response.messages)), approval];
  await generateText({ ...run, prompt: messages });
  assert.deepEqual([ran, await gate.outcomes()], [[parsed(10)], ["succeeded"]]);
});

test("an abort reaches a running function, whose failure is reported", async (t) => {
  const user = new AbortController();
  const execute = (_, { abortSignal }) => (user.abort(), abortSignal.throwIfAborted());
  const { gate, run } = await setUp(t, [refundOf(10)], { execute });
  await assert.rejects(generateText({ ...run, abortSignal: user.signal }), { name: "AbortError" });
  assert.deepEqual(await gate.outcomes(), ["EXECUTION_FAILURE"]);
});

test("an output that is not JSON reaches the program, the model and the gate", async (t) => {
  const output = { id: 2n ** 64n };
  output.self = output;
  const { gate, run, read } = await setUp(t, [refundOf(10)], { execute: () => output });
  assert.equal((await generateText(run)).steps[0].toolResults[0].output, output);
  const written = { id: "18446744073709551616", self: "[Circular]" };
  assert.deepEqual([JSON.parse(read()[0]), (await gate.calls())[0].output], [written, written]);
});

test("nothing runs while the gate is down", async (t) => {
  const { gate, run, ran, refund, read } = await setUp(t, [refundOf(10)]);
  await gate.kill();
  await generateText({ ...run, tools: guard(gate.client({ retryMs: 100 }), { refund }) });
  assert.match(read()[0], /toolgate cannot be reached/);
  assert.deepEqual(ran, []);
});

test("a tool that may run elsewhere is refused", async (t) => {
  const client = (await startGate(t)).client();
  assert.throws(() => guard(client, { ask: tool({ inputSchema }) }), /cannot guard the tool 'ask'.*no `execute`/);
  const search = { type: "provider", id: "some.search", args: {}, inputSchema, execute: () => "" };
  assert.throws(() => guard(client, { search }), /cannot guard the tool 'search'.*provider/);
});

test("a run that lacks the context that its tools expect does not run them", async (t) => {
  const { gate, run, ran, refund, read } = await setUp(t, [refundOf(10)]);
  const context = ({ experimental_context }) => experimental_context;
  await generateText({ ...run, tools: guard(gate.client(), { refund }, { context }) });
  assert.match(read()[0], /gave no context/);
  assert.deepEqual(ran, []);
});
