//! The spans of a call. tests/e2e/test_traces.py reads them with another decoder.

pub mod collector;
mod export;
mod propagation;

use crate::support::*;
use collector::Collector;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";
pub const TRACEPARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const PRIVATE: &str = "private-text";

/// A gate with the tool `look`.
async fn gate_with(setup: Setup) -> (Gate, Executor) {
    let (gate, executor) = (setup.start().await, Executor::start().await);
    gate.register("look", json!({"executor": executor.at("/")}))
        .await;
    (gate, executor)
}

async fn stop(gate: &mut Gate) {
    gate.signal("TERM");
    assert!(gate.exit_status().await.success());
}

#[tokio::test]
async fn a_call_that_is_held_over_a_crash_and_sent_twice_is_one_tree() {
    let collector = Collector::start().await;
    let (mut gate, executor) = gate_with(collector.setup()).await;
    let tool = json!({"executor": executor.at("/"), "approval": {}, "idempotent": true});
    gate.register("pay", tool).await;
    let agent = (gate.agent().header("traceparent", TRACEPARENT)).header("tracestate", "a=1");
    let held = agent.call("pay", json!({})).await;
    gate.restart().await;
    executor.refuse_next(1);
    gate.approver().approve(&held).await;

    let names = [
        "await_approval pay",
        "attempt pay",
        "attempt pay",
        "execute_tool pay",
    ];
    let [wait, first, second, whole] = collector.spans_of(held.id(), names).await;
    assert_eq!(
        (&*whole.trace, &*whole.parent, whole.is_error),
        (TRACE, CALLER, false)
    );
    for child in [&wait, &first, &second] {
        assert_eq!((&child.trace, &child.parent), (&whole.trace, &whole.id));
    }
    assert_eq!(wait.get("toolgate.approval.outcome"), "approved");
    assert_eq!(
        (first.get("error.type"), first.get("toolgate.attempt")),
        ("EXECUTION_FAILURE", "1")
    );
    assert_eq!(
        (second.get("error.type"), second.get("toolgate.attempt")),
        ("", "2")
    );
    assert_ne!(first.id, second.id);
    for (delivery, attempt) in executor.received(2).await.iter().zip([first, second]) {
        assert_eq!(delivery.headers["traceparent"], attempt.traceparent());
        assert_eq!(delivery.headers["tracestate"], "a=1");
    }
}

#[tokio::test]
async fn each_end_of_a_hold_is_named() {
    let collector = Collector::start().await;
    let config = "tools.pay.approval = {}\ntools.brief.approval.timeout_ms = 1";
    let gate = collector.setup().config(config).start().await;
    let agent = gate.agent();
    let denied = agent.call("pay", json!({})).await;
    gate.approver()
        .decide(&denied, json!({"decision": "deny"}))
        .await;
    let cancelled = agent.call("pay", json!({})).await;
    agent
        .post(&format!("/v1/calls/{}/cancel", cancelled.id()), "")
        .await;
    let expired = agent.call("brief", json!({})).await;
    for (call, tool, outcome, code) in [
        (denied, "pay", "denied", "APPROVAL_DENIED"),
        (cancelled, "pay", "cancelled", "CANCELLED"),
        (expired, "brief", "expired", "APPROVAL_TIMEOUT"),
    ] {
        let names = [
            &*format!("await_approval {tool}"),
            &format!("execute_tool {tool}"),
        ];
        let [wait, whole] = collector.spans_of(call.id(), names).await;
        assert_eq!(wait.get("toolgate.approval.outcome"), outcome);
        assert_eq!((whole.get("error.type"), whole.is_error), (code, true));
    }
}

#[tokio::test]
async fn a_result_that_comes_later_ends_no_span_twice() {
    let collector = Collector::start().await;
    let setup = collector
        .setup()
        .config("public_url = 'http://localhost'\ntools.own = {}");
    let (gate, executor) = gate_with(setup).await;
    let (agent, done) = (gate.agent(), json!({"status": "succeeded"}));
    let path = |call: &Reply, step| format!("/v1/calls/{}/{step}", call.id());

    let own = agent.call("own", json!({})).await;
    agent.post(&path(&own, "start"), json!({})).await;
    agent
        .post(&path(&own, "result"), json!({"status": "failed"}))
        .await;
    let [whole, run] = collector
        .spans_of(own.id(), ["execute_tool own", "attempt own"])
        .await;
    assert_eq!(
        (whole.get("toolgate.status"), whole.is_error),
        ("cleared", false)
    );
    assert_eq!((&run.parent, run.is_error), (&whole.id, true));

    let later = json!({"url": executor.url("/status/202"), "completion": "callback"});
    gate.register("long", json!({"executor": later})).await;
    let long = agent.call("long", json!({})).await;
    let token = &executor.deliveries()[0].body()["callback"]["token"];
    let bearer = format!("Bearer {}", token.as_str().unwrap());
    (gate
        .anonymous()
        .header("authorization", &bearer)
        .post(&path(&long, "result"), &done))
    .await;
    let [_, whole] = collector
        .spans_of(long.id(), ["attempt long", "execute_tool long"])
        .await;
    assert_eq!(whole.get("toolgate.status"), "succeeded");

    gate.register("lost", json!({"executor": executor.at("/drop")}))
        .await;
    let lost = agent.call("lost", json!({})).await;
    gate.admin().post(&path(&lost, "resolve"), &done).await;
    let names = ["attempt lost", "execute_tool lost", "resolve lost"];
    let [_, whole, resolved] = collector.spans_of(lost.id(), names).await;
    assert_eq!(whole.get("error.type"), "OUTCOME_UNKNOWN");
    assert_eq!(
        (&resolved.parent, resolved.get("toolgate.status")),
        (&whole.id, "succeeded")
    );
}

#[tokio::test]
async fn no_span_holds_arguments_results_context_or_a_models_name_for_a_tool() {
    let collector = Collector::start().await;
    let (mut gate, executor) = gate_with(collector.setup()).await;
    for (name, tool) in [
        ("echo", json!({"executor": executor.at("/echo/200")})),
        ("fail", json!({"executor": executor.at("/echo/500")})),
        ("strict", json!({"parameters": create_file_schema()})),
        ("pay", json!({"approval": {}})),
    ] {
        gate.register(name, tool).await;
    }
    let agent = (gate
        .agent()
        .header("toolgate-context", &format!("user={PRIVATE}")))
    .header("traceparent", TRACEPARENT);
    let arguments = json!({PRIVATE: PRIVATE});
    let calls = ["echo", "fail", "strict", PRIVATE]
        .map(|name| json!({"name": name, "arguments": arguments}));
    let batch = agent.post("/v1/batches", json!({"calls": calls})).await;
    let held = agent.call("pay", arguments).await;
    (gate
        .approver()
        .decide(&held, json!({"decision": "deny", "reason": PRIVATE})))
    .await;
    collector.received(8).await;
    stop(&mut gate).await;

    let spans = collector.spans();
    assert_eq!(spans.len(), 8, "{spans:#?}");
    assert!(spans.iter().all(|span| span.trace == TRACE));
    let unknown = spans.iter().find(|it| it.name == "execute_tool").unwrap();
    assert_eq!(unknown.get("error.type"), "UNKNOWN_TOOL");
    assert_eq!(unknown.get("toolgate.batch.id"), batch.id());
    for (_, body) in &collector.received.lock().unwrap().requests {
        assert!(!String::from_utf8_lossy(body).contains(PRIVATE));
    }
}
