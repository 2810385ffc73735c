-- An MCP client's claim to a call's result. Its repeat replaces the row, so there is one for each client.
CREATE TABLE waits (
    id BIGINT NOT NULL PRIMARY KEY,
    agent KEY_TEXT NOT NULL,
    -- Stands for the tool and the arguments that were asked for.
    stem KEY_TEXT NOT NULL,
    call_id KEY_TEXT NOT NULL,
    -- The JSON-RPC id, which a cancellation names.
    request_id KEY_TEXT NOT NULL,
    -- On the database's clock: when the request began, and when it ended or must end.
    opened_at BIGINT NOT NULL,
    closes_at BIGINT NOT NULL,
    answered BIGINT NOT NULL
);
CREATE INDEX waits_by_stem ON waits (agent, stem);
CREATE INDEX waits_by_request ON waits (agent, request_id);

CREATE TABLE cancellations (
    agent KEY_TEXT NOT NULL,
    request_id KEY_TEXT NOT NULL,
    cancelled_at BIGINT NOT NULL
);
CREATE INDEX cancellations_by_request ON cancellations (agent, request_id, cancelled_at);

ALTER TABLE batches ADD COLUMN unhandled TEXT;

-- Earlier formats did not record which namespace a tool was imported from, so it may be any.
UPDATE tools SET definition = '{"namespace":"*",' || substr(definition, 2)
    WHERE upstream IS NULL AND definition IS NOT NULL;
