//! Whatever an executor answers ends in a clear result, within the limits.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::support::*;

const REPLY_BYTES: usize = 100_000;
const CONTENT_BYTES: usize = 1000;

struct Scene(Gate, Executor);

impl Scene {
    async fn start(output_schema: Value) -> Self {
        let limits =
            format!("limits = {{ reply_bytes = {REPLY_BYTES}, content_bytes = {CONTENT_BYTES} }}");
        let (gate, executor) = (
            Setup::new().config(&limits).start().await,
            Executor::start().await,
        );
        let tool = json!({"executor": executor.at("/raw"), "output_schema": output_schema});
        gate.register("run", tool).await;
        Self(gate, executor)
    }

    /// The result of a call that is answered with `head`, a blank line and `body`.
    async fn raw_result(&self, head: &str, body: &[u8]) -> Reply {
        let head = format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n");
        self.1.answer_raw([head.as_bytes(), body].concat());
        self.0.agent().call("run", json!({})).await
    }

    async fn result(&self, status: u16, content_type: &str, body: impl AsRef<[u8]>) -> Reply {
        let length = body.as_ref().len();
        let head =
            format!("{status} X\r\ncontent-type: {content_type}\r\ncontent-length: {length}");
        self.raw_result(&head, body.as_ref()).await
    }
}

#[tokio::test]
async fn a_reply_is_json_if_it_can_be_and_otherwise_text() {
    let scene = Scene::start(Value::Null).await;
    let deep = "[".repeat(200) + &"]".repeat(200);
    let cases: [(&str, &[u8], Value); 8] = [
        ("application/json", b"42", json!(42)),
        ("text/plain", b"42", json!("42")),
        ("text/plain", b"[1]", json!([1])),
        ("Application/JSON", b"\xef\xbb\xbf[1]\r\n", json!([1])),
        ("application/json", b"{\"a\":", json!("{\"a\":")),
        ("application/json", deep.as_bytes(), json!(deep)),
        ("text/html", b"<p>\"a\"\0</p>", json!("<p>\"a\"\0</p>")),
        ("text/plain", b"caf\xe9 \xff", json!("caf\u{fffd} \u{fffd}")),
    ];
    for (content_type, body, output) in cases {
        let reply = scene.result(200, content_type, body).await;
        assert_eq!(
            (reply.gist(), &reply["output"]),
            ((200, "succeeded"), &output)
        );
        assert_eq!(scene.0.agent().outcome(&reply).await.body, reply.body);
    }
    let digits = r#"{"z":12345678901234567890123,"a":1.50}"#;
    let reply = scene.result(200, "application/json", digits).await;
    assert!(reply.text.contains(digits) && reply.content() == digits);
}

#[tokio::test]
async fn an_empty_reply_says_that_the_tool_ran() {
    let scene = Scene::start(Value::Null).await;
    for reply in [
        scene.raw_result("204 No Content", b"").await,
        scene.result(200, "application/json", "").await,
    ] {
        assert_eq!(reply.gist(), (200, "succeeded"));
        assert_eq!(reply.content(), "Tool run ran and returned no output.");
    }
}

#[tokio::test]
async fn the_output_schema_is_checked_and_the_model_is_told_that_the_tool_ran() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let scene = Scene::start(schema).await;
    let fitting = scene.result(200, "application/json", r#"{"n":1}"#).await;
    assert_eq!(fitting.gist(), (200, "succeeded"));
    for (body, issue) in [
        (r#"{"n":"1"}"#, "- /n: must be integer"),
        ("done", "- /: must be object"),
        ("", "- /: must be object"),
    ] {
        let reply = scene.result(200, "application/json", body).await;
        assert_eq!(reply.gist(), (200, "OUTPUT_INVALID"));
        assert!(reply["status"] == "failed" && reply["error"]["retryable"] == false);
        let content = reply.content();
        assert!(
            content.contains("The tool ran") && content.contains(issue),
            "{content}"
        );
    }
    let refused = scene.result(404, "text/plain", "no such file").await;
    assert_eq!(refused.gist(), (200, "EXECUTION_FAILURE"));
    assert!(refused.content().ends_with("HTTP 404: no such file"));
}

#[tokio::test]
async fn long_content_is_cut_with_a_marker_and_the_output_stays_whole() {
    let scene = Scene::start(Value::Null).await;
    let text = "好".repeat(REPLY_BYTES / 3) + "!";
    assert_eq!(text.len(), REPLY_BYTES);
    let whole = scene.result(200, "text/plain", &text).await;
    assert_eq!(whole["output"], text);
    let failure = scene.result(400, "text/plain", &text).await;
    assert_eq!(failure.gist(), (200, "EXECUTION_FAILURE"));
    for content in [whole.content(), failure.content()] {
        assert!(content.len() <= CONTENT_BYTES && content.contains("好好好"));
        let marker = format!("[truncated: {REPLY_BYTES} bytes in all]");
        assert!(content.ends_with(&marker), "{content}");
    }
}

#[tokio::test]
async fn long_content_leaves_room_to_tell_of_an_edit() {
    let Scene(gate, executor) = Scene::start(Value::Null).await;
    let tool = json!({"executor": executor.at("/raw"), "approval": {}});
    gate.register("run", tool).await;
    let body = "a".repeat(5000);
    executor.answer_raw(format!(
        "HTTP/1.1 200 X\r\ncontent-length: 5000\r\n\r\n{body}"
    ));
    let held = gate.agent().call("run", json!({})).await;
    let edit = json!({"decision": "approve", "arguments": {"n": 1}});
    gate.approver().decide(&held, edit).await;
    let ended = gate.agent().outcome(&held).await;
    let end =
        "a\n[truncated: 5000 bytes in all]\n(An approver changed the arguments to: {\"n\":1})";
    assert!(ended.content().ends_with(end), "{}", ended.content());
    assert_eq!(ended.content().len(), CONTENT_BYTES);
}

#[tokio::test]
async fn a_reply_past_the_limit_is_given_up_before_its_end() {
    let scene = Scene::start(Value::Null).await;
    let start = vec![b'a'; REPLY_BYTES + 1];
    for head in ["200 X\r\ncontent-length: 9999999999", "200 X"] {
        let reply = scene.raw_result(head, &start).await;
        assert_eq!(reply.gist(), (200, "OUTPUT_INVALID"));
        let content = reply.content();
        assert!(content.contains("The tool ran") && content.contains("100000 bytes"));
    }
    let failure = scene.raw_result("500 X", &start).await;
    assert_eq!(failure.gist(), (200, "EXECUTION_FAILURE"));
    assert!(failure.text.len() < 3 * CONTENT_BYTES);
}

#[tokio::test]
async fn a_garbled_reply_leaves_the_outcome_unknown() {
    let scene = Scene::start(Value::Null).await;
    for head in ["what?", "200 X\r\ntransfer-encoding: chunked"] {
        let reply = scene.raw_result(head, b"not a chunk\r\n").await;
        assert_eq!(reply.gist(), (200, "OUTCOME_UNKNOWN"));
    }
    assert_eq!(scene.1.deliveries().len(), 2);
}

#[tokio::test]
async fn one_deadline_runs_through_the_last_byte_of_a_dripping_reply() {
    let gate = Gate::start().await;
    // On a busy machine, the deadline can pass before the call is sent.
    let (reply, dripping) = eventually("a call that is sent", async || {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/?key=hunter2", listener.local_addr().unwrap());
        let tool = json!({"executor": {"url": url, "timeout_ms": 1500}});
        gate.register("run", tool).await;
        let dripping = tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            let _ = stream.read_u8().await;
            let _ = stream.write_all(b"HTTP/1.1 200 X\r\n\r\n").await;
            while stream.write_all(b".").await.is_ok() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        });
        let reply = gate.agent().call("run", json!({})).await;
        (!reply.content().contains("was not sent")).then_some((reply, dripping))
    })
    .await;
    assert_eq!(reply.gist(), (200, "OUTCOME_UNKNOWN"));
    assert!(reply.content().contains("within 1500 ms") && !reply.text.contains("hunter2"));
    let hung_up = tokio::time::timeout(TIME_LIMIT, dripping).await;
    hung_up.unwrap().unwrap();
}
