//! An idempotent tool's calls may be stored once, with their result.

use crate::batches::outcomes;
use crate::support::*;

const TOTAL: &str =
    "rules.sum = { tools = ['counted'], then = 'deny', total = { window_ms = 600000, above = 9 } }";

fn reader(executor: Value) -> Value {
    json!({"executor": executor, "idempotent": true, "record_once": true})
}

fn call(name: &str) -> Value {
    json!({"name": name, "arguments": {}})
}

fn over_mcp(name: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call(name)})
}

async fn statuses(gate: &Gate) -> Vec<Value> {
    let calls = gate.admin().get("/v1/calls").await["calls"].clone();
    let status = |call: &Value| call["status"].clone();
    calls.as_array().unwrap().iter().map(status).collect()
}

#[tokio::test]
async fn a_call_is_stored_only_with_its_result_and_before_its_answer() {
    let (mut gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("read", reader(executor.at("/blocked"))).await;
    let agent = gate.agent();
    let meanwhile = async {
        executor.received(3).await;
        assert!(statuses(&gate).await.is_empty());
        // The result is stored all the same.
        gate.register("read", reader(executor.at("/other"))).await;
        executor.release();
    };
    let (lone, turn, mcp, ()) = tokio::join!(
        agent.post("/v1/calls", call("read")),
        agent.post("/v1/batches", json!({"calls": [call("read")]})),
        agent.post("/mcp", over_mcp("read")),
        meanwhile
    );
    assert_eq!(lone.content(), Executor::ANSWER);
    assert_eq!(outcomes(&turn), ["succeeded"]);
    assert_eq!(mcp["result"]["content"][0]["text"], Executor::ANSWER);

    gate.restart().await;
    assert_eq!(statuses(&gate).await, ["succeeded"; 3]);
    assert_eq!(gate.agent().outcome(&lone).await.body, lone.body);
    let again = gate
        .agent()
        .get(&format!("/v1/batches/{}", turn.id()))
        .await;
    assert_eq!(again.body, turn.body);
    assert_eq!(executor.deliveries().len(), 3);
}

#[tokio::test]
async fn whatever_relies_on_a_stored_claim_takes_the_full_path() {
    let setup = Setup::new().env("TOOLGATE_PUBLIC_URL", "http://localhost");
    let (gate, executor) = (setup.config(TOTAL).start().await, Executor::start().await);
    let defaults = reader(executor.at("/blocked"));
    let tools = json!({"defaults": defaults, "tools": [
        {"name": "read"},
        {"name": "counted"},
        {"name": "guarded", "approval": {}},
        {"name": "write", "idempotent": false},
        {"name": "long", "executor": {"completion": "callback"}},
    ]});
    assert_eq!(gate.admin().post("/v1/tools", tools).await.status, 200);
    let (agent, keyed) = (gate.agent(), gate.agent().header("idempotency-key", "k"));
    let held = agent.call("guarded", json!({})).await;
    assert_eq!(held.gist(), (202, "pending_approval"));
    let meanwhile = async {
        executor.received(8).await;
        assert_eq!(statuses(&gate).await, ["running"; 8]);
        executor.release();
    };
    let approver = gate.approver();
    tokio::join!(
        approver.approve(&held),
        keyed.post("/v1/calls", call("read")),
        agent.post("/v1/calls?wait=20", call("read")),
        agent.post("/v1/calls", call("counted")),
        agent.post("/v1/calls", call("write")),
        agent.post("/v1/calls", call("long")),
        agent.post(
            "/v1/batches",
            json!({"calls": [call("read"), call("read")]})
        ),
        meanwhile
    );
    let warned = gate
        .admin()
        .put("/v1/tools/write", json!({"record_once": true}))
        .await;
    assert_eq!(warned["warnings"][0]["path"], "/record_once", "{warned:?}");
}

#[tokio::test]
async fn a_result_that_cannot_be_stored_is_not_given_and_no_more_is_sent() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("read", reader(executor.at("/blocked"))).await;
    let meanwhile = async {
        executor.received(1).await;
        gate.setup.run_sql("ALTER TABLE calls RENAME TO hidden");
        executor.release();
    };
    let agent = gate.agent();
    let (reply, ()) = tokio::join!(agent.post("/v1/calls", call("read")), meanwhile);
    assert_eq!(reply.gist(), (503, "UNAVAILABLE"));
    assert!(reply["detail"].as_str().unwrap().contains("may have run"));
    gate.logged("could not be recorded").await;
    assert_eq!(agent.post("/v1/calls", call("read")).await.status, 503);
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn a_large_result_is_answered_whole() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("read", reader(executor.at("/echo/200")))
        .await;
    let large = json!({"name": "read", "arguments": {"text": "x".repeat(100_000)}});
    let lone = gate.agent().post("/v1/calls", &large).await;
    assert_eq!(lone["output"]["arguments"], large["arguments"]);
    for turn in [json!([large]), json!([large, call("read")])] {
        let turn = gate
            .agent()
            .post("/v1/batches", json!({"calls": turn}))
            .await;
        assert_eq!(turn["calls"][0]["output"]["arguments"], large["arguments"]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_that_has_not_heard_of_an_approval_sends_nothing() {
    let (gate, executor) = (
        Setup::new().replica().start().await,
        Executor::start().await,
    );
    let (lone, turn) = (call("read"), json!({"calls": [call("read")]}));
    for (path, body) in [("/v1/calls", lone), ("/v1/batches", turn)] {
        gate.register("read", reader(executor.at("/run"))).await;
        // What another replica would write, less its announcement.
        gate.setup.run_sql(
            r#"UPDATE catalog SET revision = revision + 1;
            UPDATE tools SET revision = (SELECT revision FROM catalog), version = version + 1,
                definition = replace(definition, '"approval":null', '"approval":{}')"#,
        );
        assert_eq!(gate.agent().post(path, body).await.status, 202);
    }
    assert!(executor.deliveries().is_empty());
}
