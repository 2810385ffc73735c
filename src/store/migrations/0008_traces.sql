ALTER TABLE calls ADD COLUMN tracestate TEXT;
-- The call's own span, written as a `traceparent`, if traces were on when it arrived.
ALTER TABLE calls ADD COLUMN span TEXT;
-- When its latest hold began.
ALTER TABLE calls ADD COLUMN held_at BIGINT;
