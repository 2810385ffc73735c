ALTER TABLE calls ADD COLUMN tracestate TEXT;
-- The call's own span, written as a `traceparent`, if traces were on when it arrived.
ALTER TABLE calls ADD COLUMN span TEXT;
-- When its latest hold began.
ALTER TABLE calls ADD COLUMN held_at BIGINT;

-- At most one row, which says that this database is a copy. A backup of an earlier format has the table already.
CREATE TABLE IF NOT EXISTS restore_mark (
    -- Always 0.
    slot BIGINT NOT NULL PRIMARY KEY,
    -- Random, so that a second restore is told from the first.
    id BIGINT NOT NULL,
    -- The newest call of the copy.
    last_call_id TEXT NOT NULL,
    -- 1 once a start has dealt with all of the copy's open calls.
    is_settled BIGINT NOT NULL
);

-- People who are signed in. `id` is a digest of the cookie, and `subject` is what the issuer said, as JSON.
CREATE TABLE sessions (
    id KEY_TEXT NOT NULL PRIMARY KEY,
    person KEY_TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    subject TEXT NOT NULL
);
CREATE INDEX sessions_by_person ON sessions (person);
CREATE INDEX sessions_by_age ON sessions (due_at);
