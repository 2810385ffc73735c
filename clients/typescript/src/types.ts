// The gate's shapes, under the gate's own names. openapi.yaml has every field.

/** Who a call is for. `user` and `session` are searchable, and other names are free. */
export type Context = Record<string, string | undefined>;

/** Whose shapes a listing of tools or a model's turn has. */
export type Format = "native" | "openai" | "openai-responses" | "anthropic" | "gemini" | "ollama" | "mcp" | "bedrock";

export interface Call {
  id: string;
  name: string;
  status: "pending_approval" | "running" | "cleared" | "succeeded" | "rejected" | "failed" | "unknown";
  ok: boolean;
  /** Ready to hand to the model. */
  content: string;
  /** The final arguments, after repairs and an approver's edit. */
  arguments?: unknown;
  output?: unknown;
  error?: { code: string; retryable: boolean; retry_after_ms?: number };
  context?: Context;
  decision?: { decision: "approve" | "deny"; by: string; at: string; edited: boolean; reason?: string };
  /** A line that tells the model of an approver's edit. */
  edit_note?: string;
  /** Shown to approvers, who send it back with an approval. */
  revision?: number;
}

export interface Batch<Message = unknown> {
  id: string;
  done: boolean;
  calls: Call[];
  /** To append to the conversation as they are. */
  messages: Message[];
  /** What the program must see to itself. If there is any, the turn is not a final answer. */
  unhandled?: { type: string; id?: string; message: string }[];
}

export interface Decision {
  decision: "approve" | "deny";
  /** The model reads the reason for a denial. */
  reason?: string;
  /** Replaces the call's arguments. */
  arguments?: unknown;
  /** The call's `revision`, as the approver saw it. */
  revision?: number;
  remember?: boolean;
}

export interface RunOptions {
  context?: Context;
  /** Aborting it withdraws what is still held. */
  signal?: AbortSignal;
}

export interface ToolOptions {
  /** Lets the gate repair arguments that have only one reading, such as `"5"` for a number. */
  repair?: boolean;
  /** How long the function may take before the gate records its outcome as unknown. 15 minutes unless given. */
  timeoutMs?: number;
}
