"""Pydantic AI's own control flow, behind the gate."""

import asyncio
from datetime import date
from typing import Annotated

import anyio
import pytest
from frameworks import pydantic_model
from pydantic import AfterValidator
from pydantic_ai import (
    Agent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    ModelRetry,
    RunContext,
    Tool,
    ToolDefinition,
    ToolFailed,
    ToolReturn,
)
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.native_tools import CodeExecutionTool
from support import EDITED, LARGE, NOTE, SMALL

pytestmark = pytest.mark.anyio


def agent(gate, model, *tools, **options):
    return Agent(pydantic_model(model), tools=tools, capabilities=[gate.pydantic_ai()], **options)


async def test_edited_arguments_are_converted_and_metadata_is_kept(gate, server, model):
    def refund(context: RunContext[str], amount: int, day: date) -> ToolReturn:
        return ToolReturn(f"{context.deps} in {day.year}", metadata="receipt")

    model.will_call("refund", {"amount": 90, "day": "2025-01-01"})
    running = agent(gate, model, refund).run("Go.", deps="u_1")
    result = await server.deciding(running, "approve", arguments={"amount": 90, "day": "2026-01-01"})
    assert model.read()[0].startswith(f"u_1 in 2026\n({NOTE}")
    assert result.all_messages()[2].parts[0].metadata == "receipt"


@pytest.mark.parametrize("exception", [ModelRetry, ToolFailed])
async def test_the_model_reads_the_tools_own_failure_and_the_edit(gate, server, model, exception):
    def refund(order: str, amount: int) -> str:
        raise exception("No such order.")

    model.will_call("refund", LARGE)
    await server.deciding(agent(gate, model, refund).run("Go."), "approve", arguments=EDITED)
    assert "No such order." in model.read()[0]
    assert NOTE in model.read()[0]
    assert server.outcomes() == ["EXECUTION_FAILURE"]
    assert "No such order." in server.calls()[0]["content"]


async def test_a_validator_that_no_schema_expresses_still_applies(gate, server, model):
    def odd(amount):
        assert amount % 2, "must be odd"
        return amount

    def refund(order: str, amount: Annotated[int, AfterValidator(odd)]) -> str:
        return "Refunded."

    model.will_call("refund", {"order": "A-1", "amount": 4}, {"order": "A-1", "amount": 91})
    await server.deciding(agent(gate, model, refund, retries=2).run("Go."), "approve", arguments=EDITED)
    assert ["must be odd" in answer for answer in model.read()] == [True, True]
    assert NOTE in model.read()[1]
    assert server.outcomes() == ["EXECUTION_FAILURE", "EXECUTION_FAILURE"]


async def test_the_frameworks_own_approval_comes_first(gate, server, model):
    def refund(order: str, amount: int) -> str:
        return "Refunded."

    support = agent(gate, model, Tool(refund, requires_approval=True), output_type=[str, DeferredToolRequests])
    model.will_call("refund", SMALL)
    paused = await support.run("Go.")
    assert server.outcomes() == []

    approved = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    await support.run(message_history=paused.all_messages(), deferred_tool_results=approved)
    assert model.read() == ["Refunded."]
    assert server.outcomes() == ["succeeded"]


async def test_a_function_can_defer_its_result(gate, server, model):
    def refund(order: str, amount: int) -> str:
        raise CallDeferred

    model.will_call("refund", SMALL)
    result = await agent(gate, model, refund, output_type=[str, DeferredToolRequests]).run("Go.")
    assert len(result.output.calls) == 1
    assert server.outcomes() == ["succeeded"]


async def test_a_call_does_not_wait_for_another_of_its_turn(gate, server, model):
    ran = asyncio.Event()

    async def refund(order: str, amount: int) -> None:
        ran.set()

    model.turns = [[("refund", LARGE), ("refund", SMALL)]]
    running = asyncio.create_task(agent(gate, model, refund).run("Go."))
    await asyncio.wait_for(ran.wait(), 60)
    await server.deciding(running, "deny")
    assert sorted(server.outcomes()) == ["APPROVAL_DENIED", "succeeded"]


async def test_a_streamed_run_that_is_cancelled_withdraws_its_call(gate, server, model):
    def refund(order: str, amount: int) -> str:
        return "Refunded."

    async def stream():
        async with agent(gate, model, refund).run_stream("Go.") as run:
            await run.get_output()

    model.will_call("refund", LARGE)
    # A cancel scope, unlike Task.cancel(), also cancels whatever is awaited while cleaning up.
    async with anyio.create_task_group() as group:
        group.start_soon(stream)
        await asyncio.to_thread(server.held)
        group.cancel_scope.cancel()
    server.expect("CANCELLED")


async def test_native_and_external_tools_must_be_named(gate, model):
    external = ExternalToolset([ToolDefinition(name="open_page")])
    options = {"toolsets": [external], "output_type": [str, DeferredToolRequests]}
    with pytest.raises(TypeError, match="cannot guard code_execution, open_page"):
        await agent(gate, model, **options).run("Go.", capabilities=[NativeTool(CodeExecutionTool())])
    assert model.requests == []

    named = Agent(pydantic_model(model), capabilities=[gate.pydantic_ai(unguarded=["open_page"])], **options)
    assert (await named.run("Go.")).output == "done"
