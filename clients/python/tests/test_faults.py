"""Lost answers, odd answers, and programs that give up or die."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from support import EDITED, LARGE, SMALL, Stub, free_port, wait_until

from toolgate import Gate, GateError

pytestmark = pytest.mark.anyio


def guarded(gate, ran):
    @gate.guard
    async def refund(order: str, amount: int) -> str:
        ran.append(amount)
        return "Refunded."

    return refund


def step(request):
    return "poll" if request.command == "GET" else request.path.partition("?")[0].rpartition("/")[2]


async def test_every_answer_can_be_lost_once(server, relay):
    polled, lost, ran = threading.Event(), [], []

    def lose_first(request, forward):
        if step(request) == "poll":
            polled.set()
        answer = forward()
        if step(request) in lost:
            return answer
        lost.append(step(request))
        return (502, "Bad Gateway") if step(request) == "calls" else None

    relay.tamper = lose_first
    running = asyncio.create_task(guarded(Gate(relay.url, server.keys["agent"]), ran)(**LARGE))
    await asyncio.to_thread(polled.wait, 60)

    assert await server.deciding(running, "approve") == "Refunded."
    assert lost == ["calls", "poll", "start", "result"]
    assert ran == [90]
    assert server.outcomes() == ["succeeded"]


async def test_a_decision_whose_answer_is_lost_is_not_sent_again(server, relay):
    sent, ran = [], []

    def lose(request, forward):
        sent.append(forward()[0])

    relay.tamper = lose
    running = asyncio.create_task(guarded(Gate(server.url, server.keys["agent"]), ran)(**LARGE))
    [held] = await asyncio.to_thread(server.held)
    with pytest.raises(GateError, match="no answer from toolgate"):
        await asyncio.to_thread(Gate(relay.url, server.keys["approver"], retry_for=1).approve, held["id"])

    assert await running == "Refunded."
    assert len(sent) == 1
    assert Gate(server.url, server.keys["approver"]).get(held["id"]).status == "succeeded"


@pytest.mark.parametrize("at", ["calls", "start"])
@pytest.mark.parametrize(
    "change",
    [
        lambda call: (200, "<html>Welcome</html>"),
        lambda call: (200, {}),
        lambda call: (200, call | {"status": "approved"}),
        lambda call: (200, call | {"status": "succeeded"}),
        lambda call: (500, call),
    ],
)
async def test_an_odd_answer_runs_nothing(server, relay, at, change):
    relay.tamper = lambda request, forward: change(forward()[1]) if step(request) == at else forward()
    ran = []
    with pytest.raises(GateError):
        await guarded(Gate(relay.url, server.keys["agent"]), ran)(**SMALL)
    assert ran == []


def test_a_redirect_is_not_followed(server):
    with Stub(lambda request: (307, {}, ("Location", server.url + request.path))) as stub:
        with pytest.raises(GateError, match="307"):
            Gate(stub.url, server.keys["agent"]).call("refund")
        assert server.calls() == []


async def test_a_gate_that_stays_away_is_an_error():
    ran = []
    with pytest.raises(GateError, match="no answer from toolgate"):
        await guarded(Gate(f"http://127.0.0.1:{free_port()}", retry_for=0.2), ran)(**SMALL)
    assert ran == []


@pytest.mark.parametrize(
    ("at", "arguments", "end"), [("calls", LARGE, "CANCELLED"), ("start", SMALL, "EXECUTION_FAILURE")]
)
async def test_a_cancellation_with_a_request_in_flight(server, relay, at, arguments, end):
    arrived, cancelled, ran = threading.Event(), threading.Event(), []

    def delay(request, forward):
        if step(request) == at:
            arrived.set()
            cancelled.wait(60)
        return forward()

    relay.tamper = delay
    running = asyncio.create_task(guarded(Gate(relay.url, server.keys["agent"], withdraw_after=3600), ran)(**arguments))
    await asyncio.to_thread(arrived.wait, 60)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    cancelled.set()

    server.expect(end)
    assert ran == []


def test_a_report_outlasts_a_crash_of_the_gate(gate, server, monkeypatch):
    monkeypatch.setattr("toolgate._guard._REPORT_WAIT_SECONDS", 0.1)
    assert gate.guard(lambda: server.kill() or "Done.", name="work")() == "Done."
    server.start()
    server.expect("succeeded")


def test_a_report_that_fails_costs_only_a_warning(server, caplog):
    ran = []

    @Gate(server.url, server.keys["agent"], retry_for=0).guard
    def work():
        ran.append(server.kill())
        return "Done."

    assert work() == "Done."
    assert len(ran) == 1
    wait_until(lambda: "succeeded, but that could not be reported" in caplog.text, "the warning")


PROGRAM = """
import asyncio, signal, sys, toolgate
signal.signal(signal.SIGINT, signal.default_int_handler)
gate = toolgate.Gate(withdraw_after=float(sys.argv[1]))

def refund(order: str, amount: int) -> None:
    "Refunds an order."
    print("ran")

async def refund_async(order: str, amount: int) -> None:
    print("ran")
"""
LANGCHAIN = """
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
chat = ChatOpenAI(model="scripted", base_url=sys.argv[2], api_key="unused")
create_agent(chat, [refund], middleware=[gate.langchain()]).invoke({"messages": ["Go."]})
"""


@contextmanager
def program(server, code, *arguments):
    # By name, since looking one up is harder while a program exits.
    env = os.environ | {"TOOLGATE_URL": f"http://localhost:{server.port}", "TOOLGATE_KEY": server.keys["agent"]}
    command = [sys.executable, "-c", PROGRAM + code, *arguments]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("code", "calls"),
    [("gate.guard(refund)('A-1', 90)", 1), ("asyncio.run(gate.guard(refund_async)('A-1', 90))", 1), (LANGCHAIN, 2)],
    ids=["sync", "async", "langchain"],
)
def test_ctrl_c_withdraws_before_the_program_exits(server, model, code, calls):
    model.turns = [[("refund", LARGE), ("refund", EDITED)]]
    with program(server, code, "3600", model.url) as process:
        server.held(calls)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == b""
    assert server.outcomes() == ["CANCELLED"] * calls


def test_the_gate_withdraws_the_call_of_a_process_that_died(server):
    sightings = set()

    def keeps_waiting():
        sightings.add(server.held()[0]["last_seen_at"])
        return len(sightings) > 3

    with program(server, "gate.guard(refund)('A-1', 90)", "3"):
        wait_until(keeps_waiting, "the agent to be seen again and again")
    server.expect("CANCELLED")


def test_a_forked_child_can_call(server):
    code = "import os; work = gate.guard(refund); work('A-1', 1); os.fork() and os.wait(); work('A-1', 2)"
    with program(server, code, "30") as process:
        assert process.wait(60) == 0
    assert server.outcomes() == ["succeeded"] * 3
