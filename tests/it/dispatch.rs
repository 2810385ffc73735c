use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::support::*;

#[tokio::test]
async fn a_valid_call_is_sent_once_unchanged_and_signed() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    let parameters = json!({"properties": {"mode": {"default": "fast"}}});
    gate.register("run", json!({"parameters": parameters, "executor": {"url": executor.url("/run"), "secret": secret(SIGNING_KEY)}})).await;
    let arguments = r#"{"z":1311768467463790321,"a":1.50,"e":1E400}"#;
    let reply = gate
        .agent()
        .post(
            "/v1/calls",
            format!(r#"{{"name":"run","arguments":{arguments}}}"#),
        )
        .await;
    assert_eq!(
        (reply.gist(), reply.content()),
        ((200, "succeeded"), Executor::ANSWER)
    );
    assert_eq!(reply["output"], json!({"answer": "from the executor"}));

    let (id, [delivery]) = (reply.id(), &executor.deliveries()[..]) else {
        panic!("expected one delivery")
    };
    assert_eq!(
        delivery.text,
        format!(r#"{{"id":"{id}","name":"run","arguments":{arguments},"agent":"agent"}}"#)
    );
    assert_eq!(
        (
            delivery.headers["webhook-id"].as_str(),
            delivery.headers["idempotency-key"].as_str()
        ),
        (id, id)
    );
    assert!(delivery.is_signed_with(SIGNING_KEY));
}

#[tokio::test]
async fn the_host_is_the_urls_unless_the_tool_gives_another() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    for headers in [json!({}), json!({"Host": "tools.example"})] {
        let tool = json!({"executor": {"url": executor.url("/run"), "headers": headers}});
        gate.register("run", tool).await;
        gate.agent().call("run", good()).await;
    }
    let hosts: Vec<_> = (executor.deliveries().iter())
        .map(|delivery| format!("http://{}", delivery.headers["host"]))
        .collect();
    assert_eq!(hosts, [&executor.url(""), "http://tools.example"]);
}

#[tokio::test]
async fn calls_of_any_size_arrive_whole() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("run", json!({"executor": executor.at("/run")}))
        .await;
    let calls = [10, 200_000, 2_000_000, 10].map(|size| json!({"text": "x".repeat(size)}));
    for arguments in &calls {
        let reply = gate.agent().call("run", arguments.clone()).await;
        assert_eq!(reply.gist(), (200, "succeeded"));
    }
    assert!(executor.arguments() == calls);
}

#[tokio::test]
async fn an_executor_can_ask_for_the_bare_arguments() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register(
        "run",
        json!({"executor": {"url": executor.url("/run"), "body": "arguments"}}),
    )
    .await;
    gate.agent().call("run", json!(good().to_string())).await;
    assert_eq!(executor.deliveries()[0].body(), good());
}

#[tokio::test]
async fn an_invalid_call_is_recorded_and_never_sent() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register(
        "run",
        json!({"parameters": create_file_schema(), "executor": executor.at("/run")}),
    )
    .await;
    let reply = gate.agent().call("run", bad()).await;
    assert_eq!(
        (reply.gist(), &reply["status"]),
        ((200, "VALIDATION_ERROR"), &json!("rejected"))
    );
    assert_eq!(gate.agent().outcome(&reply).await.body, reply.body);
    assert!(executor.deliveries().is_empty());
}

#[tokio::test]
async fn a_tool_without_an_executor_is_cleared() {
    let gate = Gate::start().await;
    gate.register("own", json!({"parameters": create_file_schema()}))
        .await;
    let reply = gate.agent().call("own", json!(good().to_string())).await;
    assert_eq!(
        (reply.gist(), &reply["ok"], &reply["arguments"]),
        ((200, "cleared"), &json!(true), &good())
    );
}

#[tokio::test]
async fn a_short_wait_leaves_the_call_running() {
    let (gate, executor) = (Gate::start().await, Executor::start().await);
    gate.register("slow", json!({"executor": executor.at("/blocked")}))
        .await;
    let running = gate
        .agent()
        .post("/v1/calls?wait=0", json!({"name": "slow"}))
        .await;
    assert_eq!(running.gist(), (202, "running"));
    executor.release();
    assert_eq!(
        gate.agent().outcome(&running).await.gist(),
        (200, "succeeded")
    );
}

struct Stopped(Child);

impl Drop for Stopped {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[tokio::test]
async fn the_example_executor_writes_signed_calls_inside_its_folder() {
    let gate = Gate::start().await;
    let folder = gate.setup.path("files");
    // A plain `cargo test` builds the examples, beside the binary.
    let example = std::path::Path::new(env!("CARGO_BIN_EXE_toolgate"))
        .with_file_name("examples")
        .join("file_executor");
    let spawned = Command::new(example)
        .arg(&folder)
        .arg("127.0.0.1:0")
        .env("WEBHOOK_SECRET", secret(SIGNING_KEY))
        .stdout(Stdio::piped())
        .spawn();
    let mut example = Stopped(spawned.expect("run `cargo build --examples` first"));
    let greeting = BufReader::new(example.0.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let url = greeting.rsplit(' ').next().unwrap();
    gate.register(
        "signed",
        json!({"executor": {"url": url, "secret": secret(SIGNING_KEY)}}),
    )
    .await;
    gate.register(
        "forged",
        json!({"executor": {"url": url, "secret": secret(b"another key")}}),
    )
    .await;

    let create = async |tool, path: &str| {
        gate.agent()
            .call(tool, json!({"path": path, "content": "你好"}))
            .await
    };
    assert_eq!(
        create("signed", "notes/a.txt").await["output"],
        json!({"created": "notes/a.txt", "bytes": 6})
    );
    assert_eq!(
        std::fs::read_to_string(folder.join("notes/a.txt")).unwrap(),
        "你好"
    );
    assert!(
        create("signed", "notes/a.txt")
            .await
            .content()
            .contains("exists")
    );
    assert!(
        create("forged", "b.txt")
            .await
            .content()
            .contains("HTTP 401")
            && !folder.join("b.txt").exists()
    );
    let outside = gate.setup.path("outside.txt");
    for path in ["../outside.txt", outside.to_str().unwrap()] {
        assert_eq!(
            create("signed", path).await.gist(),
            (200, "EXECUTION_FAILURE")
        );
        assert!(!outside.exists());
    }
}
