//! SIGKILL at each boundary of a call's life.

use tokio::net::TcpListener;

use super::*;

#[tokio::test]
async fn a_held_call_and_then_its_result_survive() {
    let (mut gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("pay", guarded(&executor)).await;
    let arguments = r#"{"amount":12345678901234567890.10,"to":"\u0000 你"}"#;
    let request = format!(r#"{{"name":"pay","arguments":{arguments}}}"#);
    let call = keyed(&gate, "k").post("/v1/calls", &request).await;

    gate.restart().await;
    assert_eq!(stored(&gate, &call).await.gist(), (202, "pending_approval"));
    assert!(executor.deliveries().is_empty());
    gate.approver().approve(&call).await;
    let outcome = gate.agent().outcome(&call).await;
    assert_eq!(outcome.gist(), (200, "succeeded"));

    gate.restart().await;
    assert_eq!(
        keyed(&gate, "k").post("/v1/calls", &request).await.body,
        outcome.body
    );
    let deliveries = executor.deliveries();
    assert_eq!(deliveries.len(), 1);
    assert!(deliveries[0].text.contains(arguments), "{deliveries:?}");
}

#[tokio::test]
async fn an_approved_call_that_was_never_sent_resumes() {
    let (mut gate, executor) = (short_leases().start().await, Executor::start().await);
    let tool = json!({"executor": executor.at("/blocked"), "approval": {}, "max_in_flight": 1});
    gate.register("pay", tool).await;
    let approve = async |turn: u8| {
        let call = gate.agent().call("pay", json!({"turn": turn})).await;
        let path = format!("/v1/approvals/{}?wait=0", call.id());
        gate.approver()
            .post(&path, json!({"decision": "approve"}))
            .await;
        executor.received(1).await;
        call
    };
    approve(1).await;
    let waiting = approve(2).await;
    assert_eq!(stored(&gate, &waiting).await["attempts"], 0);

    gate.kill();
    executor.release();
    gate.restart().await;
    assert_eq!(
        gate.agent().outcome(&waiting).await.gist(),
        (200, "succeeded")
    );
    assert_eq!(
        executor.arguments(),
        [json!({"turn": 1}), json!({"turn": 2})]
    );
}

#[tokio::test]
async fn a_call_that_was_claimed_but_not_yet_sent_is_unknown() {
    // The TLS handshake is never answered, so no byte of the request leaves.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    let mut gate = short_leases().start().await;
    gate.register("pay", json!({"executor": {"url": url, "timeout_ms": 3000}}))
        .await;
    let call = begin(&gate.agent(), "pay").await;
    let _connection = listener.accept().await.unwrap();

    gate.restart().await;
    assert_eq!(
        gate.agent().outcome(&call).await.gist(),
        (200, "OUTCOME_UNKNOWN")
    );
    assert_eq!(stored(&gate, &call).await["attempts"], 1);
}

#[tokio::test]
async fn of_calls_in_flight_only_the_idempotent_are_sent_again() {
    let (mut gate, executor) = (Gate::start().await, Executor::start().await);
    let blocked = json!({"executor": executor.at("/blocked")});
    let idempotent = with(blocked.clone(), "idempotent", json!(true));
    gate.register("pay", blocked).await;
    gate.register("read", idempotent).await;
    let (pay, read) = (
        begin(&keyed(&gate, "k"), "pay").await,
        begin(&gate.agent(), "read").await,
    );
    executor.received(2).await;

    gate.kill();
    executor.release();
    gate.restart_past_leases().await;
    let repeat = keyed(&gate, "k").call("pay", json!({})).await;
    assert_eq!(
        (repeat.id(), repeat.gist()),
        (pay.id(), (200, "OUTCOME_UNKNOWN"))
    );
    assert_eq!(gate.agent().outcome(&read).await.gist(), (200, "succeeded"));
    let again: Vec<_> = executor.deliveries()[2..]
        .iter()
        .map(|sent| sent.body()["id"].clone())
        .collect();
    assert_eq!(again, [read.id()]);
}

#[tokio::test]
async fn a_tool_that_became_idempotent_later_does_not_repeat_an_earlier_call() {
    let (mut gate, executor) = (short_leases().start().await, Executor::start().await);
    gate.register("pay", briefly_blocked(&executor)).await;
    let call = begin(&gate.agent(), "pay").await;
    executor.received(1).await;
    gate.register(
        "pay",
        json!({"executor": executor.at("/"), "idempotent": true}),
    )
    .await;

    gate.restart().await;
    assert_eq!(
        gate.agent().outcome(&call).await.gist(),
        (200, "OUTCOME_UNKNOWN")
    );
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn on_sqlite_calls_in_flight_are_settled_before_the_first_answer() {
    let (mut gate, executor) = (
        Setup::new().on_sqlite().start().await,
        Executor::start().await,
    );
    gate.register("pay", json!({"executor": executor.at("/blocked")}))
        .await;
    for _ in 0..40 {
        begin(&gate.agent(), "pay").await;
    }
    gate.restart().await;
    assert_eq!(listed(&gate, "/v1/calls?status=unknown").await.len(), 40);
}

#[tokio::test]
async fn a_second_process_on_one_sqlite_file_is_refused_and_touches_nothing() {
    let (gate, executor) = (
        Setup::new().on_sqlite().start().await,
        Executor::start().await,
    );
    gate.register("pay", json!({"executor": executor.at("/blocked")}))
        .await;
    let call = begin(&gate.agent(), "pay").await;

    let url = format!("sqlite:{}", gate.setup.path("./toolgate.db").display());
    let refusal = Setup::new()
        .on_sqlite()
        .env("TOOLGATE_DATABASE_URL", &url)
        .refusal()
        .await;
    assert!(
        refusal.contains("another toolgate process is using this database"),
        "{refusal}"
    );
    assert_eq!(stored(&gate, &call).await.gist(), (202, "running"));
}
