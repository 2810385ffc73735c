export { type CallOptions, type ToolDefinition, Toolgate, type ToolgateOptions } from "./client.js";
export { ToolError, ToolgateError } from "./errors.js";
export type { Batch, Call, Context, Decision, Format, RunOptions } from "./types.js";
