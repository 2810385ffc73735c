-- `decided_at` is now when a call's hold ended, with a decision or without, so that one index holds the inbox's history.
UPDATE calls SET decided_at = ended_at WHERE expires_at IS NOT NULL AND decided_at IS NULL AND ended_at IS NOT NULL;
