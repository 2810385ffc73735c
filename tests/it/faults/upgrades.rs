//! What an earlier format stored opens whole.

use super::*;

#[tokio::test]
async fn format_1_keeps_its_tools_calls_and_keys() {
    let setup = Setup::new().env("TOOLGATE_RETENTION_MS", "3000000000000");
    setup.run_sql(include_str!(
        "../../../src/store/migrations/0001_initial.sql"
    ));
    setup.run_sql(include_str!("format_1.sql"));
    setup.run_sql(if setup.is_on_sqlite() {
        "PRAGMA user_version = 1"
    } else {
        "CREATE TABLE toolgate_format AS SELECT CAST(1 AS BIGINT) AS number"
    });
    let gate = setup.start().await;

    let trail = audit_trail(&gate).await;
    let statuses: Vec<_> = trail.iter().map(|call| &call["status"]).collect();
    assert_eq!(
        statuses,
        ["rejected", "pending_approval", "cleared", "cleared"]
    );
    assert_eq!(listed(&gate, "/v1/calls?name=pay").await, trail[1..]);
    assert_eq!(listed(&gate, "/v1/calls?status=cleared").await, trail[2..]);
    let repeat = keyed(&gate, "first").call("pay", json!({"cents": 1})).await;
    assert_eq!(repeat["id"], trail[3]["id"]);

    let held = listed(&gate, "/v1/approvals?limit=10").await;
    assert_eq!(held.len(), 1);
    let path = format!("/v1/approvals/{}?wait=10", held[0]["id"].as_str().unwrap());
    let approved = gate
        .approver()
        .post(&path, json!({"decision": "approve"}))
        .await;
    assert_eq!(approved.gist(), (200, "cleared"));
    assert_eq!(approved["arguments"], json!({"cents": 900}));
}
