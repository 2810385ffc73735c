//! Quorums, conflicts and edits.

use futures_util::future::join_all;

use super::*;

const RULES: &str = "
rules.one = { when = 'arguments.amount >= 50', then = 'hold', approvers = ['finance'], message = 'One.' }
rules.two = { when = 'arguments.amount > 5000', then = 'hold', approvers = ['finance'], quorum = 2 }
rules.law = { when = 'arguments.amount == 7000', then = 'hold', approvers = ['legal'] }
rules.cap = { when = 'arguments.amount > 50000', then = 'deny', message = 'Never that much.' }
";

#[tokio::test]
async fn an_approval_counts_toward_every_need_that_its_author_qualifies_for() {
    let office = Office::open(RULES).await;
    let held = office.ask("refund", 7000).await;
    let shown = office.key("fin1").get("/v1/approvals").await["calls"][0].clone();
    let need =
        json!({"rule": "one", "message": "One.", "approvers": ["finance"], "quorum": 1, "have": 0});
    assert!(
        shown["needs"].as_array().unwrap().contains(&need),
        "{shown}"
    );
    assert_eq!(
        (&shown["approvals"], &shown["revision"]),
        (&json!([]), &json!(0))
    );

    for (key, needs) in [
        ("fin1", ["law 0/1", "one 1/1", "two 1/2"]),
        ("legal", ["law 1/1", "one 1/1", "two 1/2"]),
    ] {
        let reply = office.key(key).approve(&held).await;
        assert_eq!(
            (reply.gist(), needs_of(&reply)),
            (HELD, needs.map(String::from).into())
        );
        assert_eq!(
            (&reply["expires_at"], &reply["decision"]),
            (&held["expires_at"], &Value::Null)
        );
        assert_eq!(
            office.key(key).approve(&held).await.gist(),
            (409, "ALREADY_APPROVED")
        );
    }
    let inbox = office.key("fin2").get("/v1/inbox").await;
    assert_eq!(inbox["calls"][0]["approved_by"], json!(["fin1", "legal"]));
    assert!(office.executor.deliveries().is_empty());
    let done = office.approve("fin2", &held, json!({})).await;
    assert_eq!(
        (done.gist(), &done["decision"]["by"]),
        (RAN, &json!("fin2"))
    );
    assert_eq!(column(&done["approvals"], "by"), ["fin1", "legal", "fin2"]);
    assert!(done["approvals"][0]["at"].is_string());

    let held = office.ask("guarded", 7000).await;
    let partly = office.approve("both", &held, json!({})).await;
    assert_eq!(
        needs_of(&partly),
        ["- 1/1", "law 1/1", "one 1/1", "two 1/2"]
    );
}

#[tokio::test]
async fn one_denial_ends_the_call_even_from_one_who_had_approved() {
    let office = Office::open(RULES).await;
    for key in ["fin1", "legal", "admin"] {
        let held = office.ask("refund", 7000).await;
        office
            .approve(
                "fin1",
                &held,
                json!({"arguments": {"amount": 7000, "note": 1}}),
            )
            .await;
        let denied = office.key(key).decide(&held, denial()).await;
        assert_eq!(denied.gist(), (200, "APPROVAL_DENIED"), "{key}");
    }
}

#[tokio::test]
async fn racing_approvals_count_until_the_needs_are_met() {
    let office = Office::open(RULES).await;
    for round in 1..=5 {
        let held = office.ask("refund", 6000).await;
        let race = async |keys: &[&str]| {
            let clients: Vec<_> = keys.iter().map(|key| office.key(key)).collect();
            let replies = join_all(clients.iter().map(|client| client.approve(&held))).await;
            let lost = replies.iter().filter(|reply| reply.status >= 300);
            Vec::from_iter(lost.map(|reply| reply.gist().1.to_owned()))
        };
        if round % 2 == 0 {
            assert_eq!(race(&["fin1"; 4]).await, ["ALREADY_APPROVED"; 3]);
            assert_eq!(race(&["fin2", "fin3"]).await, ["ALREADY_DECIDED"]);
        } else {
            let keys = ["fin1", "fin2", "fin3", "both", "chief"];
            assert_eq!(race(&keys).await, ["ALREADY_DECIDED"; 3]);
        }
        let done = office.at_rest(held.id()).await;
        assert_eq!(
            (done.gist(), column(&done["approvals"], "by").len()),
            (RAN, 2)
        );
        assert_eq!(office.executor.deliveries().len(), round);
    }
}

#[tokio::test]
async fn of_racing_edits_one_stands() {
    let office = Office::open(RULES).await;
    let held = office.ask("refund", 6000).await;
    let edit = async |key, sum| {
        let edit = approval(json!({"arguments": amount(sum)}));
        office.key(key).decide(&held, edit).await
    };
    let replies = join_all([edit("fin1", 6001), edit("fin2", 6002), edit("fin3", 6003)]).await;
    let mut gists: Vec<_> = replies.iter().map(Reply::gist).collect();
    gists.sort();
    assert_eq!(gists, [HELD, (409, "CHANGED"), (409, "CHANGED")]);
}

#[tokio::test]
async fn an_edit_discards_earlier_approvals_and_later_ones_must_carry_its_revision() {
    let office = Office::open(RULES).await;
    let held = office.ask("refund", 6000).await;
    office.approve("fin1", &held, json!({})).await;
    let edited = office
        .approve("fin2", &held, json!({"arguments": amount(6500)}))
        .await;
    assert_eq!((edited.gist(), &edited["revision"]), (HELD, &json!(1)));
    assert_eq!(column(&edited["approvals"], "by"), ["fin2"]);
    assert_eq!(edited["expires_at"], held["expires_at"]);

    let stale = [
        json!({}),
        json!({"revision": 0}),
        json!({"revision": 2}),
        json!({"arguments": amount(1)}),
    ];
    for fields in &stale {
        for key in ["fin1", "fin2"] {
            let reply = office
                .key(key)
                .decide(&held, approval(fields.clone()))
                .await;
            assert_eq!(reply.gist(), (409, "CHANGED"), "{key}: {fields}");
        }
    }
    let again = office
        .key("fin2")
        .decide(&held, approval(json!({"revision": 1})))
        .await;
    assert_eq!(again.gist(), (409, "ALREADY_APPROVED"));
    // Sending back the arguments that were shown is no edit.
    let same = json!({"revision": 1, "arguments": amount(6500)});
    let done = office.approve("fin1", &held, same).await;
    assert_eq!((done.gist(), &done["edited_by"]), (RAN, &json!("fin2")));
    assert_eq!(office.executor.arguments(), [amount(6500)]);
    let own = office.agent().outcome(&held).await;
    assert_eq!(
        (&own["arguments"], &own["decision"]["edited"]),
        (&amount(6500), &json!(true))
    );

    let others = [
        json!({"revision": 1, "remember": true}),
        json!({"arguments": amount(99_999)}),
    ];
    for fields in stale.into_iter().chain(others) {
        let late = office.key("fin1").decide(&held, approval(fields)).await;
        assert_eq!(late.gist(), (409, "ALREADY_DECIDED"));
    }
}

#[tokio::test]
async fn an_edit_brings_needs_and_removes_none() {
    let office = Office::open(RULES).await;
    for (from, to, needs) in [
        (60, 6000, &["one 1/1", "two 1/2"][..]),
        (60, 7000, &["law 0/1", "one 1/1", "two 1/2"]),
        (7000, 1, &["law 0/1", "one 1/1", "two 1/2"]),
    ] {
        let held = office.ask("refund", from).await;
        let edited = office
            .approve("fin1", &held, json!({"arguments": amount(to)}))
            .await;
        assert_eq!(
            (edited.gist(), &edited["revision"]),
            (HELD, &json!(1)),
            "{to}"
        );
        assert_eq!(needs_of(&edited), needs);
    }
    let held = office.ask("guarded", 1).await;
    let edited = office
        .approve("approver", &held, json!({"arguments": amount(60)}))
        .await;
    assert_eq!(needs_of(&edited), ["- 1/1", "one 0/1"]);
    assert!(office.executor.deliveries().is_empty());
}

#[tokio::test]
async fn an_edit_that_a_rule_denies_changes_nothing() {
    let office = Office::open(RULES).await;
    let held = office.ask("refund", 6000).await;
    let before = office.approve("fin1", &held, json!({})).await;
    for (arguments, why) in [
        (amount(99_999), "Never that much."),
        (json!({}), "Never that much."),
        (json!({"amount": 1, "Amount": 99_999}), "Amount"),
    ] {
        let (editor, edit) = (office.key("fin2"), json!({"arguments": arguments}));
        let tried = editor
            .post(&format!("/v1/approvals/{}/validate", held.id()), &edit)
            .await;
        assert!(
            tried["ok"] == false && tried.content().contains(why),
            "{tried:?}"
        );
        let refused = editor.decide(&held, approval(edit)).await;
        assert_eq!(refused.gist(), (422, "INVALID_EDIT"));
        assert!(refused.text.contains(why), "{refused:?}");
        assert_eq!(office.record(held.id()).await.body, before.body);
    }
}

#[tokio::test]
async fn a_partly_approved_call_still_times_out() {
    let office = Office::open(&format!(
        "{RULES}rules.hasty = {{ when = 'arguments.amount == 6001', then = 'hold', timeout_ms = 1 }}"
    ))
    .await;
    let held = office.ask("refund", 6000).await;
    office
        .approve("fin1", &held, json!({"arguments": amount(6001)}))
        .await;
    assert_eq!(
        office.agent().outcome(&held).await.gist(),
        (200, "APPROVAL_TIMEOUT")
    );
}

#[tokio::test]
async fn an_edit_that_finds_no_tool_never_counts_for_the_arguments_that_it_replaces() {
    let office = Office::open(RULES).await;
    let tool = json!({"executor": office.executor.at("/")});
    office.register("stored", tool.clone()).await;
    let held = office.ask("stored", 6000).await;
    assert_eq!(office.admin().delete("/v1/tools/stored").await.status, 204);
    let edit = json!({"decision": "approve", "arguments": {"amount": 1}});
    let edited = office.key("fin1").decide(&held, edit).await;
    assert_eq!(edited.gist(), (200, "UNKNOWN_TOOL"));
    assert_eq!(edited["approvals"], json!([]));

    office.register("stored", tool).await;
    assert_eq!(
        office.key("fin2").approve(&held).await.gist(),
        (409, "ALREADY_DECIDED")
    );
    assert!(office.executor.deliveries().is_empty());
}
