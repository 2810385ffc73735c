//! Single sign-on, against a provider of the tests' own. tests/e2e/test_inbox_sso.py has a real one.

mod provider;
mod sessions;
mod settings;
mod tokens;

use provider::{CLIENT_SECRET, Provider};

use crate::support::*;

const MAP: &str = r#"
[[oidc.map]]
member_of = ["Finance Team"]
role = "approver"
groups = ["finance"]

[[oidc.map]]
member_of = ["Agents"]
role = "agent"

[tools]
look = {}
pay = { approval = {} }
refund = {}

[rules.refunds]
tools = ["refund"]
then = "hold"
approvers = ["finance"]
quorum = 2
"#;

/// `more` continues the `[oidc]` table, so entries in it come first.
fn config(provider: &Provider, more: &str) -> String {
    format!(
        "[oidc]\nissuer = '{}/'\naudience = 'gate'\nclient_id = 'inbox'\nclient_secret = '{CLIENT_SECRET}'\n{more}\n{MAP}",
        provider.url
    )
}

fn setup(provider: &Provider, more: &str) -> Setup {
    let setup = Setup::new().config(&config(provider, more));
    setup.env("TOOLGATE_LOG", "info,toolgate=debug")
}

fn bearing(gate: &Gate, token: &str) -> Client {
    (gate.anonymous()).header("authorization", &format!("Bearer {token}"))
}

async fn status_of(gate: &Gate, token: &str) -> u16 {
    bearing(gate, token)
        .validate("look", json!({}))
        .await
        .status
}

fn header<'r>(reply: &'r Reply, name: &str) -> &'r str {
    (reply.headers.get(name)).map_or("", |value| value.to_str().unwrap())
}
