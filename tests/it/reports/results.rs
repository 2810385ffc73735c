//! Starting a cleared call, and reporting what came of it.

use futures_util::future::join_all;

use super::*;
use crate::batches::outcomes;
use crate::notifications::receiver;

async fn started(runner: &Client, body: Value) -> Reply {
    let call = call_own(runner, "write", good()).await;
    assert_eq!(start(runner, &call, body).await.gist(), (202, "running"));
    call
}

#[tokio::test]
async fn one_of_many_starts_wins_and_a_restart_changes_nothing() {
    let mut gate = setup("").start().await;
    let runner = gate.key("runner");
    let call = call_own(&runner, "write", good()).await;
    let path = format!("/v1/calls/{}/start", call.id());
    let starts = join_all((0..16).map(|_| runner.post(&path, ""))).await;
    let count = |gist| starts.iter().filter(|it| it.gist() == gist).count();
    assert_eq!(
        (count((202, "running")), count((409, "ALREADY_STARTED"))),
        (1, 15)
    );

    gate.restart().await;
    let runner = gate.key("runner");
    assert_eq!(stored(&gate, &call).await.gist(), (202, "running"));
    assert_eq!(
        start(&runner, &call, json!({})).await.gist(),
        (409, "ALREADY_STARTED")
    );
    let (waited, _) = tokio::join!(runner.outcome(&call), report(&runner, &call, success(7)));
    assert_eq!(
        (waited.gist(), &waited["output"]),
        ((200, "succeeded"), &json!(7))
    );
}

#[tokio::test]
async fn a_start_whose_answer_was_lost_can_be_repeated_until_the_result() {
    let gate = setup("").start().await;
    let keyed = |key| gate.key("runner").header("idempotency-key", key);
    let call = call_own(&gate.key("runner"), "write", good()).await;
    for (key, status) in [("a", 202), ("a", 202), ("b", 409)] {
        assert_eq!(start(&keyed(key), &call, json!({})).await.status, status);
    }
    report(&keyed("a"), &call, success(1)).await;
    assert_eq!(
        start(&keyed("a"), &call, json!({})).await.gist(),
        (409, "ALREADY_STARTED")
    );
}

#[tokio::test]
async fn only_its_agent_starts_a_cleared_call_and_reports_on_a_started_one() {
    let (gate, executor) = (setup("").start().await, Executor::start().await);
    gate.register("slow", json!({"executor": executor.at("/blocked")}))
        .await;
    let runner = gate.key("runner");
    let cleared = call_own(&runner, "write", good()).await;
    let held = call_own(&runner, "refund", good()).await;
    let rejected = call_own(&runner, "write", bad()).await;
    let sent = runner
        .post("/v1/calls?wait=0", json!({"name": "slow"}))
        .await;
    for call in [&held, &rejected, &sent] {
        assert_eq!(
            start(&runner, call, json!({})).await.gist(),
            (409, "NOT_CLEARED")
        );
    }
    for call in [&cleared, &held, &rejected, &sent] {
        assert_eq!(
            report(&runner, call, success(1)).await.gist(),
            (409, "NOT_STARTED")
        );
    }
    let running = started(&runner, json!({})).await;
    for (key, status) in [
        ("other", 404),
        ("admin", 403),
        ("approver", 403),
        ("nobody", 401),
    ] {
        let client = gate.key(key);
        assert_eq!(
            start(&client, &cleared, json!({})).await.status,
            status,
            "{key}"
        );
        assert_eq!(
            report(&client, &running, success(1)).await.status,
            status,
            "{key}"
        );
    }
    assert_eq!(stored(&gate, &cleared).await.gist(), (200, "cleared"));
    assert_eq!(stored(&gate, &running).await.gist(), (202, "running"));
}

#[tokio::test]
async fn the_same_result_may_be_repeated_and_no_other() {
    let gate = setup("").start().await;
    let runner = gate.key("runner");
    let call = started(&runner, json!({"timeout_ms": null})).await;
    let result = |output: &str| format!(r#"{{"status": "succeeded", "output": {output}}}"#);
    for (body, status) in [
        (result(r#"{"a": 1, "a": 2}"#), 400),
        (r#"{"status": "done"}"#.into(), 400),
        (r#"{"status": "succeeded", "result": 1}"#.into(), 400),
        (result(r#"{"z":1.50,"a":12345678901234567890123}"#), 200),
        (result(r#"{"a": 12345678901234567890123, "z": 1.50}"#), 200),
        (result(r#"{"z":1.50,"a":12345678901234567890124}"#), 409),
        (
            r#"{"status": "failed", "output": {"z":1.50,"a":12345678901234567890123}}"#.into(),
            409,
        ),
    ] {
        assert_eq!(report(&runner, &call, &body).await.status, status, "{body}");
    }
    let content = r#"{"z":1.50,"a":12345678901234567890123}"#;
    assert_eq!(stored(&gate, &call).await.content(), content);
}

#[tokio::test]
async fn a_failure_is_worded_for_the_model_and_an_output_schema_applies() {
    let gate = setup("tools.typed.output_schema = { type = 'integer' }")
        .start()
        .await;
    let runner = gate.key("runner");
    let call = started(&runner, json!({})).await;
    let failed = report(
        &runner,
        &call,
        json!({"status": "failed", "output": "No disk"}),
    )
    .await;
    let content = "Tool write returned an error:\n[EXECUTION_FAILURE] The tool failed: No disk";
    assert_eq!(
        (failed.content(), &failed["error"]["retryable"]),
        (content, &json!(false))
    );

    let typed = runner.call("typed", json!({})).await;
    start(&runner, &typed, json!({})).await;
    for _ in 0..2 {
        let ended = report(&runner, &typed, success("seven")).await;
        assert_eq!(ended.gist(), (200, "OUTPUT_INVALID"));
    }
}

#[tokio::test]
async fn a_late_result_settles_an_unknown_call_but_not_a_resolved_one() {
    let gate = setup("").start().await;
    let runner = gate.key("runner");
    for (is_resolved, status, output) in [(false, 200, "late"), (true, 409, "found")] {
        let call = started(&runner, json!({"timeout_ms": 1})).await;
        assert_eq!(runner.outcome(&call).await.gist(), (200, "OUTCOME_UNKNOWN"));
        assert_eq!(
            start(&runner, &call, json!({})).await.gist(),
            (409, "ALREADY_STARTED")
        );
        if is_resolved {
            let path = format!("/v1/calls/{}/resolve", call.id());
            gate.admin().post(&path, success("found")).await;
        }
        assert_eq!(report(&runner, &call, success("late")).await.status, status);
        assert_eq!(stored(&gate, &call).await["output"], output);
    }
}

#[tokio::test]
async fn for_a_batch_clearing_is_the_end() {
    let (gate, executor) = (
        setup("tools.note = {}").start().await,
        Executor::start().await,
    );
    gate.register(
        "refund",
        json!({"executor": executor.at("/"), "sequential": true}),
    )
    .await;
    let runner = gate.key("runner");
    let turn = json!({"calls": [{"name": "note"}, {"name": "note"}, {"name": "refund"}]});
    let batch = runner.post("/v1/batches", turn).await;
    let path = |index: usize, end| {
        format!(
            "/v1/calls/{}/{end}",
            batch["calls"][index]["id"].as_str().unwrap()
        )
    };
    for index in [0, 1] {
        assert_eq!(runner.post(&path(index, "start"), "").await.status, 202);
    }
    assert_eq!(
        runner
            .post(&path(0, "result"), json!({"status": "failed"}))
            .await
            .status,
        200
    );
    crate::mcp_server::approve_the_held_call(&gate).await;

    let done = runner
        .get(&format!("/v1/batches/{}?wait=50", batch.id()))
        .await;
    assert_eq!(
        (done.status, outcomes(&done)),
        (200, vec!["cleared", "cleared", "succeeded"])
    );
    assert_eq!(done["messages"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_result_is_an_event_of_its_own_and_no_second_call() {
    let (all, results) = (Executor::start().await, Executor::start().await);
    let config = receiver("all", &all.url("/"), "on = ['ended']")
        + &receiver("results", &results.url("/"), "on = ['reported']");
    let gate = setup(&config).start().await;
    let runner = gate.key("runner");
    let call = started(&runner, json!({})).await;
    for _ in 0..2 {
        report(&runner, &call, success(1)).await;
    }
    call_own(&runner, "write", bad()).await;
    let told = |delivery: &Delivery| {
        format!(
            "{} {}",
            delivery.body()["type"],
            delivery.body()["data"]["status"]
        )
    };
    let expected = [
        r#""call.ended" "cleared""#,
        r#""call.reported" "succeeded""#,
        r#""call.ended" "rejected""#,
    ];
    assert_eq!(
        all.received(3).await.iter().map(told).collect::<Vec<_>>(),
        expected
    );
    assert_eq!(told(&results.received(1).await[0]), expected[1]);
    for (series, count) in [
        (
            r#"toolgate_calls_total{code="",status="succeeded",tool=""}"#,
            None,
        ),
        (
            r#"toolgate_reports_total{status="succeeded",tool=""}"#,
            Some(1.0),
        ),
    ] {
        assert_eq!(gate.metric(series).await, count, "{series}");
    }
}

#[tokio::test]
async fn no_output_is_null() {
    let gate = setup("tools.typed.output_schema = { type = 'null' }")
        .start()
        .await;
    let runner = gate.key("runner");
    let call = runner.call("typed", json!({})).await;
    let path = format!("/v1/calls/{}/start", call.id());
    let chunked = runner
        .clone()
        .header("transfer-encoding", "chunked")
        .header("content-type", "text/plain");
    assert_eq!(chunked.post(&path, "{}").await.status, 415);
    assert_eq!(chunked.post(&path, "").await.status, 202);
    for result in [success(Value::Null), json!({"status": "succeeded"})] {
        let ended = report(&runner, &call, result).await;
        assert_eq!(ended.content(), "Tool typed ran and returned no output.");
        assert_eq!(ended.body.get("output"), Some(&Value::Null));
    }
}
