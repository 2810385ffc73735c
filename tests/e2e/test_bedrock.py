"""A real boto3 client, and botocore's model of Converse, accept what we write, and we accept what they write."""

import base64
import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import pytest
from botocore.config import Config

import toolgate
from conftest import wait_until

SEATS = {"type": "object", "properties": {"seats": {"type": "integer", "minimum": 1}}, "required": ["seats"]}
QUESTION = {"role": "user", "content": [{"text": "Book two seats."}]}
IMAGE_SERVER = """
from mcp.server import MCPServer
from mcp.types import ImageContent

server = MCPServer("images")

@server.tool(structured_output=False)
def show(images: list[str]):
    return [ImageContent(type="image", mime_type="image/gif", data=data) for data in images]

server.run()
"""


def faults(shape, value, path=""):
    """All that the model forbids in a value on the wire. boto3 itself checks no pattern, enum or maximum."""
    rules = shape.metadata
    if shape.type_name == "structure" and not shape.is_document_type:
        if set(value) - set(shape.members) or set(shape.required_members) - set(value):
            yield f"{path}: members"
        if shape.is_tagged_union and len(value) != 1:
            yield f"{path}: union"
        for name in value.keys() & shape.members.keys():
            yield from faults(shape.members[name], value[name], f"{path}/{name}")
    elif shape.type_name == "list":
        for index, item in enumerate(value):
            yield from faults(shape.member, item, f"{path}/{index}")
    if isinstance(value, str | list) and not rules.get("min", 0) <= len(value) <= rules.get("max", len(value)):
        yield f"{path}: length"
    if "pattern" in rules and not re.fullmatch(rules["pattern"], value):
        yield f"{path}: pattern"
    if "enum" in rules and value not in rules["enum"]:
        yield f"{path}: enum"


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(self.server.reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Bedrock:
    def __init__(self, server):
        self.server = server
        self.client = boto3.Session("dummy", "dummy", region_name="us-east-1").client(
            "bedrock-runtime", endpoint_url=f"http://127.0.0.1:{server.server_port}", config=Config(proxies={})
        )
        self.model = self.client.meta.service_model

    def converse(self, *content, reason="tool_use", messages=(QUESTION,), **request):
        """boto3's reading of a reply with `content`. Both directions are checked against the model."""
        self.server.reply = {
            "output": {"message": {"role": "assistant", "content": list(content)}},
            "stopReason": reason,
            "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
            "metrics": {"latencyMs": 1},
        }
        reply = self.client.converse(modelId="m", messages=list(messages), **request)
        operation = self.model.operation_model("Converse")
        assert list(faults(operation.output_shape, self.server.reply)) == []
        assert list(faults(operation.input_shape, {"modelId": "m", **self.server.request})) == []
        return reply


@pytest.fixture
def bedrock(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield Bedrock(server)
        server.shutdown()


def use(id, name="book", **arguments):
    return {"toolUse": {"toolUseId": id, "name": name, "input": arguments}}


def run(gate, turn):
    return toolgate.Gate(gate.url, key=gate.tokens["agent"]).batch(turn, format="bedrock")


def test_our_check_finds_what_boto3_skips(bedrock):
    spec = {"name": "." * 65, "inputSchema": {"json": {}}}
    tools = [{"toolSpec": spec}, {"cachePoint": {"type": "other"}}]
    assert list(faults(bedrock.model.shape_for("ToolConfiguration"), {"tools": tools})) == [
        "/tools/0/toolSpec/name: length",
        "/tools/0/toolSpec/name: pattern",
        "/tools/1/cachePoint/type: enum",
    ]


def test_the_listing_is_a_tool_config_and_its_names_can_be_called(gate, executor, bedrock):
    tools = {
        "no_schema": {"description": ""},
        "2fa.check": {"parameters": True},
        "x" * 128: {"description": "Books", "parameters": {"oneOf": [SEATS, {"required": ["all"]}]}},
    }
    for name, tool in tools.items():
        gate.register(name, executor={"url": executor.url}, **tool)
    listing = gate.agent.get("/v1/tools?format=bedrock").json()
    specs = [tool["toolSpec"] for tool in listing["tools"]]
    calls = [use(f"t{n}", spec["name"], seats=1) for n, spec in enumerate(specs)]
    reply = bedrock.converse(*calls, toolConfig=listing)
    assert bedrock.server.request["toolConfig"] == listing
    for schema in (spec["inputSchema"]["json"] for spec in specs):
        assert schema["type"] == "object" and "oneOf" not in schema
    assert {call.name: call.ok for call in run(gate, reply).calls} == dict.fromkeys(tools, True)


def test_a_turn_is_read_in_each_wrapping_and_answered(gate, executor, bedrock):
    gate.register("book", parameters=SEATS, executor={"url": executor.url})
    reply = bedrock.converse(
        {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "s"}}},
        {"reasoningContent": {"redactedContent": "/w=="}},
        {"toolUse": {**use("own", seats=9)["toolUse"], "type": "server_tool_use"}},
        use("bad", seats=0),
        use("good", seats=2),
    )
    message = reply["output"]["message"]
    for turn in (reply, message, message["content"]):
        executor.deliveries.clear()
        batch = run(gate, turn)
        assert [delivery.arguments for delivery in executor.deliveries] == [{"seats": 2}]
        last = bedrock.converse({"text": "Done."}, reason="end_turn", messages=[QUESTION, message, *batch.messages])
        bad, good = (block["toolResult"] for block in bedrock.server.request["messages"][-1]["content"])
        assert [(it["toolUseId"], it["status"]) for it in (bad, good)] == [("bad", "error"), ("good", "success")]
        assert "/seats: must be >= 1" in bad["content"][0]["text"]
        final = run(gate, last)
        assert (final.calls, final.messages, final.unhandled) == ([], [], [])


def test_no_call_runs_after_any_other_reason_that_the_model_knows(gate, executor, bedrock):
    gate.register("book", parameters=SEATS, executor={"url": executor.url})
    reasons = bedrock.model.shape_for("StopReason").enum
    ran = {reason for reason in reasons if run(gate, bedrock.converse(use("t", seats=2), reason=reason)).calls[0].ok}
    assert ran == {"tool_use", "end_turn"} < set(reasons)
    assert len(executor.deliveries) == 2


def test_an_image_reaches_the_wire_encoded_once(start_gate, bedrock):
    gate = start_gate(config=f"upstreams.up.command = {json.dumps([sys.executable, '-c', IMAGE_SERVER])}")
    wait_until(lambda: gate.admin.get("/v1/upstreams").json()["upstreams"][0]["state"] == "connected", "the upstream")
    fits, wide = (base64.b64encode(b"GIF89a" + n.to_bytes(2, "little") + b"\1\0\0\0").decode() for n in (8000, 8001))
    reply = bedrock.converse(use("t", "up_show", images=[fits, wide]))
    bedrock.converse(messages=[QUESTION, reply["output"]["message"], *run(gate, reply).messages])
    _, image, note = bedrock.server.request["messages"][-1]["content"][0]["toolResult"]["content"]
    assert image == {"image": {"format": "gif", "source": {"bytes": fits}}}
    assert "8001x1 pixels" in note["text"]


def test_a_tool_configs_tools_import_with_their_constraints(gate, bedrock):
    spec = {"name": "book", "description": "Books", "inputSchema": {"json": SEATS}, "strict": True}
    bedrock.converse(toolConfig={"tools": [{"toolSpec": spec}, {"cachePoint": {"type": "default"}}]})
    imported = gate.admin.post("/v1/tools?format=bedrock", json=bedrock.server.request["toolConfig"])
    [tool] = imported.raise_for_status().json()["tools"]
    assert (tool["name"], tool["description"], tool["parameters"]) == ("book", "Books", SEATS)
