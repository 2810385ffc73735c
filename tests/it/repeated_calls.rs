//! A model that sends a rejected call again.

use crate::mcp_server;
use crate::support::*;

const CONFIG: &str = "keys.other = { role = 'agent', token = 'other-token', own_tools = true }";

async fn start(setup: Setup) -> Gate {
    let gate = setup.config(CONFIG).start().await;
    for name in ["write", "append"] {
        let tool = json!({"parameters": create_file_schema()});
        gate.register(name, tool).await;
    }
    gate
}

/// Which try a rejected call was.
fn count(call: &Value) -> u64 {
    assert_eq!(call["status"], "rejected", "{call}");
    call["error"]["repeated"]["count"].as_u64().unwrap_or(1)
}

async fn try_bad(client: &Client) -> u64 {
    count(&client.call("write", bad()).await.body)
}

async fn counts_of_turn(client: &Client, calls: Value) -> Vec<u64> {
    let batch = client.post("/v1/batches", json!({"calls": calls})).await;
    let calls = batch["calls"].as_array().unwrap().iter();
    calls.filter(|it| it["ok"] == false).map(count).collect()
}

#[tokio::test]
async fn the_second_try_is_called_the_same_and_the_third_is_told_to_ask() {
    let mut gate = start(Setup::new()).await;
    let agent = gate.agent();
    let plain = agent.validate("write", bad()).await;
    let spellings = [
        bad(),
        json!({"content": 5, "path": ""}),
        json!(r#" { "path" : "", "content" : 5 } "#),
    ];
    let mut tries = Vec::new();
    for arguments in spellings {
        tries.push(agent.call("write", arguments).await);
    }
    assert_eq!(tries[0].content(), plain.content());
    assert_eq!(tries[0]["error"], plain["error"]);
    for (call, count, ask_user) in [(&tries[1], 2, false), (&tries[2], 3, true)] {
        let (before, line) = call.content().rsplit_once('\n').unwrap();
        assert_eq!(before, plain.content());
        assert!(line.contains("same call"), "{line}");
        assert_eq!(line.contains("ask the user"), ask_user, "{line}");
        let repeated = json!({"count": count, "ask_user": ask_user});
        assert_eq!(call["error"]["repeated"], repeated);
        assert_eq!(call["error"]["retryable"], true);
    }
    assert_eq!(agent.validate("write", bad()).await.body, plain.body);

    gate.restart().await;
    for call in &tries {
        assert_eq!(gate.agent().outcome(call).await.content(), call.content());
    }
}

#[tokio::test]
async fn each_kind_of_mistake_counts_although_the_model_alternates() {
    let gate = start(Setup::new()).await;
    let calls = [
        json!({"name": "write", "arguments": bad()}),
        json!({"name": "write", "arguments": {}}),
        json!({"name": "write", "arguments": "{\"path\":"}),
        json!({"name": "append", "arguments": bad()}),
        json!({"name": "python"}),
        json!({"name": "own", "tool": {"parameters": create_file_schema()}}),
    ];
    let other = gate.key("other");
    for round in 1..=3 {
        for call in &calls {
            let reply = other.post("/v1/calls", call).await;
            assert_eq!(count(&reply.body), round, "{call}");
        }
    }
}

#[tokio::test]
async fn each_key_user_and_session_has_its_own_count() {
    let gate = start(Setup::new()).await;
    let with = |context| gate.agent().header("toolgate-context", context);
    let callers = [
        gate.agent(),
        gate.key("other"),
        with("user=ann"),
        with("user=bob"),
        with("user=ann&session=1"),
        with("user=ann&session=2"),
    ];
    for round in 1..=2 {
        for caller in &callers {
            assert_eq!(try_bad(caller).await, round);
        }
    }
}

#[tokio::test]
async fn a_replay_and_a_twin_in_one_turn_are_not_repeats() {
    let gate = start(Setup::new()).await;
    let keyed = gate.agent().header("idempotency-key", "once");
    assert_eq!([try_bad(&keyed).await, try_bad(&keyed).await], [1, 1]);
    assert_eq!(try_bad(&gate.agent()).await, 2);

    let other = gate.key("other");
    let call = |id: &str| json!({"id": id, "name": "write", "arguments": bad()});
    let turns = [
        (json!([call("a"), call("b")]), vec![1, 1]),
        // Some providers use the same id in every turn.
        (json!([call("a")]), vec![2]),
        (json!([call(""), call("")]), vec![3, 3]),
    ];
    for (calls, counts) in turns {
        assert_eq!(counts_of_turn(&other, calls).await, counts);
    }
}

#[tokio::test]
async fn a_valid_call_starts_its_own_callers_and_tools_count_over() {
    let gate = start(Setup::new()).await;
    let agent = gate.agent();
    assert_eq!(try_bad(&agent).await, 1);
    agent.call("append", good()).await;
    gate.key("other").call("write", good()).await;
    assert_eq!(try_bad(&agent).await, 2);
    agent.call("write", good()).await;
    assert_eq!(try_bad(&agent).await, 1);

    // One in the same turn corrects nothing.
    let mixed = [bad(), good()].map(|it| json!({"name": "write", "arguments": it}));
    for expected in [2, 3] {
        assert_eq!(counts_of_turn(&agent, json!(mixed)).await, [expected]);
    }
}

#[tokio::test]
async fn a_held_call_repeats_only_what_was_rejected_before_it_was_made() {
    let gate = start(Setup::new()).await;
    let tool = json!({"parameters": create_file_schema(), "approval": {}});
    gate.register("write", tool).await;
    let (agent, approver) = (gate.agent(), gate.approver());
    let twins = [
        agent.call("write", bad()).await,
        agent.call("write", bad()).await,
    ];
    // Times are in milliseconds, so let the last twin's pass.
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    for held in &twins {
        assert_eq!(count(&approver.approve(held).await.body), 1);
    }
    let again = agent.call("write", bad()).await;
    approver.approve(&again).await;
    assert_eq!(count(&agent.outcome(&again).await.body), 2);
}

#[tokio::test]
async fn an_mcp_client_is_told_too() {
    let executor = Executor::start().await;
    let gate = mcp_server::gate_with(Setup::new(), &executor, json!({})).await;
    for is_repeat in [false, true] {
        let result = mcp_server::call(&gate.agent(), "write", bad()).await;
        assert_eq!(mcp_server::text(&result).contains("same call"), is_repeat);
    }
}

#[tokio::test]
async fn zero_switches_it_off() {
    let gate = start(Setup::new().env("TOOLGATE_IDENTICAL_TRIES", "0")).await;
    for _ in 0..3 {
        assert_eq!(try_bad(&gate.agent()).await, 1);
    }
}

#[tokio::test]
async fn the_line_follows_the_limit_and_the_locale_and_outlasts_a_cut() {
    let setup = Setup::new()
        .env("TOOLGATE_IDENTICAL_TRIES", "1")
        .env("TOOLGATE_LIMITS_CONTENT_BYTES", "256")
        .env("TOOLGATE_LOCALE", "zh");
    let gate = start(setup).await;
    let arguments = json!({"a": 1, "b": 2, "c": 3, "d": 4});
    for asks in [false, true] {
        let call = gate.agent().call("write", arguments.clone()).await;
        let content = call.content();
        assert!(
            content.len() <= 256 && content.contains("已截断"),
            "{content}"
        );
        assert_eq!(content.contains("询问用户"), asks, "{content}");
    }
}
