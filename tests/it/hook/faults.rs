//! Whatever goes wrong, the call is denied and the cause is named.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::*;

const HELD: &str = r#"{"id":"call_1","status":"pending_approval","content":"held"}"#;
const CLEARED: &str = r#"{"id":"call_1","status":"cleared","content":"go","arguments":{}}"#;

/// Stands in for a gate, one request at a time.
struct StandIn {
    listener: TcpListener,
    address: String,
}

struct Request {
    stream: TcpStream,
    head: String,
}

impl StandIn {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        Self { listener, address }
    }

    fn hook(&self, flags: &[&str]) -> Hook {
        let mut command = command(&self.address, "codex");
        Hook::start(command.args(flags), event("codex", "Bash", "{}"))
    }

    /// None if the hook hung up before it had sent the head.
    async fn next(&self) -> Option<Request> {
        let accepted = tokio::time::timeout(TIME_LIMIT, self.listener.accept()).await;
        let (mut stream, mut head) = (accepted.unwrap().unwrap().0, String::new());
        while !head.ends_with("\r\n\r\n") {
            head.push(stream.read_u8().await.ok()?.into());
        }
        let mut request = Request { stream, head };
        let length = request
            .header("content-length")
            .map_or(0, |text| text.parse().unwrap());
        request
            .stream
            .read_exact(&mut vec![0; length])
            .await
            .unwrap();
        Some(request)
    }

    async fn expect(&self, start: &str) -> Request {
        let request = self.next().await.unwrap();
        assert!(request.head.starts_with(start), "{}", request.head);
        request
    }
}

impl Request {
    fn header(&self, name: &str) -> Option<&str> {
        (self.head.lines()).find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    async fn reply(mut self, status: u16, body: &str) {
        let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\nlocation: /elsewhere");
        let text = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        self.stream.write_all(text.as_bytes()).await.unwrap();
    }
}

#[tokio::test]
async fn a_faulty_command_line_blocks() {
    let gate = start_gate().await;
    let setup = Setup::new()
        .on_sqlite()
        .file("empty", "\n")
        .file("two", "hunter2\nb");
    // More than a pipe holds, so that it must be read.
    let input = event("gemini", "Read", json!({"text": "x".repeat(1 << 20)}));
    for (agent, flags, words) in [
        ("copilot", "--timeout 5", "invalid value 'copilot'"),
        ("gemini", "--key hunter2", "unexpected argument '--key'"),
        ("gemini", "--timeout 0", "--timeout"),
        ("gemini", "--url localhost:8470", "must start with http://"),
        ("gemini", "--url http://me:hunter2@127.0.0.1", "no user"),
        ("gemini", "--key-file hunter2", "--key-file cannot be read"),
        ("gemini", "--key-file empty", "must hold one key"),
        ("gemini", "--key-file two", "must hold one key"),
    ] {
        let mut command = command(&gate.address, agent);
        command.args(flags.split(' ')).current_dir(setup.path(""));
        let answer = Hook::start(&mut command, &input).answer().await;
        answer.assert_blocks(words);
        assert!(!format!("{answer:?}").contains("hunter2"), "{answer:?}");
    }
}

#[tokio::test]
async fn faulty_input_denies() {
    let gate = start_gate().await;
    let good = event("codex", "Read", "{}");
    let with_text = |bytes| {
        event(
            "codex",
            "Read",
            format!(r#"{{"a":"{}"}}"#, "x".repeat(bytes)),
        )
    };
    for (input, words) in [
        (Vec::new(), "not a hook's event"),
        (b"\xff".into(), "invalid utf-8"),
        (good.repeat(2).into(), "trailing characters"),
        (
            good.replace("PreToolUse", "PostToolUse").into(),
            "another event",
        ),
        (
            event("cursor", "Read", "{}").into(),
            "another event or agent",
        ),
        (good.replace("tool_name", "name").into(), "no tool_name"),
        (good.replace("tool_input", "input").into(), "no tool_input"),
        (with_text(65 << 20).into(), "larger than 64 MiB"),
    ] {
        let hook = Hook::start(&mut command(&gate.address, "codex"), input);
        hook.answer().await.assert_denies("codex", words);
    }
    let mut endless = command(&gate.address, "codex");
    let answer = Hook(endless.args(["--timeout", "1"]).spawn().unwrap())
        .answer()
        .await;
    answer.assert_denies("codex", "before standard input ended");
}

#[tokio::test]
async fn a_key_that_the_gate_refuses_denies() {
    let gate = start_gate().await;
    for (key, words) in [
        ("", "TOOLGATE_KEY did not reach it"),
        ("hunter2", "401 UNAUTHORIZED"),
        ("agent-token", "403 FORBIDDEN"),
    ] {
        let mut command = command(&gate.address, "gemini");
        let hook = Hook::start(
            command.env("TOOLGATE_KEY", key),
            event("gemini", "Read", "{}"),
        );
        let answer = hook.answer().await;
        answer.assert_denies("gemini", words);
        assert!(!answer.stderr.contains("hunter2"));
    }
}

#[tokio::test]
async fn no_gate_denies_without_waiting_for_the_deadline() {
    // Bound but not listening, so that no other test gets the port.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let hooks = AGENTS.map(|agent| {
        let mut command = command(&address, agent);
        Hook::start(
            command.args(["--timeout", "900"]),
            event(agent, "Read", "{}"),
        )
    });
    for (agent, hook) in AGENTS.into_iter().zip(hooks) {
        let answer = hook.answer().await;
        answer.assert_denies(agent, &format!("{address} cannot be reached"));
        answer.assert_blocks("refused");
    }
}

#[tokio::test]
async fn a_hung_gate_denies() {
    let gate = StandIn::start().await;
    let answer = gate.hook(&["--timeout", "1"]).answer().await;
    answer.assert_denies("codex", "the hook's 1 s ran out");
}

#[tokio::test]
async fn an_odd_answer_denies() {
    let gate = StandIn::start().await;
    let denied = CLEARED.replace("}}", r#"},"decision":{"decision":"deny"}}"#);
    for (status, body, words) in [
        (200, "<html>", "unexpected answer"),
        (200, "{}", "unexpected answer"),
        (
            200,
            &CLEARED.replace("cleared", "succeeded"),
            "\"succeeded\"",
        ),
        (200, &CLEARED.replace("{}", "null"), "unexpected answer"),
        (
            200,
            &CLEARED.replace("{}", "[]"),
            "arguments cannot be read",
        ),
        (200, &denied, "unexpected answer"),
        (
            200,
            r#"{"id":"a","status":"rejected","content":" "}"#,
            "\"rejected\"",
        ),
        (307, CLEARED, "answered 307"),
        (404, CLEARED, "answered 404"),
    ] {
        let hook = gate.hook(&[]);
        gate.expect("POST /v1/calls")
            .await
            .reply(status, body)
            .await;
        hook.answer().await.assert_denies("codex", words);
    }
}

#[tokio::test]
async fn lost_answers_are_asked_for_again() {
    let gate = StandIn::start().await;
    let hook = gate.hook(&[]);
    let first = gate.expect("POST /v1/calls?withdraw_after=30 ").await;
    let key = first.header("idempotency-key").unwrap().to_owned();
    drop(first);
    let second = gate.expect("POST /v1/calls?withdraw_after=30 ").await;
    assert_eq!(second.header("idempotency-key"), Some(&*key));
    second.reply(202, HELD).await;
    drop(gate.expect("GET /v1/calls/call_1?wait=15 ").await);
    for (status, body) in [(502, "<html>"), (202, HELD), (200, CLEARED)] {
        gate.expect("GET /v1/calls/call_1?")
            .await
            .reply(status, body)
            .await;
    }
    hook.answer().await.assert_no_objection("codex");
}

#[tokio::test]
async fn a_proxy_variable_diverts_nothing() {
    let (gate, proxy) = (start_gate().await, StandIn::start().await);
    let mut command = command(&gate.address, "codex");
    for name in ["http_proxy", "HTTP_PROXY", "ALL_PROXY"] {
        command.env(name, format!("http://{}", proxy.address));
    }
    let hook = Hook::start(&mut command, event("codex", "Read", "{}"));
    hook.answer().await.assert_no_objection("codex");
}

#[tokio::test]
async fn a_hook_that_gives_up_cancels_its_call() {
    let gate = start_gate().await;
    let assert_cancelled = async |call: Reply| {
        let call = gate.admin().get(&format!("/v1/calls/{}", call.id())).await;
        assert_eq!(call.gist(), (200, "CANCELLED"));
    };
    for name in ["TERM", "INT", "HUP"] {
        let hook = Hook::ask(&gate, "gemini", "Bash", "{}");
        let call = held(&gate).await;
        signal(&hook.0, name);
        hook.answer()
            .await
            .assert_denies("gemini", &format!("SIG{name}"));
        assert_cancelled(call).await;
    }

    let mut hook = Hook::ask(&gate, "gemini", "Bash", "{}");
    let call = held(&gate).await;
    drop(hook.0.stdout.take());
    hook.answer()
        .await
        .assert_blocks("standard output was closed");
    assert_cancelled(call).await;

    let mut command = command(&gate.address, "gemini");
    let hook = Hook::start(
        command.args(["--timeout", "3"]),
        event("gemini", "Bash", "{}"),
    );
    hook.answer()
        .await
        .assert_denies("gemini", "the hook's 3 s ran out");
    let calls = gate.admin().get("/v1/calls?status=rejected").await;
    assert_eq!(calls["calls"].as_array().unwrap().len(), 5);
}

#[tokio::test]
async fn a_signal_before_the_first_answer_still_cancels() {
    let gate = StandIn::start().await;
    let hook = gate.hook(&[]);
    let request = gate.expect("POST /v1/calls?").await;
    signal(&hook.0, "TERM");
    request.reply(202, HELD).await;
    // The answer may overtake the signal, and be followed by a wait.
    let is_cancel = |request: Request| request.head.starts_with("POST /v1/calls/call_1/cancel");
    while !gate.next().await.is_some_and(is_cancel) {}
    hook.answer().await.assert_denies("codex", "SIGTERM");
}

#[tokio::test]
async fn an_answer_that_nobody_can_read_blocks() {
    let gate = start_gate().await;
    let mut command = command(&gate.address, "gemini");
    let mut hook = Hook(command.stdout(Stdio::null()).spawn().unwrap());
    // It need not wait for the event.
    let _ = (hook.0.stdin.take().unwrap()).write_all(event("gemini", "Delete", "{}").as_bytes());
    hook.answer()
        .await
        .assert_blocks("standard output was closed");
}
