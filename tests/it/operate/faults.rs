//! A gate that is down, hangs or refuses, and `reload`, whose answers a stand-in gives.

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
    let words = ["approve", NO_SUCH_ID, "--revision=0", "--timeout=1"];
    (run_at(&silent, &words).await).says(2, &["did not answer in time", "may have taken effect"]);

    let stand_in = Executor::start().await;
    (run_at(&stand_in.url(""), &words).await).says(2, &["unexpected answer", "toolgate show"]);
    assert_eq!(stand_in.deliveries().len(), 1);
}

/// Gives one answer, to `POST /v1/reload`.
async fn reload(status: u16, answer: Value, flags: &[&str]) -> Ran {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let serve = async {
        let mut stream = BufReader::new(listener.accept().await.unwrap().0);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(stream.read_line(&mut head).await.unwrap(), 0);
        }
        assert!(head.starts_with("POST /v1/reload HTTP"), "{head}");
        let response = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{answer}");
        stream.write_all(response.as_bytes()).await.unwrap();
    };
    let words = [&["reload"], flags].concat();
    tokio::join!(run_at(&url, &words), serve).0
}

#[tokio::test]
async fn a_reload_tells_what_changed_or_what_is_wrong() {
    let report =
        json!({"changed": ["keys.alice"], "needs_restart": ["listen"], "warnings": ["a\u{1b}"]});
    let told = reload(200, report.clone(), &[]).await.says(0, &[]).out;
    assert_eq!(
        told,
        "changed: keys.alice\nneeds a restart: listen\nwarning: a\\u001b\n"
    );
    assert_eq!(
        reload(200, report.clone(), &["--json"]).await.json_lines(),
        [report]
    );

    let problem =
        json!({"code": "INVALID_CONFIGURATION", "detail": "No", "faults": ["one", "two\u{1b}"]});
    reload(422, problem, &[])
        .await
        .says(1, &["- one\n- two\\u001b\n"]);
}
