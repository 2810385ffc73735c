// A call whose function runs in this process: cleared, started, and reported.

import { randomUUID } from "node:crypto";

import { CALL, isCall, type Link, submit } from "./calls.js";
import type { Connection } from "./connection.js";
import { ToolError, ToolgateError } from "./errors.js";
import { hasRoundedInteger, isObject, toJson, toText } from "./json.js";
import type { Call, RunOptions, ToolOptions } from "./types.js";

export interface Definition extends ToolOptions {
  name: string;
  description?: string;
  parameters: object;
}

export class Execution {
  private constructor(
    private readonly connection: Connection,
    /** The running call, with its final arguments. */
    readonly call: Call,
  ) {}

  /** Returns only if the function may run, once. The caller then reports `succeeded` or `failed`. */
  static async start(link: Link, tool: Definition, args: unknown, options: RunOptions): Promise<Execution> {
    const { name, description, parameters, repair, timeoutMs } = tool;
    const { context, signal } = options;
    const body = { name, arguments: args, tool: { description, parameters, repair } };
    const call = await submit(link, CALL, { body, context, signal });
    if (call.status === "rejected") throw new ToolError(call.content, call);
    if (call.status !== "cleared") {
      throw new ToolgateError(`toolgate answered that the call is ${call.status}, not cleared`, "UNEXPECTED_ANSWER");
    }
    const running = await link.connection.send(pathOf(call, "start"), {
      expect: (answer): answer is Call =>
        isCall(answer) && answer.id === call.id && answer.status === "running" && isObject(answer.arguments),
      body: JSON.stringify({ timeout_ms: timeoutMs }),
      headers: { "Idempotency-Key": randomUUID() },
      signal,
    });
    const execution = new Execution(link.connection, running);
    if (signal?.aborted) {
      await execution.failed("The run was aborted before the function began.");
      signal.throwIfAborted();
    }
    if (hasRoundedInteger(running.arguments)) {
      throw await execution.failed("Nothing ran: an integer is too large for JavaScript to read exactly.");
    }
    return execution;
  }

  /** Returns the text for the model, and never throws. */
  async succeeded(output: unknown): Promise<string> {
    const call = await this.report("succeeded", output);
    return this.withNote(call?.content ?? toText(output));
  }

  /** Returns the error to throw. */
  async failed(cause: unknown): Promise<ToolError> {
    const reason = cause instanceof Error ? cause.message || cause.name : toText(cause);
    const call = await this.report("failed", reason);
    return new ToolError(this.withNote(call?.content ?? reason), call ?? this.call, { cause });
  }

  private withNote(text: string): string {
    const note = this.call.edit_note;
    return note && !text.includes(note) ? `${text}\n${note}` : text;
  }

  /** Returns the ended call if the gate took the whole output. Not abortable, since the function has run. */
  private async report(status: "succeeded" | "failed", output: unknown): Promise<Call | undefined> {
    const path = pathOf(this.call, "result");
    try {
      return await this.connection.send(path, { expect: isCall, body: resultBody(status, output) });
    } catch (error) {
      // The output may be what was refused, as for its size. The outcome is still worth recording.
      const body = resultBody(status, "(The output could not be reported.)");
      const lost = await this.connection.send(path, { expect: isCall, body, retryMs: 0 }).then(
        () => "output",
        () => "result",
      );
      process.emitWarning(`The ${lost} of ${this.call.id} was not recorded: ${String(error)}`, "ToolgateWarning");
      return undefined;
    }
  }
}

function pathOf(call: Call, action: string): string {
  return `${CALL.path}/${encodeURIComponent(call.id)}/${action}`;
}

export function resultBody(status: string, output: unknown): string {
  return `{"status":${JSON.stringify(status)},"output":${toJson(output)}}`;
}
