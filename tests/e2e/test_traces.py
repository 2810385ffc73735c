"""The exported spans, as OpenTelemetry's own Python messages decode them."""

import time
from http.server import BaseHTTPRequestHandler

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from conftest import serving, wait_until

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if (self.path, self.headers["Content-Type"]) != ("/v1/traces", "application/x-protobuf"):
            return self.send_error(400)
        self.server.groups += ExportTraceServiceRequest.FromString(body).resource_spans
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def collector():
    with serving(Collector) as server:
        server.groups = []
        yield server


def attributes(owner):
    return {entry.key: getattr(entry.value, entry.value.WhichOneof("value")) for entry in owner.attributes}


def test_a_held_restarted_and_approved_call_is_one_trace(start_gate, executor, collector):
    gate = start_gate(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_BSP_SCHEDULE_DELAY="20")
    gate.register("refund", approval={}, executor={"url": executor.url})
    headers = {
        "traceparent": f"00-{TRACE}-{CALLER}-01",
        "tracestate": "vendor=a,other=b",
        "Toolgate-Context": "user=private",
    }
    call = gate.agent.post("/v1/calls", json={"name": "refund", "arguments": {"to": "private"}}, headers=headers).json()
    gate.kill()
    killed_at = time.time_ns()
    gate.start()
    restarted_at = time.time_ns()
    gate.decide(call["id"], "approve", reason="private")

    def all_spans():
        spans = [span for group in collector.groups for scope in group.scope_spans for span in scope.spans]
        return spans if len(spans) >= 3 else None

    wait, attempt, whole = spans = wait_until(all_spans, "three spans")
    assert [span.name for span in spans] == ["await_approval refund", "attempt refund", "execute_tool refund"]
    assert {(span.trace_id.hex(), span.trace_state) for span in spans} == {(TRACE, "vendor=a,other=b")}
    assert [span.parent_span_id.hex() for span in spans] == [whole.span_id.hex(), whole.span_id.hex(), CALLER]
    assert (whole.kind, attempt.kind) == (Span.SPAN_KIND_INTERNAL, Span.SPAN_KIND_CLIENT)
    assert whole.status.code == Status.STATUS_CODE_UNSET
    assert attributes(whole) == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.id": call["id"],
        "toolgate.agent": "agent",
        "toolgate.status": "succeeded",
    }
    times = [
        whole.start_time_unix_nano,
        wait.start_time_unix_nano,
        killed_at,
        restarted_at,
        wait.end_time_unix_nano,
        attempt.start_time_unix_nano,
        attempt.end_time_unix_nano,
        whole.end_time_unix_nano,
    ]
    assert times == sorted(times)
    [delivery] = executor.deliveries
    assert delivery.headers["traceparent"] == f"00-{TRACE}-{attempt.span_id.hex()}-01"
    assert delivery.headers["tracestate"] == "vendor=a,other=b"
    assert attributes(collector.groups[0].resource)["service.name"] == "toolgate"
    assert "private" not in str(collector.groups)
