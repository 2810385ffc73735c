// The Vercel AI SDK's tools, behind the gate.

import { asSchema, jsonSchema, type JSONValue, type Tool, type ToolExecutionOptions, type ToolSet } from "ai";

import { Toolgate } from "./client.js";
import { Execution } from "./execution.js";
import { isObject, toJson, toText } from "./json.js";
import type { Call, Context, ToolOptions } from "./types.js";

export { Toolgate };

export interface GuardOptions extends ToolOptions {
  /** Who the calls are for. A function is asked for each call, and is given the run's `experimental_context`. */
  context?: Context | ((options: ToolExecutionOptions) => Context | PromiseLike<Context>);
}

type AnyTool = Tool<unknown, unknown>;
type ModelOutput = Awaited<ReturnType<NonNullable<AnyTool["toModelOutput"]>>>;

/**
 * The same tools, each of which runs only once the gate has cleared its call.
 * Throws if one of them does not run in this process.
 */
export function guard<Tools extends ToolSet>(gate: Toolgate, tools: Tools, options: GuardOptions = {}): Tools {
  const entries = Object.entries(tools).map(([name, tool]) => [name, guardTool(gate, name, tool as AnyTool, options)]);
  return Object.fromEntries(entries) as Tools;
}

function guardTool(gate: Toolgate, name: string, tool: AnyTool, { context, repair, timeoutMs }: GuardOptions): AnyTool {
  const { execute, needsApproval, onInputAvailable, toModelOutput } = tool;
  if (!execute || tool.type === "provider") {
    const reason = execute ? "its provider defines it, and may run it" : "it has no `execute`";
    throw new TypeError(`toolgate cannot guard the tool '${name}': ${reason}. Pass it beside the guarded tools.`);
  }
  const schema = asSchema(tool.inputSchema);
  const parse = async (value: unknown) => (await schema.validate?.(value)) ?? { success: true as const, value };
  // By the identity of the model's input, since models reuse call ids and runs share tools.
  const finals = new WeakMap<object, Call>();

  const run = async function* (sent: unknown, options: ToolExecutionOptions): AsyncGenerator<unknown> {
    const definition = { name, description: tool.description, parameters: await schema.jsonSchema, repair, timeoutMs };
    const own = typeof context === "function" ? await context(options) : context;
    if (context && !own) throw new TypeError("the context function gave no context");
    const execution = await Execution.start(gate.link, definition, sent, { context: own, signal: options.abortSignal });
    if (isObject(sent)) finals.set(sent, execution.call);
    let output: unknown;
    try {
      const input = await parse(execution.call.arguments);
      if (!input.success) throw input.error;
      const result = execute.call(tool, input.value, options);
      for await (output of isAsyncIterable(result) ? result : [result]) yield output;
    } catch (error) {
      throw await execution.failed(error);
    }
    await execution.succeeded(output);
  };

  return {
    ...tool,
    // Any object passes, so that the gate judges what the model sent. The tool's own schema parses the final arguments.
    inputSchema: jsonSchema(() => schema.jsonSchema, {
      validate: (value) =>
        isObject(value) ? { success: true, value } : { success: false, error: new Error("send one JSON object") },
    }),
    // The SDK must be told before the gate answers whether results will stream.
    execute: isGeneratorFunction(execute) ? run : (sent, options) => last(run(sent, options)),
    async toModelOutput(result) {
      const final = isObject(result.input) ? finals.get(result.input) : undefined;
      let output: ModelOutput;
      if (toModelOutput) {
        const input = await parse(final?.arguments ?? result.input);
        output = await toModelOutput.call(tool, input.success ? { ...result, input: input.value } : result);
      } else {
        output = plain(result.output);
      }
      return final?.edit_note ? withNote(output, final.edit_note) : output;
    },
    // These two were written for parsed input, and come before the gate.
    ...(onInputAvailable && {
      async onInputAvailable(options) {
        const input = await parse(options.input);
        if (input.success) await onInputAvailable.call(tool, { ...options, input: input.value });
      },
    }),
    ...(typeof needsApproval === "function" && {
      async needsApproval(sent, options) {
        const input = await parse(sent);
        // A repair could make a call that this function would have stopped.
        return repair || !input.success || needsApproval.call(tool, input.value, options);
      },
    }),
  };
}

function isGeneratorFunction(value: unknown): boolean {
  return Object.prototype.toString.call(value) === "[object AsyncGeneratorFunction]";
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return isObject(value) && Symbol.asyncIterator in value;
}

async function last(values: AsyncIterable<unknown>): Promise<unknown> {
  let result: unknown;
  for await (const value of values) result = value;
  return result;
}

/** What the SDK makes of an output by default, except that a BigInt or a cycle does not end the run. */
function plain(output: unknown): ModelOutput {
  if (typeof output === "string") return { type: "text", value: output };
  return { type: "json", value: JSON.parse(toJson(output)) as JSONValue };
}

function withNote(output: ModelOutput, note: string): ModelOutput {
  switch (output.type) {
    case "text":
    case "json":
      return { ...output, type: "text", value: `${toText(output.value)}\n${note}` };
    case "error-text":
    case "error-json":
      return { ...output, type: "error-text", value: `${toText(output.value)}\n${note}` };
    case "content":
      return { ...output, value: [...output.value, { type: "text", text: note }] };
    case "execution-denied":
      return { ...output, reason: `${output.reason ?? ""}\n${note}` };
  }
}
