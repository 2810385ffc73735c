//! Approvals that are remembered.

use super::*;

const SESSION: &str = "user=a&session=s";
const RULES: &str = "
rules.law = { when = 'has(arguments.law)', then = 'hold', approvers = ['legal'], remember_ms = 600_000 }
rules.always = { when = 'has(arguments.always)', then = 'hold' }
[rules.money]
tools = ['refund', 'credit', 'guarded']
when = 'arguments.amount >= 50'
then = 'hold'
approvers = ['finance']
remember_ms = 900_000
";

fn remember() -> Value {
    json!({"remember": true})
}

async fn grants(client: &Client) -> Vec<Value> {
    client.get("/v1/grants").await["grants"]
        .as_array()
        .unwrap()
        .clone()
}

async fn refund(office: &Office) -> Reply {
    office.agent_for(SESSION).call("refund", amount(60)).await
}

/// Has `fin1` grant refunds in [`SESSION`], and gives the grant's path.
async fn grant(office: &Office) -> String {
    let done = office
        .approve("fin1", &refund(office).await, remember())
        .await;
    assert_eq!(done.gist(), RAN);
    format!(
        "/v1/grants/{}",
        grants(&office.admin()).await[0]["id"].as_str().unwrap()
    )
}

#[tokio::test]
async fn a_grant_meets_its_need_in_later_calls_of_the_same_agent_tool_user_and_session() {
    let office = Office::open(RULES).await;
    office
        .approve("fin1", &refund(&office).await, json!({}))
        .await;
    let (first, earlier) = (refund(&office).await, refund(&office).await);
    office.approve("fin1", &first, remember()).await;
    assert_eq!(office.record(earlier.id()).await.gist(), HELD);

    for (key, context, tool, arguments, gist) in [
        (
            "agent",
            "session=s&user=a&more=1",
            "refund",
            amount(9000),
            RAN,
        ),
        ("other", SESSION, "refund", amount(60), HELD),
        ("agent", SESSION, "credit", amount(60), HELD),
        ("agent", "user=b&session=s", "refund", amount(60), HELD),
        ("agent", "user=a&session=t", "refund", amount(60), HELD),
        ("agent", "session=s", "refund", amount(60), HELD),
        ("agent", "user=a", "refund", amount(60), HELD),
        (
            "agent",
            SESSION,
            "refund",
            json!({"amount": 60, "law": 1}),
            HELD,
        ),
        // The rule cannot be evaluated.
        ("agent", SESSION, "refund", json!({}), HELD),
    ] {
        let agent = office.key(key).header("toolgate-context", context);
        let reply = agent.call(tool, arguments.clone()).await;
        assert_eq!(reply.gist(), gist, "{key} {context} {tool} {arguments}");
    }
    let batch = office
        .agent_for(SESSION)
        .post("/v1/batches", turn(&[("refund", 60)]))
        .await;
    let used = office.record(column(&batch["calls"], "id")[0]).await;
    let [grant] = &grants(&office.admin()).await[..] else {
        panic!("expected one grant")
    };
    assert_eq!(used.gist(), RAN);
    assert_eq!(
        used["needs"][0]["grant"],
        json!({"id": grant["id"], "by": "fin1"})
    );
    let fields = [
        "rule", "agent", "tool", "user", "session", "by", "call_id", "uses",
    ];
    let expected = json!(["money", "agent", "refund", "a", "s", "fin1", first.id(), 2]);
    assert_eq!(
        Value::from_iter(fields.map(|field| grant[field].clone())),
        expected
    );
}

#[tokio::test]
async fn it_is_made_at_release_for_the_needs_that_its_author_qualified_for() {
    let office = Office::open(RULES).await;
    let (agent, arguments) = (office.agent_for(SESSION), json!({"amount": 60, "law": 1}));
    let ask = async || agent.call("refund", arguments.clone()).await;
    let (denied, edited, released) = (ask().await, ask().await, ask().await);
    for call in [&denied, &edited, &released] {
        assert_eq!(office.approve("fin1", call, remember()).await.gist(), HELD);
    }
    office.key("legal").decide(&denied, denial()).await;
    assert_eq!(
        office
            .approve("both", &edited, json!({"arguments": amount(70)}))
            .await
            .gist(),
        RAN
    );
    assert!(grants(&office.admin()).await.is_empty());

    assert_eq!(
        office.approve("legal", &released, json!({})).await.gist(),
        RAN
    );
    assert_eq!(
        column(&grants(&office.admin()).await.into(), "rule"),
        ["money"]
    );
    let later = ask().await;
    assert_eq!(later.gist(), HELD);
    assert_eq!(office.approve("legal", &later, json!({})).await.gist(), RAN);
}

#[tokio::test]
async fn it_needs_a_session_and_a_need_that_allows_it() {
    let office = Office::open(RULES).await;
    for (context, tool, arguments, key) in [
        ("user=a", "refund", amount(60), "fin1"),
        ("user=a&session=", "refund", amount(60), "fin1"),
        (SESSION, "guarded", amount(1), "fin1"),
        (SESSION, "mail", json!({"always": 1}), "fin1"),
    ] {
        let held = office.agent_for(context).call(tool, arguments).await;
        let refused = office.key(key).decide(&held, approval(remember())).await;
        assert_eq!(refused.gist(), (422, "CANNOT_REMEMBER"), "{context} {tool}");
        assert_eq!(office.record(held.id()).await["approvals"], json!([]));
    }
}

#[tokio::test]
async fn it_does_not_let_an_outsider_edit_a_call_past_its_rule() {
    let office = Office::open(RULES).await;
    grant(&office).await;
    let arguments = json!({"amount": 60, "law": 1});
    let held = office.agent_for(SESSION).call("refund", arguments).await;
    let edited = office
        .approve("legal", &held, json!({"arguments": amount(99_999)}))
        .await;
    assert_eq!(needs_of(&edited), ["law 1/1", "money 0/1"]);
}

#[tokio::test]
async fn it_expires() {
    let office = Office::open(&RULES.replace("900_000", "300")).await;
    assert_eq!(
        office
            .approve("fin1", &refund(&office).await, remember())
            .await
            .gist(),
        RAN
    );
    let is_gone = async || grants(&office.admin()).await.is_empty().then_some(());
    eventually("the grant to expire", is_gone).await;
    assert_eq!(refund(&office).await.gist(), HELD);
}

#[tokio::test]
async fn it_holds_while_the_rules_text_and_its_authors_key_are_the_same() {
    let mut office = Office::open(RULES).await;
    grant(&office).await;
    for (from, to, gist) in [
        ("has(arguments.law)", "has(arguments.lawyer)", RAN),
        (">= 50", ">= 51", HELD),
        (">= 51", ">= 50", RAN),
        ("keys.fin1", "# keys.fin1", HELD),
    ] {
        office.amend(from, to).await;
        assert_eq!(refund(&office).await.gist(), gist, "{to}");
    }
}

#[tokio::test]
async fn ending_it_stops_even_a_call_that_is_queued_or_held() {
    let office = Office::open(RULES).await;
    let (path, agent) = (grant(&office).await, office.agent_for(SESSION));
    let queued = office.queue(&agent, "refund", 60).await;
    let held = agent.call("refund", json!({"amount": 60, "law": 1})).await;
    assert_eq!(office.key("fin2").delete(&path).await.status, 204);
    assert_eq!(refund(&office).await.gist(), HELD);
    for stopped in [
        office.release(&queued).await,
        office.approve("legal", &held, json!({})).await,
    ] {
        assert_eq!(stopped.gist(), HELD);
        assert!(
            needs_of(&stopped).contains(&"money 0/1".into()),
            "{stopped:?}"
        );
        assert!(!stopped.text.contains("grant_"), "{stopped:?}");
        let revision = json!({"revision": stopped["revision"]});
        assert_eq!(office.approve("fin2", &stopped, revision).await.gist(), RAN);
    }
}

#[tokio::test]
async fn those_who_could_see_its_call_list_it_and_end_it() {
    let office = Office::open(RULES).await;
    let path = grant(&office).await;
    for key in ["approver", "legal", "narrow"] {
        assert!(grants(&office.key(key)).await.is_empty(), "{key}");
        assert_eq!(office.key(key).delete(&path).await.status, 404, "{key}");
    }
    assert_eq!(office.agent().get("/v1/grants").await.status, 403);
    assert_eq!(office.agent().delete(&path).await.status, 403);

    let held = office
        .agent_for("session=t")
        .call("mail", json!({"law": 1}))
        .await;
    office.approve("legal", &held, remember()).await;
    for (key, expected) in [
        ("both", &["law", "money"][..]),
        ("fin2", &["money"]),
        ("legal", &["law"]),
    ] {
        let (mut rules, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = office
                .key(key)
                .get(&format!("/v1/grants?limit=1&cursor={after}"))
                .await;
            rules.extend(
                column(&page["grants"], "rule")
                    .into_iter()
                    .map(String::from),
            );
            cursor = page["next_cursor"].as_str().map(String::from);
        }
        assert_eq!(rules, expected, "{key}");
    }
    for status in [204, 404] {
        assert_eq!(office.admin().delete(&path).await.status, status);
    }
    assert_eq!(office.admin().delete("/v1/grants/%00").await.status, 404);
}

#[tokio::test]
async fn a_need_that_the_approvers_own_edit_brings_is_not_remembered() {
    let office = Office::open(RULES).await;
    let edit = json!({"remember": true, "arguments": {"amount": 60, "law": 1}});
    let done = office.approve("both", &refund(&office).await, edit).await;
    assert_eq!((done.gist(), needs_of(&done).len()), (RAN, 2));
    let made = Value::from(grants(&office.admin()).await);
    assert_eq!(column(&made, "rule"), ["money"]);
}
