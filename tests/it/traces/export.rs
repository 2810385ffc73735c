//! The way to the collector, and what happens when there is none.

use super::*;

const HEADERS: &str = "Authorization=Bearer%20private-text, x-team=a=b";

#[tokio::test]
async fn a_shutdown_exports_what_is_queued_with_the_given_headers_and_resource() {
    // It has only a second for that, which a busy machine can miss.
    let collector = eventually("a shutdown that is not late", async || {
        let collector = Collector::start().await;
        let setup = (collector.setup().env("OTEL_BSP_SCHEDULE_DELAY", "600000"))
            .env("OTEL_EXPORTER_OTLP_HEADERS", HEADERS)
            .env("OTEL_SERVICE_NAME", "gate")
            .env("OTEL_RESOURCE_ATTRIBUTES", "service.name=other,team=a%20b");
        let (mut gate, _executor) = gate_with(setup).await;
        gate.agent().call("look", json!({})).await;
        stop(&mut gate).await;
        (!gate.log().contains("could not be exported in time")).then_some(collector)
    })
    .await;

    let span = &collector.spans()[1];
    assert_eq!(
        (span.get("service.name"), span.get("team")),
        ("gate", "a b")
    );
    let (headers, _) = &collector.received.lock().unwrap().requests[0];
    assert_eq!(headers["authorization"], "Bearer private-text");
    assert_eq!(headers["x-team"], "a=b");
}

#[tokio::test]
async fn a_collector_that_hangs_holds_up_no_call_and_no_shutdown() {
    let collector = Collector::start().await;
    // Far longer than a test waits for anything.
    let setup = (collector
        .setup()
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "900000"))
    .env(
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        &format!("{}/hanging", collector.url),
    )
    .env("OTEL_BSP_MAX_QUEUE_SIZE", "2");
    let (mut gate, _executor) = gate_with(setup).await;
    for _ in 0..6 {
        assert_eq!(gate.agent().call("look", json!({})).await["ok"], true);
        eventually("an export", async || collector.spans().pop()).await;
    }
    stop(&mut gate).await;
    assert!(gate.log().contains("the last spans could not be exported"));
}

#[tokio::test]
async fn failures_are_logged_once_with_their_cause_and_no_secret() {
    let collector = Collector::start().await;
    // Bound and not listening, so that it refuses connections and nobody else can take it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for (endpoint, cause) in [
        (format!("{}/refusing?key={PRIVATE}", collector.url), "401"),
        (format!("{}/hanging", collector.url), "in time"),
        (
            format!("http://user:{PRIVATE}@{}", closed.local_addr().unwrap()),
            "refused",
        ),
    ] {
        let timeout_ms = if cause == "in time" { "50" } else { "10000" };
        let setup = (collector
            .setup()
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint))
        .env("OTEL_EXPORTER_OTLP_HEADERS", HEADERS)
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", timeout_ms)
        .env("TOOLGATE_LOG", "trace");
        let (mut gate, _executor) = gate_with(setup).await;
        for _ in 0..3 {
            assert_eq!(gate.agent().call("look", json!({})).await["ok"], true);
            gate.logged(" WARN spans could not be exported").await;
        }
        stop(&mut gate).await;
        let log = gate.log();
        assert_eq!(log.matches(" WARN spans could not").count(), 1, "{log}");
        assert!(log.contains(cause) && !log.contains(PRIVATE), "{log}");
    }
}

#[tokio::test]
async fn grpc_draws_a_warning_and_the_gate_serves_without_traces() {
    let collector = Collector::start().await;
    let (mut gate, _executor) =
        gate_with(collector.setup().env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")).await;
    assert_eq!(gate.agent().call("look", json!({})).await["ok"], true);
    stop(&mut gate).await;
    assert!(
        gate.log()
            .contains("OTEL_EXPORTER_OTLP_PROTOCOL: toolgate speaks `http/protobuf`")
    );
    assert!(collector.spans().is_empty());
}
