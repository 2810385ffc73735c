"""Calls, batches, decisions and settings."""

import asyncio
import json
import subprocess
import sys

import pytest
from openai import OpenAI
from support import EDITED, LARGE, NOTE, SMALL, Stub

from toolgate import AsyncGate, Gate, GateError

pytestmark = pytest.mark.anyio


class Threaded:
    """A sync client with the async one's manners, so that one test serves both."""

    def __init__(self, *arguments, **options):
        self.gate = Gate(*arguments, **options)

    def __getattr__(self, name):
        return lambda *arguments, **options: asyncio.to_thread(getattr(self.gate, name), *arguments, **options)


@pytest.fixture(params=[AsyncGate, Threaded])
def client(request, server):
    return lambda role: request.param(server.url, server.keys[role])


@pytest.fixture
def sent(server):
    """What the executor of the tool `refund` has received."""
    sent = []
    with Stub(lambda request: sent.append(json.loads(request.body)) or (200, "Refunded.")) as executor:
        server.register("refund", executor={"url": executor.url}, sequential=True)
        yield sent


async def test_a_call_is_approved_with_an_edit(client, server, sent):
    agent, approver = client("agent"), client("approver")
    running = asyncio.create_task(agent.call("refund", LARGE, context={"user": "u_1"}))
    await asyncio.to_thread(server.held)
    [held] = await approver.approvals()
    assert (held.arguments, held.context) == (LARGE, {"user": "u_1"})
    await approver.approve(held.id, arguments=EDITED, revision=held.revision)

    call = await running
    assert (call.ok, call.output) == (True, "Refunded.")
    assert NOTE in call.content
    assert (await agent.get(call.id)).status == "succeeded"
    assert [delivery["arguments"] for delivery in sent] == [EDITED]
    with pytest.raises(GateError) as error:
        await approver.deny(held.id)
    assert (error.value.status, error.value.code) == (409, "ALREADY_DECIDED")


async def test_a_models_turn_waits_for_a_denial(client, server, model, sent):
    model.turns = [[("refund", SMALL), ("refund", LARGE)]]
    agent, tools = client("agent"), await client("agent").tools("openai")
    reply = OpenAI(base_url=model.url, api_key="unused").chat.completions.create(model="m", messages=[], tools=tools)
    running = asyncio.create_task(agent.batch(reply, format="openai", context={"user": "u_1"}))
    [held] = await asyncio.to_thread(server.held)
    await client("approver").deny(held["id"], reason="Too much.")

    done, denied = (await running).messages
    assert (done["tool_call_id"], done["content"]) == ("call_0_0", "Refunded.")
    assert "Too much." in denied["content"]
    assert [(delivery["arguments"], delivery["context"]) for delivery in sent] == [(SMALL, {"user": "u_1"})]


async def test_only_the_callers_own_key_joins_two_calls(client, sent):
    for key in (None, None, "order-1", "order-1"):
        await client("agent").call("refund", SMALL, idempotency_key=key)
    assert len(sent) == 3


async def test_a_registered_tool_without_an_executor_is_cleared(client):
    await client("admin").register("look", {"parameters": {"required": ["for"]}})
    assert (await client("agent").call("look", '{"for": "keys"}')).status == "cleared"
    assert (await client("agent").call("look")).error.code == "VALIDATION_ERROR"


def test_approvals_reads_every_page(server, sent):
    server.request("agent", "POST", "/v1/batches", {"calls": [{"name": "refund", "arguments": LARGE}] * 101})
    assert len({call.id for call in Gate(server.url, server.keys["approver"]).approvals()}) == 101


async def test_a_cancelled_batch_sends_nothing_more(server, sent):
    turn = {"calls": [{"name": "refund", "arguments": each} for each in (LARGE, SMALL, EDITED)]}
    running = asyncio.create_task(AsyncGate(server.url, server.keys["agent"], withdraw_after=3600).batch(turn))
    await asyncio.to_thread(server.held)
    running.cancel()
    await asyncio.to_thread(server.expect, "CANCELLED", "CANCELLED", "CANCELLED")
    assert sent == []


def test_settings_as_people_type_them(server, monkeypatch):
    monkeypatch.setenv("TOOLGATE_URL", f"\ufeff{server.url}/\r\n")
    monkeypatch.setenv("TOOLGATE_KEY", server.keys["agent"] + "\n")
    assert Gate().tools() == []
    with pytest.raises(GateError, match="UNAUTHORIZED"):
        Gate(key="").tools()


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "127.0.0.1:8470"},
        {"url": "http://me:sesame@127.0.0.1"},
        {"url": "http://127.0.0.1?key=sesame"},
        {"key": "open\nsesame"},
        {"withdraw_after": 0},
    ],
)
def test_a_bad_setting_is_refused_without_showing_it(settings):
    with pytest.raises(ValueError, match=r"address|key|withdraw_after") as error:
        Gate(**settings)
    assert "sesame" not in str(error.value)


def test_a_proxy_carries_only_what_is_not_for_loopback(server, monkeypatch):
    seen = []
    with Stub(lambda request: seen.append(request.path) or (200, {"tools": []})) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        for url in (server.url, f"http://localhost:{server.port}", "http://gate.invalid"):
            Gate(url, server.keys["agent"], retry_for=0).tools()
    assert seen == ["http://gate.invalid/v1/tools?format=native"]


def test_importing_the_package_imports_no_extra():
    loaded = subprocess.check_output([sys.executable, "-c", "import sys, toolgate; print(*sys.modules)"], text=True)
    extras = {"agents", "langchain", "langchain_core", "langgraph", "pydantic_ai", "standardwebhooks"}
    assert not extras & set(loaded.split())
