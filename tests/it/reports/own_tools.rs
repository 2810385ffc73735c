//! A call that brings its tool's definition.

use super::*;
use crate::notifications::receiver;

#[tokio::test]
async fn the_calls_own_schema_judges_it_and_is_kept() {
    let gate = setup("").start().await;
    let runner = gate.key("runner");
    let invalid = call_own(&runner, "write", bad()).await;
    assert_eq!(invalid.gist(), (200, "VALIDATION_ERROR"));
    let call = call_own(&runner, "write", good()).await;
    assert_eq!(
        (call.gist(), &call["arguments"]),
        ((200, "cleared"), &good())
    );
    let record = stored(&gate, &call).await;
    assert_eq!(
        (&record["tool"], &record["tool_version"]),
        (&own_tool(), &Value::Null)
    );
    assert_eq!(gate.admin().get("/v1/tools").await["tools"], json!([]));
    assert_eq!(
        runner.call("write", good()).await.gist(),
        (200, "UNKNOWN_TOOL")
    );

    let schema = json!({"properties": {"n": {"type": "integer"}}});
    for (repair, gist) in [(json!(null), "VALIDATION_ERROR"), (json!(true), "cleared")] {
        let tool = json!({"description": null, "parameters": schema, "repair": repair});
        let body = json!({"name": "count", "arguments": r#"{"n": "5"}"#, "tool": tool});
        assert_eq!(runner.post("/v1/calls", body).await.gist(), (200, gist));
    }
}

#[tokio::test]
async fn only_a_key_with_own_tools_or_a_gate_without_keys_takes_one() {
    let gate = setup("").start().await;
    for key in ["agent", "admin", "approver"] {
        let refused = call_own(&gate.key(key), "write", good()).await;
        assert_eq!(refused.gist(), (403, "FORBIDDEN"), "{key}");
    }
    assert_eq!(gate.admin().get("/v1/calls").await["calls"], json!([]));

    let open = Setup::without_keys().start().await;
    let agent = open.key("ignored");
    let call = call_own(&agent, "write", good()).await;
    assert_eq!(
        start(&agent, &call, json!({})).await.gist(),
        (202, "running")
    );
    assert_eq!(
        report(&agent, &call, success(1)).await.gist(),
        (200, "succeeded")
    );
}

#[tokio::test]
async fn a_faulty_definition_is_the_programs_error() {
    let gate = setup("").start().await;
    let long = format!("\"{}\"", "x".repeat(129));
    for (name, tool, gist, pointer) in [
        (
            r#""a""#,
            r#"{"parameters": {"type": "strng"}}"#,
            (422, "INVALID_SCHEMA"),
            "/tool/parameters/type",
        ),
        (
            r#""a""#,
            r#"{"executor": {"url": "http://127.0.0.1/"}}"#,
            (400, "INVALID_REQUEST"),
            "/tool/executor",
        ),
        (
            r#""a""#,
            r#"{"repair": "yes"}"#,
            (400, "INVALID_REQUEST"),
            "/tool/repair",
        ),
        (
            r#""a""#,
            r#"{"repair": true, "repair": false}"#,
            (400, "INVALID_REQUEST"),
            "/tool",
        ),
        (r#""a""#, "[]", (400, "INVALID_REQUEST"), "/tool"),
        (r#""""#, "{}", (400, "INVALID_REQUEST"), "/name"),
        (r#""refund\n""#, "{}", (400, "INVALID_REQUEST"), "/name"),
        (&long, "{}", (400, "INVALID_REQUEST"), "/name"),
    ] {
        let body = format!(r#"{{"name": {name}, "tool": {tool}}}"#);
        let reply = gate.key("runner").post("/v1/calls", &body).await;
        assert_eq!(
            (reply.gist(), &reply["pointer"]),
            (gist, &json!(pointer)),
            "{body}"
        );
    }
    assert_eq!(gate.admin().get("/v1/calls").await["calls"], json!([]));
}

#[tokio::test]
async fn a_registered_tool_comes_first_under_its_name_or_alias() {
    let executor = Executor::start().await;
    let gate = setup("").start().await;
    let strict = json!({"parameters": {"required": ["reason"]}, "description": "Registered"});
    gate.register("fs.write", strict).await;
    gate.register("fs.read", json!({"executor": executor.at("/")}))
        .await;
    let runner = gate.key("runner");
    let judged = call_own(&runner, "fs.write", good()).await;
    assert!(judged.content().contains("reason"), "{judged:?}");
    for name in ["fs.read", "fs_read_4074bc02"] {
        let refused = call_own(&runner, name, good()).await;
        assert_eq!(refused.gist(), (409, "TOOL_HAS_EXECUTOR"));
    }
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_filter_hides_a_name_whether_or_not_it_is_registered() {
    let config = "filters.narrow.deny = ['fs.*', 'drop_*']
        keys.narrow = { role = 'agent', token = 'narrow-token', own_tools = true, filter = 'narrow' }";
    let (gate, executor) = (setup(config).start().await, Executor::start().await);
    gate.register("fs.read", json!({"executor": executor.at("/")}))
        .await;
    for name in ["drop_table", "fs.read", "fs_read_4074bc02"] {
        let hidden = call_own(&gate.key("narrow"), name, good()).await;
        assert_eq!(hidden.gist(), (200, "UNKNOWN_TOOL"), "{name}");
    }
    let shown = call_own(&gate.key("narrow"), "write", good()).await;
    assert_eq!(shown.gist(), (200, "cleared"));
}

#[tokio::test]
async fn a_held_call_is_edited_against_its_schema() {
    let mut gate = setup("").start().await;
    let call = call_own(&gate.key("runner"), "refund", good()).await;
    assert_eq!(call.gist(), (202, "pending_approval"));
    gate.restart().await;

    let shown = gate
        .approver()
        .get(&format!("/v1/approvals/{}", call.id()))
        .await;
    assert_eq!(shown["description"], "Writes a file");
    let edit = |arguments| json!({"decision": "approve", "arguments": arguments});
    let refused = gate.approver().decide(&call, edit(bad())).await;
    assert_eq!(refused.gist(), (422, "INVALID_EDIT"));
    let edited = json!({"path": "b.txt", "content": ""});
    gate.approver().decide(&call, edit(edited.clone())).await;
    let cleared = gate.key("runner").outcome(&call).await;
    assert_eq!(
        (cleared.gist(), &cleared["arguments"]),
        ((200, "cleared"), &edited)
    );
    let note = format!("(An approver changed the arguments to: {edited})");
    assert_eq!(cleared["edit_note"], note);
    assert_eq!(
        start(&gate.key("runner"), &call, json!({})).await["arguments"],
        edited
    );
    let ended = report(&gate.key("runner"), &call, success("Done")).await;
    assert_eq!(ended.content(), format!("Done\n{note}"));
}

#[tokio::test]
async fn a_tool_registered_during_the_hold_judges_the_call_but_is_never_sent_it() {
    let (gate, executor) = (setup("").start().await, Executor::start().await);
    let call = call_own(&gate.key("runner"), "refund", good()).await;
    let schema = json!({"properties": {"path": {"const": "a.txt"}}});
    gate.register(
        "refund",
        json!({"parameters": schema, "executor": executor.at("/")}),
    )
    .await;
    let edit = json!({"decision": "approve", "arguments": {"path": "b.txt", "content": ""}});
    assert_eq!(
        gate.approver().decide(&call, edit).await.gist(),
        (422, "INVALID_EDIT")
    );
    assert_eq!(
        gate.approver().approve(&call).await.gist(),
        (200, "cleared")
    );
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_key_that_has_lost_own_tools_is_not_cleared() {
    let mut gate = setup("").start().await;
    let call = call_own(&gate.key("runner"), "refund", good()).await;
    let config = CONFIG.replace("own_tools = true", "own_tools = false");
    std::fs::write(gate.setup.path("toolgate.toml"), config).unwrap();
    gate.restart().await;
    assert_eq!(
        gate.approver().approve(&call).await.gist(),
        (200, "UNKNOWN_TOOL")
    );
}

#[tokio::test]
async fn the_definition_is_part_of_a_repeat() {
    let gate = setup("").start().await;
    let runner = gate.key("runner").header("idempotency-key", "k");
    let ask = async |tool: &str| {
        let body = format!(r#"{{"name": "write", "tool": {tool}}}"#);
        runner.post("/v1/calls", body).await
    };
    let call = ask(r#"{"parameters": {"type": "object", "title": "A"}}"#).await;
    assert_eq!(
        ask(r#"{"parameters":{"title":"A","type":"object"}}"#)
            .await
            .id(),
        call.id()
    );
    for other in ["{}", "null"] {
        assert_eq!(ask(other).await.gist(), (422, "IDEMPOTENCY_KEY_REUSED"));
    }
}

#[tokio::test]
async fn its_name_stays_text_in_slack_and_out_of_the_metrics() {
    let slack = Executor::start().await;
    let config = receiver("chat", &slack.url("/"), "format = 'slack'\non = ['ended']");
    let gate = setup(&config).start().await;
    call_own(&gate.key("runner"), "a` <!channel> `b", good()).await;
    let text = slack.received(1).await[0].body()["text"].to_string();
    assert!(text.contains("`a' &lt;!channel&gt; 'b`"), "{text}");
    let series = r#"toolgate_calls_total{code="",status="cleared",tool=""}"#;
    assert_eq!(gate.metric(series).await, Some(1.0));
}
