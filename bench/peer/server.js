// What a user would write instead of toolgate: Fastify and a precompiled Ajv validator, with no
// keys, logs or records. Usage: node server.js PORT SCHEMA EXECUTOR_ORIGIN
import Ajv from "ajv";
import Fastify from "fastify";
import { Pool } from "undici";

const [port, schema, executorOrigin] = process.argv.slice(2);
const validators = new Map([["create_file", new Ajv({ allErrors: true }).compile(JSON.parse(schema))]]);
const executor = new Pool(executorOrigin);
const app = Fastify({ logger: false, bodyLimit: 8 * 1024 * 1024 });
let succeeded = 0;

/**
 * @param {{name: string, arguments: unknown}} call
 * @returns {{ok: boolean, content?: string, error?: object}}
 */
function check(call) {
  const validate = validators.get(call.name);
  if (!validate) return { ok: false, content: `There is no tool ${call.name}` };
  if (validate(typeof call.arguments === "string" ? JSON.parse(call.arguments) : call.arguments)) return { ok: true };
  const issues = validate.errors.map((error) => ({ path: error.instancePath, keyword: error.keyword, message: error.message }));
  const lines = issues.map((issue) => `\n- ${issue.path || "/"}: ${issue.message}`).join("");
  return {
    ok: false,
    content: `Tool ${call.name} returned an error:\n[VALIDATION_ERROR] Invalid arguments:${lines}`,
    error: { code: "VALIDATION_ERROR", issues },
  };
}

app.get("/healthz", async () => "ok\n");
app.get("/metrics", async () => `calls_total{status="succeeded"} ${succeeded}\n`);
app.post("/v1/validate", async (request) => check(request.body));
app.post("/v1/calls", async (request) => {
  const verdict = check(request.body);
  if (!verdict.ok) return verdict;
  const response = await executor.request({
    path: "/",
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(request.body),
  });
  const output = await response.body.json();
  succeeded += 1;
  return { ok: true, output };
});

await app.listen({ host: "127.0.0.1", port: Number(port) });
