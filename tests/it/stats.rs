//! Figures about past calls, and the list of rules.

use crate::support::*;

const HOUR_MS: i64 = 3_600_000;
/// 2020-01-01T00:00:00Z.
const START_MS: i64 = 1_577_836_800_000;

/// A gate that keeps calls from 2020.
async fn gate_with_long_memory() -> Gate {
    Setup::new()
        .config("retention_ms = 3000000000000")
        .start()
        .await
}

/// Stores calls as `(ms after the start, agent, state, ms until a decision)`.
fn store(gate: &Gate, calls: &[(i64, &str, &str, Option<i64>)]) {
    let row = |(index, &(after, agent, state, waited)): (
        usize,
        &(i64, &str, &str, Option<i64>),
    )| {
        let at = START_MS + after;
        let decided = waited.map_or("NULL, NULL".into(), |ms| format!("{}, '{{}}'", at + ms));
        format!(
            "('call_{at:012x}{index:020x}', '{agent}', 'pay', '{state}', 1, 0, {at}, '{{}}', {decided})"
        )
    };
    let rows: Vec<_> = calls.iter().enumerate().map(row).collect();
    gate.setup.run_sql(&format!(
        "INSERT INTO calls (id, agent, name, state, row_version, attempts, created_at, raw_arguments, decided_at, decision) VALUES {}",
        rows.join(", ")
    ));
}

/// One field of each item of a list.
fn column(list: &Value, field: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].clone()).collect()
}

#[tokio::test]
async fn calls_are_counted_in_the_bucket_in_which_they_were_made() {
    let gate = gate_with_long_memory().await;
    store(
        &gate,
        &[
            (-1, "bot", "succeeded", None),
            (0, "bot", "succeeded", None),
            (HOUR_MS - 1, "bot-2", "succeeded", None),
            (HOUR_MS, "bot", "failed", None),
            (HOUR_MS, "bot.3", "rejected", None),
            (3 * HOUR_MS - 1, "bot", "unknown", None),
            (3 * HOUR_MS, "bot", "succeeded", None),
        ],
    );
    let period = "since=2020-01-01T00:00:00Z&until=2020-01-01T03:00:00Z";
    let stats = gate
        .admin()
        .get(&format!("/v1/stats?{period}&buckets=3"))
        .await;
    assert_eq!(
        (&stats["bucket_ms"], &stats["truncated"]),
        (&json!(HOUR_MS), &json!(false))
    );
    assert_eq!(stats["buckets"][1]["since"], "2020-01-01T01:00:00.000Z");
    for (status, counts) in [
        ("succeeded", [2, 0, 0]),
        ("failed", [0, 1, 0]),
        ("rejected", [0, 1, 0]),
        ("unknown", [0, 0, 1]),
        ("cleared", [0, 0, 0]),
    ] {
        assert_eq!(column(&stats["buckets"], status), json!(counts), "{status}");
    }
    assert_eq!(stats["decisions"], Value::Null);

    // Seven does not divide the period, and the last bucket still ends with it.
    let uneven = gate
        .admin()
        .get(&format!("/v1/stats?{period}&buckets=7"))
        .await;
    assert_eq!(
        column(&uneven["buckets"], "succeeded"),
        json!([1, 0, 1, 0, 0, 0, 0])
    );
}

#[tokio::test]
async fn the_last_day_has_the_calls_that_are_held_and_running_now() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("held", json!({"approval": {}})).await;
    gate.register("slow", json!({"executor": executor.at("/blocked")}))
        .await;
    gate.agent().call("held", json!({})).await;
    let approved = gate.agent().call("held", json!({})).await;
    gate.approver().approve(&approved).await;
    let cancelled = gate.agent().call("held", json!({})).await;
    gate.agent()
        .post(&format!("/v1/calls/{}/cancel", cancelled.id()), "{}")
        .await;
    gate.agent()
        .post("/v1/calls?wait=0", json!({"name": "slow", "arguments": {}}))
        .await;
    executor.received(1).await;

    let stats = gate.admin().get("/v1/stats").await;
    assert_eq!(stats["buckets"].as_array().unwrap().len(), 24);
    for status in ["pending_approval", "running", "cleared", "rejected"] {
        assert_eq!(stats["buckets"][23][status], 1, "{status}");
    }
    assert_eq!(stats["decisions"]["count"], 1);
}

#[tokio::test]
async fn the_time_to_a_decision_is_of_the_periods_decisions() {
    let gate = gate_with_long_memory().await;
    let mut calls: Vec<_> = (1..=10)
        .map(|n| (0, "bot", "cleared", Some(n * 1000)))
        .collect();
    calls.extend([
        (0, "bot", "cleared", Some(HOUR_MS)),
        (0, "bot", "rejected", None),
    ]);
    store(&gate, &calls);
    let stats = gate
        .admin()
        .get("/v1/stats?until=2020-01-01T01:00:00Z")
        .await;
    assert_eq!(
        stats["decisions"],
        json!({"count": 10, "truncated": false, "median_ms": 5000, "p90_ms": 9000, "max_ms": 10_000})
    );
}

#[tokio::test]
async fn odd_periods_are_answered_and_only_for_admins() {
    let gate = Gate::start().await;
    for (query, buckets) in [
        ("since=2030-01-01T00:00:00Z&until=2020-01-01T00:00:00Z", 0),
        (
            "since=2020-01-01T00:00:00Z&until=2020-01-01T00:00:00.002Z",
            2,
        ),
        ("since=0001-01-01T00:00:00Z&until=9999-01-01T00:00:00Z", 24),
        ("until=0001-01-01T00:00:00Z", 0),
    ] {
        let stats = gate.admin().get(&format!("/v1/stats?{query}")).await;
        assert_eq!(
            stats["buckets"].as_array().unwrap().len(),
            buckets,
            "{query}"
        );
    }
    for path in [
        "/v1/stats?buckets=0",
        "/v1/stats?buckets=201",
        "/v1/stats/mistakes?limit=0",
    ] {
        assert_eq!(gate.admin().get(path).await["code"], "INVALID_REQUEST");
    }
    for path in ["/v1/stats", "/v1/stats/mistakes", "/v1/rules"] {
        assert_eq!(gate.agent().get(path).await.status, 403);
        assert_eq!(gate.approver().get(path).await.status, 403);
    }
}

#[tokio::test]
async fn figures_that_run_out_of_time_keep_the_newest_and_say_so() {
    let setup = Setup::new().env("TOOLGATE_LIMITS_IMPACT_MS", "1");
    let gate = setup.config("retention_ms = 3000000000000").start().await;
    let calls: Vec<_> = (0..5000).map(|ms| (ms, "bot", "cleared", None)).collect();
    store(&gate, &calls);
    let stats = gate
        .admin()
        .get("/v1/stats?until=2020-01-01T00:00:05Z&buckets=200")
        .await;
    assert_eq!(stats["truncated"], true);
    assert_eq!(
        stats["buckets"].as_array().unwrap().last().unwrap()["cleared"],
        5000
    );
    let mistakes = gate.admin().get("/v1/stats/mistakes").await;
    assert_eq!(mistakes["truncated"], true);
    assert!(mistakes["calls"].as_u64().unwrap() < 5000);
}

#[tokio::test]
async fn mistakes_are_grouped_by_tool_argument_and_keyword() {
    let gate = Gate::start().await;
    let list = json!({"type": "array", "items": {"type": "integer", "minimum": 0}});
    let parameters = json!({"properties": {"n": list}, "required": ["n", "id"]});
    gate.register("sum", json!({"parameters": parameters, "repair": true}))
        .await;
    gate.register("fine", json!({})).await;
    let agent = gate.agent();
    let old = agent.call("sum", json!({"id": 1, "n": [1, -1, -2]})).await;
    let new = agent.call("sum", json!({"id": 1, "n": [-5]})).await;
    agent.call("sum", json!({})).await;
    let repaired = agent.call("sum", json!({"id": 1, "n": ["1", "2"]})).await;
    agent.call("sum", json!({"id": 1, "n": []})).await;
    agent.call("fine", json!("{broken")).await;
    agent.call("fine", json!(r#"{"a": 1 "b"#)).await;
    agent.call("made_up", json!({})).await;

    let report = gate.admin().get("/v1/stats/mistakes").await;
    assert_eq!(
        (&report["calls"], &report["truncated"]),
        (&json!(8), &json!(false))
    );
    let tools = &report["tools"];
    assert_eq!(column(tools, "name"), json!(["sum", "fine", "made_up"]));
    assert_eq!(column(tools, "calls"), json!([5, 2, 1]));
    assert_eq!(column(tools, "invalid"), json!([3, 2, 1]));
    assert_eq!(column(tools, "unknown_tool"), json!([0, 0, 1]));
    assert_eq!(column(tools, "repaired"), json!([1, 0, 0]));
    let (issues, repairs) = (&tools[0]["issues"], &tools[0]["repairs"]);
    assert_eq!(
        column(issues, "keyword"),
        json!(["minimum", "required", "required"])
    );
    assert_eq!(column(issues, "calls"), json!([2, 1, 1]));
    assert_eq!(issues[0]["path"], "/n/*");
    assert_eq!(issues[0]["example_ids"], json!([new.id(), old.id()]));
    assert_eq!(column(repairs, "path"), json!(["/n/*"]));
    assert_eq!(repairs[0]["example_ids"], json!([repaired.id()]));
    assert_eq!(column(&tools[1]["issues"], "calls"), json!([2]));

    let newest = gate
        .admin()
        .get("/v1/stats/mistakes?name=sum&limit=2")
        .await;
    assert_eq!(
        (&newest["calls"], &newest["truncated"]),
        (&json!(2), &json!(true))
    );
    assert_eq!(column(&newest["tools"], "invalid"), json!([0]));
    let oldest = gate
        .admin()
        .get(&format!("/v1/calls/{}", repaired.id()))
        .await;
    assert_eq!(newest["since"], oldest["created_at"]);
}

#[tokio::test]
async fn made_up_names_and_keys_are_bounded_and_hide_no_tool() {
    let gate = Gate::start().await;
    let closed = json!({"parameters": {"additionalProperties": false}});
    gate.register("closed", closed).await;
    for turn in 0..5 {
        let call = |n: usize| match turn {
            0 => json!({"name": "closed", "arguments": {format!("key_{n}"): 1}}),
            _ => json!({"name": format!("made_up_{turn}_{n}"), "arguments": {}}),
        };
        let calls: Vec<_> = (0..120).map(call).collect();
        gate.agent()
            .post("/v1/batches", json!({"calls": calls}))
            .await;
    }
    let report = gate.admin().get("/v1/stats/mistakes").await;
    assert_eq!(
        (&report["calls"], &report["tools_truncated"]),
        (&json!(600), &json!(true))
    );
    assert_eq!(report["tools"].as_array().unwrap().len(), 101);
    let tool = &report["tools"][0];
    assert_eq!(
        (&tool["invalid"], &tool["groups_truncated"]),
        (&json!(120), &json!(true))
    );
    assert_eq!(tool["issues"].as_array().unwrap().len(), 100);
}

#[tokio::test]
async fn rules_are_listed_for_a_tool_and_can_be_replayed_as_they_are() {
    let config = "rules.all = { then = 'hold', mode = 'observe' }\n\
        rules.mail = { tools = ['mail_*'], then = 'deny', message = 'Not now' }\n\
        rules.large = { tools = ['pay'], then = 'hold', total = { window_ms = 1000, above = 5 } }";
    let gate = Setup::new().config(config).start().await;
    let names = |list: &Reply| {
        json!(
            list["rules"]
                .as_object()
                .unwrap()
                .keys()
                .collect::<Vec<_>>()
        )
    };
    let of_tool = gate.admin().get("/v1/rules?name=mail_send").await;
    assert_eq!(names(&of_tool), json!(["all", "mail"]));
    assert_eq!(of_tool["rules"]["mail"]["message"], "Not now");
    let all = gate.admin().get("/v1/rules").await;
    assert_eq!(names(&all), json!(["all", "large", "mail"]));
    let replay = gate.admin().post("/v1/rules/impact", &all.text).await;
    assert_eq!(replay.status, 200, "{}", replay.text);
}
