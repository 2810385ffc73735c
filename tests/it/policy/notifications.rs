//! Who hears of a call, and what.

use super::*;
use crate::notifications::receiver;

const RULES: &str = "
rules.no = { when = 'arguments.amount == 13', then = 'deny', message = 'Unlucky.' }
rules.two = { tools = ['credit'], then = 'hold', approvers = ['finance'], quorum = 2, message = 'Two <b>.' }
rules.law = { when = 'arguments.amount == 7', then = 'hold', approvers = ['legal'] }
rules.day = { tools = ['refund', 'guarded'], total = { window_ms = 600000, above = 1 }, then = 'hold', message = 'Often.' }
";

/// The messages before that of a last call, which every receiver hears of.
async fn heard<const N: usize>(office: &Office, hooks: [&Executor; N]) -> Vec<Vec<Value>> {
    let last = office.ask("step", 0).await;
    let mut heard = Vec::new();
    for hook in hooks {
        let before_last = async || {
            let all = hook.deliveries();
            let end = all.iter().position(|it| it.text.contains(last.id()))?;
            Some(all[..end].iter().map(Delivery::body).collect())
        };
        heard.push(eventually("the last message", before_last).await);
    }
    heard
}

#[tokio::test]
async fn a_receiver_hears_only_of_its_own_groups_calls() {
    let (plain, finance, legal) =
        tokio::join!(Executor::start(), Executor::start(), Executor::start());
    let config = [
        RULES.to_owned(),
        receiver("plain", &plain.url("/"), ""),
        receiver(
            "finance",
            &finance.url("/"),
            "groups = ['finance', 'trainees']",
        ),
        receiver("legal", &legal.url("/"), "groups = ['legal']"),
    ];
    let office = Office::open(&config.concat()).await;
    let (money, both) = (office.ask("credit", 1).await, office.ask("credit", 7).await);
    let invalid = office.ask("guarded", "[]").await;
    office.key("fin1").decide(&money, denial()).await;
    let (money, both, invalid) = (money.id(), both.id(), invalid.id());
    let expected = [vec![], vec![money, both, money], vec![both, invalid]];
    for (messages, ids) in heard(&office, [&plain, &finance, &legal])
        .await
        .iter()
        .zip(expected)
    {
        assert_eq!(
            Vec::from_iter(messages.iter().map(|it| &it["data"]["id"])),
            ids
        );
    }
}

#[tokio::test]
async fn a_new_revision_is_told_and_a_partial_approval_is_not() {
    let hook = Executor::start().await;
    let settings = "groups = ['finance']\non = ['held']";
    let office =
        Office::open(&(RULES.to_owned() + &receiver("hook", &hook.url("/"), settings))).await;
    let held = office.ask("credit", 1).await;
    office.approve("fin1", &held, json!({})).await;
    office
        .approve("fin2", &held, json!({"arguments": amount(2)}))
        .await;
    let overtaken = office.ask("guarded", 1).await;
    office.ask("refund", 1).await;
    office.approve("fin1", &overtaken, json!({})).await;

    let told = heard(&office, [&hook]).await.remove(0);
    let brief = |it: &Value| {
        json!([
            it["data"]["name"],
            it["data"]["revision"],
            it["data"]["message"]
        ])
    };
    let expected = json!([
        ["credit", null, "Two <b>."],
        ["credit", 1, "Two <b>."],
        ["guarded", null, null],
        ["guarded", 1, "Often."],
    ]);
    assert_eq!(told.iter().map(brief).collect::<Value>(), expected);
    let mut ids: Vec<_> = hook
        .deliveries()
        .iter()
        .map(|it| it.headers["webhook-id"].clone())
        .collect();
    ids.dedup();
    assert_eq!(ids.len(), 5);
}

#[tokio::test]
async fn the_rules_message_is_always_told_and_the_context_only_with_the_arguments() {
    for (format, message) in [("webhook", "Two <b>."), ("slack", "Two &lt;b&gt;.")] {
        let (brief, full) = (Executor::start().await, Executor::start().await);
        let settings = format!("format = '{format}'\ngroups = ['finance']\non = ['held', 'ended']");
        let config = [
            RULES.to_owned(),
            receiver("brief", &brief.url("/"), &settings),
            receiver(
                "full",
                &full.url("/"),
                &(settings + "\ninclude_arguments = true"),
            ),
        ];
        let office = Office::open(&config.concat()).await;
        let agent = office.agent_for("user=<!hush>");
        agent.call("credit", amount(1)).await;
        agent.call("mail", amount(13)).await;
        for (hook, has_context) in [(&brief, false), (&full, true)] {
            for (Delivery { text, .. }, words) in
                hook.received(2).await.iter().zip([message, "Unlucky."])
            {
                assert!(text.contains(words), "{text}");
                assert_eq!(text.contains("hush"), has_context, "{text}");
                assert_eq!(
                    text.contains("<!hush>"),
                    has_context && format == "webhook",
                    "{text}"
                );
            }
        }
    }
}
