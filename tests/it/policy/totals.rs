//! Sums over a window.

use futures_util::future::join_all;

use super::*;
use crate::batches::outcomes;

/// The rule `day`, over the amounts of all tools but `step`.
fn day(total: &str, more: &str) -> String {
    format!(
        "[rules.day]\ntools = ['refund', 'credit', 'guarded', 'mail', 'extra']\n{more}\n\
         total = {{ of = 'arguments.amount', window_ms = 600_000, {total} }}\n"
    )
}

#[tokio::test]
async fn sums_are_exact_and_kept_apart_by_per() {
    let rule = day(
        "per = 'context.user', above = 0.3",
        "then = 'deny'\nwhen = 'tool != \"mail\"'",
    );
    let office = Office::open(&rule).await;
    for (user, tool, sum, gist) in [
        ("a", "refund", "0.1", RAN),
        ("a", "mail", "1000", CLEARED),
        ("a", "credit", "0.21", DENIED),
        ("a", "credit", "2e-1", CLEARED),
        ("a", "credit", "0", CLEARED),
        ("a", "refund", "1e-30", DENIED),
        ("b", "refund", "0.3", RAN),
        ("A", "refund", "0.3", RAN),
        ("a%00", "refund", "0.3", RAN),
        (&"x".repeat(4000), "refund", "0.3", RAN),
    ] {
        let reply = office
            .agent_for(&format!("user={user}"))
            .call(tool, amount(sum))
            .await;
        assert_eq!(reply.gist(), gist, "{user} {tool} {sum}");
    }
}

#[tokio::test]
async fn only_released_calls_count_whatever_their_outcome() {
    let broken = "tools.extra.executor.url = 'EXECUTOR/status/500'\n";
    let office = Office::open(&format!("{broken}{}", day("above = 100", "then = 'hold'"))).await;
    let (waiting, refused) = (
        office.ask("guarded", 90).await,
        office.ask("guarded", 90).await,
    );
    office.approver().decide(&refused, denial()).await;
    office.agent().validate("refund", amount(90)).await;
    let keyed = office.agent().header("idempotency-key", "once");
    for _ in 0..2 {
        assert_eq!(keyed.call("extra", amount(40)).await["status"], "failed");
    }
    // It counts as it was edited.
    let edited = office
        .approve("approver", &waiting, json!({"arguments": amount(30)}))
        .await;
    assert_eq!(edited.gist(), CLEARED);
    assert_eq!(office.ask("refund", 30).await.gist(), RAN);
    assert_eq!(office.ask("refund", 1).await.gist(), HELD);
}

#[tokio::test]
async fn a_value_that_is_missing_or_negative_makes_the_rule_apply() {
    let office = Office::open(&day("per = 'context.user', above = 100", "then = 'hold'")).await;
    let user = office.agent_for("user=a");
    for (agent, arguments, place) in [
        (&user, amount(-500), "total.of"),
        (&user, amount("\"5\""), "total.of"),
        (&user, json!({}), "total.of"),
        (&office.agent(), amount(1), "total.per"),
    ] {
        let held = agent.call("mail", arguments.clone()).await;
        assert_eq!(held.gist(), HELD, "{arguments}");
        let done = office.approve("approver", &held, json!({})).await;
        assert_eq!(done.gist(), CLEARED);
        assert!(
            column(&done["rule_errors"], "message")[0].contains(place),
            "{done:?}"
        );
    }
    assert_eq!(user.call("mail", amount(100)).await.gist(), CLEARED);
    assert_eq!(user.call("mail", amount(1)).await.gist(), HELD);
}

#[tokio::test]
async fn calls_are_counted_and_leave_the_window() {
    let office =
        Office::open("rules.pace = { total = { window_ms = 500, above = 2 }, then = 'deny' }")
            .await;
    for _ in 0..2 {
        assert_eq!(office.ask("credit", 1000).await.gist(), CLEARED);
    }
    for gist in [DENIED, CLEARED] {
        let has_it = async || (office.ask("credit", 0).await.gist() == gist).then_some(());
        eventually(gist.1, has_it).await;
    }
}

#[tokio::test]
async fn racing_calls_never_exceed_a_total() {
    let office = Office::open(&day("above = 100", "then = 'deny'")).await;
    let agent = office.agent();
    let ask = async |n: usize| {
        let tool = ["refund", "credit"][n % 2];
        match n % 3 {
            0 => agent.post("/v1/batches", turn(&[(tool, 7)])).await["calls"][0].clone(),
            _ => agent.call(tool, amount(7)).await.body,
        }
    };
    let calls = join_all((0..40).map(ask)).await;
    let count = |has_it: fn(&&Value) -> bool| calls.iter().filter(has_it).count();
    assert_eq!(count(|call| call["ok"] == true), 14);
    assert_eq!(count(|call| call["error"]["code"] == "POLICY_DENIED"), 26);
    assert_eq!(
        office.executor.deliveries().len(),
        count(|call| call["status"] == "succeeded")
    );
}

#[tokio::test]
async fn the_calls_of_one_batch_share_a_total() {
    let ordered = "tools.extra = { sequential = true, executor.url = 'EXECUTOR/' }\n";
    let rule = day("per = 'context.user', above = 100", "then = 'deny'");
    let office = Office::open(&format!("{ordered}{rule}")).await;
    for (user, tools) in [
        ["credit"; 4],
        ["refund"; 4],
        ["extra"; 4],
        ["refund", "credit", "refund", "credit"],
        ["extra", "credit", "extra", "credit"],
    ]
    .iter()
    .enumerate()
    {
        let agent = office.agent_for(&format!("user={user}"));
        let batch = agent
            .post("/v1/batches", turn(&tools.map(|tool| (tool, 30))))
            .await;
        let denied = outcomes(&batch)
            .into_iter()
            .filter(|it| *it == "POLICY_DENIED");
        assert_eq!((batch.status, denied.count()), (200, 1), "{batch:?}");
        assert_eq!(agent.call("credit", amount(11)).await.gist(), DENIED);
        assert_eq!(agent.call("credit", amount(10)).await.gist(), CLEARED);
    }
}

#[tokio::test]
async fn a_total_that_fills_meanwhile_stops_a_waiting_call() {
    let office = Office::open(&day("above = 100", "then = 'deny'")).await;
    let queued = office.queue(&office.agent(), "refund", 60).await;
    let held = office.ask("guarded", 60).await;
    assert_eq!(office.ask("credit", 60).await.gist(), CLEARED);
    let edit = approval(json!({"arguments": amount(41)}));
    assert_eq!(
        office.approver().decide(&held, edit).await.gist(),
        (422, "INVALID_EDIT")
    );
    assert_eq!(
        office.approve("approver", &held, json!({})).await.gist(),
        DENIED
    );
    assert_eq!(office.release(&queued).await.gist(), DENIED);
    assert!(office.executor.deliveries().is_empty());
}

#[tokio::test]
async fn the_ledger_outlives_its_calls_a_restart_and_a_change_of_its_rule() {
    let rule = day("above = 100", "then = 'deny'");
    let mut office = Office::open(&format!("retention_ms = 1\n{rule}")).await;
    let first = office.ask("credit", 100).await;
    let is_gone = async || (office.record(first.id()).await.status == 404).then_some(());
    eventually("the purge", is_gone).await;
    office.amend("above = 100", "above = 150").await;
    assert_eq!(office.ask("credit", 51).await.gist(), DENIED);
    assert_eq!(office.ask("credit", 50).await.gist(), CLEARED);
    office.amend("rules.day", "rules.renamed").await;
    assert_eq!(office.ask("credit", 150).await.gist(), CLEARED);
}

#[tokio::test]
async fn an_observed_total_is_full_when_it_is_enforced() {
    let mut office = Office::open(&day("above = 100", "then = 'deny'\nmode = 'observe'")).await;
    for observed in [json!(null), json!(["day"])] {
        let record = office.record(office.ask("refund", 60).await.id()).await;
        assert_eq!((record.gist(), &record["observed_rules"]), (RAN, &observed));
    }
    office.amend("'observe'", "'enforce'").await;
    assert_eq!(office.ask("refund", 1).await.gist(), DENIED);
}

#[tokio::test]
async fn a_call_that_a_limit_turns_away_or_that_adds_nothing_leaves_the_total_sound() {
    let limit = "rate_limit = { calls = 1, per_ms = 600_000 }";
    for (more, key, tool) in [
        (
            format!("tools.extra = {{ {limit}, executor.url = 'EXECUTOR/' }}"),
            "agent",
            "extra",
        ),
        (
            format!("keys.slow = {{ {limit}, role = 'agent', token = 'slow-token' }}"),
            "slow",
            "credit",
        ),
    ] {
        let office =
            Office::open(&format!("{more}\n{}", day("above = 100", "then = 'deny'"))).await;
        let client = office.key(key);
        let batch = client.post("/v1/batches", turn(&[(tool, 10); 3])).await;
        let limited = outcomes(&batch)
            .into_iter()
            .filter(|it| *it == "RATE_LIMITED");
        assert_eq!(limited.count(), 2, "{more}: {batch:?}");
        assert_eq!(client.call(tool, amount(10)).await.gist().1, "RATE_LIMITED");

        let rest = turn(&[50, 0, 41, 40, 1].map(|sum| ("credit", sum)));
        let batch = office.agent().post("/v1/batches", rest).await;
        let expected = [
            "cleared",
            "cleared",
            "POLICY_DENIED",
            "cleared",
            "POLICY_DENIED",
        ];
        assert_eq!(outcomes(&batch), expected, "{more}");
    }
}

#[tokio::test]
async fn a_call_that_waits_for_a_busy_tool_counts_only_when_it_is_sent() {
    let busy = "tools.extra = { max_in_flight = 1, executor.url = 'EXECUTOR/blocked' }\n";
    let office = Office::open(&format!("{busy}{}", day("above = 100", "then = 'deny'"))).await;
    let agent = office.agent();
    let start = |sum| {
        agent.post(
            "/v1/calls?wait=0",
            json!({"name": "extra", "arguments": amount(sum)}),
        )
    };
    start(30).await;
    office.executor.received(1).await;
    let waiting = start(60).await;
    assert_eq!(waiting.gist(), (202, "running"));
    assert_eq!(office.ask("credit", 70).await.gist(), CLEARED);
    office.executor.release();
    assert_eq!(agent.outcome(&waiting).await.gist(), DENIED);
}

#[tokio::test]
async fn a_call_that_is_denied_after_its_wait_uses_none_of_the_tools_rate_limit() {
    let busy = "tools.extra = { max_in_flight = 1, rate_limit = { calls = 2, per_ms = 3_600_000 }, \
        executor.url = 'EXECUTOR/blocked' }\n";
    let office = Office::open(&format!("{busy}{}", day("above = 100", "then = 'deny'"))).await;
    let agent = office.agent();
    let start = |sum| {
        let call = json!({"name": "extra", "arguments": amount(sum)});
        agent.post("/v1/calls?wait=0", call)
    };
    start(30).await;
    office.executor.received(1).await;
    let waiting = [start(60).await, start(0).await];
    assert_eq!(office.ask("credit", 70).await.gist(), CLEARED);
    office.executor.release();
    assert_eq!(agent.outcome(&waiting[0]).await.gist(), DENIED);
    office.executor.received(2).await;
}
