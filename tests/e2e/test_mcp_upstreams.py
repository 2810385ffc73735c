"""Real MCP servers behind the gate: the reference filesystem server, and one on each official SDK."""

import json
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

from conftest import free_port, wait_for_port, wait_until

FILESYSTEM_SERVER = Path(__file__).parents[2] / "examples/typescript/node_modules/.bin/mcp-server-filesystem"
TYPESCRIPT_SERVER = ["node", str(Path(__file__).with_name("typescript_server.mjs"))]
PYTHON_SERVER = """
import sys
from datetime import datetime
from mcp.server import MCPServer
from pydantic import BaseModel

server = MCPServer("sums")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

class Clock(BaseModel):
    time: datetime

@server.tool()
def now() -> Clock:
    return Clock(time=datetime.now())

if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
"""


def in_state(gate, state):
    def report():
        [upstream] = gate.admin.get("/v1/upstreams").json()["upstreams"]
        return upstream["state"] == state and upstream

    return wait_until(report, f"the upstream to be {state}")


def call(gate, name, **arguments):
    return gate.agent.post("/v1/calls", json={"name": name, "arguments": arguments}).json()


def test_the_filesystem_server_reads_freely_and_writes_after_approval(start_gate, tmp_path):
    gate = start_gate(
        config=f"""
        [upstreams.fs]
        command = {json.dumps([str(FILESYSTEM_SERVER), str(tmp_path)])}
        filter.deny = ["move_file"]
        defaults.approval = {{ precheck = true }}
        read_only.approval.required = false
        """
    )
    report = in_state(gate, "connected")
    assert {"fs_read_text_file", "fs_write_file"} <= set(report["tools"])
    assert "fs_move_file" not in report["tools"]
    assert report["changes"] == []

    note = tmp_path / "note.txt"
    assert call(gate, "fs_write_file", path=str(note))["error"]["code"] == "VALIDATION_ERROR"
    held = call(gate, "fs_write_file", path=str(note), content="你好")
    assert held["status"] == "pending_approval"
    assert not note.exists()
    gate.decide(held["id"], "approve")
    assert gate.agent.get(f"/v1/calls/{held['id']}?wait=30").json()["status"] == "succeeded"
    assert note.read_text(encoding="utf-8") == "你好"

    read = call(gate, "fs_read_text_file", path=str(note))
    assert (read["content"], read["output"]) == ("你好", {"content": "你好"})
    missing = call(gate, "fs_read_text_file", path=str(tmp_path / "missing.txt"))
    assert missing["error"]["code"] == "EXECUTION_FAILURE"
    assert "ENOENT" in missing["content"]

    picture = tmp_path / "picture.png"
    picture.write_bytes(b"\x89PNG")
    params = {"name": "fs_read_media_file", "arguments": {"path": str(picture)}}
    reply = gate.agent.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    assert reply.json()["result"]["content"] == [{"type": "image", "data": "iVBORw==", "mimeType": "image/png"}]


def test_a_python_server_on_stdio_gets_every_digit(start_gate):
    gate = start_gate(config=f"upstreams.sums.command = {json.dumps([sys.executable, '-c', PYTHON_SERVER])}")
    in_state(gate, "connected")
    assert call(gate, "sums_add", a=2**80, b=1)["output"] == {"result": 2**80 + 1}


def test_a_python_tool_may_return_a_time_without_an_offset(start_gate):
    gate = start_gate(config=f"upstreams.sums.command = {json.dumps([sys.executable, '-c', PYTHON_SERVER])}")
    in_state(gate, "connected")
    schema = gate.admin.get("/v1/tools/sums_now").json()["output_schema"]
    assert schema["properties"]["time"]["format"] == "date-time"
    before = datetime.now()
    assert before <= datetime.fromisoformat(call(gate, "sums_now")["output"]["time"]) <= datetime.now()


@pytest.fixture
def start_server():
    processes = []

    def start(port, command=(sys.executable, "-c", PYTHON_SERVER)):
        processes.append(subprocess.Popen([*command, str(port)]))
        wait_for_port(processes[-1], port)
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_a_python_server_over_http_is_reconnected_after_a_crash(start_gate, start_server):
    port = free_port()
    server = start_server(port)
    gate = start_gate(config=f'upstreams.sums.url = "http://127.0.0.1:{port}/mcp"')
    in_state(gate, "connected")
    assert call(gate, "sums_add", a=1, b=2)["output"] == {"result": 3}

    server.kill()
    server.wait()
    assert "the call was not sent" in call(gate, "sums_add", a=1, b=2)["content"]
    in_state(gate, "down")
    start_server(port)
    in_state(gate, "connected")
    assert call(gate, "sums_add", a=2, b=2)["output"] == {"result": 4}


@pytest.fixture
def typescript_gate(start_gate, start_server):
    port = free_port()
    start_server(port, TYPESCRIPT_SERVER)
    gate = start_gate(config=f'upstreams.ts.url = "http://127.0.0.1:{port}/mcp"')
    in_state(gate, "connected")
    return gate


def test_a_typescript_server_that_forgot_the_session_gets_a_new_one_at_once(typescript_gate):
    call(typescript_gate, "ts_forget_sessions")
    started = time.monotonic()
    refused = call(typescript_gate, "ts_note")
    assert refused["status"] == "failed"
    assert "nothing ran" in refused["content"]
    assert call(typescript_gate, "ts_note")["output"] == "1"
    assert time.monotonic() - started < 10
    assert call(typescript_gate, "ts_sessions")["output"] == "2"


def test_a_typescript_server_refuses_large_arguments_and_keeps_the_session(typescript_gate):
    # More than it takes failures to open the breaker.
    for _ in range(5):
        refused = call(typescript_gate, "ts_note", text="x" * 5_000_000)
        assert refused["status"] == "failed", refused["content"]
        assert "nothing ran: the arguments are too large" in refused["content"]
    assert call(typescript_gate, "ts_note")["output"] == "1"
    assert call(typescript_gate, "ts_sessions")["output"] == "1"


def test_a_rate_limit_before_a_typescript_server_reaches_the_model_and_keeps_the_session(typescript_gate):
    call(typescript_gate, "ts_limit_next_request")
    refused = call(typescript_gate, "ts_note")
    assert refused["error"]["retry_after_ms"] == 7000
    assert "Try again in 7 s." in refused["content"]
    assert call(typescript_gate, "ts_note")["output"] == "1"
    assert call(typescript_gate, "ts_sessions")["output"] == "1"


def test_a_typescript_tool_that_requires_tasks_is_left_out(typescript_gate, start_gate):
    on_stdio = start_gate(config=f"upstreams.ts.command = {json.dumps(TYPESCRIPT_SERVER)}")
    for gate in (typescript_gate, on_stdio):
        report = in_state(gate, "connected")
        assert report["tools"] == ["ts_forget_sessions", "ts_limit_next_request", "ts_note", "ts_sessions"]
        [warning] = report["warnings"]
        assert warning.startswith("the tool research is left out: it runs only as a task")
