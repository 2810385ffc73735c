//! The request that the gate makes of an executor, which no handler describes.

use serde_json::{Value, json};

pub fn executor() -> Value {
    json!({ "post": {
        "operationId": "executor",
        "summary": "What an executor receives and must answer",
        "description": "The gate posts this to a tool's `executor.url` once a call is approved and valid. \
            Run the tool, and answer 200 with its result.\n\n\
            Without a whole answer within `executor.timeout_ms`, 30 seconds unless given, the call is `unknown`. \
            A call is sent once, unless its tool is `idempotent`: then up to twice more after a 5XX or no answer, under the same id.\n\n\
            With `executor.body` set to `arguments`, the body is the bare arguments. With `executor.method`, it is a plain REST call.",
        "security": [],
        "parameters": [
            header("webhook-id", true, "The call's id."),
            header("Idempotency-Key", true, "The call's id again, for services that drop repeats by this header."),
            header("webhook-timestamp", true, "When it was sent, in seconds since 1970."),
            header("webhook-signature", false, "With `executor.secret`, as Standard Webhooks specifies: `v1,` and the base64 of the \
                HMAC-SHA256 of `ID.TIMESTAMP.BODY`. The key is the secret after `whsec_`, decoded from base64. \
                Check it, or anyone who can reach the executor can go round the gate."),
            header("Toolgate-Context", false, "With `executor.forward_context`: the call's context, form-encoded. It is not signed."),
        ],
        "requestBody": { "required": true, "content": { "application/json": {
            "schema": envelope(),
            "example": {
                "id": "call_019b73a2c4d07e5f8a1b2c3d4e5f6a7b",
                "name": "create_file",
                "arguments": { "path": "hi.txt", "content": "Hello" },
                "agent": "agent",
                "context": { "session": "s9", "user": "u_17" },
            },
        } } },
        "responses": {
            "2XX": { "description": "The call has `succeeded`. Its `output` is the body's JSON, or else the body as a string. \
                A body that is too large, or against the tool's `output_schema`, fails it as `OUTPUT_INVALID`." },
            "202": { "description": "With `executor.completion` set to `callback`: the call stays `running`. Send its result to \
                `callback.url`, which is `POST /v1/calls/{id}/result`, with `callback.token` as the key." },
            "3XX": { "description": "Like 4XX. A redirect is not followed." },
            "4XX": { "description": "The call has `failed` with `EXECUTION_FAILURE`. The model reads the body, so say what to change." },
            "5XX": { "description": "Like 4XX, and it counts against the tool's circuit breaker." },
        },
    } })
}

fn header(name: &str, required: bool, description: &str) -> Value {
    json!({ "name": name, "in": "header", "required": required, "description": description, "schema": { "type": "string" } })
}

fn envelope() -> Value {
    let text = |description: &str| json!({ "type": "string", "description": description });
    json!({
        "type": "object",
        "required": ["id", "name", "arguments", "agent"],
        "properties": {
            "id": text("The call's id."),
            "name": text("The tool, so that one address can serve many."),
            "arguments": { "type": "object", "description": "As they passed the tool's schema, after any repair or edit." },
            "agent": text("Who asked: the name of a key, or `ISSUER#SUBJECT`."),
            "context": { "$ref": "#/components/schemas/Context", "description": "Who the call is for, if its agent said so." },
            "callback": {
                "type": "object",
                "description": "Only with `executor.completion` set to `callback`.",
                "required": ["url", "token"],
                "properties": {
                    "url": text("Where to post the result."),
                    "token": text("A key for that request alone."),
                },
            },
        },
    })
}
