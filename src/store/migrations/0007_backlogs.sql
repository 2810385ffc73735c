-- The size of `raw_arguments`, if only their start is kept.
ALTER TABLE calls ADD COLUMN raw_arguments_bytes BIGINT;

-- By agent, so that the sweep reaches each one's calls without passing another's.
DROP INDEX calls_open;
CREATE INDEX calls_open ON calls (state, agent, due_at) WHERE state = 'pending_approval' OR state = 'queued' OR state = 'running';

ALTER TABLE presence ADD COLUMN agent KEY_TEXT NOT NULL DEFAULT '';
DROP INDEX presence_by_age;
CREATE INDEX presence_by_age ON presence (agent, due_at) WHERE due_at IS NOT NULL;

-- One row for each key with `max_pending`. Commits that add to its calls take turns at that row.
CREATE TABLE backlogs (agent KEY_TEXT NOT NULL PRIMARY KEY);
