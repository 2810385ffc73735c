//! `last_seen_at`.

use super::*;

async fn last_seen(gate: &Gate, id: &str) -> jiff::Timestamp {
    time(&shown(gate, id).await["last_seen_at"])
}

async fn await_seen_after(gate: &Gate, id: &str, earlier: jiff::Timestamp) -> jiff::Timestamp {
    let probe = async || Some(last_seen(gate, id).await).filter(|seen| *seen > earlier);
    eventually("a later sight of the agent", probe).await
}

#[tokio::test]
async fn only_the_agents_own_reads_count() {
    let executor = Executor::start().await;
    let mut gate = gate_with(Setup::new(), &executor).await;
    let call = hold(&gate, "").await;
    let (id, path) = (call.id(), format!("/v1/calls/{}", call.id()));
    assert_eq!(call["last_seen_at"], Value::Null);
    for client in [gate.approver(), gate.admin()] {
        client.get(&format!("{path}?wait=0.3")).await;
    }
    let created = time(&shown(&gate, id).await["created_at"]);
    assert_eq!(last_seen(&gate, id).await, created);

    gate.agent().get(&path).await;
    let seen = shown(&gate, id).await["last_seen_at"].clone();
    assert!(time(&seen) > created);
    gate.restart().await;
    let inbox = gate.approver().get(&format!("/v1/inbox?watch={id}")).await;
    assert_eq!(
        (
            &inbox["calls"][0]["last_seen_at"],
            &inbox["watched_last_seen_at"]
        ),
        (&seen, &seen)
    );
    assert_eq!(
        gate.approver().get("/v1/approvals").await["calls"][0]["last_seen_at"],
        seen
    );
    assert_eq!(
        gate.approver().approve(&call).await["last_seen_at"],
        Value::Null
    );
}

#[tokio::test]
async fn an_open_wait_for_a_batch_keeps_all_its_calls_fresh_and_unchanged() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor).await;
    let turn = json!({"calls": [{"name": "pay"}, {"name": "pay", "arguments": {"n": 2}}]});
    let batch = gate.agent().post("/v1/batches", turn).await;
    let id = batch["calls"][1]["id"].as_str().unwrap();
    let version =
        async || gate.approver().get(&format!("/v1/inbox?watch={id}")).await["watched"].clone();
    let (before, mut seen) = (version().await, last_seen(&gate, id).await);
    let _wait = open(
        &gate,
        "GET",
        &format!("/v1/batches/{}?wait=300", batch.id()),
        "",
    )
    .await;
    for _ in 0..3 {
        seen = await_seen_after(&gate, id, seen).await;
    }
    assert_eq!(version().await, before);
}

#[tokio::test]
async fn a_read_of_any_call_of_a_batch_counts_for_all() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor).await;
    let turn = json!({"calls": [{"name": "mail"}, {"name": "pay"}]});
    let batch = gate.agent().post("/v1/batches", turn).await;
    let [sent, held] = [0, 1].map(|index| batch["calls"][index]["id"].as_str().unwrap());
    outlast(&gate, 1).await;
    let before = last_seen(&gate, held).await;
    assert_eq!(
        gate.agent().get(&format!("/v1/calls/{sent}")).await.status,
        200
    );
    assert!(last_seen(&gate, held).await > before);
    assert_eq!(shown(&gate, sent).await["last_seen_at"], Value::Null);
}
