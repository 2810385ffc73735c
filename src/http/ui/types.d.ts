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
  /** The arguments that would run, if they were edited. */
  edit?: Exact;
}

interface CallError {
  code: string;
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
  decision?: { decision: Choice; by: string; at: string; reason: string | null; edited: boolean };
  error?: CallError;
  repairs?: Remark[];
  arguments?: Exact;
  sent?: Exact;
  verdict?: Verdict;
}

interface Row {
  id: string;
  name: string;
  agent: string;
  status: Status;
  expires_at: string | null;
  decision: Choice | null;
  decided_by: string | null;
  decided_at: string | null;
  preview: string | null;
}

interface Inbox {
  calls: Row[];
  next_cursor: string | null;
  held: number;
  watched: number | null;
  key: string | null;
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
  content?: Record<string, { schema?: Schema }>;
}

interface Operation {
  operationId: string;
  tags: string[];
  summary: string;
  description?: string;
  security?: object[];
  parameters?: { name: string; in: string; required: boolean; description?: string; schema: Schema }[];
  requestBody?: Payload;
  responses: Record<string, Payload>;
}

interface OpenApi {
  info: { version: string; description: string };
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema>; responses: Record<string, Payload> };
}
