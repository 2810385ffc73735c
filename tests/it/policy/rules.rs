//! What rules make of a new call.

use super::*;
use crate::batches::outcomes;
use crate::mcp_server::{about, call, text};

const TIERS: &str = "
rules.a_hold = { when = 'arguments.amount >= 50', then = 'hold', approvers = ['finance'], message = 'Ask finance.' }
rules.b_deny = { when = 'arguments.amount > 100', then = 'deny', message = 'Too much.' }
rules.c_hold = { when = 'arguments.amount >= 60', then = 'hold' }
rules.watched = { when = 'arguments.amount >= 10', then = 'deny', mode = 'observe' }
";

#[tokio::test]
async fn a_denial_wins_each_hold_is_a_need_and_an_observed_rule_changes_nothing() {
    let office = Office::open(TIERS).await;
    for (tool, sum, gist, rules, needs) in [
        ("refund", 10, RAN, json!(null), &[][..]),
        ("credit", 10, CLEARED, json!(null), &[]),
        ("refund", 50, HELD, json!(["a_hold"]), &["a_hold 0/1"]),
        (
            "guarded",
            60,
            HELD,
            json!(["a_hold", "c_hold"]),
            &["- 0/1", "a_hold 0/1", "c_hold 0/1"],
        ),
        (
            "guarded",
            101,
            DENIED,
            json!(["a_hold", "b_deny", "c_hold"]),
            &[],
        ),
    ] {
        let reply = office.ask(tool, sum).await;
        let record = office.record(reply.id()).await;
        assert_eq!(
            (reply.gist(), &record["rules"]),
            (gist, &rules),
            "{tool} {sum}"
        );
        assert_eq!(needs_of(&record), needs);
        assert_eq!(record["observed_rules"], json!(["watched"]));
    }
    let denied = office.ask("refund", 101).await;
    assert_eq!(denied["status"], "rejected");
    assert_eq!(denied["error"]["retryable"], false);
    assert!(denied.content().contains("Too much."), "{denied:?}");
    assert!(!denied.content().contains("Ask finance."), "{denied:?}");
    assert_eq!(office.executor.arguments(), [amount(10)]);
}

#[tokio::test]
async fn batches_and_mcp_are_judged_alike() {
    let office = Office::open(&format!("mcp.wait_ms = 1{TIERS}")).await;
    let calls = turn(&[("credit", 1), ("refund", 101), ("refund", 50)]);
    let batch = office.agent().post("/v1/batches", calls).await;
    assert_eq!(
        outcomes(&batch),
        ["cleared", "POLICY_DENIED", "pending_approval"]
    );

    let denied = call(&office.agent(), "refund", amount(101)).await;
    assert!(
        denied["isError"] == true && text(&denied).contains("Too much."),
        "{denied}"
    );
    let held = call(&office.agent(), "refund", amount(51)).await;
    let held = office.record(about(&held, "id")).await;
    assert_eq!(needs_of(&held), ["a_hold 0/1"]);
    assert_eq!(office.approve("fin1", &held, json!({})).await.gist(), RAN);
    assert_eq!(
        text(&call(&office.agent(), "refund", amount(51)).await),
        Executor::ANSWER
    );
    assert_eq!(office.executor.arguments(), [amount(51)]);
}

#[tokio::test]
async fn an_expression_sees_the_registered_name_the_repaired_arguments_and_who_asks() {
    let office = Office::open(
        r#"tools."fs.read" = { parameters = SCHEMA, repair = true }
        rules.by_name = { tools = ['fs.*'], when = 'tool == "fs.read"', then = 'hold' }
        rules.five = { tools = ['f?.read'], when = 'arguments.amount == 5', then = 'hold' }
        rules.by_agent = { when = 'agent.name == "other"', then = 'hold' }
        rules.by_group = { when = '"trainees" in agent.groups', then = 'hold' }
        rules.by_user = { when = 'has(context.user) && context.user == "vip"', then = 'hold' }"#,
    )
    .await;
    let both = json!(["by_name", "five"]);
    for (agent, tool, sum, rules) in [
        (office.agent(), "fs_read_4074bc02", "4", &json!(["by_name"])),
        (office.agent(), "fs.read", r#""5""#, &both),
        (office.agent(), "fs.read", "5.0", &both),
        (office.agent(), "fs.read", "5e0", &both),
        (office.agent(), "credit", "5", &json!(null)),
        (office.key("other"), "credit", "5", &json!(["by_agent"])),
        (office.key("trainee"), "credit", "5", &json!(["by_group"])),
        (
            office.agent_for("user=vip"),
            "credit",
            "5",
            &json!(["by_user"]),
        ),
        (office.agent_for("user=plain"), "credit", "5", &json!(null)),
    ] {
        let record = office
            .record(agent.call(tool, amount(sum)).await.id())
            .await;
        assert_eq!(&record["rules"], rules, "{tool} {sum}");
        assert_eq!(record["rule_errors"], Value::Null, "{tool} {sum}");
    }
}

#[tokio::test]
async fn a_rule_that_cannot_be_evaluated_applies_and_the_record_says_why() {
    let office = Office::open(
        "rules.bare = { tools = ['refund'], when = 'arguments.amount > 100', then = 'deny' }
        rules.flag = { tools = ['mail'], when = 'arguments.amount', then = 'hold' }
        rules.careful = { tools = ['credit'], when = 'has(arguments.amount) && arguments.amount > 1', then = 'deny' }
        rules.watched = { tools = ['credit'], when = 'context.user == \"a\"', then = 'deny', mode = 'observe' }",
    )
    .await;
    for (tool, arguments, gist, broken) in [
        ("refund", json!({}), DENIED, &["bare"][..]),
        ("refund", amount("19.99"), RAN, &[]),
        ("refund", amount("-9223372036854775807"), RAN, &[]),
        ("refund", amount("18446744073709551615"), DENIED, &[]),
        (
            "refund",
            amount("0.10000000000000000001"),
            DENIED,
            &["bare"],
        ),
        ("mail", amount(false), CLEARED, &[]),
        ("mail", amount(0), HELD, &["flag"]),
        ("mail", amount("null"), HELD, &["flag"]),
        ("credit", json!({}), CLEARED, &["watched"]),
    ] {
        let reply = office.agent().call(tool, arguments.clone()).await;
        let errors = &office.record(reply.id()).await["rule_errors"];
        assert_eq!(
            (reply.gist(), &*column(errors, "rule")),
            (gist, broken),
            "{tool} {arguments}"
        );
        assert!(
            column(errors, "message")
                .iter()
                .all(|why| why.len() > "when: ".len())
        );
    }
}

#[tokio::test]
async fn a_rule_that_runs_out_of_time_applies() {
    let office = Office::open(
        "limits.rule_ms = 5
        [rules.slow]
        when = 'arguments.n.exists(a, arguments.n.exists(b, arguments.n.exists(c, a + b + c < 0)))'
        then = 'deny'",
    )
    .await;
    let ask = async |count| {
        office
            .agent()
            .call("mail", json!({"n": vec![1; count]}))
            .await
    };
    let slow = office.record(ask(2000).await.id()).await;
    assert_eq!(slow.gist(), DENIED);
    let why = column(&slow["rule_errors"], "message").concat();
    assert!(why.contains("time") || why.contains("5 ms"), "{why}");
    assert_eq!(ask(2).await.gist(), CLEARED);
}

#[tokio::test]
async fn a_miscased_key_passes_neither_a_rule_nor_an_exemption() {
    let office = Office::open(
        "tools.exempt = { parameters = SCHEMA, approval.unless.properties.amount.maximum = 10 }
        tools.nested.parameters.properties.lines.items = SCHEMA
        rules.enforced = { tools = ['refund', 'nested'], when = 'false', then = 'deny' }
        rules.watched = { tools = ['credit'], when = 'false', then = 'deny', mode = 'observe' }",
    )
    .await;
    let (twice, invalid) = (
        json!({"amount": 1, "Amount": 9000}),
        (200, "VALIDATION_ERROR"),
    );
    for (tool, arguments, gist) in [
        ("refund", &twice, invalid),
        ("refund", &json!({"AMOUNT": 9000}), invalid),
        ("refund", &json!({"amount": 1, "Other": 1}), RAN),
        ("nested", &json!({"lines": [twice]}), invalid),
        ("credit", &twice, CLEARED),
        ("exempt", &amount(1), CLEARED),
        ("exempt", &twice, HELD),
    ] {
        let reply = office.agent().call(tool, arguments.clone()).await;
        assert_eq!(reply.gist(), gist, "{tool} {arguments}");
    }
}

#[tokio::test]
async fn an_invalid_call_is_held_only_by_its_tool_and_the_rules_judge_its_edit() {
    let office = Office::open(TIERS).await;
    let turned_away = office.record(office.ask("refund", "[]").await.id()).await;
    assert_eq!(turned_away.gist(), (200, "VALIDATION_ERROR"));
    assert_eq!(turned_away["rules"], Value::Null);

    let held = office.ask("guarded", "[]").await;
    assert_eq!(needs_of(&office.record(held.id()).await), ["- 0/1"]);
    for (key, count) in [("approver", 0), ("legal", 0), ("fin1", 1)] {
        assert_eq!(
            office.key(key).get("/v1/inbox").await["held"],
            count,
            "{key}"
        );
    }
    assert_eq!(office.approver().approve(&held).await.status, 404);
    let edit = |sum| approval(json!({"arguments": amount(sum)}));
    assert_eq!(office.admin().decide(&held, edit(1)).await.status, 403);
    let finance = office.key("fin1");
    assert_eq!(
        finance.decide(&held, edit(101)).await.gist(),
        (422, "INVALID_EDIT")
    );
    let edited = finance.decide(&held, edit(50)).await;
    assert_eq!(
        (edited.gist(), &edited["rules"]),
        (CLEARED, &json!(["a_hold"]))
    );

    let unedited = office.ask("guarded", "[]").await;
    assert_eq!(
        finance.approve(&unedited).await.gist(),
        (200, "VALIDATION_ERROR")
    );
}

#[tokio::test]
async fn the_shortest_timeout_of_the_holds_counts() {
    let office = Office::open(
        "tools.hasty.approval.timeout_ms = 1
        rules.a = { then = 'hold', timeout_ms = 3_600_000 }
        rules.b = { when = 'arguments.amount == 1', then = 'hold', timeout_ms = 1 }
        rules.c = { then = 'hold', timeout_ms = 1, mode = 'observe' }",
    )
    .await;
    let patient = office.ask("refund", 2).await;
    for (tool, sum) in [("refund", 1), ("guarded", 1), ("hasty", 2)] {
        let ended = office.agent().outcome(&office.ask(tool, sum).await).await;
        assert_eq!(ended.gist(), (200, "APPROVAL_TIMEOUT"), "{tool}");
    }
    assert_eq!(office.record(patient.id()).await.gist(), HELD);
}

#[tokio::test]
async fn each_rule_is_counted_once_for_a_call() {
    let office = Office::open(TIERS).await;
    let counts = async || {
        let mut counts = Vec::new();
        for series in [
            r#"toolgate_rules_applied_total{mode="enforce",rule="a_hold"}"#,
            r#"toolgate_rules_applied_total{mode="enforce",rule="b_deny"}"#,
            r#"toolgate_rules_applied_total{mode="observe",rule="watched"}"#,
            r#"toolgate_rule_errors_total{rule="b_deny"}"#,
        ] {
            counts.push(office.metric(series).await.unwrap());
        }
        counts
    };
    assert_eq!(counts().await, [0.0; 4]);
    office
        .approve("fin1", &office.ask("refund", 50).await, json!({}))
        .await;
    office
        .agent()
        .post("/v1/batches", turn(&[("refund", 10), ("credit", 10)]))
        .await;
    office.agent().call("refund", json!({})).await;
    office.agent().validate("refund", amount(101)).await;
    assert_eq!(counts().await, [2.0, 1.0, 4.0, 1.0]);
}

#[tokio::test]
async fn a_start_records_how_the_rules_have_changed() {
    let rule = "rules.limit = { when = 'arguments.amount > 1', then = 'deny' }";
    let mut office = Office::open(rule).await;
    office.gate.restart().await;
    office.amend("> 1", "> 2").await;
    office.amend("rules.limit", "# rules.limit").await;
    let page = office.admin().get("/v1/changes?name=rules/limit").await;
    let changes = &page["changes"];
    assert_eq!(
        column(changes, "action"),
        ["deleted", "replaced", "created"]
    );
    assert_eq!(changes[1]["definition"]["when"], "arguments.amount > 2");
}
