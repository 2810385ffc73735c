//! What the inbox's history says of a call.

use super::*;

const RULES: &str = "
rules.anyone = { tools = ['mail'], then = 'hold' }
rules.brief = { tools = ['credit'], then = 'hold', timeout_ms = 1 }
";

#[tokio::test]
async fn the_history_has_every_call_that_was_held_with_its_outcome() {
    let office = Office::open(RULES).await;
    let (admin, approver) = (office.admin(), office.approver());
    office.ask("refund", 1).await;
    let expired = office.ask("credit", 1).await;
    office.agent().outcome(&expired).await;
    let invalid = office.agent().call("guarded", json!({"amount": []})).await;
    approver.approve(&invalid).await;
    approver.outcome(&invalid).await;
    for (key, sum) in [("admin", 1), ("agent", 2)] {
        let call = office.ask("mail", sum).await;
        office
            .key(key)
            .post(&format!("/v1/calls/{}/cancel", call.id()), "{}")
            .await;
        assert_eq!(office.record(call.id()).await["cancelled_by"], key);
    }
    office.ask("mail", 3).await;

    let history = approver.get("/v1/inbox?history=true").await;
    assert_eq!(
        column(&history["calls"], "code"),
        [
            "CANCELLED",
            "CANCELLED",
            "VALIDATION_ERROR",
            "APPROVAL_TIMEOUT"
        ]
    );
    assert_eq!(history["admin"], false);
    assert_eq!(admin.get("/v1/inbox").await["admin"], true);
    for path in ["/v1/inbox?decided=true", "/v1/approvals?decided=true"] {
        assert_eq!(
            column(&approver.get(path).await["calls"], "id"),
            [invalid.id()]
        );
    }
}

#[tokio::test]
async fn a_call_that_has_ended_keeps_the_description_that_it_was_judged_by() {
    let office = Office::open("").await;
    let describe = async |text| {
        (office.register("send", json!({"description": text, "approval": {}}))).await;
    };
    let past = async |call: &Reply| {
        let path = format!("/v1/approvals/{}", call.id());
        office.approver().get(&path).await["past_tool"].clone()
    };
    describe("Sends a draft").await;
    let (ended, held) = (office.ask("send", 1).await, office.ask("send", 2).await);
    office.approve("approver", &ended, json!({})).await;
    assert_eq!(past(&ended).await, Value::Null);

    describe("Sends to everyone").await;
    assert_eq!(past(&ended).await, json!({"description": "Sends a draft"}));
    assert_eq!(past(&held).await, Value::Null);
    office.admin().delete("/v1/tools/send").await;
    assert_eq!(past(&ended).await, json!({"description": "Sends a draft"}));
    office.setup.run_sql("DELETE FROM changes");
    assert_eq!(past(&ended).await, json!({"description": null}));
}
