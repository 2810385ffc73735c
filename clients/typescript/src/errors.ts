import type { Call } from "./types.js";

/** The gate refused a request, could not be reached, or gave an answer that makes no sense. */
export class ToolgateError extends Error {
  override name = "ToolgateError";

  constructor(
    message: string,
    /** The `code` of the gate's problem, or else `UNREACHABLE` or `UNEXPECTED_ANSWER`. */
    readonly code: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A call was rejected, or its function threw `cause`. The message is for the model. */
export class ToolError extends Error {
  override name = "ToolError";

  constructor(
    message: string,
    /** The call, as the gate last showed it. */
    readonly call: Call,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
