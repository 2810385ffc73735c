// What a user would write instead of toolgate's /mcp: the official SDK's stateless server, with no
// keys, logs or records. Usage: node mcp.js PORT SCHEMA EXECUTOR_ORIGIN
//
// As the README of @modelcontextprotocol/node has it, each request gets a new server and transport,
// since a stateless transport refuses a second one. These choices make that as fast as it allows:
// - node:http, with no framework and no Host or Origin guard;
// - the schema is compiled once, by the SDK's Ajv, and not for each server;
// - the body is parsed here, which spares the transport a web stream;
// - answers are JSON, and not event streams;
// - connections to the executor are kept, in an undici pool.
import { createServer } from "node:http";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import { Pool } from "undici";

const [port, schema, executorOrigin] = process.argv.slice(2);
const inputSchema = fromJsonSchema(JSON.parse(schema));
const executor = new Pool(executorOrigin);
let succeeded = 0;

/** @param {object} args */
async function createFile(args) {
  const response = await executor.request({
    path: "/",
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ name: "create_file", arguments: args }),
  });
  const text = await response.body.text();
  succeeded += 1;
  return { content: [{ type: "text", text }], structuredContent: JSON.parse(text) };
}

createServer((request, response) => {
  if (request.url !== "/mcp") return response.end(`calls_total{status="succeeded"} ${succeeded}\n`);
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", async () => {
    const server = new McpServer({ name: "peer", version: "1.0.0" });
    server.registerTool("create_file", { inputSchema }, createFile);
    const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
    await server.connect(transport);
    await transport.handleRequest(request, response, JSON.parse(Buffer.concat(chunks).toString()));
  });
}).listen(Number(port), "127.0.0.1");
