//! Over MCP, each client that waited for a call is owed its result, whatever became of its request.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::mcp_server::{about, approve_the_held_call, gate_with, held, text};
use crate::support::*;

const OTHER_KEY: &str = "keys.other = { role = 'agent', token = 'other-token' }";

/// Long enough for two requests that are sent together to overlap on a busy machine.
fn briefly_patient() -> Setup {
    Setup::new().env("TOOLGATE_MCP_WAIT_MS", "2000")
}

async fn guarded(setup: Setup, executor: &Executor) -> Gate {
    gate_with(setup, executor, json!({"approval": {}})).await
}

fn request(id: impl Into<Value>) -> Value {
    let params = json!({"name": "write", "arguments": good()});
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": params})
}

async fn ask(gate: &Gate, id: impl Into<Value>) -> Value {
    gate.agent().post("/mcp", request(id)).await["result"].clone()
}

async fn cancel(client: &Client, id: impl Into<Value>) {
    let params = json!({"requestId": id.into(), "reason": "timed out"});
    let message = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
    assert_eq!(client.post("/mcp", message).await.status, 202);
}

/// Exactly `owed` repeats get the result of the one call that ran, and the next is a new call.
async fn assert_owed(gate: &Gate, executor: &Executor, owed: u32) {
    for id in 100..100 + owed {
        assert_eq!(text(&ask(gate, id).await), Executor::ANSWER);
    }
    tokio::select! {
        answer = ask(gate, 200) => assert_eq!(about(&answer, "status"), "pending_approval"),
        _ = held(gate) => {}
    }
    assert_eq!(executor.deliveries().len(), 1);
}

/// Makes a request at `gate` that stays open while `canceller` cancels `cancelled` and its call is approved.
async fn cancel_and_approve(gate: &Gate, id: &Value, canceller: &Client, cancelled: &Value) {
    let meanwhile = async {
        held(gate).await;
        cancel(canceller, cancelled.clone()).await;
        approve_the_held_call(gate).await;
    };
    tokio::join!(ask(gate, id.clone()), meanwhile);
}

#[tokio::test]
async fn a_cancelled_request_collects_nothing_and_no_other_is_affected() {
    for (id, key, cancelled, owed) in [
        (json!(7), "agent", json!(7), 1),
        (json!("a\0b"), "agent", json!("a\0b"), 1),
        (json!(7), "agent", json!(8), 0),
        (json!(7), "other", json!(7), 0),
    ] {
        let executor = Executor::start().await;
        let gate = guarded(Setup::new().config(OTHER_KEY), &executor).await;
        cancel_and_approve(&gate, &id, &gate.key(key), &cancelled).await;
        assert_owed(&gate, &executor, owed).await;
    }
}

#[tokio::test]
async fn a_cancellation_that_crossed_the_answer_leaves_the_result_owed_across_a_restart() {
    let executor = Executor::start().await;
    let mut gate = guarded(Setup::new(), &executor).await;
    tokio::join!(ask(&gate, 7), approve_the_held_call(&gate));
    cancel(&gate.agent(), 7).await;
    gate.restart().await;
    assert_owed(&gate, &executor, 1).await;
}

#[tokio::test]
async fn a_repeat_takes_the_place_of_a_cancelled_request_that_is_still_open() {
    let executor = Executor::start().await;
    let gate = guarded(Setup::new().on_sqlite(), &executor).await;
    // A call is seen as held just before its request's wait is stored, which no route shows.
    let database = rusqlite::Connection::open(gate.setup.path("toolgate.db")).unwrap();
    let is_waiting = async || {
        database
            .query_row("SELECT 1 FROM waits", [], |_| Ok(()))
            .ok()
    };
    let meanwhile = async {
        eventually("the wait", is_waiting).await;
        cancel(&gate.agent(), 1).await;
        tokio::join!(ask(&gate, 2), approve_the_held_call(&gate)).0
    };
    let (_, repeat) = tokio::join!(ask(&gate, 1), meanwhile);
    assert_eq!(text(&repeat), Executor::ANSWER);
    assert_owed(&gate, &executor, 0).await;
}

#[tokio::test]
async fn a_cancellation_may_overtake_the_body_of_its_request() {
    let executor = Executor::start().await;
    let gate = guarded(Setup::new(), &executor).await;
    let body = request(7).to_string();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer agent-token\r\nconnection: close\r\n\
         content-type: application/json\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    let mut stream = TcpStream::connect(&gate.address).await.unwrap();
    stream.write_all(head.as_bytes()).await.unwrap();
    // `100 Continue` shows that the gate has the head.
    stream.read_u8().await.unwrap();
    cancel(&gate.agent(), 7).await;
    stream.write_all(body.as_bytes()).await.unwrap();
    approve_the_held_call(&gate).await;
    stream.read_to_end(&mut Vec::new()).await.unwrap();
    assert_owed(&gate, &executor, 1).await;
}

#[tokio::test]
async fn two_clients_that_were_told_to_come_back_are_each_owed_the_result() {
    let executor = Executor::start().await;
    let mut gate = guarded(briefly_patient(), &executor).await;
    for _ in 0..2 {
        let (one, two) = tokio::join!(ask(&gate, 1), ask(&gate, 1));
        assert_eq!(about(&one, "id"), about(&two, "id"));
    }
    approve_the_held_call(&gate).await;
    gate.restart().await;
    assert_owed(&gate, &executor, 2).await;
}

#[tokio::test]
async fn a_result_that_one_waiter_took_is_still_owed_to_the_other() {
    let executor = Executor::start().await;
    let gate = guarded(briefly_patient(), &executor).await;
    tokio::join!(ask(&gate, 1), ask(&gate, 2));
    let (result, ()) = tokio::join!(ask(&gate, 3), approve_the_held_call(&gate));
    // On a busy machine, the wait may end before the call does.
    let was_answered = text(&result) == Executor::ANSWER;
    assert_owed(&gate, &executor, 2 - u32::from(was_answered)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_cancellation_may_arrive_at_another_replica() {
    let (setup, executor) = (Setup::new(), Executor::start().await);
    let one = guarded(setup.replica(), &executor).await;
    let two = setup.replica().start().await;
    cancel_and_approve(&one, &json!(7), &two.agent(), &json!(7)).await;
    assert_owed(&two, &executor, 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn waiters_on_two_replicas_share_one_call_and_are_each_owed_its_result() {
    let (setup, executor) = (briefly_patient(), Executor::start().await);
    let one = guarded(setup.replica(), &executor).await;
    let two = setup.replica().start().await;
    let (here, there) = tokio::join!(ask(&one, 1), ask(&two, 1));
    assert_eq!(about(&here, "id"), about(&there, "id"));
    approve_the_held_call(&one).await;
    assert_owed(&two, &executor, 2).await;
}
