//! `?withdraw_after=`, and cancelling a batch.

use super::*;
use crate::batches::outcomes;

fn turn() -> Value {
    json!({"calls": [{"name": "mail"}, {"name": "pay"}, {"name": "mail", "arguments": {"n": 2}}, {"name": "pay", "arguments": {"n": 3}}]})
}

const CUT_SHORT: [&str; 4] = ["succeeded", "CANCELLED", "CANCELLED", "CANCELLED"];

#[tokio::test]
async fn a_call_is_withdrawn_once_its_agent_has_left_and_only_if_it_asked() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor).await;
    let (patient, call) = (hold(&gate, "").await, hold(&gate, "withdraw_after=3").await);
    let wait = open(
        &gate,
        "GET",
        &format!("/v1/calls/{}?wait=300", call.id()),
        "",
    )
    .await;
    outlast(&gate, 4).await;
    assert_eq!(shown(&gate, call.id()).await["status"], "pending_approval");
    drop(wait);
    await_withdrawal(&gate, call.id()).await;
    assert_eq!(
        gate.approver().approve(&call).await.gist(),
        (409, "ALREADY_DECIDED")
    );
    assert_eq!(
        shown(&gate, patient.id()).await["status"],
        "pending_approval"
    );
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn polling_keeps_a_call_held() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor).await;
    let call = hold(&gate, "withdraw_after=3").await;
    let is_ended = async || {
        (gate
            .agent()
            .get(&format!("/v1/calls/{}", call.id()))
            .await
            .status
            != 202)
            .then_some(())
    };
    tokio::select! {
        () = outlast(&gate, 4) => {}
        () = eventually("nothing", is_ended) => panic!("it was withdrawn"),
    }
}

#[tokio::test]
async fn a_batch_loses_every_unsent_call_with_its_held_one() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor).await;
    let batch = gate
        .agent()
        .post("/v1/batches?withdraw_after=1", turn())
        .await;
    let ended = gate
        .approver()
        .get(&format!("/v1/batches/{}?wait=50", batch.id()))
        .await;
    assert_eq!(outcomes(&ended), CUT_SHORT);
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn its_agent_can_cancel_a_batch_without_releasing_the_next_call() {
    let executor = Executor::start().await;
    let setup = Setup::new().config("keys.other = { role = 'agent', token = 'other-token' }");
    let gate = gate_with(setup, &executor).await;
    let batch = gate.agent().post("/v1/batches", turn()).await;
    let path = format!("/v1/batches/{}/cancel", batch.id());
    assert_eq!(gate.key("other").post(&path, "").await.status, 404);
    assert_eq!(gate.approver().post(&path, "").await.status, 403);
    for _ in 0..2 {
        assert_eq!(outcomes(&gate.agent().post(&path, "").await), CUT_SHORT);
    }
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn an_approved_call_is_not_withdrawn() {
    let executor = Executor::start().await;
    let gate = gate_with(Setup::new(), &executor).await;
    gate.register(
        "slow",
        json!({"executor": executor.at("/blocked"), "approval": {}}),
    )
    .await;
    let call = gate
        .agent()
        .post("/v1/calls?withdraw_after=3", json!({"name": "slow"}))
        .await;
    gate.approver().approve(&call).await;
    outlast(&gate, 4).await;
    executor.release();
    assert_eq!(gate.agent().outcome(&call).await.gist(), (200, "succeeded"));
}

#[tokio::test]
async fn the_time_that_the_gate_was_down_does_not_count() {
    let executor = Executor::start().await;
    let mut gate = gate_with(Setup::new(), &executor).await;
    let call = hold(&gate, "withdraw_after=3").await;
    gate.kill();
    gate.setup
        .run_sql("UPDATE presence SET seen_at = 0, due_at = 0");
    let back = jiff::Timestamp::now();
    gate.restart().await;
    await_withdrawal(&gate, call.id()).await;
    let ended = time(&shown(&gate, call.id()).await["ended_at"]);
    assert!(ended.duration_since(back).as_secs() >= 3, "{back} {ended}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_wait_at_one_replica_holds_off_another_until_that_replica_dies() {
    let (setup, executor) = (Setup::new(), Executor::start().await);
    let mut near = setup.replica().start().await;
    let far = gate_with(setup, &executor).await;
    let call = hold(&far, "withdraw_after=3").await;
    let _wait = open(
        &near,
        "GET",
        &format!("/v1/calls/{}?wait=300", call.id()),
        "",
    )
    .await;
    outlast(&far, 5).await;
    assert_eq!(shown(&far, call.id()).await["status"], "pending_approval");
    near.kill();
    await_withdrawal(&far, call.id()).await;
}

#[tokio::test]
async fn the_record_of_an_agents_presence_goes_with_its_call() {
    let executor = Executor::start().await;
    let gate = gate_with(
        Setup::new().on_sqlite().env("TOOLGATE_RETENTION_MS", "1"),
        &executor,
    )
    .await;
    let kept = hold(&gate, "").await;
    gate.agent()
        .post("/v1/calls?withdraw_after=1", json!({"name": "pay"}))
        .await;
    gate.agent()
        .post("/v1/batches?withdraw_after=1", turn())
        .await;
    let database = rusqlite::Connection::open(gate.setup.path("toolgate.db")).unwrap();
    let ids = || {
        database.query_row("SELECT group_concat(id) FROM presence", [], |row| {
            row.get::<_, String>(0)
        })
    };
    eventually("the purge", async || {
        (ids().unwrap() == kept.id()).then_some(())
    })
    .await;
}

#[tokio::test]
async fn seconds_out_of_range_are_refused() {
    let gate = Gate::start().await;
    for path in ["/v1/calls", "/v1/batches", "/mcp"] {
        for query in [
            "withdraw_after=0",
            "withdraw_after=-1",
            "withdraw_after=NaN",
            "withdraw_after=86401",
            "wait=86401",
        ] {
            let reply = gate
                .agent()
                .post(&format!("{path}?{query}"), json!({}))
                .await;
            assert!(
                reply.status == 400 && reply.text.contains("expected seconds"),
                "{reply:?}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_wait_at_a_replica_that_is_shutting_down_still_counts() {
    let (setup, executor) = (Setup::new(), Executor::start().await);
    let near = setup.replica().start().await;
    let far = gate_with(setup, &executor).await;
    far.register("slow", json!({"executor": executor.at("/blocked")}))
        .await;
    let turn = json!({"calls": [{"name": "slow"}, {"name": "pay"}]});
    let (agent, path) = (near.agent(), "/v1/batches?wait=50&withdraw_after=3");
    let meanwhile = async {
        executor.received(1).await;
        near.signal("TERM");
        outlast(&far, 5).await;
        executor.release();
    };
    let (batch, ()) = tokio::join!(agent.post(path, turn), meanwhile);
    assert_eq!(outcomes(&batch), ["succeeded", "pending_approval"]);
}
