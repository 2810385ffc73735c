// The parts of the API's answers that the pages read. openapi.yaml has them in full.

/** JSON as it was written: see json.js. */
type Exact =
  | { kind: "object" | "array"; entries: [string, Exact][] }
  | { kind: "string" | "literal"; text: string };

type Status = "pending_approval" | "running" | "succeeded" | "cleared" | "rejected" | "failed" | "unknown";
type Choice = "approve" | "deny";

/** An issue or a repair. */
interface Remark {
  path: string;
  message: string;
  /** Of an issue. */
  keyword?: string;
  /** Of a repair. */
  kind?: string;
  params?: { key?: string };
  /** `params` as the gate wrote them: see messages.js. */
  exactParams?: Exact;
}

/** One difference that an edit makes. An added value has no `before`, and a removed one no `after`. */
interface Change {
  path: string;
  before?: Exact;
  after?: Exact;
  /** Instead of both, for an object whose keys have changed places. */
  formerOrder?: string[];
}

/** A decision that the page has sent. `by` is null on a server without keys. */
interface Attempt {
  decision: Choice;
  by: string | null;
  reason: string;
  revision: number;
  /** The editor's text, if it approves an edit. */
  edit?: string;
  /** The arguments that would run. */
  runs?: Exact;
}

/** What the page keeps for one call: see drafts.js. */
interface Draft {
  /** The call at the last revision that its approver has read. */
  seen: Call;
  reason: string;
  edit?: string;
  /** The edit that was found valid, and what would run for it. */
  passed?: { edit: string; runs?: Exact };
  /** Why the edit has no verdict. */
  checkFailure?: import("./api.js").Problem;
  attempts: Attempt[];
  /** Of the last attempt. */
  sendFailure?: import("./api.js").Problem;
  /** Whether the gate has shown the call since then. */
  isReadSinceFailure?: boolean;
  isSending?: boolean;
  /** Whether the call was no longer held when it was last read. */
  isSettled?: boolean;
  /** The revision at which the gate last said that it has this key's approval. */
  approvedAt?: number;
  /** Whether the call has not been read since an approval of it was accepted. */
  isJustApproved?: boolean;
}

/** What to show for each `ISSUER#SUBJECT` in an answer. */
interface Named {
  names?: Record<string, string>;
}

/** Who is signed in. `key` is null on a server without keys. */
interface Viewer {
  key: string | null;
  groups: string[];
}

interface Need {
  /** Null for the tool's own approval. */
  rule: string | null;
  message: string | null;
  approvers: string[];
  quorum: number;
  have: number;
  remember_ms?: number;
  grant?: { id: string; by: string };
}

interface Vote {
  by: string;
  at: string;
  reason?: string;
}

interface RuleError {
  rule: string;
  message: string;
}

interface CallError {
  code: string;
  retryable?: boolean;
  message?: string;
  issues?: Remark[];
  omitted_issues?: { count: number };
}

interface Verdict {
  error?: CallError;
  suggestion?: Exact;
  repaired?: Exact;
}

interface Call {
  id: string;
  name: string;
  agent: string;
  description?: string;
  status: Status;
  content: string;
  created_at: string;
  expires_at?: string;
  last_seen_at?: string;
  ended_at?: string;
  cancelled_by?: string;
  resolution?: { by: string; at: string; reason: string | null };
  /** The version that judged it, if the tool has changed since. */
  past_tool?: { description: string | null };
  tool?: object;
  /** None if the agent's own definition judged it. */
  tool_version?: number;
  decision?: { decision: Choice; by: string; at: string; reason: string | null; edited: boolean };
  error?: CallError;
  repairs?: Remark[];
  arguments?: Exact;
  sent?: Exact;
  /** Only a held call has one. */
  verdict?: Verdict;
  context: Record<string, string>;
  needs: Need[];
  approvals: Vote[];
  revision: number;
  edited_by?: string;
  restored?: boolean;
  rules: string[];
  observed_rules: string[];
  rule_errors: RuleError[];
}

interface Row {
  id: string;
  name: string;
  agent: string;
  status: Status;
  code?: string;
  ended_at?: string;
  expires_at: string | null;
  last_seen_at?: string;
  decision: Choice | null;
  decided_by: string | null;
  decided_at: string | null;
  preview: string | null;
  user?: string;
  approved_by?: string[];
  restored?: boolean;
}

interface Related {
  identical: { id: string; status: Status; ended_at: string | null } | null;
  similar: Row[];
}

interface Grant {
  id: string;
  rule: string;
  agent: string;
  tool: string;
  user: string | null;
  session: string;
  by: string;
  call_id: string;
  expires_at: string;
  uses: number;
}

interface Inbox extends Viewer {
  calls: Row[];
  next_cursor: string | null;
  stopped_early: boolean;
  held: number;
  admin: boolean;
  watched: number | null;
  watched_last_seen_at?: string;
  now: string;
}

interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  oneOf?: Schema[];
}

interface Payload {
  $ref?: string;
  description?: string;
  required?: boolean;
  content?: Record<
    string,
    { schema?: Schema; example?: unknown; examples?: Record<string, { summary: string; value: unknown }> }
  >;
}

interface Operation {
  operationId: string;
  tags: string[];
  summary: string;
  description?: string;
  security?: { key?: string[] }[];
  parameters?: { name: string; in: string; required: boolean; description?: string; example?: unknown; schema: Schema }[];
  requestBody?: Payload;
  responses: Record<string, Payload>;
}

interface Route {
  method: string;
  path: string;
  operation: Operation;
}

interface OpenApi {
  info: { version: string; description: string };
  paths: Record<string, Record<string, Operation>>;
  webhooks: OpenApi["paths"];
  "x-placeholders": Record<string, string>;
  components: { schemas: Record<string, Schema>; responses: Record<string, Payload> };
}
