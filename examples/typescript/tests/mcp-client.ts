// The official MCP clients, for tests/e2e/test_mcp_clients.py to drive. Arguments: the kind of client, the
// URL and the key. Each line of input is a call, or null for the listing, and a timeout in seconds or null.
// Each line of output is its answer.

import { createInterface } from "node:readline";

import { Client, StreamableHTTPClientTransport as Transport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

type Call = { name: string; arguments: Record<string, unknown> };

const [kind, url = "", token] = process.argv.slice(2);
const info = { name: "test", version: "1" };
const options = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };

async function connect(): Promise<Client | ClientV1> {
  if (kind === "v1") {
    const client = new ClientV1(info);
    await client.connect(new TransportV1(new URL(url), options));
    return client;
  }
  const client = new Client(info, { versionNegotiation: { mode: kind === "stateless" ? "auto" : "legacy" } });
  await client.connect(new Transport(new URL(url), options));
  const version = client.getNegotiatedProtocolVersion();
  if ((version === "2026-07-28") !== (kind === "stateless")) throw new Error(`${kind} agreed on ${version}`);
  return client;
}

const client = await connect();

function callTool(call: Call, limits: { timeout: number }): Promise<unknown> {
  return client instanceof ClientV1 ? client.callTool(call, undefined, limits) : client.callTool(call, limits);
}

for await (const line of createInterface({ input: process.stdin })) {
  const [call, seconds] = JSON.parse(line) as [Call | null, number | null];
  const answer = call ? callTool(call, { timeout: (seconds ?? 60) * 1000 }) : client.listTools();
  console.log(JSON.stringify(await answer.catch(({ code, message }) => ({ error: { code, message } }))));
}
await client.close();
