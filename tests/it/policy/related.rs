//! The calls that an approver is warned of.

use super::*;

const RULES: &str = "
rules.all = { when = '!has(context.free)', then = 'hold' }
rules.money = { when = 'arguments.amount == 9 || has(context.secret)', then = 'hold', approvers = ['finance'] }
";

async fn related(office: &Office, key: &str, call: &Reply) -> Reply {
    let reply = office
        .key(key)
        .get(&format!("/v1/approvals/{}/related", call.id()))
        .await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply
}

#[tokio::test]
async fn similar_calls_are_the_held_ones_of_the_same_agent_tool_and_session() {
    let office = Office::open(RULES).await;
    let mut calls = Vec::new();
    for (key, context, tool, sum) in [
        ("agent", "user=a&session=s", "refund", 1),
        ("agent", "user=a&session=s", "refund", 2),
        ("agent", "user=a&session=s", "refund", 9),
        ("agent", "user=a&session=s&free=", "refund", 3),
        ("agent", "user=a&session=s", "credit", 1),
        ("other", "user=a&session=s", "refund", 1),
        ("agent", "user=a&session=t", "refund", 1),
        ("agent", "user=a", "refund", 1),
        ("agent", "user=a", "refund", 2),
        ("agent", "user=b", "refund", 1),
        ("agent", "", "refund", 1),
    ] {
        let agent = office.key(key).header("toolgate-context", context);
        calls.push(agent.call(tool, amount(sum)).await);
    }
    for (key, of, similar) in [
        ("fin1", 0, &[2, 1][..]),
        ("approver", 0, &[1]),
        ("fin1", 6, &[]),
        ("fin1", 7, &[8]),
        ("fin1", 10, &[]),
    ] {
        let found = related(&office, key, &calls[of]).await;
        let ids: Vec<_> = similar.iter().map(|at: &usize| calls[*at].id()).collect();
        assert_eq!(column(&found["similar"], "id"), ids, "{key} {of}");
        assert_eq!(found["identical"], Value::Null);
    }
    let path = format!("/v1/approvals/{}/related", calls[0].id());
    assert_eq!(office.agent().get(&path).await.status, 403);
}

#[tokio::test]
async fn an_identical_call_is_the_latest_that_ran_for_the_same_user() {
    let office = Office::open(RULES).await;
    let arguments = r#"{"amount":5,"order":"A"}"#;
    let ask = async |context, arguments: &str| {
        office
            .agent_for(context)
            .call("refund", arguments.into())
            .await
    };
    let held = ask("user=a&session=s", arguments).await;
    office
        .admin()
        .decide(&ask("user=a", arguments).await, denial())
        .await;
    ask("user=b&free=", arguments).await;
    ask("free=", arguments).await;
    ask("user=a&free=", r#"{"amount":5,"order":"B"}"#).await;
    assert_eq!(
        related(&office, "fin1", &held).await["identical"],
        Value::Null
    );

    let open = ask("user=a&session=t&free=", r#"{ "order": "A", "amount": 5 }"#).await;
    let secret = ask("user=a&secret=", arguments).await;
    office.approve("fin1", &secret, json!({})).await;
    for (key, call) in [("approver", open), ("fin1", secret)] {
        let identical = &related(&office, key, &held).await["identical"];
        assert_eq!(
            (&identical["id"], &identical["status"]),
            (&call["id"], &json!("succeeded")),
            "{key}"
        );
    }
}
