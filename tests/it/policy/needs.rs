//! A call's needs only grow, whatever becomes of the rules and the keys.

use super::*;

const ONE: &str = "rules.one = { tools = ['refund'], then = 'hold', approvers = ['finance'] }\n";
const TWO: &str =
    "rules.two = { tools = ['refund'], then = 'hold', approvers = ['finance'], quorum = 2 }\n";

#[tokio::test]
async fn a_need_that_arises_at_release_is_met_only_by_later_approvals() {
    let total = "rules.day = { total = { of = 'arguments.amount', window_ms = 600000, above = 100 }, then = 'hold' }";
    for is_new_rule in [false, true] {
        let mut office = Office::open(&format!("{ONE}{total}")).await;
        let held = office.ask("refund", 60).await;
        let needs = if is_new_rule {
            office
                .amend(ONE, &format!("{ONE}{}", ONE.replace("one", "day2")))
                .await;
            ["day2 0/1", "one 1/1"]
        } else {
            assert_eq!(office.ask("credit", 60).await.gist(), CLEARED);
            ["day 0/1", "one 1/1"]
        };
        let again = office.approve("fin1", &held, json!({})).await;
        assert_eq!((again.gist(), &again["revision"]), (HELD, &json!(1)));
        assert_eq!(needs_of(&again), needs);
        assert_eq!(again["decision"], Value::Null);
        assert!(again["expires_at"].as_str() > held["expires_at"].as_str());
        assert_eq!(
            office.key("fin1").approve(&held).await.gist(),
            (409, "CHANGED")
        );
        assert!(office.executor.deliveries().is_empty());
        assert_eq!(
            office
                .approve("fin1", &held, json!({"revision": 1}))
                .await
                .gist(),
            RAN
        );
    }
}

#[tokio::test]
async fn one_person_never_fills_a_quorum_by_approving_again() {
    let mut office = Office::open(ONE).await;
    let held = office.ask("refund", 1).await;
    office
        .amend("['finance'] }", "['finance'], quorum = 2 }")
        .await;
    assert_eq!(office.approve("fin1", &held, json!({})).await.gist(), HELD);
    let again = approval(json!({"revision": 1}));
    assert_eq!(
        office.key("fin1").decide(&held, again.clone()).await.gist(),
        HELD
    );
    assert_eq!(
        office.key("fin1").decide(&held, again).await.gist(),
        (409, "ALREADY_APPROVED")
    );
    assert_eq!(
        office
            .approve("fin2", &held, json!({"revision": 1}))
            .await
            .gist(),
        RAN
    );
}

#[tokio::test]
async fn a_new_rule_reaches_calls_that_are_held_or_queued() {
    let mut office = Office::open("# rules").await;
    let agent = office.agent();
    let held = office.ask("guarded", 1).await;
    let to_deny = office.queue(&agent, "refund", 1).await;
    let to_hold = office.queue(&agent, "refund", 2).await;
    let deny = "rules.no = { when = 'arguments.amount == 1', then = 'deny' }";
    office.amend("# rules", &format!("{ONE}{deny}")).await;

    assert_eq!(
        office.approve("approver", &held, json!({})).await.gist(),
        DENIED
    );
    assert_eq!(office.release(&to_deny).await.gist(), DENIED);
    let stopped = office.release(&to_hold).await;
    assert_eq!(needs_of(&stopped), ["one 0/1"]);
    assert_eq!(office.approver().approve(&stopped).await.status, 404);
    let revision = json!({"revision": stopped["revision"]});
    assert_eq!(office.approve("fin1", &stopped, revision).await.gist(), RAN);
    assert_eq!(office.executor.arguments(), [amount(2)]);
}

#[tokio::test]
async fn a_need_outlives_its_rule() {
    for weaker in [
        String::new(),
        TWO.replace("quorum = 2", "quorum = 1"),
        TWO.replace("approvers = ['finance'],", ""),
        TWO.replace("quorum = 2", "quorum = 2, mode = 'observe'"),
    ] {
        let mut office = Office::open(TWO).await;
        let held = office.ask("refund", 1).await;
        office.amend(TWO, &weaker).await;
        assert_eq!(
            office.approver().approve(&held).await.status,
            404,
            "{weaker}"
        );
        assert_eq!(
            office.approve("fin1", &held, json!({})).await.gist(),
            HELD,
            "{weaker}"
        );
        assert_eq!(
            office.approve("fin2", &held, json!({})).await.gist(),
            RAN,
            "{weaker}"
        );
    }
}

#[tokio::test]
async fn an_approval_outlives_a_restart_but_not_its_key() {
    let mut office = Office::open(TWO).await;
    let mut calls = Vec::new();
    for key in ["fin1", "both", "chief"] {
        calls.push(
            office
                .approve(key, &office.ask("refund", 1).await, json!({}))
                .await,
        );
    }
    office.amend("keys.fin1", "# keys.fin1").await;
    office.amend("['finance', 'legal']", "['legal']").await;
    for (call, gist) in calls.iter().zip([HELD, HELD, RAN]) {
        assert_eq!(office.approve("fin2", call, json!({})).await.gist(), gist);
    }
    let done = office.approve("fin3", &calls[0], json!({})).await;
    assert_eq!(
        (done.gist(), column(&done["approvals"], "by")),
        (RAN, vec!["fin2", "fin3"])
    );
}

#[tokio::test]
async fn a_call_that_was_sent_is_never_held_denied_or_counted_again() {
    let mut office = Office::open(
        "tools.slow = { idempotent = true, executor.url = 'EXECUTOR/blocked' }
        rules.twice = { total = { window_ms = 600000, above = 2 }, then = 'deny' }",
    )
    .await;
    let sent = office
        .agent()
        .post("/v1/calls?wait=0", json!({"name": "slow"}))
        .await;
    office.executor.received(1).await;
    let rules = "rules.no = { tools = ['slow'], then = 'deny' }\nrules.ask = { tools = ['slow'], then = 'hold' }";
    office
        .amend("rules.twice", &format!("{rules}\nrules.twice"))
        .await;
    office.executor.release();
    let done = office.at_rest(sent.id()).await;
    assert_eq!((done.gist(), &done["rules"]), (RAN, &Value::Null));
    assert_eq!(office.ask("credit", 1).await.gist(), CLEARED);
    assert_eq!(office.ask("credit", 1).await.gist(), DENIED);
}
