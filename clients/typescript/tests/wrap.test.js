import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";

import { z } from "zod";
import { z as z3 } from "zod/v3";

import { KEYS, startGate, until } from "./support/gate.js";
import { relay, serve } from "./support/servers.js";

const parameters = { type: "object", properties: { amount: { type: "integer" } }, required: ["amount"] };

/** A gate and a wrapped function, with a relay between them if there is a `meddle`. */
async function setUp(t, { meddle, output = "refunded", ...options } = {}) {
  const [gate, ran] = [await startGate(t), []];
  const client = gate.client({ url: meddle ? await relay(t, gate, meddle) : gate.url, ...options });
  const refund = client.wrap({ name: "refund", parameters }, (input) => (ran.push(input), output));
  return { gate, client, ran, refund };
}

test("JSON text is judged by the gate, and the content tells of an edit", async (t) => {
  const { gate, refund, ran } = await setUp(t);
  await assert.rejects(refund('{"amount": 5'), { name: "ToolError", message: /ARGUMENTS_PARSE_ERROR/ });
  const result = refund('{"amount": 500}', { context: { user: "u_17" } });
  assert.deepEqual((await gate.held())[0].context, { user: "u_17" });
  await gate.decide("approve", { arguments: { amount: 120 } });
  const content = 'refunded\n(An approver changed the arguments to: {"amount":120})';
  assert.deepEqual([await result, ran], [{ output: "refunded", content }, [{ amount: 120 }]]);
});

test("a Standard Schema is sent as JSON Schema, and parses the final arguments", async (t) => {
  const { client } = await setUp(t);
  const days = z.number().refine((days) => days !== 13, "not thirteen");
  const book = client.wrap({ name: "book", parameters: z.object({ days: days.default(7) }) }, (input) => input.days);
  assert.equal((await book()).output, 7);
  await assert.rejects(book({ days: "many" }), { message: /VALIDATION_ERROR/ });
  await assert.rejects(book({ days: 13 }), { message: /- \/days: not thirteen/ });
  assert.throws(() => client.wrap({ name: "old", parameters: z3.object({}) }, assert.fail), /cannot give a JSON Schema/);
});

test("nothing runs that a rule denies, that the key may not declare, or that has an executor", async (t) => {
  const { gate, client, refund, ran } = await setUp(t);
  const run = (input) => ran.push(input);
  await assert.rejects(client.wrap({ name: "wipe", parameters: {} }, run)(), { message: /Nothing is wiped/ });
  const undeclared = gate.client({ key: KEYS.plain }).wrap({ name: "book", parameters: {} }, run);
  await assert.rejects(undeclared(), { name: "ToolgateError", code: "FORBIDDEN" });
  await gate.register("refund", { executor: { url: await serve(t, run) } });
  await assert.rejects(refund({ amount: 5 }), { code: "TOOL_HAS_EXECUTOR" });
  await assert.rejects(refund({ amount: 5 }, { context: { user: { id: 1 } } }), /'user' must be a string/);
  assert.deepEqual(ran, []);
});

test("with the first answer to every step lost, there is one call and one run", async (t) => {
  const lost = new Set();
  const meddle = async (step, forward) => {
    const answer = await forward();
    return lost.has(step) ? answer : void lost.add(step);
  };
  const { gate, refund, ran } = await setUp(t, { meddle });
  const result = refund({ amount: 500 });
  await until("a lost answer", () => lost.has("submit"));
  await gate.decide("approve");
  assert.equal((await result).content, "refunded");
  assert.ok(lost.has("start") && lost.has("result"));
  assert.deepEqual([ran, await gate.outcomes()], [[{ amount: 500 }], ["succeeded"]]);
});

test("a proxy's 502 and a wait that ends early are tried again", async (t) => {
  let pending;
  const answers = [() => ({ status: 502, body: "Bad Gateway" }), () => pending];
  const meddle = async (step, forward) => {
    if (step === "submit") return (pending = await forward());
    return (answers.shift() ?? forward)();
  };
  const { gate, refund, ran } = await setUp(t, { meddle });
  const result = refund({ amount: 500 });
  await until("both answers", () => answers.length === 0);
  assert.deepEqual(ran, []);
  await gate.decide("approve");
  assert.equal((await result).output, "refunded");
});

test("nothing runs on an unexpected answer", async (t) => {
  let meddled, change;
  const meddle = async (step, forward) => (step === meddled ? change(await forward()) : forward());
  const { refund, ran } = await setUp(t, { meddle });
  const elsewhere = await serve(t, (request, _, response) => (ran.push(request.url), response.end()));
  const edit = (fields) => (answer) => ({ ...answer, body: JSON.stringify({ ...JSON.parse(answer.body), ...fields }) });
  const either = [
    () => ({ status: 200, body: "<html>Sign in</html>" }),
    () => ({ status: 200, body: "{}" }),
    (answer) => ({ ...answer, status: 500 }),
    (answer) => ({ ...answer, status: 307, headers: { Location: elsewhere } }),
    edit({ status: "approved" }),
    edit({ status: "succeeded" }),
  ];
  const cases = { submit: either, start: [...either, edit({ arguments: null }), edit({ id: "call_other" })] };
  for (meddled in cases) {
    for (change of cases[meddled]) await assert.rejects(refund({ amount: 5 }), { code: "UNEXPECTED_ANSWER" });
  }
  assert.deepEqual(ran, []);
});

for (const [step, amount, outcome] of [
  ["submit", 500, "CANCELLED"],
  ["submit", 5, "cleared"],
  ["start", 5, "EXECUTION_FAILURE"],
]) {
  test(`an abort while the ${step} is in flight runs nothing, and leaves the call ${outcome}`, async (t) => {
    const user = new AbortController();
    const meddle = (current, forward) => (current === step && user.abort(new Error("Gave up")), forward());
    const { gate, refund, ran } = await setUp(t, { meddle });
    await assert.rejects(refund({ amount }, { signal: user.signal }), /Gave up/);
    assert.deepEqual([ran, await gate.outcomes()], [[], [outcome]]);
  });
}

test("the call of a process that dies is withdrawn", async (t) => {
  const gate = await startGate(t);
  const program = `
    import { Toolgate } from "toolgate-client";
    await new Toolgate({ withdrawAfterMs: 2000 }).wrap({ name: "refund", parameters: {} }, () => {})({ amount: 500 });`;
  const env = { TOOLGATE_URL: `${gate.url}/\r\n`, TOOLGATE_KEY: `${KEYS.agent}\n` };
  const agent = spawn(process.execPath, ["--input-type=module", "--eval", program], { env, stdio: "inherit" });
  t.after(() => agent.kill("SIGKILL"));
  await gate.held();
  agent.kill("SIGKILL");
  await until("the withdrawal", async () => (await gate.outcomes())[0] === "CANCELLED");
});

test("a result is reported across a kill -9", async (t) => {
  const { gate, client } = await setUp(t);
  let killed = false;
  const result = client.wrap({ name: "export", parameters: {} }, () => gate.kill().then(() => (killed = true)))();
  await until("the kill", () => killed);
  await gate.start();
  assert.deepEqual([(await result).output, await gate.outcomes()], [true, ["succeeded"]]);
});

test("a result that cannot be reported is still returned, with its edit and a warning", async (t) => {
  const meddle = (step, forward) => (step === "result" ? undefined : forward());
  const { gate, refund, ran } = await setUp(t, { meddle, retryMs: 100 });
  const [result, warning] = [refund({ amount: 500 }), once(process, "warning")];
  await gate.decide("approve", { arguments: { amount: 120 } });
  assert.match((await result).content, /^refunded\n\(An approver changed/);
  assert.match((await warning)[0].message, /The result of call_\w+ was not recorded/);
  assert.deepEqual([ran.length, await gate.outcomes()], [1, ["running"]]);
});

test("an output too large to report is returned, and its success recorded", async (t) => {
  const output = "x".repeat(20 * 2 ** 20);
  const { gate, refund } = await setUp(t, { output });
  const warning = once(process, "warning");
  const result = await refund({ amount: 5 });
  assert.ok(result.output === output && result.content === output);
  assert.match((await warning)[0].message, /The output of call_\w+ was not recorded/);
  assert.deepEqual(await gate.outcomes(), ["succeeded"]);
});

test("an output that throws when it is read is returned, and its success recorded", async (t) => {
  const output = { toJSON: assert.fail };
  const { gate, refund } = await setUp(t, { output });
  assert.equal((await refund({ amount: 5 })).output, output);
  assert.deepEqual(await gate.outcomes(), ["succeeded"]);
});

test("a function that outlasts timeoutMs is unknown until its result comes", async (t) => {
  const { gate, client } = await setUp(t);
  const slow = () => until("the deadline", async () => (await gate.calls())[0].status === "unknown");
  await client.wrap({ name: "export", parameters: {}, timeoutMs: 50 }, slow)();
  assert.deepEqual(await gate.outcomes(), ["succeeded"]);
});

test("what would not run as it was cleared does not run", async (t) => {
  const { gate, client, refund, ran } = await setUp(t);
  await assert.rejects(refund('{"amount": 5, "order": [9007199254740993]}'), { name: "ToolError", message: /Nothing ran/ });
  assert.equal((await gate.calls())[0].status, "failed");
  for (const context of ["u_17", new Map([["user", "u_17"]]), null]) {
    await assert.rejects(refund({ amount: 5 }, { context }), /an object of strings/);
  }
  await assert.rejects(refund({ amount: 5, limit: Infinity }), /'limit' is not a finite number/);
  const edit = { decision: "approve", arguments: JSON.parse('{"order": 9007199254740993}') };
  await assert.rejects(client.decide("call_1", edit), /may have rounded/);
  assert.throws(() => client.wrap({ name: "rows", parameters }, async function* () {}), /generator/);
  assert.deepEqual(ran, []);
  await refund({ amount: 5, order: Number.MAX_SAFE_INTEGER, atoms: 6.02e23 });
  assert.equal(ran.length, 1);
});
