//! Each provider's shapes over HTTP. `tests/e2e` checks the same against the real SDKs.

use crate::support::*;

const FORMATS: [&str; 7] = [
    "openai",
    "openai-responses",
    "anthropic",
    "gemini",
    "ollama",
    "mcp",
    "bedrock",
];

/// A whole response that says something, then calls `name` once for each of `calls`, with ids from `c0`.
fn turn(format: &str, name: &str, calls: &[Value]) -> Value {
    let each = |first: Option<Value>, call: &dyn Fn(String, &Value) -> Value| -> Vec<Value> {
        first
            .into_iter()
            .chain(
                calls
                    .iter()
                    .enumerate()
                    .map(|(n, arguments)| call(format!("c{n}"), arguments)),
            )
            .collect()
    };
    match format {
        "openai" => {
            let calls = each(
                None,
                &|id, a| json!({"id": id, "type": "function", "function": {"name": name, "arguments": a.to_string()}}),
            );
            json!({"choices": [{"message": {"role": "assistant", "content": "Hm.", "refusal": null, "tool_calls": calls}}]})
        }
        "openai-responses" => json!({"output": each(Some(json!({"type": "reasoning"})), &|id, a| {
            json!({"type": "function_call", "id": "item", "call_id": id, "name": name, "arguments": a.to_string()})
        })}),
        "anthropic" => {
            json!({"role": "assistant", "content": each(Some(json!({"type": "text", "text": "Hm."})), &|id, a| {
                json!({"type": "tool_use", "id": id, "name": name, "input": a, "caller": null})
            })})
        }
        "gemini" => {
            let parts = each(
                Some(json!({"text": "Hm."})),
                &|id, a| json!({"function_call": {"id": id, "name": name, "args": a}}),
            );
            json!({"candidates": [{"content": {"role": "model", "parts": parts}}]})
        }
        "ollama" => {
            let calls = each(
                None,
                &|id, a| json!({"id": id, "function": {"name": name, "arguments": a}}),
            );
            json!({"message": {"role": "assistant", "thinking": "Hm.", "tool_calls": calls}})
        }
        "bedrock" => {
            let content = each(
                Some(json!({"text": "Hm."})),
                &|id, a| json!({"toolUse": {"toolUseId": id, "name": name, "input": a}}),
            );
            json!({"output": {"message": {"role": "assistant", "content": content}}, "stopReason": "tool_use"})
        }
        _ => json!(each(None, &|id, a| {
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": a}})
        })),
    }
}

/// The messages for a call `c0` to `write` that failed with `error`, and a call `c1` that succeeded.
fn expected_messages(format: &str, error: &Value) -> Value {
    let text = Executor::ANSWER;
    let output: Value = text.parse().unwrap();
    match format {
        "openai" => json!([
            {"role": "tool", "tool_call_id": "c0", "content": error},
            {"role": "tool", "tool_call_id": "c1", "content": text},
        ]),
        "openai-responses" => json!([
            {"type": "function_call_output", "call_id": "c0", "output": error},
            {"type": "function_call_output", "call_id": "c1", "output": text},
        ]),
        "anthropic" => json!([{"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "c0", "content": error, "is_error": true},
            {"type": "tool_result", "tool_use_id": "c1", "content": text, "is_error": false},
        ]}]),
        "gemini" => json!([{"role": "user", "parts": [
            {"functionResponse": {"id": "c0", "name": "write", "response": {"error": error}}},
            {"functionResponse": {"id": "c1", "name": "write", "response": {"output": output}}},
        ]}]),
        "ollama" => json!([
            {"role": "tool", "tool_name": "write", "tool_call_id": "c0", "content": error},
            {"role": "tool", "tool_name": "write", "tool_call_id": "c1", "content": text},
        ]),
        "bedrock" => json!([{"role": "user", "content": [
            {"toolResult": {"toolUseId": "c0", "content": [{"text": error}], "status": "error"}},
            {"toolResult": {"toolUseId": "c1", "content": [{"text": text}], "status": "success"}},
        ]}]),
        _ => json!([
            {"jsonrpc": "2.0", "id": "c0", "result":
                {"resultType": "complete", "content": [{"type": "text", "text": error}], "isError": true}},
            {"jsonrpc": "2.0", "id": "c1", "result":
                {"resultType": "complete", "content": [{"type": "text", "text": text}], "structuredContent": output, "isError": false}},
        ]),
    }
}

async fn start_with(name: &str) -> (Gate, Executor) {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register(
        name,
        json!({"parameters": create_file_schema(), "executor": executor.at("/run")}),
    )
    .await;
    (gate, executor)
}

async fn run(gate: &Gate, format: &str, turn: Value) -> Reply {
    gate.agent()
        .post(&format!("/v1/batches?format={format}"), turn)
        .await
}

async fn list(gate: &Gate, format: &str) -> Value {
    gate.agent()
        .get(&format!("/v1/tools?format={format}"))
        .await["tools"]
        .clone()
}

#[tokio::test]
async fn messages_come_back_in_the_providers_shape() {
    let (gate, executor) = start_with("write").await;
    for format in FORMATS {
        let batch = run(&gate, format, turn(format, "write", &[bad(), good()])).await;
        assert_eq!(
            batch["calls"][0]["error"]["code"], "VALIDATION_ERROR",
            "{batch:?}"
        );
        assert_eq!(
            batch["messages"],
            expected_messages(format, &batch["calls"][0]["content"])
        );
        assert_eq!(
            gate.agent()
                .get(&format!("/v1/batches/{}", batch.id()))
                .await
                .body,
            batch.body
        );
    }
    assert_eq!(executor.arguments(), FORMATS.map(|_| good()));
}

#[tokio::test]
async fn a_turn_in_the_wrong_format_is_named_and_nothing_runs() {
    let (gate, executor) = start_with("write").await;
    for actual in FORMATS {
        for asked in FORMATS
            .into_iter()
            .chain(["native"])
            .filter(|&asked| asked != actual)
        {
            let reply = run(&gate, asked, turn(actual, "write", &[good()])).await;
            assert_eq!(reply.gist(), (400, "WRONG_FORMAT"), "{actual} as {asked}");
            assert!(
                reply
                    .text
                    .contains(&format!("looks like the {actual} format")),
                "{reply:?}"
            );
        }
    }
    let unknown = run(&gate, "claude", json!({})).await;
    assert!(
        unknown.status == 400 && unknown.text.contains("anthropic"),
        "{unknown:?}"
    );
    assert_eq!(
        gate.agent()
            .post("/v1/batches", "{\"calls\": [")
            .await
            .gist(),
        (400, "MALFORMED_JSON")
    );
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_turn_without_calls_is_an_empty_finished_batch() {
    let gate = Gate::start().await;
    for format in FORMATS {
        let batch = run(&gate, &format.to_uppercase(), turn(format, "write", &[])).await;
        assert_eq!(
            (batch.status, &batch.body),
            (
                200,
                &json!({"id": batch.id(), "done": true, "calls": [], "messages": []})
            )
        );
    }
}

#[tokio::test]
async fn a_forbidden_name_is_listed_under_an_alias_that_maps_back() {
    let (gate, executor) = start_with("1.write").await;
    let alias = list(&gate, "anthropic").await[0]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(alias.starts_with("_1_write_"), "{alias}");
    assert_eq!(
        list(&gate, "gemini").await[0]["functionDeclarations"][0]["name"],
        alias
    );
    assert_eq!(list(&gate, "mcp").await[0]["name"], "1.write");
    assert_eq!(
        list(&gate, "bedrock").await,
        json!([{"toolSpec": {"name": alias, "inputSchema": {"json": create_file_schema()}}}])
    );

    let batch = run(&gate, "gemini", turn("gemini", &alias, &[good()])).await;
    assert_eq!(
        batch["messages"][0]["parts"][0]["functionResponse"]["name"],
        alias
    );
    assert_eq!(executor.deliveries()[0].body()["name"], "1.write");
}

#[tokio::test]
async fn what_a_listing_drops_is_still_enforced() {
    let gate = Gate::start().await;
    let branches = json!([{"required": ["a"]}, {"required": ["b"]}]);
    gate.register(
        "either",
        json!({"parameters": {"minProperties": 1, "oneOf": branches}}),
    )
    .await;
    assert_eq!(
        list(&gate, "anthropic").await[0]["input_schema"],
        json!({"minProperties": 1, "type": "object"})
    );
    assert_eq!(
        list(&gate, "mcp").await[0]["inputSchema"]["oneOf"],
        branches
    );
    let batch = run(
        &gate,
        "anthropic",
        turn("anthropic", "either", &[json!({"a": 1, "b": 1})]),
    )
    .await;
    assert_eq!(batch["calls"][0]["error"]["code"], "VALIDATION_ERROR");
}

#[tokio::test]
async fn a_pattern_that_openai_is_not_shown_is_still_enforced() {
    let gate = Gate::start().await;
    let schema = json!({"properties": {"name": {"pattern": r"^\p{L}+$"}}});
    gate.register("greet", json!({"parameters": schema})).await;
    assert_eq!(
        list(&gate, "openai").await[0]["function"]["parameters"]["properties"]["name"],
        json!({"description": r"Must match the regular expression ^\p{L}+$"})
    );
    let calls = [json!({"name": "R2"}), json!({"name": "Åse"})];
    let batch = run(&gate, "openai", turn("openai", "greet", &calls)).await;
    assert_eq!(
        crate::batches::outcomes(&batch),
        ["VALIDATION_ERROR", "cleared"]
    );
}

#[tokio::test]
async fn a_held_bedrock_batch_keeps_its_format_over_a_restart() {
    let (mut gate, executor) = (Gate::start().await, Executor::start().await);
    let tool = json!({"parameters": create_file_schema(), "executor": executor.at("/run"), "approval": {"precheck": true}});
    gate.register("write", tool).await;
    let held = run(&gate, "bedrock", turn("bedrock", "write", &[bad(), good()])).await;
    assert_eq!(held.status, 202);
    gate.restart().await;
    let approval = format!("/v1/approvals/{}", held["calls"][1]["id"].as_str().unwrap());
    gate.approver()
        .post(&approval, json!({"decision": "approve"}))
        .await;
    let batch = gate
        .agent()
        .get(&format!("/v1/batches/{}?wait=30", held.id()))
        .await;
    assert_eq!(
        batch["messages"],
        expected_messages("bedrock", &held["calls"][0]["content"])
    );
}

#[tokio::test]
async fn every_formats_tools_import_with_the_defaults() {
    let (gate, executor) = start_with("write").await;
    let defaults = json!({"executor": executor.at("/run"), "approval": {"precheck": true}});
    for format in FORMATS {
        let tools = list(&gate, format).await;
        gate.admin().delete("/v1/tools/write").await;
        let body = json!({"tools": tools, "defaults": defaults});
        let reply = gate
            .admin()
            .post(&format!("/v1/tools?format={format}"), body)
            .await;
        assert_eq!(
            reply["tools"][0]["parameters"],
            create_file_schema(),
            "{reply:?}"
        );
        assert_eq!(
            gate.agent().call("write", good()).await.gist(),
            (202, "pending_approval")
        );
    }
}

#[tokio::test]
async fn an_import_is_all_or_none() {
    let gate = Gate::start().await;
    for (second, expected) in [
        (
            json!({"name": "b", "input_schema": {"type": "objet"}}),
            (422, "INVALID_SCHEMA"),
        ),
        (
            json!({"type": "function", "function": {"name": "b"}}),
            (400, "WRONG_FORMAT"),
        ),
        (json!({"name": "not a name"}), (400, "INVALID_REQUEST")),
        (json!({"name": "a"}), (400, "INVALID_REQUEST")),
    ] {
        let body = json!({"tools": [{"name": "a", "input_schema": {}}, second]});
        assert_eq!(
            gate.admin()
                .post("/v1/tools?format=anthropic", body)
                .await
                .gist(),
            expected
        );
        assert_eq!(list(&gate, "anthropic").await, json!([]));
    }
}

#[tokio::test]
async fn a_turn_saved_on_windows_reads_the_same() {
    let (gate, _executor) = start_with("write").await;
    let body = format!("\u{feff}{:#}", turn("anthropic", "write", &[good()])).replace('\n', "\r\n");
    let batch = gate
        .agent()
        .post("/v1/batches?format=anthropic", body)
        .await;
    assert_eq!(batch["calls"][0]["status"], "succeeded", "{batch:?}");
}
