//! `GET /v1/status`, and `toolgate status`.

use super::*;

const TROUBLE: &str = "
tools.flaky = { executor.url = 'EXECUTOR/status/500', breaker.failures = 1 }
tools.slow = { executor.url = 'EXECUTOR/blocked', max_in_flight = 1 }
upstreams.far.url = 'EXECUTOR/status/500'
notifications.hook.url = 'EXECUTOR/blocked'";

#[tokio::test]
async fn it_shows_all_that_waits_or_fails() {
    let (gate, _executor) = office(Setup::new(), TROUBLE).await;
    let agent = gate.agent();
    agent.call("pay", json!({})).await;
    agent.call("flaky", json!({})).await;
    let lost = agent.call("lose", json!({})).await;
    for _ in 0..3 {
        agent
            .post("/v1/calls?wait=0", json!({"name": "slow"}))
            .await;
    }
    let status = eventually("the upstream to fail", async || {
        let status = gate.admin().get("/v1/status").await;
        status["upstreams"][0]["error"]
            .is_string()
            .then_some(status)
    })
    .await;
    let mut backlog = status["backlog"].clone();
    assert!(backlog["oldest_held_ms"].take().is_u64());
    let expected = json!({
        "held": 1, "oldest_held_ms": null, "queued": 2, "running": 1, "truncated": false,
        "notifications": {"hook": 2},
    });
    assert_eq!(backlog, expected);
    let latest = json!([{"id": lost.id(), "name": "lose", "agent": "agent"}]);
    assert_eq!(
        status["unknown"],
        json!({"count": 1, "truncated": false, "latest": latest})
    );
    assert_eq!(status["breakers"].as_array().unwrap().len(), 1);
    assert_eq!(status["upstreams"][0]["connected"], false);

    let words = [
        "flaky    open",
        "far       no",
        "2 pending for hook",
        "1, the oldest",
        lost.id(),
    ];
    run(&gate, "admin", &["status"]).await.says(1, &words);
}

#[tokio::test]
async fn it_tells_the_rest_while_the_database_fails() {
    let gate = Gate::start().await;
    let words = [env!("CARGO_PKG_VERSION"), ", ok", "all closed"];
    run(&gate, "admin", &["status"]).await.says(0, &words);

    gate.setup.run_sql("ALTER TABLE calls RENAME TO gone");
    let status = run(&gate, "admin", &["status", "--json"]).await;
    let status = &status.says(1, &[]).json_lines()[0];
    assert_eq!(status["database"]["state"], "down");
    assert_eq!(
        (&status["backlog"], &status["breakers"]),
        (&json!(null), &json!([]))
    );
    run(&gate, "admin", &["status"])
        .await
        .says(1, &[", down: "]);
}
