//! What is stored of a call that a limit refuses, and a key's cap on waiting calls.

use futures_util::future::join_all;

use super::*;

fn assert_abridged(call: &Value, arguments: &Value) {
    let (sent, kept) = (
        arguments.to_string(),
        call["sent_arguments"].as_str().unwrap(),
    );
    assert_eq!(call["error"]["code"], "RATE_LIMITED");
    assert_eq!(call["sent_arguments_bytes"], sent.len());
    assert!((4090..=4096).contains(&kept.len()) && sent.starts_with(kept));
    assert!(call.to_string().len() < 6 * KIB);
}

#[tokio::test]
async fn a_call_past_its_keys_rate_limit_keeps_only_the_start_of_its_arguments() {
    let gate = two_agents("rate_limit = { calls = 1, per_ms = 3_600_000 }")
        .start()
        .await;
    gate.register("note", json!({})).await;
    let (greedy, arguments) = (gate.key("greedy"), json!({"text": "你".repeat(100 * KIB)}));
    assert_eq!(
        greedy.call("note", json!({})).await.gist(),
        (200, "cleared")
    );
    let call = json!({"name": "note", "arguments": arguments});
    let keyed = greedy.clone().header("idempotency-key", "k");
    assert_eq!(
        keyed.post("/v1/calls", &call).await.id(),
        keyed.post("/v1/calls", &call).await.id()
    );
    greedy.post("/v1/batches", json!({"calls": [call]})).await;
    let tool = json!({"description": "d".repeat(100 * KIB)});
    greedy
        .post(
            "/v1/calls",
            json!({"name": "own", "arguments": arguments, "tool": tool}),
        )
        .await;
    let refused = trail(&gate, "status=rejected").await;
    assert_eq!(refused.len(), 3);
    refused
        .iter()
        .for_each(|call| assert_abridged(call, &arguments));

    let long_id = json!({"calls": [{"name": "note", "id": "i".repeat(100 * KIB)}]});
    assert_eq!(
        greedy.post("/v1/batches", long_id).await.gist(),
        (413, "TOO_LARGE")
    );
    greedy.call("note", json!({"short": true})).await;
    let short = &trail(&gate, "").await[0];
    assert_eq!(short["sent_arguments"], json!({"short": true}));
    assert!(short.get("sent_arguments_bytes").is_none());
}

#[tokio::test]
async fn so_does_one_past_its_tools_unless_an_approver_has_seen_it() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let tool = json!({
        "executor": executor.at("/"),
        "rate_limit": {"calls": 1, "per_ms": 3_600_000},
        "approval": {"unless": {"required": ["text"]}},
    });
    gate.register("pay", tool).await;
    let (agent, arguments) = (gate.agent(), sized(100 * KIB));
    assert_eq!(
        agent.call("pay", arguments.clone()).await.gist(),
        (200, "succeeded")
    );
    agent.call("pay", arguments.clone()).await;
    agent
        .post(
            "/v1/batches",
            json!({"calls": [{"name": "pay", "arguments": arguments}]}),
        )
        .await;
    let seen = json!({"memo": "m".repeat(100 * KIB)});
    let held = agent.call("pay", seen.clone()).await;
    gate.approver().approve(&held).await;
    assert_eq!(agent.outcome(&held).await.gist(), (200, "RATE_LIMITED"));

    let refused = trail(&gate, "status=rejected").await;
    assert!(refused.len() == 3 && refused[0]["sent_arguments"] == seen);
    refused[1..]
        .iter()
        .for_each(|call| assert_abridged(call, &arguments));
}

async fn assert_capped(gates: &[&Gate]) {
    let (gate, executor) = (gates[0], Executor::start().await);
    gate.register("pay", json!({"approval": {}})).await;
    gate.register("read", json!({"executor": executor.at("/")}))
        .await;
    let clients: Vec<_> = gates
        .iter()
        .cycle()
        .take(40)
        .map(|it| it.key("greedy"))
        .collect();
    let replies = join_all(clients.iter().map(|client| client.call("pay", json!({})))).await;
    let (held, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 202);
    assert_eq!(held.len(), 5);
    for reply in refused {
        assert_eq!(reply.gist(), (200, "RATE_LIMITED"));
        assert!(reply.content().contains("no more than 5 calls waiting"));
    }

    let greedy = &clients[0];
    assert_eq!(
        greedy.call("read", json!({})).await.gist(),
        (200, "succeeded")
    );
    assert_eq!(gate.key("other").call("pay", json!({})).await.status, 202);
    for call in &held[..2] {
        gate.approver().approve(call).await;
    }
    let batch = greedy.post("/v1/batches", turn("read", 3)).await;
    let statuses = [0, 1, 2].map(|position| &batch["calls"][position]["status"]);
    assert_eq!(statuses, ["succeeded", "succeeded", "rejected"]);
}

#[tokio::test]
async fn a_key_has_no_more_calls_held_or_queued_than_its_cap() {
    assert_capped(&[&two_agents("max_pending = 5").start().await]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_share_that_cap() {
    let one = two_agents("max_pending = 5").start().await;
    let config = std::fs::read_to_string(one.setup.path("toolgate.toml")).unwrap();
    let other = one.setup.replica().config(&config).start().await;
    assert_capped(&[&one, &other]).await;
}
