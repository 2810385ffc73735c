//! Mistakes in `[oidc]`, and a gate that has no keys besides.

use super::*;

#[tokio::test]
async fn a_gate_with_an_issuer_and_no_keys_is_not_open() {
    let provider = Provider::start().await;
    let gate = Setup::without_keys()
        .config(&config(&provider, ""))
        .start()
        .await;
    assert_eq!(gate.anonymous().get("/v1/tools").await.status, 401);
    assert_eq!(status_of(&gate, &provider.token(json!({}))).await, 200);
    assert!(!gate.log().contains("WARN"), "{}", gate.log());
}

#[tokio::test]
async fn every_mistake_is_named_in_one_run() {
    let config = r#"
        rules.large = { tools = ["*"], then = "hold", approvers = ["legal"] }

        [oidc]
        issuer = "http://id.invalid"
        client_id = "inbox"
        client_secret = { env = "UNSET_SECRET" }
        audience = "inbox"
        issuers.pasted = { issuer = "https://a.invalid/.well-known/openid-configuration", ca_file = "gone.pem" }
        issuers.cluster = { issuer = "https://b.invalid", audience = "gate" }
        issuers.again = { issuer = "https://b.invalid/", audience = "gate" }
        map = [
            { role = "admin" },
            { role = "approver", subjects = ["*"], from = "cluster" },
            { role = "agent", member_of = ["a"], from = "clutser", filter = "none", groups = ["a b"] },
        ]
    "#;
    let refusal = Setup::new()
        .config(config)
        .env("TOOLGATE_LISTEN", "0.0.0.0:0")
        .refusal()
        .await;
    for expected in [
        "public_url: must be set",
        "oidc.issuer: expected an https URL",
        "oidc.client_secret: the variable UNSET_SECRET",
        "oidc.audience: must differ",
        "oidc.issuers.pasted.issuer: leave out /.well-known/",
        "oidc.issuers.pasted: needs an audience",
        "oidc.issuers.pasted.ca_file: ",
        "oidc.issuers.cluster.issuer: is given twice",
        "oidc.map.0: say whom",
        "oidc.map.1.role: nobody signs in",
        "oidc.map.2.from: ",
        "oidc.map.2.filter: ",
        "oidc.map.2.groups: ",
        "rules.large.quorum: 1 cannot be met",
    ] {
        assert!(refusal.contains(expected), "{expected}: {refusal}");
    }
}
