//! Keys and filters across a reload.

use std::fs;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::{reload, try_reload};
use crate::support::*;

async fn works(gate: &Gate, name: &str) -> bool {
    gate.key(name).get("/v1/tools").await.status == 200
}

#[tokio::test]
async fn a_key_is_rotated_through_its_secret_files_alone() {
    let setup = (Setup::new().config("tools.pay.approval = {}"))
        .env("TOOLGATE_AGENT_PREVIOUS_TOKEN_FILE", "previous")
        .file("previous", "old-token\r\n");
    let gate = setup.start().await;
    assert!(works(&gate, "old").await && works(&gate, "agent").await);
    let held = gate.key("old").call("pay", json!({})).await;

    fs::write(gate.setup.path("previous"), "agent-token").unwrap();
    let changed = reload(&gate, "tools.pay.approval = {}").await;
    assert_eq!(changed, json!(["keys.agent"]));
    assert!(!works(&gate, "old").await);
    gate.approver().approve(&held).await;
    assert_eq!(gate.agent().outcome(&held).await["status"], "cleared");

    fs::write(gate.setup.path("previous"), "approver-token").unwrap();
    let reply = try_reload(&gate, "tools.pay.approval = {}").await;
    assert!(reply.text.contains("has the same token"), "{reply:?}");
}

#[tokio::test]
async fn a_key_that_is_removed_while_its_approval_is_on_its_way_approves_nothing() {
    let tool = "tools.pay.approval = {}";
    let config = format!("{tool}\nkeys.b = {{ role = 'approver', token = 'b-token' }}");
    let gate = Setup::new().config(&config).start().await;
    let held = gate.agent().call("pay", json!({})).await;
    let body = r#"{"decision":"approve"}"#;
    let head = format!(
        "POST /v1/approvals/{} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer b-token\r\n\
         content-type: application/json\r\ncontent-length: {}\r\nexpect: 100-continue\r\n\
         connection: close\r\n\r\n",
        held.id(),
        body.len()
    );
    let mut stream = BufReader::new(TcpStream::connect(&gate.address).await.unwrap());
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_line(&mut answer).await.unwrap();
    assert!(answer.contains("100"), "{answer}");

    reload(&gate, tool).await;
    stream.write_all(body.as_bytes()).await.unwrap();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(answer.contains("403 Forbidden"), "{answer}");
    let call = gate.agent().get(&format!("/v1/calls/{}", held.id())).await;
    assert_eq!(call["status"], "pending_approval");
}

#[tokio::test]
async fn the_last_key_cannot_be_removed() {
    let config = "keys.admin = { role = 'admin', token = 'admin-token' }";
    let gate = Setup::without_keys().config("# none").start().await;
    reload(&gate, config).await;
    assert_eq!(gate.anonymous().get("/v1/tools").await.status, 401);
    let reply = try_reload(&gate, "# none").await;
    assert!(reply.text.contains("no key is left"), "{reply:?}");
    assert_eq!(gate.anonymous().get("/v1/tools").await.status, 401);
}

#[tokio::test]
async fn a_narrowed_filter_applies_to_listings_and_to_held_calls() {
    let config = |allowed: &str| {
        format!(
            "tools.pay.approval = {{}}\ntools.look = {{}}\nfilters.f.allow = ['{allowed}']\n\
             keys.b = {{ role = 'agent', token = 'b-token', filter = 'f' }}"
        )
    };
    let gate = Setup::new().config(&config("pay")).start().await;
    let first_listed = async || gate.key("b").get("/v1/tools").await["tools"][0]["name"].clone();
    assert_eq!(first_listed().await, "pay");
    let held = gate.key("b").call("pay", json!({})).await;

    reload(&gate, &config("look")).await;
    assert_eq!(first_listed().await, "look");
    gate.approver().approve(&held).await;
    assert_eq!(
        gate.key("b").outcome(&held).await.gist(),
        (200, "UNKNOWN_TOOL")
    );
}

#[tokio::test]
async fn a_reload_refills_no_rate_limit_and_closes_no_breaker() {
    let executor = Executor::start().await;
    let config = |calls: u32| {
        format!(
            "tools.bad = {{ executor.url = '{}', breaker.failures = 1 }}\n\
             [keys.b]\nrole = 'agent'\ntoken = 'b-token'\n\
             rate_limit = {{ calls = {calls}, per_ms = 3_600_000 }}",
            executor.url("/status/500")
        )
    };
    let gate = Setup::new().config(&config(1)).start().await;
    let call = async || gate.key("b").call("bad", json!({})).await;
    assert_eq!(call().await.gist(), (200, "EXECUTION_FAILURE"));
    reload(&gate, &config(1)).await;
    assert_eq!(call().await.gist(), (200, "RATE_LIMITED"));
    reload(&gate, &config(2)).await;
    assert_eq!(call().await.gist(), (200, "CIRCUIT_OPEN"));
}
