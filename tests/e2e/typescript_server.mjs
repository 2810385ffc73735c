// An MCP server on the TypeScript SDK, which keeps its sessions the way the SDK's examples do.
// With a port it serves HTTP, and otherwise stdio. `note` answers with how often it has run.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../examples/typescript/", import.meta.url));
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");

const transports = new Map();
let [runs, sessions, refusals] = [0, 0, 0];

function tools() {
  const server = new McpServer({ name: "notes", version: "1" });
  const tool = (name, run) => server.registerTool(name, {}, () => ({ content: [{ type: "text", text: `${run()}` }] }));
  tool("note", () => ++runs);
  tool("sessions", () => sessions);
  tool("forget_sessions", () => transports.clear());
  tool("limit_next_request", () => ++refusals);
  server.experimental.tasks.registerToolTask("research", { execution: { taskSupport: "required" } }, {});
  return server;
}

function refuse(response, status, message, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ jsonrpc: "2.0", error: { code: -32000, message }, id: null }));
}

async function serve(request, response) {
  if (refusals > 0 && request.method === "POST") {
    refusals -= 1;
    return refuse(response, 429, "Too many requests", { "retry-after": "7" });
  }
  const session = request.headers["mcp-session-id"];
  let transport = transports.get(session);
  if (!transport) {
    if (session) return refuse(response, 400, "Bad Request: No valid session ID provided");
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized(id) {
        sessions += 1;
        transports.set(id, transport);
      },
    });
    await tools().connect(transport);
  }
  await transport.handleRequest(request, response);
}

if (process.argv[2]) createServer(serve).listen(Number(process.argv[2]), "127.0.0.1");
else await tools().connect(new StdioServerTransport());
