// What stands around the gate in a test: a model, an executor, and a network that can go wrong.

import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";

/** Serves `handle(request, body, response)` on loopback for as long as the test `t`, and returns its address. */
export async function serve(t, handle) {
  const server = createServer(async (request, response) => handle(request, await buffer(request), response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export function reply(response, body, status = 200) {
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
}

/**
 * An OpenAI-compatible model that makes one call of `script`, each `[name, arguments]`, in a turn, and then says
 * "Done". Like many local models, it gives every call the same id.
 */
export async function scriptedModel(t, ...script) {
  const requests = [];
  const baseURL = await serve(t, (_, body, response) => {
    const request = JSON.parse(body);
    requests.push(request);
    const [name, input] = script[request.messages.filter(({ role }) => role === "assistant").length] ?? [];
    const call = { index: 0, id: "call_0", type: "function", function: { name, arguments: JSON.stringify(input) } };
    const message = { role: "assistant", ...(name ? { tool_calls: [call] } : { content: "Done" }) };
    const choice = { index: 0, finish_reason: name ? "tool_calls" : "stop" };
    if (!request.stream) return reply(response, { choices: [{ ...choice, message }] });
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices: [{ ...choice, delta: message }] })}\n\ndata: [DONE]\n\n`);
  });
  return {
    model: createOpenAICompatible({ name: "scripted", baseURL })("scripted"),
    requests,
    /** The tools' answers, as the model last read them. */
    read: (request = requests.at(-1)) => request.messages.filter((m) => m.role === "tool").map((m) => m.content),
  };
}

/** An executor that keeps the arguments that it is sent. */
export async function recordingExecutor(t) {
  const received = [];
  const url = await serve(t, (_, body, response) => {
    received.push(JSON.parse(body).arguments);
    reply(response, { refunded: received.at(-1).amount });
  });
  return { url, received };
}

/**
 * Stands before the gate. `meddle(step, forward)` returns the answer to give, as `{status, body, headers?}`, or
 * nothing to hang up. `step` is `submit`, `wait`, `start`, `result` or `cancel`.
 */
export function relay(t, gate, meddle) {
  return serve(t, async (request, body, response) => {
    const { method, url } = request;
    const step = method === "GET" ? "wait" : (/\/(start|result|cancel)$/.exec(url)?.[1] ?? "submit");
    const names = ["authorization", "content-type", "idempotency-key", "toolgate-context"];
    const headers = Object.entries(request.headers).filter(([name]) => names.includes(name));
    const forward = async () => {
      const answer = await fetch(gate.url + url, { method, headers, body: method === "GET" ? undefined : body });
      return { status: answer.status, body: await answer.text() };
    };
    // A forwarded wait fails when its test ends and the gate is killed.
    const answer = await Promise.resolve(meddle(step, forward)).catch(() => undefined);
    if (answer) response.writeHead(answer.status, answer.headers).end(answer.body);
    else response.destroy();
  });
}
