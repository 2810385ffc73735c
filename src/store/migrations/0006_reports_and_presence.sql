-- The definition that its agent sent, as JSON.
ALTER TABLE calls ADD COLUMN own_tool TEXT;
-- Who may report its result, as JSON. It holds digests of callback tokens, never the tokens.
ALTER TABLE calls ADD COLUMN reporting TEXT;
ALTER TABLE calls ADD COLUMN withdraw_after_ms BIGINT;

-- When the agent of a held call was last seen. Apart from `calls`, so that noting it rewrites no arguments.
CREATE TABLE presence (
    -- A batch's id, or that of a call outside any.
    id KEY_TEXT NOT NULL PRIMARY KEY,
    seen_at BIGINT NOT NULL,
    withdraw_after_ms BIGINT,
    -- On the database's clock: when its held calls are withdrawn.
    due_at BIGINT
);
CREATE INDEX presence_by_age ON presence (due_at) WHERE due_at IS NOT NULL;
INSERT INTO presence (id, seen_at) SELECT coalesce(batch_id, id), min(created_at) FROM calls
    WHERE state = 'pending_approval' GROUP BY coalesce(batch_id, id);
