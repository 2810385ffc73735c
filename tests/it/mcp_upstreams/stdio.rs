//! A call that waits for a child which is not reading is never written after its deadline.

use futures_util::future::join_all;

use super::connected;
use crate::support::*;

#[tokio::test]
async fn a_call_that_was_not_begun_by_its_deadline_is_dropped_and_known_not_to_have_run() {
    // More than a pipe holds: one call that is written in part, and small ones that fill it exactly.
    for (bytes, count) in [(300_000, 3), (3000, 100)] {
        let config = "[upstreams.up]
            command = ['sh', 'server.sh']
            timeout_ms = 3000
            defaults.breaker.failures = 0";
        let setup = Setup::new().file("server.sh", include_str!("server.sh"));
        let gate = connected(setup.config(config)).await;
        let (agent, path) = (gate.agent(), |name| gate.setup.path(name));
        agent
            .post("/v1/calls?wait=0", json!({"name": "up_stall"}))
            .await;
        eventually("the stall", async || path("stalled").exists().then_some(())).await;

        let call = |n| agent.call("up_note", json!({"n": n, "text": "x".repeat(bytes)}));
        let replies = join_all((0..count).map(call)).await;
        std::fs::remove_file(path("stalled")).unwrap();
        let is_read = async || (agent.call("up_env", json!({})).await["ok"] == true).then_some(());
        eventually("the child to catch up", is_read).await;

        let notes = std::fs::read_to_string(path("notes")).unwrap();
        assert!(!notes.contains("toolgate/"));
        for (n, reply) in replies.iter().enumerate() {
            let arrived = notes.contains(&format!("{{\"n\":{n},"));
            let code = if arrived {
                "OUTCOME_UNKNOWN"
            } else {
                "EXECUTION_FAILURE"
            };
            assert_eq!(reply.gist(), (200, code), "call {n}");
            assert!(arrived || reply.content().contains("nothing ran"));
        }
        assert!(notes.lines().count() < count, "every call was written");
    }
}

#[tokio::test]
async fn a_listing_at_the_first_start_waits_for_a_slow_server() {
    let config = "upstreams.up.command = ['sh', '-c', 'until [ -e go ]; do sleep 0.05; done; exec sh server.sh']";
    let setup = Setup::new().file("server.sh", include_str!("server.sh"));
    let gate = setup.config(config).start().await;
    let agent = gate.agent();
    let release = async {
        // The listings were sent first, so they are waiting by the time that this is answered.
        gate.register("plain", json!({})).await;
        std::fs::write(gate.setup.path("go"), "").unwrap();
    };
    let over_mcp = crate::mcp_server::rpc(&agent, "tools/list", json!({}));
    let (over_mcp, over_http, ()) = tokio::join!(over_mcp, agent.get("/v1/tools"), release);
    for listing in [over_mcp.to_string(), over_http.text] {
        assert!(listing.contains("up_env"), "{listing}");
    }
}
