-- Who the call is for, as JSON, and digests of its `user` and `session`.
ALTER TABLE calls ADD COLUMN context TEXT;
ALTER TABLE calls ADD COLUMN user_digest KEY_TEXT;
ALTER TABLE calls ADD COLUMN session_digest KEY_TEXT;
-- Its rules, needs and approvals, as JSON. NULL if it has none, or is of an earlier format.
ALTER TABLE calls ADD COLUMN review TEXT;
-- The groups whose approvers may see it, as JSON. NULL for all.
ALTER TABLE calls ADD COLUMN audience TEXT;

-- Partial, so that a call without a context enters neither.
CREATE INDEX calls_by_user ON calls ((user_digest || id)) WHERE user_digest IS NOT NULL;
CREATE INDEX calls_by_session ON calls ((session_digest || id)) WHERE session_digest IS NOT NULL;

-- Now also tells which held calls are restricted. A new index would cost every call, and so would a
-- function here: SQLite would then keep a journal for each UPDATE, in case the function fails.
DROP INDEX calls_held;
CREATE INDEX calls_held ON calls ((id || ''), (audience <> '')) WHERE state || '' = 'pending_approval';

-- The rules that applied to each call, enforced or observed.
CREATE TABLE call_rules (
    call_id KEY_TEXT NOT NULL,
    rule KEY_TEXT NOT NULL,
    PRIMARY KEY (call_id, rule)
);
CREATE INDEX call_rules_by_rule ON call_rules ((rule || ' ' || call_id));

-- One row for each rule and value of its `per`. Sums are decimal text, so that they are exact.
CREATE TABLE totals (
    id KEY_TEXT NOT NULL PRIMARY KEY,
    -- Random, so that a total that is purged and made again is not taken for the same.
    generation BIGINT NOT NULL,
    -- Counts its entries.
    sequence BIGINT NOT NULL,
    -- On the database's clock, and never lower than before: the time of the latest entry.
    entered_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    running_sum TEXT NOT NULL
);
CREATE INDEX totals_by_age ON totals (due_at);

-- One row for each released call. A window's sum is the total's, less that before its first entry.
CREATE TABLE total_entries (
    total_id KEY_TEXT NOT NULL,
    entered_at BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    -- When it leaves the window.
    due_at BIGINT NOT NULL,
    sum_before TEXT NOT NULL,
    PRIMARY KEY (total_id, entered_at, sequence)
);
CREATE INDEX total_entries_by_age ON total_entries (due_at);

CREATE TABLE grants (
    id KEY_TEXT NOT NULL PRIMARY KEY,
    scope KEY_TEXT NOT NULL,
    -- On the database's clock.
    due_at BIGINT NOT NULL,
    uses BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX grants_by_scope ON grants (scope);
CREATE INDEX grants_by_age ON grants (due_at);
