"""The official MCP clients against /mcp, with the handshake and without it."""

import json
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError
from mcp.client.oauth import BearerAuth

from conftest import wait_until

TYPESCRIPT = Path(__file__).parents[2] / "examples/typescript"
SCHEMAS = {
    "parameters": {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]},
    # Clients hold every result that is not an error against this.
    "output_schema": {"type": "object", "required": ["echo"]},
}


@contextmanager
def python_client(kind, url, token):
    client = Client(url, auth=BearerAuth(token), mode="auto" if kind == "stateless" else "legacy")

    def ask(call, timeout=None):
        try:
            request = partial(client.call_tool, *call.values(), timeout) if call else client.list_tools
            answer = portal.call(request)
        except MCPError as error:
            return {"error": {"code": error.code, "message": error.message}}
        return answer.model_dump(by_alias=True, exclude_none=True)

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        assert (client.protocol_version == "2026-07-28") == (kind == "stateless")
        yield ask


@contextmanager
def typescript_client(kind, url, token):
    def ask(call, timeout=None):
        print(json.dumps([call, timeout]), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    command = ["node", "--import", "tsx", "tests/mcp-client.ts", kind, url, token]
    with subprocess.Popen(command, cwd=TYPESCRIPT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield ask
    assert process.returncode == 0


CLIENTS = {"python": python_client, "typescript": typescript_client}
KINDS = ["python-handshake", "python-stateless", "typescript-v1", "typescript-handshake", "typescript-stateless"]


@pytest.fixture(params=KINDS)
def connect(request):
    """`with connect(gate) as ask`: `ask(call, timeout)` calls a tool, and `ask(None)` lists them."""
    language, kind = request.param.split("-")
    return lambda gate: CLIENTS[language](kind, f"{gate.url}/mcp", gate.tokens["agent"])


def text(result):
    return result["content"][0]["text"]


def test_a_client_lists_calls_fails_validation_and_passes_an_approval(gate, executor, connect):
    gate.register("forecast", description="The weather", executor={"url": executor.url}, **SCHEMAS)
    gate.register("book", executor={"url": executor.url}, approval={}, **SCHEMAS)
    with connect(gate) as ask:
        book, forecast = ask(None)["tools"]
        assert (book["name"], forecast["name"], forecast["description"]) == ("book", "forecast", "The weather")
        assert forecast["inputSchema"] == SCHEMAS["parameters"]

        result = ask({"name": "forecast", "arguments": {"days": 2}})
        assert not result["isError"]
        assert result["structuredContent"] == json.loads(text(result)) == {"echo": {"days": 2}}

        invalid = ask({"name": "forecast", "arguments": {"days": "many"}})
        assert invalid["isError"]
        assert "[VALIDATION_ERROR] Invalid arguments:\n- /days: must be integer" in text(invalid)

        unknown = ask({"name": "forcast", "arguments": {}})["error"]
        assert unknown["code"] == -32602
        assert "Did you mean 'forecast'?" in unknown["message"]

        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(ask, {"name": "book", "arguments": {"days": 3}})
            [held] = gate.held()
            assert len(executor.deliveries) == 1
            gate.decide(held["id"], "approve")
            assert waiting.result()["structuredContent"] == {"echo": {"days": 3}}
    assert [delivery.arguments for delivery in executor.deliveries] == [{"days": 2}, {"days": 3}]


def test_a_client_that_was_told_to_come_back_collects_the_result_once(start_gate, executor, connect):
    gate = start_gate(TOOLGATE_MCP_WAIT_MS="50")
    gate.register("book", executor={"url": executor.url}, approval={}, **SCHEMAS)
    call = {"name": "book", "arguments": {"days": 3}}
    with connect(gate) as ask:
        ask(None)
        pending, joined = ask(call), ask(call)
        [held] = gate.held()
        assert pending["isError"]
        assert f"call {held['id']} is waiting for a person's approval" in text(pending)
        assert text(joined) == text(pending)

        gate.decide(held["id"], "approve")
        assert gate.agent.get(f"/v1/calls/{held['id']}?wait=30").json()["status"] == "succeeded"
        assert ask(call)["structuredContent"] == {"echo": {"days": 3}}

        assert held["id"] not in text(ask(call))
        gate.decide(gate.held()[0]["id"], "deny", reason="Once is enough")
        assert "Once is enough" in text(ask(call))
    assert len(executor.deliveries) == 1


def has_seen_a_client_give_up(gate):
    """Clients report a timeout to their caller before they tell the gate, and nothing else shows that they have."""
    query = """SELECT (SELECT count(*) FROM cancellations)
        + (SELECT count(*) FROM waits WHERE closes_at < opened_at + 40000)"""
    with closing(sqlite3.connect(gate.folder / "toolgate.db")) as database:
        return database.execute(query).fetchone()[0]


@contextmanager
def timed_out(start_gate, executor, connect, call):
    """Yields a gate, and a client that has timed out while `call` was held there."""
    # On a busy machine the time can be over before the gate has read the call, which then never exists.
    for timeout in (1, 4, 16):
        gate = start_gate()
        gate.register("book", executor={"url": executor.url}, approval={}, **SCHEMAS)
        with connect(gate) as ask, ThreadPoolExecutor() as pool:
            ask(None)
            deadline = time.monotonic() + timeout
            asking = pool.submit(ask, call, timeout)
            while time.monotonic() < deadline and not gate.approver.get("/v1/inbox").json()["held"]:
                time.sleep(0.02)
            was_held = time.monotonic() < deadline
            assert "timed out" in asking.result()["error"]["message"].lower()
            if was_held:
                yield gate, ask
                return
    pytest.fail("the call was never held")


def test_a_client_that_timed_out_collects_the_result_with_its_repeat(start_gate, executor, connect):
    call = {"name": "book", "arguments": {"days": 3}}
    with timed_out(start_gate, executor, connect, call) as (gate, ask):
        [held] = gate.held()
        wait_until(lambda: has_seen_a_client_give_up(gate), "the cancellation")
        gate.decide(held["id"], "approve")
        assert gate.agent.get(f"/v1/calls/{held['id']}?wait=30").json()["status"] == "succeeded"

        assert ask(call, timeout=30)["structuredContent"] == {"echo": {"days": 3}}
        assert len(gate.admin.get("/v1/calls").json()["calls"]) == 1
    assert len(executor.deliveries) == 1
