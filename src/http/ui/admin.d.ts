// The parts of the API's answers that only the admins' views read.

type Bucket = { since: string } & Record<Status, number>;

interface Stats {
  bucket_ms: number;
  buckets: Bucket[];
  truncated: boolean;
  decisions: { count: number; truncated: boolean; median_ms: number; p90_ms: number; max_ms: number } | null;
}

interface GateStatus {
  database: { state: string; error: string | null };
  breakers: { tool: string; state: "open" | "half_open"; failures: number }[];
  upstreams: { name: string; connected: boolean; error: string | null; changes: number }[];
  backlog: { held: number; queued: number; running: number; truncated: boolean } | null;
  unknown: { count: number; truncated: boolean; latest: { id: string; name: string; agent: string }[] } | null;
}

interface UpstreamChange {
  upstream: string;
  id: string;
  tool: string;
  problem: string | null;
  pinned?: Exact;
  offered?: Exact;
}

interface MistakeGroup extends Remark {
  calls: number;
  example_ids: string[];
}

interface ToolMistakes {
  name: string;
  calls: number;
  invalid: number;
  unknown_tool: number;
  repaired: number;
  issues: MistakeGroup[];
  repairs: MistakeGroup[];
  groups_truncated: boolean;
}

interface Mistakes {
  calls: number;
  since: string | null;
  truncated: boolean;
  tools: ToolMistakes[];
  tools_truncated: boolean;
}

interface Tool {
  name: string;
  version: number;
  source: "api" | "file" | "upstream";
  description: string;
  approval: { required: boolean } | null;
  warnings?: { path: string; message: string }[];
}

interface RuleInForce {
  name: string;
  then: "hold" | "deny";
  mode: "enforce" | "observe" | null;
  /** Its other settings, less those that were left out. */
  terms: Exact;
}

interface ToolChange {
  at: string;
  by: string | null;
  action: "created" | "replaced" | "deleted" | "breaker_reset";
  version: number;
  definition?: Exact;
}

/** A call of the audit trail. */
interface CallRecord extends Call {
  /** All of it, as the gate wrote it. */
  exact: Exact;
}
