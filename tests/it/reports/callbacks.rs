//! Executors that answer 202, and post the result later.

use super::*;
use crate::batches::outcomes;

const PUBLIC_URL: &str = "https://gate.example.com/under/";

fn with_callbacks() -> Setup {
    let setup = setup("").env("TOOLGATE_PUBLIC_URL", PUBLIC_URL);
    setup.env("TOOLGATE_LOG", "trace")
}

fn export(executor: &Executor, path: &str, timeout_ms: u32) -> Value {
    let executor =
        json!({"url": executor.url(path), "completion": "callback", "timeout_ms": timeout_ms});
    json!({"executor": executor, "idempotent": true})
}

fn token(delivery: &Delivery) -> String {
    delivery.body()["callback"]["token"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn bearer(gate: &Gate, delivery: &Delivery) -> Client {
    (gate.anonymous()).header("authorization", &format!("Bearer {}", token(delivery)))
}

#[tokio::test]
async fn an_accepted_call_outlives_a_crash_and_a_shutdown_and_is_not_sent_again() {
    let (mut gate, executor) = (with_callbacks().start().await, Executor::start().await);
    gate.register("export", export(&executor, "/status/202", 1_200_000))
        .await;
    let call = gate.agent().call("export", json!({})).await;
    assert_eq!(call.gist(), (202, "running"));
    let delivery = executor.deliveries().remove(0);
    let url = format!("{PUBLIC_URL}v1/calls/{}/result", call.id());
    assert_eq!(delivery.body()["callback"]["url"], url);
    assert!(!gate.log().contains(&token(&delivery)));

    gate.restart().await;
    gate.signal("TERM");
    assert!(gate.exit_status().await.success());
    if gate.setup.is_on_sqlite() {
        let file = std::fs::read(gate.setup.path("toolgate.db")).unwrap();
        let file = String::from_utf8_lossy(&file);
        assert!(file.contains(call.id()) && !file.contains(&token(&delivery)));
    }
    gate.restart().await;
    assert_eq!(stored(&gate, &call).await.gist(), (202, "running"));
    let (agent, holder) = (gate.agent(), bearer(&gate, &delivery));
    let (waited, _) = tokio::join!(
        agent.outcome(&call),
        report(&holder, &call, success("ready"))
    );
    assert_eq!(waited.content(), "ready");
    assert_eq!(report(&holder, &call, success("ready")).await.status, 200);
    assert_eq!(
        report(&holder, &call, success("other")).await.gist(),
        (409, "ALREADY_ENDED")
    );
    assert_eq!(executor.deliveries().len(), 1);
}

#[tokio::test]
async fn a_token_is_good_for_its_own_calls_result_alone() {
    for setup in [
        with_callbacks(),
        Setup::without_keys().env("TOOLGATE_PUBLIC_URL", PUBLIC_URL),
    ] {
        let (gate, executor) = (setup.start().await, Executor::start().await);
        gate.register("export", export(&executor, "/status/202", 600_000))
            .await;
        let agent = gate.agent();
        let (first, second) = (
            agent.call("export", json!({})).await,
            agent.call("export", json!({})).await,
        );
        let holder = bearer(&gate, &executor.deliveries()[0]);
        for client in [&holder, &agent, &gate.admin(), &gate.anonymous()] {
            let refused = report(client, &second, success(1)).await;
            assert!(matches!(refused.status, 401 | 403 | 409), "{refused:?}");
        }
        assert_eq!(stored(&gate, &second).await.gist(), (202, "running"));
        let read = format!("/v1/calls/{}", first.id());
        assert_eq!(
            holder.get(&read).await.status,
            gate.anonymous().get(&read).await.status
        );
        assert_eq!(
            report(&holder, &first, success(1)).await.gist(),
            (200, "succeeded")
        );
    }
}

#[tokio::test]
async fn the_first_result_that_is_stored_wins() {
    let (gate, executor) = (with_callbacks().start().await, Executor::start().await);
    gate.register("export", export(&executor, "/blocked", 600_000))
        .await;
    let agent = gate.agent();
    let early = async {
        let delivery = executor.received(1).await.remove(0);
        let path = format!(
            "/v1/calls/{}/result",
            delivery.body()["id"].as_str().unwrap()
        );
        bearer(&gate, &delivery).post(&path, success("early")).await;
        executor.release();
    };
    let (call, ()) = tokio::join!(agent.call("export", json!({})), early);
    assert_eq!(call.content(), "early");

    let call = agent.call("export", json!({})).await;
    assert_eq!(call.content(), Executor::ANSWER);
    let late = report(
        &bearer(&gate, &executor.deliveries()[1]),
        &call,
        success("late"),
    )
    .await;
    assert_eq!(late.gist(), (409, "ALREADY_ENDED"));
}

#[tokio::test]
async fn without_a_callback_in_time_it_is_unknown_until_one_comes() {
    let (gate, executor) = (with_callbacks().start().await, Executor::start().await);
    gate.register("export", export(&executor, "/status/202", 2000))
        .await;
    let call = gate
        .agent()
        .post("/v1/calls?wait=50", json!({"name": "export"}))
        .await;
    assert_eq!(call.gist(), (200, "OUTCOME_UNKNOWN"));
    let [delivery] = &executor.deliveries()[..] else {
        panic!("expected one send")
    };
    let failure = json!({"status": "failed", "output": "No space"});
    let settled = report(&bearer(&gate, delivery), &call, failure).await;
    assert_eq!(settled.gist(), (200, "EXECUTION_FAILURE"));
}

#[tokio::test]
async fn the_token_of_a_send_before_a_crash_still_counts() {
    let (mut gate, executor) = (
        with_callbacks().on_sqlite().start().await,
        Executor::start().await,
    );
    gate.register("export", export(&executor, "/blocked", 600_000))
        .await;
    let call = gate
        .agent()
        .post("/v1/calls?wait=0", json!({"name": "export"}))
        .await;
    executor.received(1).await;
    gate.restart().await;
    let deliveries = executor.received(2).await;
    assert_ne!(token(&deliveries[0]), token(&deliveries[1]));
    for delivery in &deliveries {
        let ended = report(&bearer(&gate, delivery), &call, success("ready")).await;
        assert_eq!(ended.gist(), (200, "succeeded"));
    }
}

#[tokio::test]
async fn a_sequential_batch_waits_for_the_callback() {
    let (gate, executor) = (with_callbacks().start().await, Executor::start().await);
    gate.register("export", export(&executor, "/status/202", 600_000))
        .await;
    gate.register(
        "mail",
        json!({"executor": executor.at("/"), "sequential": true}),
    )
    .await;
    let turn = json!({"calls": [{"name": "export"}, {"name": "mail"}]});
    let batch = gate.agent().post("/v1/batches", turn).await;
    assert_eq!(outcomes(&batch), ["running", "running"]);
    let [delivery] = &executor.deliveries()[..] else {
        panic!("expected one send")
    };
    let path = format!(
        "/v1/calls/{}/result",
        delivery.body()["id"].as_str().unwrap()
    );
    bearer(&gate, delivery).post(&path, success("ready")).await;
    let done = gate
        .agent()
        .get(&format!("/v1/batches/{}?wait=50", batch.id()))
        .await;
    assert_eq!(outcomes(&done), ["succeeded", "succeeded"]);
}

#[tokio::test]
async fn callbacks_need_the_public_url_and_the_envelope_and_are_otherwise_off() {
    let executor = Executor::start().await;
    let mut bare = export(&executor, "/", 1000);
    bare["executor"]["body"] = "arguments".into();
    for (setup, tool, cause) in [
        (Setup::new(), export(&executor, "/", 1000), "public_url"),
        (with_callbacks(), bare, "envelope"),
    ] {
        let gate = setup.start().await;
        let refused = gate.admin().put("/v1/tools/export", tool).await;
        assert_eq!(refused.gist(), (422, "INVALID_EXECUTOR"));
        assert!(refused.text.contains(cause), "{refused:?}");
        gate.register("plain", json!({"executor": executor.at("/status/202")}))
            .await;
        assert_eq!(
            gate.agent().call("plain", json!({})).await.gist(),
            (200, "succeeded")
        );
    }
    assert!(
        executor
            .deliveries()
            .iter()
            .all(|it| !it.text.contains("callback"))
    );
}

#[test]
fn check_warns_of_a_timeout_that_a_shutdown_would_cut_short() {
    let config = "public_url = 'http://localhost'
        tools.brief.executor = { url = 'http://localhost/', timeout_ms = 35000 }
        tools.long.executor = { url = 'http://localhost/', timeout_ms = 35001 }
        tools.later.executor = { url = 'http://localhost/', timeout_ms = 35001, completion = 'callback' }
        upstreams.slow = { command = ['sh'], timeout_ms = 60000 }";
    let output = Setup::new()
        .config(config)
        .command()
        .arg("check")
        .output()
        .unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    let warned: Vec<_> = said
        .lines()
        .filter(|it| it.contains("shutdown_grace_ms"))
        .collect();
    assert!(
        matches!(warned[..], [one, two] if one.contains("slow") && two.contains("long")),
        "{said}"
    );
    assert!(output.status.success());
}

#[tokio::test]
async fn a_token_that_the_executor_quotes_reaches_nobody() {
    let (gate, executor) = (with_callbacks().start().await, Executor::start().await);
    for path in ["/echo/200", "/echo/422"] {
        gate.register("export", export(&executor, path, 600_000))
            .await;
        let call = gate.agent().call("export", json!({})).await;
        let token = token(executor.deliveries().last().unwrap());
        for text in [&stored(&gate, &call).await.text, &call.text] {
            assert!(
                text.contains("[redacted]") && !text.contains(&token),
                "{text}"
            );
        }
    }
}

#[tokio::test]
async fn an_mcp_client_finds_its_accepted_call_after_a_crash() {
    let setup = with_callbacks().env("TOOLGATE_MCP_WAIT_MS", "3600000");
    let (mut gate, executor) = (setup.on_sqlite().start().await, Executor::start().await);
    gate.register("export", export(&executor, "/status/202", 600_000))
        .await;
    let request =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "export"}});
    let database = rusqlite::Connection::open(gate.setup.path("toolgate.db")).unwrap();
    let is_waiting = async || {
        database
            .query_row("SELECT 1 FROM waits", [], |_| Ok(()))
            .ok()
    };
    let agent = gate.agent();
    tokio::select! {
        answer = agent.post("/mcp", &request) => panic!("{answer:?}"),
        () = eventually("the wait to be stored", is_waiting) => {}
    }
    gate.restart().await;
    let again = gate.agent().post("/mcp?wait=0", &request).await;
    let [delivery] = &executor.deliveries()[..] else {
        panic!("expected one send")
    };
    assert_eq!(
        crate::mcp_server::about(&again["result"], "id"),
        delivery.body()["id"]
    );
}
