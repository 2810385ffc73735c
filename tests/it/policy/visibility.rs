//! Only those entitled see or decide a call.

use super::*;

const RULES: &str = "
rules.money = { tools = ['credit'], then = 'hold', approvers = ['finance'] }
rules.law = { tools = ['credit'], when = 'arguments.amount == 2', then = 'hold', approvers = ['legal'] }
rules.anyone = { tools = ['credit', 'mail'], then = 'hold' }
";

/// Every page of one call each.
async fn listed(client: &Client, path: &str) -> Vec<String> {
    let (mut ids, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let page = client.get(&format!("{path}&cursor={after}")).await;
        assert_eq!(page.status, 200, "{page:?}");
        ids.extend(column(&page["calls"], "id").into_iter().map(String::from));
        cursor = page["next_cursor"].as_str().map(String::from);
    }
    ids.sort();
    ids
}

#[tokio::test]
async fn a_call_of_other_groups_is_404_and_in_no_list_or_count() {
    let office = Office::open(RULES).await;
    let calls = [
        office.ask("credit", 1).await,
        office.ask("credit", 2).await,
        office.ask("mail", 1).await,
    ];
    for decided in [false, true] {
        for (key, sees) in [
            ("approver", [false, false, true]),
            ("legal", [false, true, true]),
            ("narrow", [false, false, true]),
            ("fin1", [true; 3]),
            ("both", [true; 3]),
            ("admin", [true; 3]),
        ] {
            let (client, mut seen) = (office.key(key), Vec::new());
            for (call, sees) in calls.iter().zip(sees) {
                let (id, status) = (call.id(), if sees { 2 } else { 4 });
                let path = format!("/v1/approvals/{id}");
                let mut replies = vec![
                    client.get(&format!("/v1/calls/{id}")).await,
                    client.get(&path).await,
                    client.get(&format!("{path}/related")).await,
                    client.post(&format!("{path}/validate"), "{}").await,
                ];
                if sees {
                    seen.push(id);
                } else {
                    replies.push(client.get(&format!("/v1/calls/{id}?wait=300")).await);
                    replies.push(client.approve(call).await);
                    replies.push(client.decide(call, denial()).await);
                }
                for reply in replies {
                    assert!(
                        reply.status / 100 == status && sees != (reply.status == 404),
                        "{key}: {reply:?}"
                    );
                }
                let inbox = client.get(&format!("/v1/inbox?watch={id}")).await;
                assert_eq!(inbox["watched"].is_null(), !sees, "{key}");
            }
            seen.sort();
            for list in ["/v1/approvals?limit=1&", "/v1/inbox?"] {
                let path = format!("{list}decided={decided}");
                assert_eq!(listed(&client, &path).await, seen, "{key}: {path}");
            }
            let count = if decided { 0 } else { seen.len() };
            assert_eq!(client.get("/v1/inbox").await["held"], count, "{key}");
        }
        for call in calls.iter().filter(|_| !decided) {
            let denied = office.admin().decide(call, denial()).await;
            assert_eq!(denied.gist(), (200, "APPROVAL_DENIED"));
        }
    }
}

#[tokio::test]
async fn a_batch_shows_an_approver_no_call_of_other_groups() {
    let office = Office::open(RULES).await;
    let calls = turn(&[("mail", 1), ("credit", 987_654)]);
    let batch = office.agent().post("/v1/batches", calls).await;
    let ids = column(&batch["calls"], "id");
    let approver = office.approver();
    assert_eq!(listed(&approver, "/v1/approvals?").await, ids[..1]);
    let reply = approver.get(&format!("/v1/batches/{}", batch.id())).await;
    assert!(
        !reply.text.contains(ids[1]) && !reply.text.contains("987654"),
        "{reply:?}"
    );
}

#[tokio::test]
async fn an_admin_approves_only_where_it_qualifies() {
    let office = Office::open(RULES).await;
    let (open, restricted) = (office.ask("mail", 1).await, office.ask("credit", 1).await);
    assert_eq!(office.admin().approve(&open).await.gist(), CLEARED);
    for fields in [json!({}), json!({"arguments": amount(3)})] {
        assert_eq!(
            office
                .admin()
                .decide(&restricted, approval(fields))
                .await
                .status,
            403
        );
    }
    assert_eq!(
        office.key("chief").approve(&restricted).await.gist(),
        CLEARED
    );
}

#[tokio::test]
async fn a_long_poll_reveals_nothing_once_the_call_is_for_other_groups() {
    let rule =
        "rules.money = { when = 'arguments.amount > 100', then = 'hold', approvers = ['finance'] }";
    let office = Office::open(rule).await;
    let held = office.agent().call("guarded", amount(1)).await;
    let (editor, watcher) = (office.approver(), office.key("legal"));
    let path = format!("/v1/calls/{}?wait=50", held.id());
    let edit = approval(json!({"arguments": amount(200)}));
    let edit_path = format!("/v1/approvals/{}?wait=50", held.id());
    let meanwhile = async {
        let is_edited = async || (office.record(held.id()).await["revision"] == 1).then_some(());
        eventually("the edit", is_edited).await;
        let edit = json!({"arguments": amount(987_654), "revision": 1});
        assert_eq!(office.approve("fin1", &held, edit).await.gist(), CLEARED);
    };
    let (watched, edited, ()) =
        tokio::join!(watcher.get(&path), editor.post(&edit_path, edit), meanwhile);
    // Each is 404, or the call as it was when that key could last see it.
    for reply in [watched, edited] {
        let is_revealed = reply.status == 200 || reply["arguments"] == amount(987_654);
        assert!(!is_revealed, "{reply:?}");
    }
}

#[tokio::test]
async fn an_agent_is_not_shown_the_rules_or_who_has_approved() {
    let office = Office::open(RULES).await;
    let held = office.ask("credit", 2).await;
    let record = office.approve("fin1", &held, json!({})).await;
    let own = office
        .agent()
        .get(&format!("/v1/calls/{}", held.id()))
        .await;
    for field in ["needs", "approvals", "rules"] {
        assert!(
            record[field].is_array() && own[field].is_null(),
            "{field}: {own:?}"
        );
    }
}
