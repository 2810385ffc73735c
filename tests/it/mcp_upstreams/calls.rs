//! What passes to an upstream and back, and that a call is sent once.

use super::server::{Server, tool};
use super::{connected, in_state, setup};
use crate::mcp_server::{call, decide, held};
use crate::support::*;

#[tokio::test]
async fn blocks_errors_and_digits_pass_through_and_the_callers_key_does_not() {
    let server = Server::start([tool("run")]).await;
    let gate = connected(setup(&server, "headers.x-key = 'for-the-server'")).await;
    let agent = gate.agent();
    let content = json!([
        {"type": "text", "text": "你好", "annotations": {"priority": 0.5}},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "test://a", "text": "embedded"}},
    ]);
    for is_error in [false, true] {
        let result =
            json!({"content": content, "structuredContent": {"n": u128::MAX}, "isError": is_error});
        let passed = call(&agent, "up_run", json!({"result": result})).await;
        for field in ["content", "structuredContent", "isError"] {
            assert_eq!(passed[field], result[field]);
        }
        let reply = agent.call("up_run", json!({"result": result})).await;
        assert!(
            reply
                .content()
                .ends_with("你好\n[image: image/png]\nembedded")
        );
        assert_eq!(reply["ok"], !is_error);
        assert_eq!(reply["output"].is_object(), !is_error);
    }

    let exact = r#"{"n":123456789012345678901234567890.10}"#;
    let body = format!(r#"{{"name":"up_run","arguments":{exact}}}"#);
    assert_eq!(agent.post("/v1/calls", body).await["output"], "run");
    let (headers, text) = server.script().calls.pop().unwrap();
    assert!(text.contains(exact), "{text}");
    assert_eq!(headers["x-key"], "for-the-server");
    assert!(!headers.contains_key("authorization"));
}

#[tokio::test]
async fn both_schemas_are_enforced_and_an_edit_is_told() {
    let mut write = tool("write");
    write["inputSchema"] = create_file_schema();
    let mut count = tool("count");
    count["outputSchema"] = json!({"type": "object", "required": ["n"]});
    let server = Server::start([write, count]).await;
    let more = "tools.write.approval.precheck = true";
    let gate = connected(setup(&server, more)).await;
    let agent = gate.agent();
    let invalid = agent.call("up_write", bad()).await;
    assert_eq!(invalid["error"]["code"], "VALIDATION_ERROR");
    assert!(server.script().calls.is_empty());
    let overruled = call(&agent, "up_count", json!({})).await;
    assert_eq!(overruled["isError"], true);
    assert!(overruled["content"].to_string().contains("OUTPUT_INVALID"));

    let edit = json!({"decision": "approve", "arguments": {"path": "b.txt", "content": ""}});
    let approve = async { decide(&gate, &held(&gate).await[0]["id"], edit).await };
    let (result, ()) = tokio::join!(call(&agent, "up_write", good()), approve);
    assert_eq!(result["content"][0]["text"], "write");
    assert!(result["content"][1]["text"].to_string().contains("b.txt"));
}

#[tokio::test]
async fn a_format_is_asserted_on_arguments_and_not_on_output() {
    let schema =
        json!({"type": "object", "properties": {"at": {"type": "string", "format": "date-time"}}});
    let mut now = tool("now");
    (now["inputSchema"], now["outputSchema"]) = (schema.clone(), schema);
    let server = Server::start([now]).await;
    let gate = connected(setup(&server, "")).await;
    let (agent, naive) = (gate.agent(), json!({"at": "2026-01-02T03:04:05.678901"}));
    let returning =
        |output: &Value| json!({"result": {"content": [], "structuredContent": output}});
    assert_eq!(
        agent.call("up_now", returning(&naive)).await["output"],
        naive
    );
    let mistyped = agent.call("up_now", returning(&json!({"at": 1}))).await;
    assert_eq!(mistyped["error"]["code"], "OUTPUT_INVALID");
    assert_eq!(
        agent.call("up_now", naive).await["error"]["code"],
        "VALIDATION_ERROR"
    );
}

#[tokio::test]
async fn whatever_goes_wrong_a_call_is_sent_once() {
    let server = Server::start([tool("run")]).await;
    let setup = setup(&server, "defaults.breaker.failures = 0");
    let gate = connected(setup.env("TOOLGATE_LIMITS_REPLY_BYTES", "2000")).await;
    let error = |code: i32| json!({"error": {"code": code, "message": "no"}});
    let large = json!({"content": [{"type": "text", "text": "x".repeat(3000)}]});
    let input = json!({"resultType": "input_required", "requestState": "s"});
    let cases = [
        (error(-32602), "EXECUTION_FAILURE"),
        (error(-32603), "EXECUTION_FAILURE"),
        (json!({"result": input}), "EXECUTION_FAILURE"),
        (json!({"result": large}), "OUTPUT_INVALID"),
        (
            json!({"result": {"content": [{"type": "video"}]}}),
            "OUTPUT_INVALID",
        ),
        (json!({"status": 403}), "EXECUTION_FAILURE"),
        (json!({"status": 400}), "OUTCOME_UNKNOWN"),
        (json!({"status": 404}), "EXECUTION_FAILURE"),
        (json!({"status": 502}), "OUTCOME_UNKNOWN"),
        (json!({"stream": ""}), "OUTCOME_UNKNOWN"),
        (
            json!({"stream": "id: 1\nretry: 1\ndata:\n\n"}),
            "OUTCOME_UNKNOWN",
        ),
    ];
    for (index, (arguments, code)) in cases.into_iter().enumerate() {
        in_state(&gate, "connected").await;
        let reply = gate.agent().call("up_run", arguments).await;
        assert_eq!(reply["error"]["code"], code, "case {index}: {reply:?}");
        assert_eq!(server.script().calls.len(), index + 1, "{reply:?}");
        assert!(!reply.text.contains("secret-path"));
    }
}

#[tokio::test]
async fn a_call_past_its_deadline_is_unknown_and_only_an_idempotent_one_is_repeated() {
    let server = Server::start([tool("run"), tool("get")]).await;
    let more = "timeout_ms = 3000\ntools.get.idempotent = true";
    let gate = connected(setup(&server, more)).await;
    let reply = gate.agent().call("up_run", json!({"hang": true})).await;
    assert_eq!(reply["status"], "unknown");
    assert_eq!(server.script().calls.len(), 1);
    gate.agent().call("up_get", json!({"status": 502})).await;
    assert!(server.script().calls.len() > 2);
}

#[tokio::test]
async fn a_server_that_comes_late_or_loses_its_session_is_connected_again() {
    let server = Server::start([tool("run")]).await;
    server.script().is_down = true;
    let more = "defaults.breaker.failures = 0";
    let gate = setup(&server, more).start().await;
    in_state(&gate, "down").await;
    server.script().is_down = false;
    in_state(&gate, "connected").await;

    server.script().session += 1;
    let run = async || gate.agent().call("up_run", json!({})).await;
    assert!(run().await.content().contains("nothing ran"));
    let works = async || (run().await["ok"] == true).then_some(());
    eventually("a new session", works).await;
}

#[tokio::test]
async fn a_call_in_flight_is_not_sent_again_after_the_gate_is_killed() {
    let server = Server::start([tool("run")]).await;
    let mut gate = connected(setup(&server, "")).await;
    let body = json!({"name": "up_run", "arguments": {"hang": true}});
    let keyed = |gate: &Gate| gate.agent().header("idempotency-key", "once");
    keyed(&gate).post("/v1/calls?wait=0", &body).await;
    eventually("the call", async || server.script().calls.first().map(drop)).await;

    gate.restart_past_leases().await;
    in_state(&gate, "connected").await;
    let repeated = keyed(&gate).post("/v1/calls?wait=50", &body).await;
    assert_eq!(repeated["status"], "unknown");
    assert_eq!(server.script().calls.len(), 1);
}

#[tokio::test]
async fn a_malformed_tool_is_named_and_spoils_no_other() {
    let mut quoted = tool("quoted");
    quoted["annotations"] = json!({"readOnlyHint": "true"});
    let server = Server::start([json!({"name": "bare"}), quoted, tool("run")]).await;
    let gate = connected(setup(&server, "")).await;
    assert_eq!(gate.agent().call("up_run", json!({})).await["ok"], true);
    let log = gate.log();
    assert!(
        log.contains("\"bare\"") && log.contains("\"quoted\""),
        "{log}"
    );
}
