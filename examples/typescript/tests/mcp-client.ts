// The official MCP clients, for tests/e2e/test_mcp_clients.py to drive. Arguments: the kind of client, the
// URL and the key. Each line of input is a call, or null for the listing; each line of output is its answer.

import { createInterface } from "node:readline";

import { Client, StreamableHTTPClientTransport as Transport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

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
for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line) as { name: string; arguments: Record<string, unknown> } | null;
  const answer = call ? client.callTool(call) : client.listTools();
  console.log(JSON.stringify(await answer.catch(({ code, message }) => ({ error: { code, message } }))));
}
await client.close();
