import { decodeImages } from "./bedrock.js";
import { BATCH, CALL, hasCalls, isCall, type Link, submit } from "./calls.js";
import { Connection } from "./connection.js";
import { Execution } from "./execution.js";
import { hasRoundedInteger, isObject, toRequestJson } from "./json.js";
import { parse, type Schema, toJsonSchema } from "./schema.js";
import type { Batch, Call, Decision, Format, RunOptions, ToolOptions } from "./types.js";

export interface ToolgateOptions {
  /** `TOOLGATE_URL` unless given, or else `http://127.0.0.1:8470`. */
  url?: string;
  /** `TOOLGATE_KEY` unless given. */
  key?: string;
  /** How long a request is retried while the gate is away. A minute unless given. */
  retryMs?: number;
  /** How long a held call outlives this process. 30 seconds unless given. */
  withdrawAfterMs?: number;
}

export interface CallOptions extends RunOptions {
  /** A repeat under the same key joins the same call or batch. Random unless given. */
  idempotencyKey?: string;
}

export interface ToolDefinition<Input> extends ToolOptions {
  name: string;
  description?: string;
  /** A JSON Schema, or a Standard JSON Schema such as zod 4's. */
  parameters: Schema<Input>;
}

export class Toolgate {
  /** @internal */
  readonly link: Link;

  constructor({ url, key, retryMs = 60_000, withdrawAfterMs = 30_000 }: ToolgateOptions = {}) {
    url ??= process.env.TOOLGATE_URL?.trim() || "http://127.0.0.1:8470";
    key ??= process.env.TOOLGATE_KEY ?? "";
    if (!(withdrawAfterMs >= 1000 && withdrawAfterMs <= 86_400_000)) {
      throw new TypeError("withdrawAfterMs must be between a second and a day");
    }
    this.link = { connection: new Connection(url, key, retryMs), withdrawAfterMs };
  }

  /** The registered tools that this key may call, ready to be that provider's `tools`. */
  async tools<Tool = unknown>(format: Format = "native"): Promise<Tool[]> {
    const expect = (answer: unknown): answer is { tools: Tool[] } => isObject(answer) && Array.isArray(answer.tools);
    return (await this.link.connection.send(`/v1/tools?format=${encodeURIComponent(format)}`, { expect })).tools;
  }

  /** Calls a registered tool and waits for its end, approval included. A rejected or failed call is returned too. */
  call(name: string, args?: unknown, options?: CallOptions): Promise<Call> {
    return submit(this.link, CALL, { ...options, body: { name, arguments: args } });
  }

  /** Runs the calls of a model's turn, given as its SDK returned it, and waits for their end. */
  async batch<Message = unknown>(format: Format, turn: object, options?: CallOptions): Promise<Batch<Message>> {
    const batch = await submit(this.link, BATCH, { ...options, body: turn, query: { format } });
    if (format === "bedrock") decodeImages(batch.messages);
    return batch as Batch<Message>;
  }

  /** The held calls that this approver's key may decide, oldest first. */
  async approvals(): Promise<Call[]> {
    const calls: Call[] = [];
    for (let query = ""; ; ) {
      const page = await this.link.connection.send(`/v1/approvals${query}`, { expect: hasCalls });
      calls.push(...page.calls);
      if (typeof page.next_cursor !== "string") return calls;
      query = `?cursor=${encodeURIComponent(page.next_cursor)}`;
    }
  }

  /** Approves or denies a held call. It is sent once, since a repeat would be refused as somebody's second decision. */
  async decide(id: string, decision: Decision): Promise<Call> {
    if (hasRoundedInteger(decision)) {
      throw new TypeError("the edit has an integer past 2^53, which JavaScript may have rounded; nothing was decided");
    }
    const request = { expect: isCall, body: toRequestJson(decision), retryMs: 0 };
    return this.link.connection.send(`/v1/approvals/${encodeURIComponent(id)}`, request);
  }

  /**
   * Puts a function behind the gate. The wrapper takes the model's arguments, as an object or as JSON text, and
   * gives the function's `output` with the `content` for the model. It throws a `ToolError` if the call is
   * rejected or the function throws, and a `ToolgateError` only if the function has not run.
   */
  wrap<Input, Output>(
    tool: ToolDefinition<Input>,
    run: (input: Input, options: RunOptions) => Output,
  ): (args?: unknown, options?: RunOptions) => Promise<{ output: Awaited<Output>; content: string }> {
    if (Object.prototype.toString.call(run).includes("GeneratorFunction")) {
      throw new TypeError(`toolgate cannot wrap '${tool.name}': a generator does its work after it has returned`);
    }
    const definition = { ...tool, parameters: toJsonSchema(tool.parameters) };
    return async (args, options = {}) => {
      const execution = await Execution.start(this.link, definition, args, options);
      let output: Awaited<Output>;
      try {
        output = await run(await parse(tool.parameters, execution.call.arguments), options);
      } catch (error) {
        throw await execution.failed(error);
      }
      return { output, content: await execution.succeeded(output) };
    };
  }
}
