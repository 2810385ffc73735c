//! Which trace a call is in, and what its executor is told.

use super::*;
use crate::mcp_server::{about, rpc};

#[tokio::test]
async fn with_traces_off_the_callers_fields_pass_through() {
    let collector = Collector::start().await;
    let (mut gate, executor) = gate_with(collector.setup().env("OTEL_SDK_DISABLED", "true")).await;
    let rest = json!({"url": executor.url("/"), "method": "GET"});
    gate.register("get", json!({"executor": rest})).await;
    let stateful = gate.agent().header("tracestate", "a=1, broken ,b=2");
    stateful.call("look", json!({})).await;
    let traced = stateful.header("traceparent", TRACEPARENT);
    traced.call("look", json!({})).await;
    traced.call("get", json!({})).await;
    stop(&mut gate).await;

    let deliveries = executor.received(3).await;
    assert!(
        deliveries[0]
            .headers
            .keys()
            .all(|name| !name.starts_with("trace"))
    );
    for delivery in &deliveries[1..] {
        assert_eq!(delivery.headers["traceparent"], TRACEPARENT);
        assert_eq!(delivery.headers["tracestate"], "a=1,b=2");
    }
    assert!(collector.received.lock().unwrap().requests.is_empty());
}

#[tokio::test]
async fn a_call_without_a_trace_starts_one_that_the_log_names() {
    let collector = Collector::start().await;
    let (gate, executor) = gate_with(collector.setup()).await;
    let mut traces = Vec::new();
    for agent in [gate.agent(), gate.agent().header("traceparent", "00-abc")] {
        let call = agent.call("look", json!({})).await;
        let [attempt, whole] = collector
            .spans_of(call.id(), ["attempt look", "execute_tool look"])
            .await;
        assert_eq!(whole.parent, "");
        assert_eq!(
            executor.deliveries().pop().unwrap().headers["traceparent"],
            attempt.traceparent()
        );
        gate.logged(&whole.trace).await;
        traces.push(whole.trace);
    }
    assert_ne!(traces[0], traces[1]);
}

#[tokio::test]
async fn the_sampler_decides_and_the_executor_is_told() {
    for (sampler, given, is_sampled) in [
        ("", "00", false),
        ("always_on", "00", true),
        ("parentbased_traceidratio", "01", true),
        ("traceidratio", "01", false),
    ] {
        let collector = Collector::start().await;
        let setup = collector.setup().env("OTEL_TRACES_SAMPLER", sampler);
        let (mut gate, executor) = gate_with(setup.env("OTEL_TRACES_SAMPLER_ARG", "0.1")).await;
        let agent = gate
            .agent()
            .header("traceparent", &format!("00-{TRACE}-{CALLER}-{given}"));
        agent.call("look", json!({})).await;
        let spans = if is_sampled { 2 } else { 0 };
        collector.received(spans).await;
        stop(&mut gate).await;
        let told = &executor.deliveries()[0].headers["traceparent"];
        assert!(
            told.contains(TRACE) && told.ends_with("-01") == is_sampled,
            "{sampler}: {told}"
        );
        assert_eq!(collector.spans().len(), spans, "{sampler}");
    }
}

#[tokio::test]
async fn over_mcp_meta_comes_before_the_headers() {
    let collector = Collector::start().await;
    let (gate, executor) = gate_with(collector.setup()).await;
    let of_request = "a".repeat(32);
    let agent = (gate
        .agent()
        .header("traceparent", &TRACEPARENT.replace(TRACE, &of_request)))
    .header("tracestate", "from=header");
    for (meta, trace, state) in [
        (
            json!({"traceparent": TRACEPARENT, "tracestate": "from=meta"}),
            TRACE,
            Some("from=meta"),
        ),
        (
            json!({"traceparent": TRACEPARENT, "tracestate": "a=1\r\nb: 2"}),
            TRACE,
            None,
        ),
        (
            json!({"traceparent": 5, "tracestate": "from=meta"}),
            &of_request,
            Some("from=header"),
        ),
        (json!({}), &of_request, Some("from=header")),
    ] {
        let answer = rpc(&agent, "tools/call", json!({"name": "look", "_meta": meta})).await;
        let id = about(&answer["result"], "id");
        let [_, whole] = collector
            .spans_of(id, ["attempt look", "execute_tool look"])
            .await;
        assert_eq!((&*whole.trace, &*whole.parent), (trace, CALLER));
        let headers = executor.deliveries().pop().unwrap().headers;
        assert_eq!(headers.get("tracestate").map(String::as_str), state);
    }
}
