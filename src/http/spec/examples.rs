//! The examples, which follow one tool through the API. `/docs` makes a curl command of each, and
//! tests/e2e/test_docs.py runs them all.

use serde_json::{Map, Value, json};

const TOOL: &str = "create_file";

/// Values that only the reader can know. An example has the name in their place.
pub fn placeholders() -> Value {
    json!({
        "CALL_ID": "The `id` of a call, as `POST /v1/calls` answers it.",
        "HELD_CALL_ID": "The `id` of a call that is `pending_approval`, as `POST /v1/calls` answers it or `GET /v1/approvals` lists it.",
        "CLEARED_CALL_ID": "The `id` of a call that is `cleared`, as one to a tool without an executor is after `POST /v1/approvals/{id}`.",
        "STARTED_CALL_ID": "The `id` of a call that is `running`, after `POST /v1/calls/{id}/start` or an executor's 202.",
        "UNKNOWN_CALL_ID": "The `id` of a call that is `unknown`, from `unknown.latest` of `GET /v1/status`.",
        "BATCH_ID": "The `id` of a batch, as `POST /v1/batches` answers it.",
        "GRANT_ID": "The `id` of a grant, from `GET /v1/grants`.",
        "UPSTREAM": "The `name` of an MCP server, from `GET /v1/upstreams`.",
        "CHANGE_ID": "The `id` of one of that server's `changes`, from `GET /v1/upstreams`.",
        "EXECUTOR_URL": "The address of your own service, which answers the webhook `executor`.",
    })
}

/// Gives an operation its examples, and its path's parameter a description.
pub fn add(path: &str, operation: &mut Value) {
    let id = operation["operationId"].as_str().unwrap_or_default();
    let (subject, bodies) = (subject(path, id), bodies(id));
    let parameters = operation
        .get_mut("parameters")
        .and_then(Value::as_array_mut);
    let in_path = (parameters.into_iter().flatten()).find(|each| each["in"] == "path");
    if let Some((parameter, example)) = in_path.zip(subject) {
        let description = placeholders().get(example).cloned();
        parameter["description"] = description.unwrap_or_else(|| {
            "The tool's name: 1 to 128 letters, digits, underscores, hyphens and dots.".into()
        });
        parameter["example"] = example.into();
    }
    if !bodies.is_empty() {
        let named = bodies.into_iter().map(|(name, summary, value)| {
            (name.into(), json!({ "summary": summary, "value": value }))
        });
        operation["requestBody"]["content"]["application/json"]["examples"] =
            named.collect::<Map<_, _>>().into();
    }
}

/// What a route's path names.
fn subject(path: &str, operation: &str) -> Option<&'static str> {
    Some(match (path.split('/').nth(2)?, operation) {
        (_, "start_call") => "CLEARED_CALL_ID",
        (_, "report_result") => "STARTED_CALL_ID",
        (_, "resolve_call") => "UNKNOWN_CALL_ID",
        (_, "cancel_call" | "decide_call" | "validate_edit") => "HELD_CALL_ID",
        ("calls" | "approvals", _) => "CALL_ID",
        ("batches", _) => "BATCH_ID",
        ("grants", _) => "GRANT_ID",
        ("upstreams", _) => "UPSTREAM",
        ("tools", _) => TOOL,
        _ => return None,
    })
}

/// Each example's name, summary and body.
#[rustfmt::skip]
fn bodies(operation: &str) -> Vec<(&'static str, &'static str, Value)> {
    let schema = json!({
        "type": "object",
        "required": ["path", "content"],
        "properties": { "path": { "type": "string" }, "content": { "type": "string" } },
    });
    let arguments = json!({ "path": "hi.txt", "content": "Hello" });
    let edit = json!({ "path": "notes/hi.txt", "content": "Hello" });
    let call = json!({ "name": TOOL, "arguments": arguments });
    let one = |summary, body| vec![("example", summary, body)];
    match operation {
        "put_tool" => vec![
            ("own", "A tool that needs approval, and that the agent runs itself",
                json!({ "description": "Create a file", "parameters": schema, "approval": {} })),
            ("executor", "The same tool, run by an executor",
                json!({ "description": "Create a file", "parameters": schema, "approval": {}, "executor": { "url": "EXECUTOR_URL" } })),
        ],
        "import_tools" => one("Two tools that both need approval",
            json!({ "tools": [{ "name": "empty_trash" }, { "name": "restart_server" }], "defaults": { "approval": {} } })),
        "tool_impact" => one("Would a stricter schema have refused past calls?",
            json!({ "parameters": { "type": "object", "properties": { "path": { "type": "string", "pattern": "^notes/" } } } })),
        "rule_impact" => one("Which past calls would this rule have denied?",
            json!({ "rules": { "no_scripts": { "tools": [TOOL], "when": "arguments.path.endsWith('.sh')", "then": "deny" } } })),
        "validate_call" => one("Arguments that pass", call),
        "validate_instance" => one("A value that passes",
            json!({ "schema": { "type": "integer", "minimum": 1 }, "instance": 5 })),
        "create_call" => one("A call on behalf of an end user",
            json!({ "name": TOOL, "arguments": arguments, "context": { "user": "u_17", "session": "s9" } })),
        "create_batch" => one("A turn in the `native` format", json!({ "calls": [call] })),
        "start_call" => one("With a minute for the result", json!({ "timeout_ms": 60_000 })),
        "report_result" => one("The tool has run", json!({ "status": "succeeded", "output": { "bytes": 5 } })),
        "resolve_call" => one("It did take effect", json!({ "status": "succeeded", "reason": "The file is there." })),
        "decide_call" => vec![
            ("approve", "Approve", json!({ "decision": "approve" })),
            ("edit", "Approve other arguments", json!({ "decision": "approve", "arguments": edit })),
            ("deny", "Deny", json!({ "decision": "deny", "reason": "Don't write outside notes/." })),
        ],
        "validate_edit" => one("Another path", json!({ "arguments": edit })),
        "serve_mcp" => one("List the tools", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" })),
        "accept_changes" => one("One change", json!({ "changes": ["CHANGE_ID"] })),
        _ => Vec::new(),
    }
}
