//! Whether an agent is still waiting, and what follows when it is not.

mod mcp;
mod presence;
mod withdrawal;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::*;

/// A gate whose tool `pay` needs approval, and whose tool `mail` needs none.
async fn gate_with(setup: Setup, executor: &Executor) -> Gate {
    let gate = setup.start().await;
    let pay = json!({"executor": executor.at("/"), "approval": {}, "sequential": true});
    gate.register("pay", pay).await;
    gate.register("mail", json!({"executor": executor.at("/")}))
        .await;
    gate
}

/// An agent's request that stays open until it is dropped.
async fn open(gate: &Gate, method: &str, path: &str, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&gate.address).await.unwrap();
    let request = format!(
        "{method} {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer agent-token\r\n\
         accept: application/json, text/event-stream\r\ncontent-type: application/json\r\n\
         content-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

async fn hold(gate: &Gate, query: &str) -> Reply {
    let call = gate
        .agent()
        .post(&format!("/v1/calls?{query}"), json!({"name": "pay"}))
        .await;
    assert_eq!(call.gist(), (202, "pending_approval"));
    call
}

/// The call as an approver sees it, which is no sign of its agent.
async fn shown(gate: &Gate, id: &str) -> Reply {
    gate.approver().get(&format!("/v1/approvals/{id}")).await
}

async fn await_withdrawal(gate: &Gate, id: &str) {
    let ended = gate
        .approver()
        .get(&format!("/v1/calls/{id}?wait=50"))
        .await;
    assert_eq!(ended.gist(), (200, "CANCELLED"));
    assert_eq!(ended["error"]["message"], "its agent stopped waiting");
}

/// Waits until a call that is made now, and left alone, has been withdrawn after `seconds`.
async fn outlast(gate: &Gate, seconds: u32) {
    let call = hold(gate, &format!("withdraw_after={seconds}")).await;
    await_withdrawal(gate, call.id()).await;
}

fn time(value: &Value) -> jiff::Timestamp {
    value.as_str().unwrap().parse().unwrap()
}
