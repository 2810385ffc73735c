// The same agent loop with each provider's SDK: `npm run agent openai`.
// For a real model, build the client without arguments and name the model.

import Anthropic from "@anthropic-ai/sdk";
import { type Content, GoogleGenAI, type Tool as GeminiTool } from "@google/genai";
import { type Message, Ollama, type Tool as OllamaTool } from "ollama";
import OpenAI from "openai";
import { type Format, Toolgate } from "toolgate-client";

const gate = new Toolgate({ key: process.env.TOOLGATE_AGENT_TOKEN });
const modelUrl = process.env.MODEL_URL ?? "http://127.0.0.1:8471";
const model = "stand-in";
const question = "What will the weather be in Oslo this month?";

/** Runs a turn's calls, waiting for any approvals. No messages means that the model made no calls. */
async function run<Message>(format: Format, turn: object): Promise<Message[]> {
  const batch = await gate.batch<Message>(format, turn);
  for (const call of batch.calls) console.log(`${call.name}: ${call.status}`);
  if (batch.unhandled) throw new Error(`the turn is not a final answer: ${JSON.stringify(batch.unhandled)}`);
  return batch.messages;
}

async function withOpenai(): Promise<string | null | undefined> {
  const client = new OpenAI({ baseURL: `${modelUrl}/v1`, apiKey: "unused" });
  const tools = await gate.tools<OpenAI.ChatCompletionTool>("openai");
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: question }];
  for (;;) {
    const reply = await client.chat.completions.create({ model, messages, tools });
    const answers = await run<OpenAI.ChatCompletionToolMessageParam>("openai", reply);
    if (answers.length === 0) return reply.choices[0]?.message.content;
    messages.push(...reply.choices.map((choice) => choice.message), ...answers);
  }
}

async function withOpenaiResponses(): Promise<string> {
  const client = new OpenAI({ baseURL: `${modelUrl}/v1`, apiKey: "unused" });
  const tools = await gate.tools<OpenAI.Responses.Tool>("openai-responses");
  let reply = await client.responses.create({ model, input: question, tools });
  for (;;) {
    const input = await run<OpenAI.Responses.ResponseInputItem>("openai-responses", reply);
    if (input.length === 0) return reply.output_text;
    reply = await client.responses.create({ model, input, tools, previous_response_id: reply.id });
  }
}

async function withAnthropic(): Promise<string> {
  const client = new Anthropic({ baseURL: modelUrl, apiKey: "unused" });
  const tools = await gate.tools<Anthropic.Tool>("anthropic");
  const messages: Anthropic.MessageParam[] = [{ role: "user", content: question }];
  for (;;) {
    const reply = await client.messages.create({ model, max_tokens: 1024, messages, tools });
    const answers = await run<Anthropic.MessageParam>("anthropic", reply);
    if (answers.length === 0) return reply.content.map((block) => (block.type === "text" ? block.text : "")).join("");
    messages.push({ role: "assistant", content: reply.content }, ...answers);
  }
}

async function withGemini(): Promise<string | undefined> {
  const client = new GoogleGenAI({ httpOptions: { baseUrl: modelUrl }, apiKey: "unused" });
  const tools = await gate.tools<GeminiTool>("gemini");
  const contents: Content[] = [{ role: "user", parts: [{ text: question }] }];
  for (;;) {
    const reply = await client.models.generateContent({ model, contents, config: { tools } });
    const answers = await run<Content>("gemini", reply);
    if (answers.length === 0) return reply.text;
    contents.push(reply.candidates?.[0]?.content ?? {}, ...answers);
  }
}

async function withOllama(): Promise<string> {
  const client = new Ollama({ host: modelUrl });
  const tools = await gate.tools<OllamaTool>("ollama");
  const messages: Message[] = [{ role: "user", content: question }];
  for (;;) {
    const reply = await client.chat({ model, messages, tools });
    const answers = await run<Message>("ollama", reply);
    if (answers.length === 0) return reply.message.content;
    messages.push(reply.message, ...answers);
  }
}

const loops = new Map([
  ["openai", withOpenai],
  ["openai-responses", withOpenaiResponses],
  ["anthropic", withAnthropic],
  ["gemini", withGemini],
  ["ollama", withOllama],
]);
const loop = loops.get(process.argv[2] ?? "");
if (!loop) throw new Error(`name a provider: ${[...loops.keys()].join(", ")}`);
console.log(await loop());
