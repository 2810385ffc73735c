// MCP clients that wait for a person in one request, with the settings of docs/mcp-clients.md.
// APPROVE_AFTER_SECONDS=600 makes the person take that long.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { createMCPClient } from "@ai-sdk/mcp";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { generateText, stepCountIs } from "ai";

import { KEYS, startGate, temporaryFolder } from "./support/gate.js";
import { recordingExecutor, scriptedModel } from "./support/servers.js";

const headers = { Authorization: `Bearer ${KEYS.plain}` };
const info = { name: "test", version: "1" };
const call = { name: "refund", arguments: { amount: 500 } };
const patient = { onprogress: () => {}, resetTimeoutOnProgress: true };

/** Each makes the call, and returns the text of its answer. */
const CLIENTS = {
  async "the Vercel AI SDK"(t, url) {
    const { model, requests, read } = await scriptedModel(t, [call.name, call.arguments]);
    const client = await createMCPClient({ transport: { type: "http", url, headers } });
    t.after(() => client.close());
    const abortSignal = AbortSignal.timeout(3_600_000);
    await generateText({ model, prompt: "Refund it", abortSignal, stopWhen: stepCountIs(5), tools: await client.tools() });
    assert.equal(requests.length, 2);
    return JSON.parse(read()[0])[0].text;
  },

  async "the official SDK, version 2"(t, url) {
    const client = new Client(info);
    t.after(() => client.close());
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
    return (await client.callTool(call, patient)).content[0].text;
  },

  async "the official SDK, version 1"(t, url) {
    const client = new ClientV1(info);
    t.after(() => client.close());
    await client.connect(new TransportV1(new URL(url), { requestInit: { headers } }));
    return (await client.callTool(call, undefined, patient)).content[0].text;
  },

  async "a stdio client through mcp-remote"(t, url) {
    const client = new ClientV1(info);
    t.after(() => client.close());
    const home = await temporaryFolder(t);
    const program = fileURLToPath(new URL("../node_modules/.bin/mcp-remote", import.meta.url));
    // With --no-oauth it never opens a browser.
    const args = [program, url, "--header", "Authorization:${AUTHORIZATION}", "--no-oauth", "--transport", "http-only"];
    const env = { HOME: home, MCP_REMOTE_CONFIG_DIR: home, AUTHORIZATION: headers.Authorization };
    await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
    return (await client.callTool(call, undefined, patient)).content[0].text;
  },
};

describe("one request waits for a person", { concurrency: true }, () => {
  for (const [name, ask] of Object.entries(CLIENTS)) {
    test(name, async (t) => {
      // So short that a client which was not given the long wait would be told to call again.
      const [gate, executor] = [await startGate(t, "mcp.wait_ms = 1"), await recordingExecutor(t)];
      const parameters = { type: "object", properties: { amount: { type: "integer" } } };
      await gate.register("refund", { parameters, executor: { url: executor.url } });
      const approve = async () => {
        await gate.held();
        await sleep(1000 * Number(process.env.APPROVE_AFTER_SECONDS ?? 0));
        await gate.decide("approve");
      };
      const [text] = await Promise.all([ask(t, `${gate.url}/mcp?wait=3600&withdraw_after=30`), approve()]);
      assert.equal(text, '{"refunded":500}');
      assert.deepEqual([executor.received, await gate.outcomes()], [[call.arguments], ["succeeded"]]);
    });
  }
});
