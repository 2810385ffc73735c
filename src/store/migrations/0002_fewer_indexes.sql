-- Every call paid for these two. A listing that names no agent merges the agents' own instead.
DROP INDEX calls_by_state;
DROP INDEX calls_by_name;

-- The inbox reads this every second, so it is spared the merge.
CREATE INDEX calls_held ON calls ((id || '')) WHERE state || '' = 'pending_approval';
