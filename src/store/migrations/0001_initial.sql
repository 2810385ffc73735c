-- Runs on both databases. `KEY_TEXT` stands for text that sorts by its bytes.
-- Times are milliseconds since 1970. JSON is kept as text, so that its digits and order survive.

-- One row, which counts the changes to `tools`.
CREATE TABLE catalog (revision BIGINT NOT NULL);
INSERT INTO catalog VALUES (0);

-- A deleted tool keeps its row, without a definition: replicas learn of the deletion from it, and
-- the name's versions never repeat.
CREATE TABLE tools (
    name KEY_TEXT NOT NULL PRIMARY KEY,
    version BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    -- The MCP server whose own definition is pinned here; NULL for a tool from the API.
    upstream TEXT,
    definition TEXT
);
CREATE INDEX tools_by_revision ON tools (revision);

-- Tools from files stay in their files; only their versions are counted here.
CREATE TABLE file_tools (
    name KEY_TEXT NOT NULL PRIMARY KEY,
    version BIGINT NOT NULL,
    digest TEXT NOT NULL
);

CREATE TABLE batches (
    id KEY_TEXT NOT NULL PRIMARY KEY,
    agent KEY_TEXT NOT NULL,
    idempotency_key KEY_TEXT,
    fingerprint TEXT,
    format TEXT NOT NULL,
    call_references TEXT NOT NULL
);
CREATE UNIQUE INDEX batches_by_key ON batches (agent, idempotency_key) WHERE idempotency_key IS NOT NULL;

-- Long values come last, so that SQLite reads the short ones without following overflow pages.
CREATE TABLE calls (
    id KEY_TEXT NOT NULL PRIMARY KEY,
    agent KEY_TEXT NOT NULL,
    name KEY_TEXT NOT NULL,
    state KEY_TEXT NOT NULL,
    step BIGINT NOT NULL,
    -- On the database's clock: when a held call expires, or a claim's lease runs out.
    due_at BIGINT,
    claim BIGINT,
    attempts BIGINT NOT NULL,
    tool_version BIGINT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    decided_at BIGINT,
    started_at BIGINT,
    ended_at BIGINT,
    batch_id KEY_TEXT,
    batch_position BIGINT,
    sequential BIGINT,
    idempotency_key KEY_TEXT,
    fingerprint TEXT,
    filter_name TEXT,
    traceparent TEXT,
    decision TEXT,
    resolution TEXT,
    repairs TEXT,
    error TEXT,
    sent TEXT NOT NULL,
    -- Empty when equal to `sent`; NULL when that could not be read.
    arguments TEXT,
    output TEXT,
    mcp_result TEXT
);
CREATE UNIQUE INDEX calls_by_key ON calls (agent, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX calls_by_batch ON calls (batch_id, batch_position) WHERE batch_id IS NOT NULL;
CREATE INDEX calls_by_decision ON calls (decided_at, id) WHERE decided_at IS NOT NULL;
CREATE INDEX calls_open ON calls (state, due_at) WHERE state = 'pending_approval' OR state = 'queued' OR state = 'running';

-- One index for each choice of the listings' filters. A key is one joined text, so that no planner
-- can prefer another index. Calls on the move are left out: most calls enter each index just once.
CREATE INDEX calls_by_state ON calls ((state || ' ' || id))
    WHERE state <> 'queued' AND state <> 'running';
CREATE INDEX calls_by_agent ON calls ((state || ' ' || agent || ' ' || id))
    WHERE state <> 'queued' AND state <> 'running';
CREATE INDEX calls_by_name ON calls ((state || ' ' || name || ' ' || id))
    WHERE state <> 'queued' AND state <> 'running';
CREATE INDEX calls_by_agent_and_name ON calls ((state || ' ' || agent || ' ' || name || ' ' || id))
    WHERE state <> 'queued' AND state <> 'running';
