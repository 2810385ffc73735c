//! Who may connect, from which site, and for how long.

use std::time::Duration;

use futures_util::future::select_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::support::*;

const HEALTH: &str = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n";

async fn start(config: &str) -> Gate {
    let config = format!("tools.guarded.approval = {{}}\n{config}");
    Setup::new().config(&config).start().await
}

async fn connect(gate: &Gate, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&gate.address).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

/// Sends `drip` again and again until the gate hangs up, and returns what it said.
async fn until_closed(mut stream: TcpStream, drip: &str) -> String {
    let (mut reader, mut writer) = stream.split();
    let mut said = Vec::new();
    let dripping = async {
        loop {
            let _ = writer.write_all(drip.as_bytes()).await;
            sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        closed = timeout(TIME_LIMIT, reader.read_to_end(&mut said)) => drop(closed.expect("still open")),
        () = dripping => {}
    }
    String::from_utf8(said).unwrap()
}

#[tokio::test]
async fn only_known_hosts_are_served_but_probes_come_under_any() {
    let gate = start(
        "public_url = 'https://ops.example/gate/'\nhttp.allowed_hosts = ['toolgate:8470', '*.svc']",
    )
    .await;
    let get = async |host, path| gate.agent().header("host", host).get(path).await;
    let known = "localhost LOCALHOST.:1 10.0.0.7:8470 [::1]:8470 ops.example toolgate a.b.svc:80";
    for host in known.split(' ') {
        assert_eq!(get(host, "/v1/tools").await.status, 200, "{host}");
    }
    let foreign = "other.example localhost.other.example 127.0.0.1.other.example a.svc.example";
    for host in foreign.split(' ') {
        for path in ["/v1/tools", "/ui", "/mcp", "/openapi.yaml"] {
            let reply = get(host, path).await;
            assert_eq!(reply.gist(), (403, "HOST_NOT_ALLOWED"), "{host}{path}");
            assert!(reply.text.contains("http.allowed_hosts"));
        }
        for path in ["/healthz", "/readyz"] {
            assert_eq!(get(host, path).await.status, 200);
        }
    }
}

#[tokio::test]
async fn nothing_that_another_site_can_send_decides_or_cancels_a_call() {
    let config = "tools.guarded.approval = {}\nhttp.allowed_origins = ['https://Console.example/']";
    let gate = Setup::without_keys().config(config).start().await;
    let held = gate.anonymous().call("guarded", json!({})).await;
    let with = |name, value: &str| gate.anonymous().header(name, value);
    let own = format!("http://{}", gate.address);
    let foreign = [
        "https://other.example",
        "null",
        "http://127.0.0.1",
        "http://console.example",
        &format!("{own}.other.example"),
    ];
    let call = format!("/v1/calls/{}", held.id());
    for origin in foreign {
        let page = with("origin", origin);
        for reply in [
            page.approve(&held).await,
            page.post(&format!("{call}/cancel"), "").await,
        ] {
            assert_eq!(reply.gist(), (403, "ORIGIN_NOT_ALLOWED"), "{origin}");
            assert!(!reply.headers.contains_key("access-control-allow-origin"));
        }
    }
    let rebound = with("host", "other.example").header("origin", "http://other.example");
    assert_eq!(rebound.approve(&held).await.status, 403);
    let form = with("content-type", "text/plain");
    assert_eq!(form.approve(&held).await.status, 415);
    let link = gate.anonymous().get(&format!("{call}/cancel")).await;
    assert_eq!(link.status, 405);

    let still = with("origin", "https://console.example").get(&call).await;
    assert_eq!(still.gist(), (202, "pending_approval"));
    let approved = with("origin", &own).approve(&held).await;
    assert_eq!(approved.gist(), (200, "cleared"));
}

#[tokio::test]
async fn silent_idle_and_dripping_clients_are_closed_but_a_long_poll_is_not() {
    let gate = start(
        "http = { header_timeout_ms = 1000, idle_timeout_ms = 1500, body_timeout_ms = 1000 }",
    )
    .await;
    let post = "POST /v1/calls?wait=2 HTTP/1.1\r\nauthorization: Bearer agent-token\r\ncontent-type: application/json\r\n";
    let said = async |text: &str, drip| until_closed(connect(&gate, text).await, drip).await;
    // On a busy machine, a head can miss its second.
    let answer = async |text: &str, drip| {
        let answered = async || Some(said(text, drip).await).filter(|it| !it.is_empty());
        eventually("an answer", answered).await
    };
    let (unfinished, whole) = (
        format!("{post}content-length: 1000000\r\n\r\n"),
        format!("{post}content-length: 18\r\n\r\n{{\"name\":\"guarded\"}}"),
    );
    let (silent, slow_header, idle, stalled_body, slow_body, long_poll) = tokio::join!(
        said("", ""),
        said("GET /healthz HTTP/1.1\r\nx: ", "a"),
        answer(HEALTH, ""),
        answer(&unfinished, ""),
        answer(&unfinished, " "),
        answer(&whole, ""),
    );
    assert!(silent.is_empty() && slow_header.is_empty());
    assert!(idle.starts_with("HTTP/1.1 200"), "{idle}");
    assert!(stalled_body.contains("within 1000 ms"), "{stalled_body}");
    assert!(slow_body.starts_with("HTTP/1.1 408"), "{slow_body}");
    assert!(long_poll.starts_with("HTTP/1.1 202"), "{long_poll}");
}

#[tokio::test]
async fn a_client_that_stops_reading_loses_its_place() {
    let config =
        "http = { max_connections = 1, body_timeout_ms = 300, header_timeout_ms = 600000 }";
    let description = "a".repeat(500_000);
    let gate = start(&format!(
        "{config}\ntools.big.description = '{description}'"
    ))
    .await;
    let request = "GET /v1/tools/big HTTP/1.1\r\nauthorization: Bearer agent-token\r\n\r\n";
    let _deaf = connect(&gate, &request.repeat(200)).await;
    assert_eq!(gate.anonymous().get("/healthz").await.status, 200);
}

#[tokio::test]
async fn a_connection_past_the_cap_waits_for_a_place() {
    let gate = start("http = { max_connections = 2, header_timeout_ms = 600000 }").await;
    let mut served = Vec::new();
    for _ in 0..2 {
        let mut stream = connect(&gate, HEALTH).await;
        stream.read_u8().await.unwrap();
        served.push(stream);
    }
    let mut third = connect(&gate, HEALTH).await;
    let early = timeout(Duration::from_millis(300), third.read_u8()).await;
    assert!(early.is_err(), "a third connection was served");
    served.pop();
    timeout(TIME_LIMIT, third.read_u8()).await.unwrap().unwrap();
}

#[tokio::test]
async fn long_polls_past_their_cap_are_answered_at_once_and_leave_room_for_the_approver() {
    let gate = start("http.max_long_polls = 2").await;
    let agent = gate.agent();
    let held = agent.call("guarded", json!({})).await;
    let path = format!("/v1/calls/{}?wait=300", held.id());
    let (surplus, _, waiting) = select_all((0..3).map(|_| Box::pin(agent.get(&path)))).await;
    assert_eq!(surplus.gist(), (202, "pending_approval"));
    gate.approver().approve(&held).await;
    for poll in waiting {
        assert_eq!(poll.await.gist(), (200, "cleared"));
    }
}

#[tokio::test]
async fn a_head_has_the_same_limit_whatever_its_connections_buffer() {
    let gate = start("").await;
    let mut open = Vec::new();
    for count in [0, 80] {
        while open.len() < count {
            open.push(idle_connection(&gate).await);
        }
        for (kib, status) in [(31, 200), (33, 431)] {
            let client = Client::new(&gate.address).header("x-pad", &"a".repeat(kib * 1024));
            // The gate may hang up before the client has read the refusal.
            let send = async || {
                client
                    .try_send(reqwest::Method::GET, "/healthz", "")
                    .await
                    .ok()
            };
            assert_eq!(eventually("an answer", send).await.status, status);
        }
    }
}

/// Sends a request on a connection that stays open, and reads its whole answer.
async fn ask(stream: &mut TcpStream) -> std::io::Result<()> {
    let request = HEALTH.replace("GET", "HEAD");
    stream.write_all(request.as_bytes()).await?;
    let mut answer = Vec::new();
    while !answer.ends_with(b"\r\n\r\n") {
        answer.push(stream.read_u8().await?);
    }
    Ok(())
}

/// A connection that has had one answer. On a busy machine, its first head can come too late.
async fn idle_connection(gate: &Gate) -> TcpStream {
    eventually("an answer", async || {
        let mut stream = connect(gate, "").await;
        let asked = timeout(TIME_LIMIT, ask(&mut stream)).await.unwrap();
        asked.ok().map(|()| stream)
    })
    .await
}

#[tokio::test]
async fn an_idle_connection_outlasts_the_header_timeout_and_its_next_slow_header_does_not() {
    let gate = start("http = { header_timeout_ms = 500, idle_timeout_ms = 600000 }").await;
    let mut kept = idle_connection(&gate).await;
    // It is closed once the header timeout has passed for both.
    until_closed(connect(&gate, "").await, "").await;
    ask(&mut kept).await.unwrap();
    kept.write_all(b"GET /healthz HTTP/1.1\r\nx: ")
        .await
        .unwrap();
    assert_eq!(until_closed(kept, "a").await, "");
}

#[tokio::test]
async fn at_the_cap_an_idle_connection_gives_up_its_place() {
    let gate =
        start("http = { max_connections = 2, header_timeout_ms = 500, idle_timeout_ms = 600000 }")
            .await;
    let mut kept = Vec::new();
    for _ in 0..3 {
        kept.push(idle_connection(&gate).await);
    }
}

#[tokio::test]
async fn location_and_the_openapi_document_have_the_public_path() {
    let gate = start("public_url = 'https://ops.example/a/gate/'").await;
    let (agent, call) = (gate.agent(), json!({"name": "guarded"}));
    for (path, body) in [
        ("/v1/calls", call.clone()),
        ("/v1/batches", json!({"calls": [call]})),
    ] {
        let held = agent.post(&format!("{path}?wait=0"), body).await;
        let location = held.headers["location"].to_str().unwrap();
        assert_eq!(location, format!("/a/gate{path}/{}", held.id()));
        // A sidecar's agent does not come through the proxy.
        assert_eq!(
            agent.get(&format!("{location}?wait=0")).await.id(),
            held.id()
        );
        assert_eq!(
            agent.post(&format!("{location}/cancel"), "").await.status,
            404
        );
    }
    assert_eq!(agent.get("/a/gate/v1/tools").await.status, 404);
    let url = "https://ops.example/a/gate";
    assert_eq!(
        agent.get("/openapi.json").await["servers"],
        json!([{"url": url}])
    );
    assert!(agent.get("/openapi.yaml").await.text.contains(url));
}
