//! Calls that are under way during a reload.

use std::cell::{Cell, RefCell};

use futures_util::future::join_all;

use super::{HOLD_PAY, reload};
use crate::support::*;

fn pay_at(executor: &Executor, path: &str, more: &str) -> String {
    let url = executor.url(path);
    format!("[tools.pay]\nexecutor.url = '{url}'\n{more}\n")
}

#[tokio::test]
async fn a_key_is_rotated_and_a_rule_added_under_load_with_no_failed_request() {
    let executor = Executor::start().await;
    let config = |tokens: &str, rules: &str| {
        let tool = pay_at(&executor, "/slow", "");
        format!("{rules}\nkeys.b = {{ role = 'agent', {tokens} }}\n{tool}")
    };
    let deny = "rules.large = { when = 'arguments.cents > 100', then = 'deny' }";
    let both = "token = 'new-token', previous_token = 'old-token'";
    let gate = Setup::new().config(&config("token = 'old-token'", ""));
    let gate = gate.start().await;
    let (token, is_done) = (Cell::new("old"), Cell::new(false));
    // The token of each client's last answered request.
    let (answered, count) = (RefCell::new([""; 8]), Cell::new(0));
    let client = async |at: usize| {
        while !is_done.get() {
            let used = token.get();
            let reply = gate.key(used).call("pay", json!({"cents": 1})).await;
            assert_eq!(reply["status"], "succeeded", "{reply:?}");
            answered.borrow_mut()[at] = used;
            count.set(count.get() + 1);
        }
    };
    let more_calls = async || {
        let target = count.get() + 24;
        let is_reached = || count.get() >= target && *answered.borrow() == [token.get(); 8];
        eventually("more calls", async || is_reached().then_some(())).await;
    };
    let operator = async {
        more_calls().await;
        reload(&gate, &config(both, "")).await;
        token.set("new");
        more_calls().await;
        reload(&gate, &config("token = 'new-token'", "")).await;
        more_calls().await;
        reload(&gate, &config("token = 'new-token'", deny)).await;
        more_calls().await;
        is_done.set(true);
    };
    tokio::join!(join_all((0..8).map(client)), operator);

    assert_eq!(executor.deliveries().len(), count.get());
    assert_eq!(gate.key("old").get("/v1/tools").await.status, 401);
    let large = gate.key("new").call("pay", json!({"cents": 101})).await;
    assert_eq!(large.gist(), (200, "POLICY_DENIED"));
}

#[tokio::test]
async fn no_call_meets_the_tools_of_one_configuration_and_the_rules_of_another() {
    // Each holds `pay`: one by the tool's own setting, and one by a rule.
    let configs = [
        "tools.pay.approval = {}".to_owned(),
        format!("{HOLD_PAY}tools.pay = {{}}"),
    ];
    let gate = Setup::new().config(&configs[0]).start().await;
    let is_done = Cell::new(false);
    let client = async |_| {
        while !is_done.get() {
            let reply = gate.agent().call("pay", json!({})).await;
            assert_eq!(reply["status"], "pending_approval", "{reply:?}");
        }
    };
    let operator = async {
        for config in configs.iter().cycle().skip(1).take(20) {
            reload(&gate, config).await;
        }
        is_done.set(true);
    };
    tokio::join!(join_all((0..4).map(client)), operator);
}

#[tokio::test]
async fn a_held_call_and_its_long_poll_outlast_a_reload_and_meet_the_new_executor() {
    let executor = Executor::start().await;
    let config = |path| pay_at(&executor, path, "approval = {}");
    let gate = Setup::new().config(&config("/old")).start().await;
    let (agent, call) = (gate.agent(), json!({"name": "pay", "arguments": {}}));
    let operator = async {
        let held = async || (gate.metric("toolgate_held_calls").await == Some(1.0)).then_some(());
        eventually("the hold", held).await;
        reload(&gate, &config("/new")).await;
        let id = gate.admin().get("/v1/calls").await["calls"][0]["id"].clone();
        let path = format!("/v1/approvals/{}", id.as_str().unwrap());
        gate.approver()
            .post(&path, json!({"decision": "approve"}))
            .await;
    };
    let (reply, ()) = tokio::join!(agent.post("/v1/calls?wait=50", call), operator);
    assert_eq!(reply["status"], "succeeded", "{reply:?}");
    assert_eq!(executor.deliveries()[0].path, "/new");
}

#[tokio::test]
async fn a_removed_key_does_not_get_the_result_that_it_was_waiting_for() {
    let executor = Executor::start().await;
    let tool = pay_at(&executor, "/blocked", "");
    let key = "keys.b = { role = 'approver', token = 'b-token' }";
    let config = format!("http.max_long_polls = 1\n{key}\n{tool}");
    let gate = Setup::new().config(&config).start().await;
    let call = gate
        .agent()
        .post("/v1/calls?wait=0", json!({"name": "pay"}))
        .await;
    let (reader, path) = (gate.key("b"), format!("/v1/calls/{}?wait=50", call.id()));
    // One of two is answered at once, since the other has the only place.
    let polls = [Box::pin(reader.get(&path)), Box::pin(reader.get(&path))];
    let (_, _, mut waiting) = futures_util::future::select_all(polls).await;

    reload(&gate, &tool).await;
    executor.release();
    assert_eq!(waiting.remove(0).await["status"], "running");
    assert_eq!(gate.agent().outcome(&call).await["status"], "succeeded");
}

#[tokio::test]
async fn a_call_in_flight_ends_and_one_that_waits_for_its_place_meets_the_new_rule() {
    let executor = Executor::start().await;
    let tool = pay_at(&executor, "/blocked", "max_in_flight = 1");
    let gate = Setup::new().config(&tool).start().await;
    let (agent, call) = (gate.agent(), json!({"name": "pay"}));
    let running = agent.post("/v1/calls?wait=0", &call).await;
    executor.received(1).await;
    let queued = agent.post("/v1/calls?wait=1", &call).await;

    reload(&gate, &format!("rules.none.then = 'deny'\n{tool}")).await;
    executor.release();
    assert_eq!(agent.outcome(&running).await["status"], "succeeded");
    assert_eq!(agent.outcome(&queued).await.gist(), (200, "POLICY_DENIED"));
    assert_eq!(executor.deliveries().len(), 1);
}
