//! A gate that is down, hangs or refuses.

use super::*;

async fn run_at(url: &str, words: &[&str]) -> Ran {
    run_in(
        &Setup::without_keys().on_sqlite().env("TOOLGATE_URL", url),
        words,
    )
    .await
}

#[tokio::test]
async fn a_missing_or_wrong_key_is_named() {
    let mut gate = Gate::start().await;
    let url = format!("http://{}", gate.address);
    run_at(&url, &["held"])
        .await
        .says(2, &["401", "TOOLGATE_KEY"]);
    let wrong = run(&gate, "hunter2", &["held"]).await;
    assert!(!wrong.says(2, &["not known"]).err.contains("hunter2"));
    run(&gate, "agent", &["held"])
        .await
        .says(2, &["role `approver`"]);
    run(&gate, "approver", &["status"])
        .await
        .says(2, &["role `admin`"]);
    std::fs::write(gate.setup.path("key"), "admin-token\r\n").unwrap();
    (run(&gate, "agent", &["status", "--key-file=key"]).await).says(0, &[]);

    (run(&gate, "admin", &["held", "--url", &format!("{url}/ui")]).await).says(2, &["404"]);

    gate.kill();
    let down = run(&gate, "admin", &["deny", NO_SUCH_ID]).await;
    assert!(
        !down
            .says(2, &[&url, "cannot be reached"])
            .err
            .contains("taken effect")
    );
}

#[tokio::test]
async fn a_decision_without_an_answer_is_not_repeated() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent = format!("http://{}", listener.local_addr().unwrap());
    let words = ["approve", NO_SUCH_ID, "--revision=0"];
    let hasty = [&words[..], &["--timeout=1"]].concat();
    (run_at(&silent, &hasty).await).says(2, &["did not answer in time", "may have taken effect"]);

    let stand_in = Executor::start().await;
    (run_at(&stand_in.url(""), &words).await).says(2, &["unexpected answer", "toolgate show"]);
    assert_eq!(stand_in.deliveries().len(), 1);
}
