//! A URL with several hosts, of which the first cannot be used.

use futures_util::future::join_all;
use tokio::net::{TcpSocket, TcpStream};

use super::cluster::ask;
use super::relay::{Link, Relay};
use super::standby::Replicated;
use super::*;

/// Its connections are named after its schema.
async fn start(setup: Setup, ports: [u16; 2]) -> Gate {
    let schema = setup.schema();
    let server = format!(
        "{}:{}",
        schema.url.host().unwrap(),
        schema.url.port().unwrap()
    );
    let hosts = ports.map(|port| format!("127.0.0.1:{port}")).join(",");
    let url = format!(
        "{}&sslmode=disable&target_session_attrs=read-write&application_name={}",
        schema.url.as_str().replacen(&server, &hosts, 1),
        schema.name,
    );
    (setup.env("TOOLGATE_DATABASE_URL", &url))
        .env("TOOLGATE_DATABASE_TIMEOUT_MS", "2000")
        .start()
        .await
}

/// Waits until the gate takes calls, and a connection that it made after `since` has sent a hint.
async fn await_calls_and_hints(gate: &Gate, since: &str) {
    let (agent, schema) = (gate.agent(), gate.setup.schema());
    let hints = format!(
        "SELECT count(*) FROM pg_stat_activity WHERE application_name = '{}' \
         AND query LIKE '%pg_notify%' AND backend_start > '{since}'",
        schema.name
    );
    eventually("calls and hints", async || {
        let replies = join_all((0..4).map(|_| agent.call("pay", json!({})))).await;
        let are_held = replies.iter().all(|reply| reply.status == 202);
        (are_held && ask(schema.url.as_str(), &hints).await != "0").then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_host_that_hangs_in_the_handshake_is_passed_over_and_not_tried_each_time() {
    for fault in [Link::Frozen, Link::HangsAfterLogin] {
        let setup = Setup::new();
        let url = &setup.schema().url;
        let (first, second) = (Relay::to(url).await, Relay::to(url).await);
        first.set(fault);
        let gate = start(setup, [first.port, second.port]).await;
        gate.register("pay", json!({"approval": {}})).await;
        await_calls_and_hints(&gate, "-infinity").await;
        assert!((1..second.connections()).contains(&first.connections()));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_host_that_drops_packets_is_passed_over() {
    // With its backlog full, a listener leaves further attempts unanswered.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(0).unwrap();
    let address = listener.local_addr().unwrap();
    let _backlog = TcpStream::connect(address).await.unwrap();

    let setup = Setup::new();
    let second = Relay::to(&setup.schema().url).await;
    let gate = start(setup, [address.port(), second.port]).await;
    gate.register("pay", json!({"approval": {}})).await;
    await_calls_and_hints(&gate, "-infinity").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_host_that_goes_silent_is_left_with_all_its_connections() {
    let setup = Setup::new().env("TOOLGATE_DATABASE_CONNECTIONS", "2");
    let url = setup.schema().url.clone();
    let (first, second) = (Relay::to(&url).await, Relay::to(&url).await);
    second.set(Link::Cut);
    let gate = start(setup, [first.port, second.port]).await;
    gate.register("pay", json!({"approval": {}})).await;
    await_calls_and_hints(&gate, "-infinity").await;

    // The only connection for writes is left waiting for an answer that never comes.
    first.set(Link::FreezesAtCommit);
    assert_eq!(gate.agent().call("pay", json!({})).await.status, 503);
    let now = ask(url.as_str(), "SELECT now()").await;
    second.set(Link::Open);
    await_calls_and_hints(&gate, &now).await;
    await_ready(&gate).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_host_that_goes_silent_during_the_migration_ends_the_start() {
    let setup = Setup::new().env("TOOLGATE_DATABASE_TIMEOUT_MS", "500");
    let mut url = setup.schema().url.clone();
    let relay = Relay::to(&url).await;
    relay.set(Link::FreezesAtCommit);
    relay.put_into(&mut url);
    let setup = setup.env("TOOLGATE_DATABASE_URL", url.as_str());
    assert!(setup.refusal().await.contains("did not answer"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_standby_is_passed_over() {
    let pair = Replicated::start().await;
    let hosts = format!("127.0.0.1:{},127.0.0.1", pair.standby.port);
    for rest in ["postgres", "postgres?target_session_attrs=primary"] {
        let gate = pair.primary.setup(&hosts, rest).start().await;
        gate.register("pay", json!({})).await;
    }
    let alone = pair.standby.setup("127.0.0.1", "postgres");
    assert!(alone.refusal().await.contains("it is a standby"));
}
