//! `show`, `approve`, `deny` and `resolve`. Asking on a terminal is in `tests/e2e/test_commands.py`.

use super::*;

#[tokio::test]
async fn a_script_approves_only_the_revision_that_it_names() {
    let (gate, executor) = office(Setup::new(), "").await;
    let call = gate.agent().call("refund", json!({"amount": 5})).await;
    let id = call.id();
    let shown = run(&gate, "ann", &["show", id]).await;
    shown.says(0, &["0 of 2 from finance, for rule two", "\"amount\": 5"]);
    (run(&gate, "ann", &["approve", id]).await).says(2, &["no terminal", "--revision"]);

    let edit = "\u{feff}{\"amount\": 4.50}\r\n";
    std::fs::write(gate.setup.path("edit.json"), edit).unwrap();
    let words = [
        "approve",
        id,
        "--revision=0",
        "--arguments=@edit.json",
        "--reason=Less",
    ];
    (run(&gate, "ann", &words).await).says(0, &["still held", "1 of 2 from finance"]);
    (run(&gate, "ann", &["approve", id, "--revision=1"]).await).says(1, &["ALREADY_APPROVED"]);
    let stale = run(&gate, "bob", &["approve", id, "--revision=0", "--json"]).await;
    assert_eq!(stale.says(1, &[]).json_lines()[0]["code"], "CHANGED");
    assert!(executor.deliveries().is_empty());

    let link = format!("https://gate.example.com/ui#{id}\r");
    (run(&gate, "bob", &["show", &link]).await).says(0, &["by ann", ": Less", "4.50"]);
    let words = ["approve", id, "--revision=1", "--wait=50"];
    (run(&gate, "bob", &words).await).says(0, &["Approved", "(refund)", "succeeded"]);
    assert!(executor.received(1).await[0].text.contains("4.50"));
    (run(&gate, "bob", &["deny", id]).await).says(1, &["ALREADY_DECIDED"]);
}

#[tokio::test]
async fn a_slip_approves_nothing() {
    let (gate, _executor) = office(Setup::new(), "").await;
    let call = gate.agent().call("pay", json!({"amount": 5})).await;
    let id = call.id();
    for (more, code, words) in [
        (&[&id[..id.len() - 1]][..], 2, "whole id"),
        (&[NO_SUCH_ID], 1, "no such call"),
        (&[id, "--arguments=null"], 2, "JSON object"),
        (&[id, "--arguments="], 2, "not JSON"),
        (
            &[id, r#"--arguments={"amount":"x"}"#],
            1,
            "/amount: must be number",
        ),
        (&[id, "--remember"], 1, "CANNOT_REMEMBER"),
    ] {
        let line = [&["approve", "--revision=0"], more].concat();
        run(&gate, "approver", &line).await.says(code, &[words]);
    }
    assert_eq!(stored(&gate, id).await.gist(), HELD);

    (run(&gate, "approver", &["deny", id, "--reason", "Not today"]).await).says(0, &["Denied"]);
    assert!(stored(&gate, id).await.content().contains("Not today"));
}

#[tokio::test]
async fn an_approval_that_runs_nothing_is_no_success() {
    let (gate, _executor) = office(Setup::new(), "").await;
    let call = gate.agent().call("pay", json!({"amount": "x"})).await;
    run(&gate, "ann", &["held"]).await.says(0, &["invalid"]);
    (run(&gate, "ann", &["show", call.id()]).await).says(0, &["would be rejected"]);
    let approved = run(&gate, "ann", &["approve", call.id(), "--revision=0"]).await;
    approved.says(1, &["rejected", "VALIDATION_ERROR"]);
}

#[tokio::test]
async fn an_unknown_call_is_settled_once() {
    let (gate, executor) = office(Setup::new(), "").await;
    let ran = gate.agent().call("lose", json!({})).await;
    let lost = gate.agent().call("lose", json!({})).await;
    let words = ["resolve", ran.id(), "succeeded", r#"--output={"n":1.10}"#];
    run(&gate, "ann", &words).await.says(2, &["role `admin`"]);
    run(&gate, "admin", &words).await.says(0, &["as succeeded"]);
    run(&gate, "admin", &words)
        .await
        .says(1, &["NOT_RESOLVABLE"]);
    assert!(stored(&gate, ran.id()).await.text.contains(r#"{"n":1.10}"#));

    let words = ["resolve", lost.id(), "FAILED", "--reason=Not in the ledger"];
    run(&gate, "admin", &words).await.says(0, &["as failed"]);
    (run(&gate, "admin", &["show", lost.id()]).await).says(0, &["by admin", "Not in the ledger"]);
    assert_eq!(executor.deliveries().len(), 2);
}
