import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";

import { report, verify } from "toolgate-client/executor";

import { startGate, until } from "./support/gate.js";
import { reply, serve } from "./support/servers.js";

const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;

test("only a request as the gate signed it is verified", async (t) => {
  const [gate, secret] = [await startGate(t), newSecret()];
  let headers, body;
  const url = await serve(t, (request, bytes, response) => {
    [headers, body] = [request.headers, bytes];
    reply(response, "sunny");
  });
  await gate.register("forecast", { executor: { url, secret } });
  const { id } = await gate.client().call("forecast", { city: "Tromsø" }, { context: { user: "u_17" } });

  const call = { id, name: "forecast", arguments: { city: "Tromsø" }, agent: "agent", context: { user: "u_17" } };
  assert.deepEqual(verify(secret, body, headers), call);
  assert.deepEqual(verify(secret, String(body), new Headers(headers)), call);
  assert.throws(() => verify(newSecret(), body, headers), /No matching signature/);
  assert.throws(() => verify(secret, String(body).replace("u_17", "u_18"), headers), /No matching signature/);
  assert.throws(() => verify(secret, body, {}), /Missing required headers/);
});

test("long work ends by callback, across a kill -9", async (t) => {
  const [gate, secret, jobs] = [await startGate(t), newSecret(), []];
  const url = await serve(t, (request, body, response) => {
    jobs.push(verify(secret, body, request.headers));
    reply(response, {}, 202);
  });
  await gate.register("export", { executor: { url, secret, completion: "callback", timeout_ms: 1_200_000 } });
  const call = gate.client().call("export");
  const { callback } = await until("the delivery", () => jobs[0]);
  const result = { status: "succeeded", output: { rows: 3n } };
  await assert.rejects(report({ ...callback, token: "a-token-that-was-never-issued" }, result), { code: "UNAUTHORIZED" });

  await gate.kill();
  const reported = report(callback, result);
  await gate.start();
  await reported;
  const { id } = await call;
  assert.deepEqual([(await gate.admin(`/v1/calls/${id}`)).output, jobs.length], [{ rows: "3" }, 1]);
  await report(callback, result);
  await assert.rejects(report(callback, { status: "failed" }), { code: "ALREADY_ENDED" });
});
