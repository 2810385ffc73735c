//! Replaying recorded calls against proposed rules.

use super::*;

async fn impact(office: &Office, query: &str, rules: Value) -> Reply {
    let path = format!("/v1/rules/impact{query}");
    office.admin().post(&path, json!({"rules": rules})).await
}

fn counts(report: &Reply) -> Value {
    let fields = [
        "replayed",
        "skipped",
        "would_hold",
        "would_deny",
        "truncated",
    ];
    fields.iter().map(|field| report[field].clone()).collect()
}

#[tokio::test]
async fn it_counts_what_would_be_held_or_denied_with_examples() {
    let office = Office::open("rules.now = { tools = ['mail'], then = 'deny' }").await;
    let calls = [
        office.ask("refund", 1).await,
        office.ask("refund", 60).await,
        office.key("trainee").call("refund", amount(60)).await,
        office.agent().call("refund", json!({})).await,
        office.ask("mail", 60).await,
        office.ask("refund", "[]").await,
        office.ask("absent", 1).await,
    ];
    let rules = json!({
        "large": {"tools": ["refund"], "when": "arguments.amount >= 50", "then": "hold", "mode": "observe"},
        "trainee": {"when": "'trainees' in agent.groups", "then": "deny"},
    });
    let report = impact(&office, "", rules.clone()).await;
    assert_eq!(counts(&report), json!([5, 2, 2, 1, false]));
    let (large, trainee) = (&report["rules"][0], &report["rules"][1]);
    assert_eq!((&large["calls"], &large["errors"]), (&json!(3), &json!(1)));
    assert!(
        large["error"].as_str().unwrap().contains("amount"),
        "{large}"
    );
    assert_eq!(
        large["example_ids"],
        json!([3, 2, 1].map(|at| calls[at].id()))
    );
    assert_eq!(trainee["example_ids"], json!([calls[2].id()]));

    for (query, expected) in [
        ("?limit=4", json!([2, 2, 1, 0, true])),
        ("?limit=7", json!([5, 2, 2, 1, false])),
        ("?since=2999-01-01T00:00:00Z", json!([0, 0, 0, 0, false])),
    ] {
        assert_eq!(
            counts(&impact(&office, query, rules.clone()).await),
            expected,
            "{query}"
        );
    }
    assert_eq!(office.executor.deliveries().len(), 4);
    assert_eq!(office.ask("refund", 60).await.gist(), RAN);
}

#[tokio::test]
async fn totals_are_replayed_oldest_first_and_leave_the_ledger_alone() {
    let live = "rules.day = { total = { of = 'arguments.amount', window_ms = 600000, above = 300 }, then = 'deny' }";
    let office = Office::open(live).await;
    let mut ids = Vec::new();
    for (user, sum) in [
        ("user=a", 60),
        ("user=b", 60),
        ("user=a", 60),
        ("user=a", 40),
    ] {
        ids.push(office.agent_for(user).call("credit", amount(sum)).await["id"].clone());
    }
    let total = json!({"of": "arguments.amount", "per": "context.user", "window_ms": 600_000, "above": 100});
    // A call that would be denied adds nothing. One that would be held, and did run, adds.
    for (then, examples) in [("deny", json!([ids[2]])), ("hold", json!([ids[3], ids[2]]))] {
        let report = impact(&office, "", json!({"day": {"total": total, "then": then}})).await;
        assert_eq!(report["rules"][0]["example_ids"], examples, "{then}");
    }
    assert_eq!(office.ask("credit", 80).await.gist(), CLEARED);
}

#[tokio::test]
async fn mistakes_are_refused_or_warned_of_and_only_an_admin_may_ask() {
    let office = Office::open("").await;
    for (rule, place) in [
        (
            json!({"when": "argument.amount > 1", "then": "hold"}),
            "column 1",
        ),
        (json!({"then": "deny", "quorum": 2}), "quorum"),
    ] {
        let refused = impact(&office, "", json!({"mine": rule})).await;
        assert_eq!(refused.gist(), (422, "INVALID_RULE"));
        assert!(
            refused.text.contains("mine") && refused.text.contains(place),
            "{refused:?}"
        );
    }
    let rules = json!({
        "typo": {"tools": ["refund", "refnud"], "when": "arguments.amuont > 1", "then": "hold"},
        "crowd": {"then": "hold", "approvers": ["legal"], "quorum": 3},
    });
    let warnings = impact(&office, "", rules).await["warnings"].to_string();
    for words in [
        "'refnud' matches no tool",
        "arguments.amuont",
        "rules.crowd.quorum",
    ] {
        assert!(warnings.contains(words), "{words} is not in {warnings}");
    }
    for key in ["agent", "fin1"] {
        let reply = office
            .key(key)
            .post("/v1/rules/impact", json!({"rules": {}}))
            .await;
        assert_eq!(reply.status, 403);
    }
}
