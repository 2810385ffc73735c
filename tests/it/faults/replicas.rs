//! Several processes on one PostgreSQL database.

use futures_util::future::join_all;

use super::relay::{Link, Relay};
use super::*;

/// Started at the same moment, so that they also race to migrate.
async fn pair(setup: Setup) -> (Gate, Gate) {
    tokio::join!(setup.replica().start(), setup.start())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn any_replica_registers_holds_decides_and_waits() {
    let (setup, executor) = (Setup::new(), Executor::start().await);
    let gates = join_all((0..4).map(|_| setup.replica().start())).await;
    gates[0].register("pay", guarded(&executor)).await;
    let call = gates[1].agent().call("pay", json!({})).await;
    assert_eq!(call.gist(), (202, "pending_approval"));
    assert_eq!(
        listed(&gates[2], "/v1/approvals?limit=1").await[0]["id"],
        call.id()
    );

    let (waiting, approver) = (gates[3].agent(), gates[2].approver());
    let (outcome, _) = tokio::join!(waiting.outcome(&call), approver.approve(&call));
    assert_eq!(outcome.gist(), (200, "succeeded"));
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn decisions_racing_on_two_replicas_have_one_winner() {
    let (one, other) = pair(Setup::new()).await;
    assert_one_winner(&[&one, &other]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn one_key_on_two_replicas_makes_one_call() {
    let ((one, other), executor) = (pair(Setup::new()).await, Executor::start().await);
    one.register("pay", json!({"executor": executor.at("/")}))
        .await;
    let clients: Vec<_> = (0..20)
        .flat_map(|key| [&one, &other].map(|gate| keyed(gate, &key.to_string())))
        .collect();
    let replies = join_all(clients.iter().map(|client| client.call("pay", json!({})))).await;
    for twins in replies.chunks(2) {
        assert_eq!(twins[0].gist(), (200, "succeeded"));
        assert_eq!(twins[0].body, twins[1].body);
    }
    assert_eq!(executor.deliveries().len(), 20);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_race_for_queued_calls_send_each_once() {
    let ((one, other), executor) = (pair(Setup::new()).await, Executor::start().await);
    one.register(
        "pay",
        json!({"executor": executor.at("/blocked"), "max_in_flight": 4}),
    )
    .await;
    let batch = one
        .agent()
        .post(
            "/v1/batches?wait=0",
            json!({"calls": vec![json!({"name": "pay"}); 60]}),
        )
        .await;
    // Both replicas have filled their places, and each has all the other calls in hand.
    executor.received(8).await;
    executor.release();
    let batch = other
        .agent()
        .get(&format!("/v1/batches/{}?wait=50", batch.id()))
        .await;
    assert!(
        batch["calls"]
            .as_array()
            .unwrap()
            .iter()
            .all(|call| call["ok"] == true),
        "{batch:?}"
    );
    assert_eq!(executor.deliveries().len(), 60);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tools_registered_at_once_on_two_replicas_all_arrive() {
    let (one, other) = pair(Setup::new()).await;
    let names: Vec<_> = (0..20).map(|number| format!("tool{number}")).collect();
    let gates = [&one, &other];
    join_all(
        names
            .iter()
            .zip(gates.iter().cycle())
            .map(|(name, gate)| gate.register(name, json!({}))),
    )
    .await;
    for gate in gates {
        let count = async || {
            gate.admin().get("/v1/tools").await["tools"]
                .as_array()
                .unwrap()
                .len()
        };
        eventually("all tools", async || (count().await == 20).then_some(())).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn without_hints_no_call_uses_an_old_definition_and_polling_does_the_rest() {
    let (one, executor) = (Gate::start().await, Executor::start().await);
    let (deaf, relay) = Relay::start(one.setup.replica()).await;
    relay.set(Link::Cut);
    deaf.logged("the database is failing").await;
    relay.set(Link::LosesHints);
    await_ready(&deaf).await;

    for version in 0..10 {
        let path = format!("/v{version}");
        one.register("pay", json!({"executor": executor.at(&path)}))
            .await;
        assert_eq!(
            deaf.agent().call("pay", json!({})).await.gist(),
            (200, "succeeded")
        );
        assert_eq!(executor.deliveries()[version].path, path);
    }
    one.register("pay", guarded(&executor)).await;
    let call = deaf.agent().call("pay", json!({})).await;
    assert_eq!(call.gist(), (202, "pending_approval"));
    let (waiting, approver) = (deaf.agent(), one.approver());
    let (outcome, _) = tokio::join!(waiting.outcome(&call), approver.approve(&call));
    assert_eq!(outcome.gist(), (200, "succeeded"));

    one.admin().delete("/v1/tools/pay").await;
    eventually("the deletion", async || {
        (waiting.validate("pay", json!({})).await["ok"] == false).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn hints_are_sent_again_after_the_connection_was_lost() {
    let (gate, relay) = Relay::start(Setup::new()).await;
    let url = gate.setup.schema().url.as_str();
    let (listener, mut connection) = tokio_postgres::connect(url, tokio_postgres::NoTls)
        .await
        .unwrap();
    let (hear, mut heard) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(Ok(message)) =
            std::future::poll_fn(|context| connection.poll_message(context)).await
        {
            if let tokio_postgres::AsyncMessage::Notification(hint) = message {
                let _ = hear.send(hint.payload().to_owned());
            }
        }
    });
    listener.batch_execute("LISTEN toolgate").await.unwrap();
    gate.register("pay", json!({"approval": {}})).await;
    for link in [Link::Open, Link::Stale] {
        relay.set(link);
        let mut calls = Vec::new();
        eventually("a hint", async || {
            calls.push(gate.agent().call("pay", json!({})).await.id().to_owned());
            std::iter::from_fn(|| heard.try_recv().ok()).find(|hint| calls.contains(hint))
        })
        .await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_starting_replica_leaves_live_claims_alone() {
    let (one, executor) = (Gate::start().await, Executor::start().await);
    one.register(
        "read",
        json!({"executor": executor.at("/blocked"), "idempotent": true}),
    )
    .await;
    let call = begin(&one.agent(), "read").await;
    let other = one.setup.replica().start().await;
    let waited = other
        .agent()
        .get(&format!("/v1/calls/{}?wait=0.6", call.id()))
        .await;
    assert_eq!(waited.gist(), (202, "running"));
    executor.release();
    assert_eq!(
        other.agent().outcome(&call).await.gist(),
        (200, "succeeded")
    );
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_paused_past_its_lease_causes_no_second_delivery() {
    let ((mut paused, other), executor) = (pair(short_leases()).await, Executor::start().await);
    paused.register("pay", briefly_blocked(&executor)).await;
    let call = begin(&keyed(&paused, "k"), "pay").await;
    executor.received(1).await;

    paused.signal("STOP");
    let repeat = keyed(&other, "k").call("pay", json!({})).await;
    assert_eq!(
        (repeat.id(), repeat.gist()),
        (call.id(), (200, "OUTCOME_UNKNOWN"))
    );
    let finding = json!({"status": "succeeded", "output": "by hand"});
    other
        .admin()
        .post(&format!("/v1/calls/{}/resolve", call.id()), finding)
        .await;

    executor.release();
    paused.signal("CONT");
    // Once it has drained, it has written all that it ever will.
    paused.signal("TERM");
    assert!(paused.exit_status().await.success());
    assert_eq!(stored(&other, &call).await["output"], "by hand");
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_late_result_settles_a_call_whose_lease_ran_out() {
    let (other, executor) = (short_leases().start().await, Executor::start().await);
    let (cut_off, relay) = Relay::start(other.setup.replica()).await;
    other.register("pay", briefly_blocked(&executor)).await;
    let call = begin(&cut_off.agent(), "pay").await;

    relay.set(Link::Cut);
    executor.release();
    assert_eq!(
        other.agent().outcome(&call).await.gist(),
        (200, "OUTCOME_UNKNOWN")
    );
    relay.set(Link::Open);
    await_gist(&other, &call, (200, "succeeded")).await;
    assert_eq!(executor.deliveries().len(), 1);
}
