//! Shutting down, purging, and finding calls again.

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::*;

async fn terminate(gate: &Gate) {
    gate.signal("TERM");
    gate.logged("draining").await;
}

#[tokio::test]
async fn sigterm_finishes_calls_in_flight_and_releases_long_polls() {
    let (mut gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("pay", json!({"executor": executor.at("/blocked")}))
        .await;
    gate.register("guarded", guarded(&executor)).await;
    let agent = gate.agent();
    let poll = tokio::spawn(async move {
        agent
            .post("/v1/calls?wait=300", json!({"name": "guarded"}))
            .await
    });
    eventually("a held call", async || audit_trail(&gate).await.pop()).await;
    let unwatched = begin(&gate.agent(), "pay").await;
    let watched = spawn_call(gate.agent(), "pay");
    executor.received(2).await;

    terminate(&gate).await;
    let held = poll.await.unwrap();
    assert_eq!(held.gist(), (202, "pending_approval"));
    executor.release();
    assert_eq!(watched.await.unwrap().unwrap().gist(), (200, "succeeded"));
    assert!(gate.exit_status().await.success());
    assert!(!gate.log().contains("grace period"), "{}", gate.log());

    gate.restart().await;
    assert_eq!(stored(&gate, &unwatched).await.gist(), (200, "succeeded"));
    assert_eq!(stored(&gate, &held).await.gist(), (202, "pending_approval"));
}

#[tokio::test]
async fn neither_a_stuck_executor_nor_half_a_request_outlasts_the_grace_period() {
    let setup = short_leases()
        .env("TOOLGATE_SHUTDOWN_GRACE_MS", "300")
        .env("TOOLGATE_HTTP_HEADER_TIMEOUT_MS", "600000");
    let (mut gate, executor) = (setup.start().await, Executor::start().await);
    let mut half = TcpStream::connect(&gate.address).await.unwrap();
    half.write_all(b"POST /v1/calls HTTP/1.1\r\nhost: loc")
        .await
        .unwrap();
    gate.register("pay", briefly_blocked(&executor)).await;
    let call = begin(&gate.agent(), "pay").await;
    executor.received(1).await;

    terminate(&gate).await;
    assert!(gate.exit_status().await.success());
    gate.restart().await;
    assert_eq!(
        gate.agent().outcome(&call).await.gist(),
        (200, "OUTCOME_UNKNOWN")
    );
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn a_drain_leaves_queued_calls_for_the_next_start() {
    let (mut gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register(
        "pay",
        json!({"executor": executor.at("/blocked"), "max_in_flight": 1}),
    )
    .await;
    begin(&gate.agent(), "pay").await;
    let queued = begin(&gate.agent(), "pay").await;

    terminate(&gate).await;
    executor.release();
    assert!(gate.exit_status().await.success());
    assert_eq!(executor.deliveries().len(), 1);
    gate.restart().await;
    assert_eq!(
        gate.agent().outcome(&queued).await.gist(),
        (200, "succeeded")
    );
}

#[tokio::test]
async fn ended_calls_are_purged_and_open_ones_never() {
    let gate = Setup::new().env("TOOLGATE_RETENTION_MS", "1").start().await;
    let (agent, executor) = (gate.agent(), Executor::start().await);
    gate.register("local", json!({})).await;
    gate.register("guarded", guarded(&executor)).await;
    gate.register("slow", json!({"executor": executor.at("/blocked")}))
        .await;
    let held = agent.call("guarded", json!({})).await;
    let running = begin(&agent, "slow").await;
    let mixed = json!({"calls": [{"name": "local"}, {"name": "guarded"}]});
    let mixed = agent.post("/v1/batches", mixed).await;
    // More than one step of the purge takes.
    for _ in 0..3 {
        let ended = agent
            .post(
                "/v1/batches",
                json!({"calls": vec![json!({"name": "local"}); 100]}),
            )
            .await;
        assert_eq!(ended["done"], true);
    }
    let last = keyed(&gate, "k").call("local", json!({})).await;

    eventually("the purge", async || {
        (audit_trail(&gate).await.len() == 4).then_some(())
    })
    .await;
    assert_eq!(stored(&gate, &held).await.gist(), (202, "pending_approval"));
    assert_eq!(stored(&gate, &running).await.gist(), (202, "running"));
    assert_eq!(
        agent.get(&format!("/v1/batches/{}", mixed.id())).await.body,
        mixed.body
    );
    assert_eq!(stored(&gate, &last).await.status, 404);
    assert_ne!(
        keyed(&gate, "k").call("local", json!({})).await.id(),
        last.id()
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_cleared_call_that_is_started_during_its_purge_stays() {
    let mut gate = Setup::new().config("").start().await;
    gate.register("local", json!({})).await;
    let started = gate.agent().call("local", json!({})).await;
    let ended = gate.agent().call("local", json!({})).await;
    let url = gate.setup.schema().url.to_string();
    let (writer, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls)
        .await
        .unwrap();
    tokio::spawn(connection);
    let start = "BEGIN; UPDATE calls SET state = 'running', ended_at = NULL";
    let start = format!("{start} WHERE id = '{}'", started.id());
    writer.batch_execute(&start).await.unwrap();

    std::fs::write(gate.setup.path("toolgate.toml"), "retention_ms = 1").unwrap();
    gate.restart().await;
    let waiters =
        "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
    eventually("the purge to wait", async || {
        writer.query(waiters, &[]).await.unwrap().pop()
    })
    .await;
    writer.batch_execute("COMMIT").await.unwrap();
    let is_purged = async || (stored(&gate, &ended).await.status == 404).then_some(());
    eventually("the purge", is_purged).await;
    assert_eq!(stored(&gate, &started).await.gist(), (202, "running"));
}

/// The choices of filters take different ways through the indexes.
#[tokio::test]
async fn every_choice_of_filters_lists_what_the_whole_trail_holds() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let tool = json!({"executor": executor.at("/blocked"), "max_in_flight": 1, "parameters": {"maxProperties": 0},
        "approval": {"unless": {"maxProperties": 0}, "precheck": false}});
    gate.register("pay", tool).await;
    gate.register("pa", json!({})).await;
    for _ in 0..3 {
        for client in [gate.agent(), gate.admin()] {
            begin(&client, "pay").await;
            for name in ["pay", "pa", "pay call_1"] {
                client.call(name, json!({"held": true})).await;
            }
        }
    }
    let all = audit_trail(&gate).await;
    assert_eq!(all.len(), 24);
    for name in [None, Some("pay"), Some("pa")] {
        for agent in [None, Some("admin")] {
            for status in [
                None,
                Some("running"),
                Some("pending_approval"),
                Some("rejected"),
                Some("cleared"),
            ] {
                let filters = [("name", name), ("agent", agent), ("status", status)];
                let filters: Vec<_> = filters
                    .iter()
                    .filter_map(|(field, value)| Some((*field, (*value)?)))
                    .collect();
                let query: String = filters
                    .iter()
                    .map(|(field, value)| format!("&{field}={value}"))
                    .collect();
                let expected = all
                    .iter()
                    .filter(|call| filters.iter().all(|(field, value)| call[field] == *value));
                let found = listed(&gate, &format!("/v1/calls?limit=2{query}")).await;
                assert_eq!(found, expected.cloned().collect::<Vec<_>>(), "{query}");
            }
        }
    }
}

#[tokio::test]
async fn a_listing_merges_all_agents_also_those_whose_keys_are_gone() {
    // Names that begin with one another, and so lie side by side in the index.
    let agents = ["bot", "bot-2", "bot.2", "bot_", "Bot", "busy"];
    let key = |name| format!("keys.'{name}' = {{ role = 'agent', token = '{name}-token' }}\n");
    let mut gate = Setup::new().config(&agents.map(key).concat()).start().await;
    let executor = Executor::start().await;
    gate.register("look", json!({})).await;
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let agent = gate.key(agents[random.usize(..5)]);
        agent
            .call(["look", "absent"][random.usize(..2)], json!({}))
            .await;
    }
    // Its only call is in flight, and so in no agent's index.
    gate.register("look", json!({"executor": executor.at("/blocked")}))
        .await;
    begin(&gate.key("busy"), "look").await;

    for has_keys in [true, false] {
        if !has_keys {
            executor.release();
            let ended = async || listed(&gate, "/v1/calls?status=succeeded").await.pop();
            eventually("the call to end", ended).await;
            std::fs::write(gate.setup.path("toolgate.toml"), "").unwrap();
            gate.restart().await;
        }
        let all = audit_trail(&gate).await;
        assert_eq!(all.len(), 41);
        for (field, value) in [("name", "look"), ("status", "rejected")] {
            let expected: Vec<_> = all
                .iter()
                .filter(|call| call[field] == value)
                .cloned()
                .collect();
            for limit in [1, 4, 100] {
                let path = format!("/v1/calls?{field}={value}&limit={limit}");
                assert_eq!(listed(&gate, &path).await, expected, "{path}");
            }
        }
    }
}

/// PostgreSQL's text cannot hold a NUL.
#[tokio::test]
async fn no_text_from_a_model_or_an_executor_is_unstorable() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    executor.answer_raw("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\n[\"\0\"]");
    gate.register("echo", json!({"executor": executor.at("/raw")}))
        .await;
    let agent = gate.agent();
    assert_eq!(
        agent.call("echo", json!({"\0": "\0"})).await["output"],
        "[\"\0\"]"
    );
    assert_eq!(
        agent.call("e\0", json!({})).await.gist(),
        (200, "UNKNOWN_TOOL")
    );
    assert_eq!(
        agent.call("echo", json!("{\"a\": \"\0\"}")).await.gist(),
        (200, "ARGUMENTS_PARSE_ERROR")
    );
    let call = "{\"name\": \"echo\", \"arguments\": {\"a\": \"\0\"}}";
    for (path, body) in [
        ("/v1/calls", call.to_owned()),
        ("/v1/batches", format!("{{\"calls\": [{call}]}}")),
    ] {
        let reply = agent.post(path, body).await;
        assert!(reply.status < 500, "{reply:?}");
    }
    assert!(
        listed(&gate, "/v1/calls?name=%00&agent=%00")
            .await
            .is_empty()
    );
}
