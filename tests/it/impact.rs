use crate::support::*;

fn numbers(item: Value) -> Value {
    json!({"properties": {"n": {"type": "array", "items": item}}})
}

async fn impact(gate: &Gate, query: &str, parameters: Value) -> Reply {
    let path = format!("/v1/tools/sum/impact{query}");
    gate.admin()
        .post(&path, json!({"parameters": parameters}))
        .await
}

/// Records `count` calls to `sum`.
async fn record(gate: &Gate, count: usize, arguments: impl Fn(usize) -> Value) {
    let call = |n| json!({"name": "sum", "arguments": arguments(n)});
    let calls: Vec<_> = (0..count).map(call).collect();
    for turn in calls.chunks(128) {
        let turn = json!({"calls": turn});
        assert_eq!(gate.agent().post("/v1/batches", turn).await["done"], true);
    }
}

#[tokio::test]
async fn calls_that_would_now_fail_are_grouped_by_issue() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let parameters = numbers(json!({"type": "integer", "maximum": 100}));
    let tool = json!({"parameters": parameters, "executor": executor.at("/")});
    gate.register("sum", tool).await;
    gate.register("other", json!({})).await;
    let agent = gate.agent();
    let old = agent.call("sum", json!({"n": [1, -1, -2], "id": 1})).await;
    let new = agent.call("sum", json!({"n": [-5]})).await;
    agent.call("sum", json!({"n": [1], "id": 1})).await;
    agent.call("sum", json!({"n": [101], "id": 1})).await;
    agent.call("sum", json!({"n": [[]], "id": 1})).await;
    agent.call("sum", json!("{broken")).await;
    agent.call("other", json!({"n": [-1]})).await;

    let mut proposed = numbers(json!({"type": "integer", "minimum": 0}));
    proposed["required"] = json!(["id"]);
    assert_eq!(
        impact(&gate, "", proposed).await.body,
        json!({
            "limit": 10_000, "truncated": false, "replayed": 5, "skipped": 1,
            "passed": 3, "would_fail": 2, "failed": 2, "would_pass": 1,
            "issues": [
                {"path": "/n/*", "keyword": "minimum", "message": "must be >= 0",
                 "calls": 2, "example_ids": [new.id(), old.id()]},
                {"path": "", "keyword": "required", "message": "must have required property 'id'",
                 "calls": 1, "example_ids": [new.id()]},
            ],
            "issues_truncated": false, "warnings": [],
        })
    );
    assert_eq!(executor.deliveries().len(), 3);
    assert_eq!(agent.get("/v1/tools/sum").await["parameters"], parameters);
}

#[tokio::test]
async fn the_schema_in_force_changes_nothing_even_for_repaired_and_edited_calls() {
    let gate = Gate::start().await;
    let parameters = numbers(json!({"type": "integer"}));
    let tool = json!({"parameters": parameters, "repair": true, "approval": {}});
    gate.register("sum", tool).await;
    let repaired = gate.agent().call("sum", json!({"n": ["1"]})).await;
    let edited = gate.agent().call("sum", json!({"n": [{}]})).await;
    gate.agent().call("sum", json!({"n": [{}]})).await;
    gate.approver().approve(&repaired).await;
    let edit = json!({"decision": "approve", "arguments": {"n": [2]}});
    gate.approver().decide(&edited, edit).await;

    let found = impact(&gate, "", parameters).await;
    let counts = ["passed", "would_fail", "failed", "skipped"].map(|name| &found[name]);
    assert_eq!(counts, [2, 0, 0, 1]);
}

#[tokio::test]
async fn a_call_past_max_pending_has_no_verdict() {
    let key = "keys.few = { role = 'agent', token = 'few-token', max_pending = 1 }";
    let gate = Setup::new().config(key).start().await;
    let parameters = numbers(json!({"type": "integer"}));
    let tool = json!({"parameters": parameters, "approval": {}});
    gate.register("sum", tool).await;
    for code in ["pending_approval", "RATE_LIMITED"] {
        let call = gate.key("few").call("sum", json!({"n": [{}]})).await;
        assert_eq!(call.gist().1, code);
    }
    let found = impact(&gate, "", parameters).await;
    let counts = ["passed", "would_fail", "skipped"].map(|name| &found[name]);
    assert_eq!(counts, [0, 0, 2]);
}

#[tokio::test]
async fn the_calls_the_groups_and_the_examples_are_bounded() {
    let gate = Gate::start().await;
    gate.register("sum", json!({})).await;
    let own_keys = |n| (0..5).map(|k| (format!("k{n}_{k}"), 0)).collect();
    record(&gate, 250, own_keys).await;

    let found = impact(&gate, "", json!({"additionalProperties": false})).await;
    assert_eq!(found["would_fail"], 250);
    assert_eq!(found["issues"].as_array().unwrap().len(), 1000);
    assert_eq!(found["issues_truncated"], true);

    for (query, replayed, truncated) in [("?limit=210", 210, true), ("?limit=250", 250, false)] {
        let found = impact(&gate, query, json!({"required": ["id"]})).await;
        assert_eq!(found["issues"][0]["calls"], replayed);
        assert_eq!(found["truncated"], truncated);
        let examples = found["issues"][0]["example_ids"].as_array().unwrap();
        assert_eq!(examples.len(), 5);
    }
    let later = impact(&gate, "?since=2999-01-01T00:00:00Z", json!({})).await;
    assert_eq!(later["replayed"], 0);
}

#[tokio::test]
async fn a_replay_that_runs_out_of_time_answers_with_what_it_has() {
    let setup = Setup::new().env("TOOLGATE_LIMITS_IMPACT_MS", "1");
    let gate = setup.start().await;
    gate.register("sum", json!({})).await;
    record(&gate, 128, |_| json!({"n": vec![-1; 5000]})).await;
    let found = impact(&gate, "", numbers(json!({"minimum": 0}))).await;
    assert_eq!(found["truncated"], true);
    assert!(found["replayed"].as_u64().unwrap() < 128, "{found:?}");
}

#[tokio::test]
async fn a_request_that_cannot_be_answered_says_why() {
    let gate = Gate::start().await;
    assert_eq!(impact(&gate, "", json!({})).await.status, 404);
    gate.register("sum", json!({})).await;
    assert_eq!(impact(&gate, "?limit=0", json!({})).await.status, 400);
    let refused = impact(&gate, "", json!({"type": "wibble"})).await;
    assert_eq!(refused.status, 422);
    assert!(refused.text.contains("/parameters/type"), "{refused:?}");
    for client in [gate.agent(), gate.approver()] {
        let reply = client.post("/v1/tools/sum/impact", json!({"parameters": {}}));
        assert_eq!(reply.await.status, 403);
    }
}

#[tokio::test]
async fn a_misspelt_keyword_is_warned_of() {
    let gate = Gate::start().await;
    gate.register("sum", json!({})).await;
    let reply = impact(&gate, "", numbers(json!({"maximun": 1}))).await;
    assert!(
        reply["warnings"].to_string().contains("maximum"),
        "{reply:?}"
    );
}
