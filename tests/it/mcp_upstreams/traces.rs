//! An upstream continues a call's trace from `_meta`.

use super::server::{Server, tool};
use super::{connected, setup};
use crate::support::*;
use crate::traces::TRACEPARENT;
use crate::traces::collector::Collector;

async fn call(gate: &Gate) -> Reply {
    let agent = (gate.agent().header("traceparent", TRACEPARENT)).header("tracestate", "a=1");
    agent
        .post("/v1/calls?wait=0", json!({"name": "up_note"}))
        .await
}

#[track_caller]
fn assert_told(request: &str, traceparent: &str) {
    let meta = &request.parse::<Value>().unwrap()["params"]["_meta"];
    assert_eq!(meta["traceparent"], traceparent);
    assert_eq!(meta["tracestate"], "a=1");
}

#[tokio::test]
async fn over_http_with_traces_on() {
    let (server, collector) = (
        Server::start([tool("note")]).await,
        Collector::start().await,
    );
    let setup = (setup(&server, "").env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url))
        .env("OTEL_BSP_SCHEDULE_DELAY", "10");
    let gate = connected(setup).await;
    let names = ["attempt up_note", "execute_tool up_note"];
    let [attempt, _] = collector.spans_of(call(&gate).await.id(), names).await;
    assert_told(&server.script().calls[0].1, &attempt.traceparent());
}

#[tokio::test]
async fn over_stdio_with_traces_off() {
    let setup = Setup::new().file("server.sh", include_str!("server.sh"));
    let gate = connected(setup.config("upstreams.up.command = ['sh', 'server.sh']")).await;
    call(&gate).await;
    let read = || std::fs::read_to_string(gate.setup.path("notes")).ok();
    let note = eventually("a note", async || read().filter(|it| it.ends_with('\n'))).await;
    assert_told(&note, TRACEPARENT);
}
