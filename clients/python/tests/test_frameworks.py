"""What holds in every framework."""

import asyncio
from contextlib import suppress
from typing import Annotated

import pytest
from frameworks import CANCELLABLE, RUNNERS
from pydantic import Field
from support import EDITED, LARGE, NOTE, SMALL, free_port

from toolgate import Gate

pytestmark = pytest.mark.anyio


@pytest.fixture(params=RUNNERS)
def build(request):
    return RUNNERS[request.param]


@pytest.fixture
def ran():
    return []


@pytest.fixture
def refund(ran):
    def refund(order: str, amount: Annotated[int, Field(le=100)]) -> dict:
        """Refunds an order."""
        ran.append({"order": order, "amount": amount})
        return {"refunded": amount}

    return refund


async def test_bad_calls_are_corrected_from_the_gates_message(build, gate, server, model, refund, ran):
    model.will_call("refund", {"order": "A-1", "amount": 500}, {"amount": 5}, SMALL)
    assert await build(gate, model, [refund])() == "done"

    assert ran == [SMALL]
    too_much, no_order, result = model.read()
    assert "/amount: must be <= 100" in too_much
    assert "VALIDATION_ERROR" in no_order
    assert "refunded" in result
    assert NOTE not in result
    assert server.outcomes() == ["VALIDATION_ERROR", "VALIDATION_ERROR", "succeeded"]
    assert "refunded" in server.calls()[-1]["content"]


@pytest.mark.parametrize("name", ["langchain", "langchain_sync", "openai_agents", "pydantic_ai"])
async def test_malformed_json_reaches_the_gate(name, gate, server, model, refund, ran):
    model.will_call("refund", '{"order": "A-1" "amount": 5}', '{"order": "A-1", "amount": NaN}', SMALL)
    assert await RUNNERS[name](gate, model, [refund])() == "done"

    assert ran == [SMALL]
    assert server.outcomes() == ["ARGUMENTS_PARSE_ERROR", "ARGUMENTS_PARSE_ERROR", "succeeded"]
    assert "ARGUMENTS_PARSE_ERROR" in model.read()[0]


async def test_an_edit_across_a_crash_runs_once_and_costs_no_model_request(build, gate, server, model, refund, ran):
    run = build(gate, model, [refund])
    model.will_call("refund", SMALL)
    await run()
    without_approval = len(model.requests)

    model.turns, model.requests = [[("refund", LARGE)]], []
    running = asyncio.create_task(run())
    [held] = await asyncio.to_thread(server.held)
    await asyncio.to_thread(server.restart)
    assert ran == [SMALL]
    assert await server.deciding(running, "approve", arguments=EDITED) == "done"

    assert ran == [SMALL, EDITED]
    assert len(model.requests) == without_approval == 2
    [result] = model.read()
    assert "refunded" in result
    assert result.count(NOTE) == 1
    assert server.outcomes() == ["succeeded", "succeeded"]
    assert "Refunds an order." in str(server.request("approver", "GET", f"/v1/approvals/{held['id']}"))


async def test_the_model_reads_each_denial(build, gate, server, model, refund, ran):
    model.will_call("refund", LARGE, LARGE, LARGE)
    running = asyncio.create_task(build(gate, model, [refund])())
    for _ in range(3):
        await asyncio.to_thread(server.decide, "deny", reason="Not this order.")
    assert await running == "done"

    assert ran == []
    assert ["Not this order." in answer for answer in model.read()] == [True] * 3
    assert len(model.requests) == 4


@pytest.mark.parametrize("name", CANCELLABLE)
async def test_a_cancelled_run_withdraws_its_calls(name, gate, server, model, refund, ran):
    model.turns = [[("refund", LARGE), ("refund", EDITED)]]
    running = asyncio.create_task(RUNNERS[name](gate, model, [refund])())
    await asyncio.to_thread(server.held, 2)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running

    server.expect("CANCELLED", "CANCELLED")
    assert ran == []
    assert len(model.requests) == 1


async def test_two_users_of_one_agent_do_not_mix(build, server, model, refund, ran):
    model.will_call("refund", LARGE)
    run = build(Gate(server.url, server.keys["agent"], context={"session": "s9"}), model, [refund])
    runs = {user: asyncio.create_task(run(user)) for user in ("u_1", "ü 2&x=y")}
    held = {call["context"]["user"]: call for call in await asyncio.to_thread(server.held, 2)}
    assert [held[user]["context"] for user in runs] == [{"user": user, "session": "s9"} for user in runs]

    server.request("approver", "POST", f"/v1/approvals/{held['u_1']['id']}", {"decision": "approve"})
    await runs["u_1"]
    assert not runs["ü 2&x=y"].done()
    await server.deciding(runs["ü 2&x=y"], "deny")
    assert ran == [LARGE]


async def test_the_function_gets_repaired_arguments(build, server, model, refund, ran):
    model.will_call("refund", {"Order": "A-1", "amount": "5"})
    await build(Gate(server.url, server.keys["agent"], repair=True), model, [refund])()
    assert ran == [SMALL]


async def test_an_exception_is_reported(build, gate, server, model):
    def refund(order: str, amount: int) -> str:
        """Refunds an order."""
        raise LookupError("no such order")

    model.will_call("refund", SMALL)
    # Whether the run ends is the framework's choice.
    with suppress(LookupError):
        await build(gate, model, [refund])()
    assert server.outcomes() == ["EXECUTION_FAILURE"]
    assert "LookupError: no such order" in server.calls()[0]["content"]


async def test_nothing_runs_without_the_gate(build, model, refund, ran):
    model.will_call("refund", SMALL)
    with pytest.raises(Exception, match="no answer from toolgate"):
        await build(Gate(f"http://127.0.0.1:{free_port()}", retry_for=0), model, [refund])()
    assert ran == []


async def test_a_tool_can_be_left_unguarded_by_name(build, gate, server, model, refund, ran):
    def wipe() -> str:
        """Wipes everything."""
        ran.append("wipe")

    model.turns = [[("refund", LARGE), ("wipe", {})]]
    await build(gate, model, [refund, wipe], unguarded=["refund"])()
    assert ran == [LARGE]
    assert server.outcomes() == ["POLICY_DENIED"]
