//! `config/policy.toml` does what its comments say.

use super::cli::run;
use super::*;

fn example() -> Setup {
    let setup = Setup::new().config(include_str!("../../../config/policy.toml"));
    let keys = ["support", "trainee", "finance_1", "finance_2", "team_lead"];
    keys.iter().fold(setup, |setup, key| {
        setup.env(
            &format!("{}_TOKEN", key.to_uppercase()),
            &format!("{key}-token"),
        )
    })
}

async fn refund(gate: &Gate, key: &str, user: &str, sum: f64) -> Reply {
    let agent = gate
        .key(key)
        .header("toolgate-context", &format!("user={user}"));
    agent
        .call("refund", json!({"order": "A-1", "amount": sum}))
        .await
}

#[test]
fn it_passes_a_strict_check_and_its_own_command() {
    let (code, said, _) = run(&example(), "check --strict");
    assert_eq!((code, &*said), (0, "tools: 2, errors: 0, warnings: 0\n"));
    let call = r#"{"name":"refund","arguments":{"order":"A-1","amount":9000}}"#;
    let without_secrets = Setup::without_keys().config(include_str!("../../../config/policy.toml"));
    let command = format!("validate --agent support --context user=u_17 --call {call}");
    let (code, said, _) = run(&without_secrets, &command);
    assert!(
        code == 0 && said.contains("large_refunds needs 2 people in finance"),
        "{said}"
    );
}

#[tokio::test]
async fn refunds_need_nobody_one_or_two_in_finance() {
    let gate = example().start().await;
    let lead = gate.key("team_lead");
    for (sum, people) in [(49.99, 0), (50.0, 1), (5000.0, 1), (5000.01, 2)] {
        let mut call = refund(&gate, "support", &sum.to_string(), sum).await;
        for key in &["finance_1", "finance_2"][..people] {
            assert_eq!(call.gist(), HELD, "{sum}");
            assert_eq!(lead.get("/v1/inbox").await["held"], 0);
            assert_eq!(lead.approve(&call).await.status, 404);
            call = gate.key(key).approve(&call).await;
        }
        assert_eq!(call.gist(), CLEARED, "{sum}");
    }
    assert_eq!(refund(&gate, "trainee", "a", 1.0).await.gist(), DENIED);

    for _ in 0..20 {
        assert_eq!(refund(&gate, "support", "a", 25.0).await.gist(), CLEARED);
    }
    let over = refund(&gate, "support", "a", 0.01).await;
    assert_eq!(lead.approve(&over).await.status, 404);
    assert_eq!(
        needs_of(&gate.key("finance_1").approve(&over).await),
        ["daily_refunds 1/1"]
    );
    assert_eq!(refund(&gate, "support", "b", 25.0).await.gist(), CLEARED);
}

#[tokio::test]
async fn mail_stays_inside_and_its_pace_is_only_watched() {
    let gate = example().start().await;
    let agent = gate.key("support");
    let mail = async |to: &str| {
        let arguments = json!({"to": ["a@example.com", to], "text": "Hello"});
        agent.call("send_mail", arguments).await
    };
    for outside in [
        "b@example.org",
        "b@example.com.example.org",
        "b@notexample.com",
        "b@examplexcom",
        "b@example.org,c@example.com",
        "b@example.com\nbcc: c@example.org",
        "b@example.com\n",
    ] {
        assert_eq!(mail(outside).await.gist(), DENIED, "{outside}");
    }
    for _ in 0..20 {
        assert_eq!(mail("First.Last+tag@Example.COM").await.gist(), CLEARED);
    }
    let frequent = mail("b@example.com").await;
    assert_eq!(frequent.gist(), CLEARED);
    let found = gate
        .admin()
        .get("/v1/calls?rule=frequent_mail&status=cleared")
        .await;
    assert_eq!(column(&found["calls"], "id"), [frequent.id()]);
}
