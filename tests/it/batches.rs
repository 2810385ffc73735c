//! A turn's calls as one batch, whatever its format.

use crate::support::*;

const BATCHES: &str = "/v1/batches";

/// One call to each of `names`, whose argument `n` is its position.
fn turn(names: &[&str]) -> Value {
    let call = |(n, name)| json!({"name": name, "arguments": {"n": n}});
    json!({"calls": names.iter().enumerate().map(call).collect::<Vec<_>>()})
}

/// Each call's error code, or else its status.
pub fn outcomes(batch: &Reply) -> Vec<&str> {
    let calls = batch["calls"]
        .as_array()
        .unwrap_or_else(|| panic!("no calls in {batch:?}"));
    calls
        .iter()
        .filter_map(|call| call["error"]["code"].as_str().or(call["status"].as_str()))
        .collect()
}

fn answered(batch: &Reply) -> Vec<&str> {
    batch["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|message| message["name"].as_str())
        .collect()
}

fn positions_sent(executor: &Executor) -> Vec<Value> {
    executor
        .arguments()
        .iter()
        .map(|arguments| arguments["n"].clone())
        .collect()
}

async fn ended(gate: &Gate, batch: &Reply) -> Reply {
    let reply = gate
        .agent()
        .get(&format!("{BATCHES}/{}?wait=50", batch.id()))
        .await;
    assert_eq!(
        (reply.status, &reply["done"]),
        (200, &json!(true)),
        "{reply:?}"
    );
    reply
}

async fn decide(gate: &Gate, batch: &Reply, position: usize, decision: &str) {
    let path = format!(
        "/v1/approvals/{}",
        batch["calls"][position]["id"].as_str().unwrap()
    );
    let reply = gate
        .approver()
        .post(&path, json!({"decision": decision}))
        .await;
    assert!(reply.status < 300, "{reply:?}");
}

async fn start(setup: Setup) -> (Gate, Executor) {
    let (gate, executor) = (setup.start().await, Executor::start().await);
    let tools = json!({"defaults": {"executor": executor.at("/run")}, "tools": [
        {"name": "quick"},
        {"name": "slow", "executor": executor.at("/blocked")},
        {"name": "broken", "executor": executor.at("/status/500")},
        {"name": "strict", "parameters": {"required": ["missing"]}},
        {"name": "ordered", "sequential": true},
        {"name": "guarded", "approval": {}},
    ]});
    assert_eq!(gate.admin().post("/v1/tools", tools).await.status, 200);
    (gate, executor)
}

#[tokio::test]
async fn one_bad_call_never_spoils_the_others() {
    let (gate, executor) = start(Setup::new()).await;
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let unreadable = [
        r#"{"a":1,"a":2}"#,
        r#"{"a":"\ud800"}"#,
        r#""{\"a\":""#,
        &deep,
    ];
    let calls = unreadable
        .map(|arguments| format!(r#"{{"name":"quick","arguments":{arguments}}}"#))
        .join(",");
    let digits = r#"{"n":12345678901234567890123.10}"#;
    let others = r#"{"name":"absent"},{"name":"a\u0000"},{},{"name":"strict"},{"name":"broken"}"#;
    let body = format!(r#"{{"calls":[{calls},{others},{{"name":"quick","arguments":{digits}}}]}}"#);

    let batch = gate.agent().post(BATCHES, body).await;
    let expected = [
        ["ARGUMENTS_PARSE_ERROR"; 4].as_slice(),
        &["UNKNOWN_TOOL"; 3],
        &["VALIDATION_ERROR", "EXECUTION_FAILURE", "succeeded"],
    ];
    assert_eq!((batch.status, outcomes(&batch)), (200, expected.concat()));
    let deliveries = executor.deliveries();
    assert_eq!(deliveries.len(), 2);
    assert!(
        deliveries
            .iter()
            .any(|delivery| delivery.text.contains(digits)),
        "{deliveries:?}"
    );
}

#[tokio::test]
async fn calls_run_together_and_are_answered_in_order() {
    let (gate, executor) = start(Setup::new()).await;
    let names = ["slow", "slow", "quick"];
    let batch = gate.agent().post("/v1/batches?wait=0", turn(&names)).await;
    assert_eq!(batch.status, 202);
    executor.received(3).await;
    executor.release();
    assert_eq!(answered(&ended(&gate, &batch).await), names);
}

#[tokio::test]
async fn one_sequential_tool_makes_the_whole_turn_run_in_order() {
    let (gate, executor) = start(Setup::new()).await;
    let batch = gate
        .agent()
        .post(
            "/v1/batches?wait=0",
            turn(&["slow", "broken", "strict", "ordered", "quick"]),
        )
        .await;
    executor.received(1).await;
    // A later batch has come and gone, so these calls have had their chance to jump the queue.
    gate.agent()
        .post(
            BATCHES,
            json!({"calls": [{"name": "quick", "arguments": {"n": 9}}]}),
        )
        .await;
    executor.release();
    ended(&gate, &batch).await;
    assert_eq!(positions_sent(&executor), [0, 9, 1, 3, 4]);
}

#[tokio::test]
async fn a_held_batch_is_accepted_and_survives_a_crash() {
    let (mut gate, executor) = start(Setup::new()).await;
    let batch = gate
        .agent()
        .post(BATCHES, turn(&["guarded", "quick", "guarded"]))
        .await;
    assert_eq!((batch.status, &batch["done"]), (202, &json!(false)));
    assert_eq!(
        batch.headers["location"],
        format!("{BATCHES}/{}", batch.id())
    );
    assert_eq!(
        outcomes(&batch),
        ["pending_approval", "succeeded", "pending_approval"]
    );
    assert!(answered(&batch).is_empty());

    gate.restart().await;
    decide(&gate, &batch, 0, "approve").await;
    decide(&gate, &batch, 2, "deny").await;
    let batch = ended(&gate, &batch).await;
    assert_eq!(
        outcomes(&batch),
        ["succeeded", "succeeded", "APPROVAL_DENIED"]
    );
    assert_eq!(answered(&batch), ["guarded", "quick", "guarded"]);
    assert_eq!(positions_sent(&executor), [1, 0]);
}

#[tokio::test]
async fn a_sequential_batch_keeps_its_order_across_approvals_and_a_crash() {
    let (mut gate, executor) = start(Setup::new()).await;
    let batch = gate
        .agent()
        .post(BATCHES, turn(&["ordered", "guarded", "guarded", "quick"]))
        .await;
    assert_eq!(batch.status, 202);
    let path = format!(
        "/v1/approvals/{}?wait=0",
        batch["calls"][2]["id"].as_str().unwrap()
    );
    assert_eq!(
        gate.approver()
            .post(&path, json!({"decision": "approve"}))
            .await
            .status,
        202
    );

    gate.restart().await;
    assert_eq!(positions_sent(&executor), [0]);
    decide(&gate, &batch, 1, "approve").await;
    ended(&gate, &batch).await;
    assert_eq!(positions_sent(&executor), [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_provider_id_that_another_turn_or_other_arguments_repeat_is_a_separate_call() {
    let (gate, executor) = start(Setup::new()).await;
    let call = |arguments| json!({"id": "quick:0", "type": "function", "function": {"name": "quick", "arguments": arguments}});
    let message = json!({"role": "tool", "tool_call_id": "quick:0", "content": Executor::ANSWER});
    for _ in 0..2 {
        let turn = json!({"tool_calls": [call("{}"), call(r#"{"n":1}"#)]});
        let batch = gate.agent().post("/v1/batches?format=openai", turn).await;
        assert_eq!(batch["messages"], json!([message, message]));
    }
    assert_eq!(executor.deliveries().len(), 4);
}

#[tokio::test]
async fn an_idempotency_key_covers_the_whole_batch() {
    let (mut gate, executor) = start(Setup::new()).await;
    let body = turn(&["quick", "broken"]);
    let agent = gate.agent().header("idempotency-key", "turn-1");
    let (first, racing) = tokio::join!(agent.post(BATCHES, &body), agent.post(BATCHES, &body));
    assert_eq!((first.status, &first.body), (200, &racing.body));

    gate.restart().await;
    let agent = gate.agent().header("idempotency-key", "turn-1");
    assert_eq!(agent.post(BATCHES, &body).await.body, first.body);
    assert_eq!(
        agent.post(BATCHES, turn(&["quick"])).await.gist(),
        (422, "IDEMPOTENCY_KEY_REUSED")
    );
    assert_eq!(executor.deliveries().len(), 2);
}

#[tokio::test]
async fn the_agent_answers_cleared_calls_itself() {
    let (gate, _executor) = start(Setup::new()).await;
    gate.register("local", json!({})).await;
    let batch = gate.agent().post(BATCHES, turn(&["local", "quick"])).await;
    assert_eq!(
        (outcomes(&batch), answered(&batch)),
        (vec!["cleared", "succeeded"], vec!["quick"])
    );
    assert_eq!(batch["calls"][0]["arguments"], json!({"n": 0}));
}

#[tokio::test]
async fn a_turn_past_the_limit_is_refused_whole() {
    let (gate, executor) = start(Setup::new()).await;
    let refused = gate.agent().post(BATCHES, turn(&["quick"; 129])).await;
    assert_eq!(refused.gist(), (413, "TOO_LARGE"));
    assert_eq!(
        outcomes(&gate.agent().post(BATCHES, turn(&["quick"; 128])).await),
        ["succeeded"; 128]
    );
    assert_eq!(executor.deliveries().len(), 128);
}

#[tokio::test]
async fn a_batch_is_hidden_from_other_agents() {
    let (gate, _executor) =
        start(Setup::new().config("[keys.other]\nrole = 'agent'\ntoken = 'other-token'")).await;
    let path = format!(
        "{BATCHES}/{}",
        gate.agent().post(BATCHES, turn(&["quick"])).await.id()
    );
    assert_eq!(
        gate.key("other").get(&path).await.gist(),
        (404, "NOT_FOUND")
    );
    assert_eq!(gate.agent().get(&path).await.status, 200);
}

#[tokio::test]
async fn a_plan_that_is_made_again_spends_no_rate_limit_twice() {
    let (gate, executor) = start(Setup::new()).await;
    let limit = json!({"calls": 3, "per_ms": 3_600_000});
    let tool = json!({"executor": executor.at("/run"), "rate_limit": limit});
    gate.register("few", tool).await;
    // As another replica would, so that the first commit is refused.
    gate.setup.run_sql(
        "BEGIN; UPDATE catalog SET revision = revision + 1;
        UPDATE tools SET revision = (SELECT revision FROM catalog) WHERE name = 'quick'; COMMIT",
    );
    let calls = turn(&["few", "few", "few", "quick"]);
    let batch = gate.agent().post(BATCHES, calls).await;
    assert_eq!(outcomes(&batch), ["succeeded"; 4]);
}
