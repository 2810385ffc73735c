//! Replies with a status other than 2xx: what the model is told, and what becomes of the session.

use std::time::Duration;

use futures_util::future::join_all;

use super::server::{Server, tool};
use super::{connected, in_state, report, setup};
use crate::support::*;

/// So that a request which waits for its deadline fails its test.
const PATIENT: &str = "timeout_ms = 600000\n";

fn sessions(server: &Server) -> usize {
    server.script().times("initialize").len()
}

fn limited(seconds: &str) -> Value {
    json!({"status": 429, "id": null, "retry_after": seconds})
}

#[tokio::test]
async fn only_a_refusal_that_proves_it_says_that_nothing_ran() {
    let server = Server::start([tool("run")]).await;
    let more = format!("{PATIENT}defaults.breaker.failures = 0");
    let gate = connected(setup(&server, &more)).await;
    let (refused, failed, unknown) = (("failed", true), ("failed", false), ("unknown", false));
    let cases = [
        (json!({"status": 400, "id": null}), refused),
        (json!({"status": 400, "id": "none"}), refused),
        (json!({"status": 400, "id": "server-error"}), refused),
        (
            json!({"status": 400, "id": null, "is_untyped": true}),
            refused,
        ),
        (json!({"status": 401, "id": null}), refused),
        (json!({"status": 404, "id": null}), refused),
        (json!({"status": 406, "id": null}), refused),
        (json!({"status": 413}), refused),
        (json!({"status": 400, "id": "ours"}), failed),
        (json!({"status": 403, "id": "ours"}), failed),
        (json!({"status": 404, "id": "ours"}), failed),
        (json!({"status": 429, "id": "ours"}), failed),
        (json!({"status": 500, "id": "ours"}), failed),
        (
            json!({"status": 503, "id": "ours", "retry_after": "1"}),
            failed,
        ),
        (json!({"status": 200, "id": null}), unknown),
        (json!({"status": 200, "id": 987654}), unknown),
        (json!({"status": 400}), unknown),
        (json!({"status": 400, "id": null, "code": -32603}), unknown),
        (json!({"status": 408, "id": null}), unknown),
        (json!({"status": 500, "id": null}), unknown),
        (
            json!({"status": 503, "id": "none", "retry_after": "1"}),
            unknown,
        ),
    ];
    for (index, (how, (status, nothing_ran))) in cases.into_iter().enumerate() {
        let reply = gate.agent().call("up_run", how.clone()).await;
        let told = (
            reply["status"].as_str(),
            reply.content().contains("nothing ran"),
        );
        assert_eq!(told, (Some(status), nothing_ran), "{how}: {reply:?}");
        let may_retry = nothing_ran || how["status"] == 429;
        assert_eq!(reply["error"]["retryable"], may_retry, "{how}");
        assert_eq!(server.script().calls.len(), index + 1, "{how}");
        assert!(!reply.text.contains("secret-path"), "{reply:?}");
    }
    assert_eq!(sessions(&server), 1);
    assert!(!gate.log().contains("secret-path"));
}

#[tokio::test]
async fn after_a_stale_session_the_very_next_call_works() {
    let server = Server::start([tool("run"), tool("get")]).await;
    let more = format!("{PATIENT}tools.get.idempotent = true");
    let gate = connected(setup(&server, &more)).await;
    let agent = gate.agent();
    // More rounds than it takes failures to open the breaker.
    for round in 0..6 {
        server.script().is_like_typescript = round % 2 == 0;
        server.script().session += 1;
        let reply = agent.call("up_run", json!({})).await;
        let said = reply.content();
        assert!(
            said.contains("nothing ran") && said.contains("session"),
            "{said}"
        );
        assert_eq!(agent.call("up_run", json!({})).await["output"], "run");
        assert_eq!(server.script().calls.len(), 2 * (round + 1));
        assert_eq!(sessions(&server), round + 2);
    }

    server.script().session += 1;
    assert_eq!(agent.call("up_get", json!({})).await["output"], "get");

    server.script().session += 1;
    join_all((0..8).map(|_| agent.call("up_run", json!({})))).await;
    assert_eq!(agent.call("up_run", json!({})).await["output"], "run");
}

#[tokio::test]
async fn a_call_that_is_refused_for_itself_costs_others_neither_session_nor_tool() {
    let server = Server::start([tool("get")]).await;
    let more = format!("{PATIENT}defaults = {{ idempotent = true, breaker.failures = 1 }}");
    let gate = connected(setup(&server, &more)).await;
    for (how, words) in [
        (
            json!({"status": 413, "id": null}),
            "arguments are too large",
        ),
        (
            json!({"status": 413, "id": "ours"}),
            "arguments are too large",
        ),
        (json!({"status": 413}), "arguments are too large"),
        (
            json!({"status": 400, "id": null, "code": -32700}),
            "HTTP 400, MCP error -32700",
        ),
    ] {
        let reply = gate.agent().call("up_get", how).await;
        assert!(reply.content().contains(words), "{reply:?}");
        assert_eq!(std::mem::take(&mut server.script().calls).len(), 1);
    }
    assert_eq!(gate.agent().call("up_get", json!({})).await["ok"], true);
    assert_eq!(sessions(&server), 1);
}

#[tokio::test]
async fn a_rate_limited_call_keeps_the_session_and_says_when_to_try_again() {
    let server = Server::start([tool("run"), tool("get")]).await;
    let more = "defaults.breaker.failures = 1\ntools.get.idempotent = true";
    let gate = connected(setup(&server, more)).await;
    let agent = gate.agent();
    for (name, how) in [
        ("up_run", limited("90")),
        ("up_run", json!({"status": 429, "retry_after": "90"})),
        (
            "up_run",
            json!({"status": 429, "id": "ours", "retry_after": "90"}),
        ),
        // The wait does not fit in its deadline.
        ("up_get", limited("90")),
    ] {
        let reply = agent.call(name, how).await;
        assert_eq!(reply["error"]["retry_after_ms"], 90_000, "{reply:?}");
        assert!(reply.content().contains("Try again in 90 s."));
    }
    assert_eq!(server.script().calls.len(), 4);

    server.script().refusals = vec![("tools/call", limited("1"))];
    assert_eq!(agent.call("up_get", json!({})).await["output"], "get");
    let times = server.script().times("tools/call");
    assert!(times[5] - times[4] >= Duration::from_secs(1));
    assert_eq!(sessions(&server), 1);
}

#[tokio::test]
async fn a_refusal_after_a_send_that_may_have_run_does_not_say_that_nothing_ran() {
    let server = Server::start([tool("get")]).await;
    let gate = connected(setup(&server, "defaults.idempotent = true")).await;
    for (first, status) in [
        (json!({"status": 502}), "unknown"),
        (
            json!({"status": 500, "id": "ours", "code": -32603}),
            "failed",
        ),
    ] {
        server.script().refusals = vec![("tools/call", first)];
        let reply = gate.agent().call("up_get", limited("90")).await;
        assert_eq!(reply["status"], status, "{reply:?}");
        assert_eq!(reply["error"]["retry_after_ms"], 90_000);
        assert!(!reply.content().contains("nothing ran"));
    }
}

#[tokio::test]
async fn a_rate_limited_listing_keeps_the_session_and_waits() {
    let server = Server::start([tool("run")]).await;
    let gate = connected(setup(&server, "refresh_ms = 1")).await;
    let before = {
        let mut script = server.script();
        script.refusals = vec![("tools/list", limited("2"))];
        script.times("tools/list").len()
    };
    gate.logged("puts off the listing").await;
    assert_eq!(gate.agent().call("up_run", json!({})).await["ok"], true);
    let times = || server.script().times("tools/list").split_off(before);
    eventually("the next listing", async || times().get(1).map(drop)).await;
    assert!(times()[1] - times()[0] >= Duration::from_secs(2));
    assert_eq!(sessions(&server), 1);
}

#[tokio::test]
async fn connecting_waits_as_long_as_any_of_its_steps_is_asked_to() {
    let unavailable = json!({"status": 503, "id": "ours", "retry_after": "1"});
    let steps = [
        ("server/discover", limited("1"), 1),
        ("initialize", limited("1"), 2),
        ("initialize", unavailable, 2),
        ("notifications/initialized", limited("1"), 2),
        ("tools/list", limited("1"), 1),
    ];
    let check = async |(method, how, handshakes)| {
        let server = Server::start([tool("run")]).await;
        server.script().refusals = vec![(method, how)];
        let _gate = connected(setup(&server, "")).await;
        let posts = server.script().arrivals.clone();
        let at = posts.iter().position(|(it, _)| it == method).unwrap();
        assert!(
            posts[at + 1].1 - posts[at].1 >= Duration::from_secs(1),
            "{method}"
        );
        assert_eq!(sessions(&server), handshakes, "{method}");
    };
    join_all(steps.map(check)).await;
}

#[tokio::test]
async fn no_step_of_connecting_waits_for_an_answer_after_an_error_without_its_id() {
    let server = Server::start([tool("run")]).await;
    let refusal = |method, status| (method, json!({"status": status, "id": null}));
    server.script().refusals = vec![
        refusal("server/discover", 500),
        refusal("initialize", 400),
        refusal("server/discover", 200),
        refusal("initialize", 200),
        refusal("server/discover", 400),
        refusal("notifications/initialized", 400),
        refusal("tools/list", 500),
        refusal("tools/list", 200),
        refusal("tools/list", 400),
    ];
    let gate = connected(setup(&server, "")).await;
    assert!(server.script().refusals.is_empty());
    let log = gate.log();
    assert!(log.contains("HTTP 400, MCP error -32000"), "{log}");
    assert!(!log.contains("secret-path"));
}

#[tokio::test]
async fn the_last_error_is_shown_until_the_server_is_connected_again() {
    let server = Server::start([tool("run")]).await;
    server.script().is_down = true;
    let mut gate = setup(&server, "").start().await;
    assert_eq!(in_state(&gate, "down").await["error"], "HTTP 503");
    {
        let mut script = server.script();
        (script.is_down, script.is_silent) = (false, true);
    }
    let is_kept = |report: &Value| report["state"] == "connecting" && report["error"] == "HTTP 503";
    report(&gate, "the error while it connects", is_kept).await;

    server.script().is_silent = false;
    gate.restart().await;
    assert_eq!(in_state(&gate, "connected").await["error"], Value::Null);
}
