"""The OpenAI Agents SDK's own control flow, behind the gate."""

import asyncio
import json

import pytest
from agents import Agent, OpenAIResponsesModel, Runner, ToolOutputText, WebSearchTool, function_tool
from agents.tool_context import ToolContext
from frameworks import agents_model
from openai import AsyncOpenAI
from pydantic import BaseModel
from support import EDITED, LARGE, NOTE, SMALL, Stub

pytestmark = pytest.mark.anyio


def agent(gate, model, tool):
    return Agent(name="support", model=agents_model(model), tools=gate.openai_agents([tool]))


def refund(order: str, amount: int) -> str:
    return f"Refunded {amount}."


async def test_the_context_is_injected_and_parts_stay_parts(gate, server, model):
    @function_tool
    def refund(context: ToolContext, order: str, amount: int) -> ToolOutputText:
        return ToolOutputText(text=f"{context.context}: {json.loads(context.tool_arguments)['amount']}")

    model.will_call("refund", LARGE)
    running = Runner.run(agent(gate, model, refund), "Go.", context="u_1")
    result, note = (await server.deciding(running, "approve", arguments=EDITED)).new_items[1].output
    assert result.text == "u_1: 60"
    assert NOTE in note.text


async def test_a_tool_with_an_output_schema_is_rejected_and_edited(gate, server):
    class Receipt(BaseModel):
        refunded: int

    @function_tool(output_type=Receipt)
    def refund(order: str, amount: int) -> Receipt:
        return Receipt(refunded=amount)

    # Only the Responses API has output schemas.
    def respond(request):
        turn = sum(item.get("type") == "function_call" for item in json.loads(request.body)["input"])
        call = {"type": "function_call", "name": "refund", "call_id": f"call_{turn}"}
        done = {"type": "message", "id": "msg", "role": "assistant", "content": [{"type": "output_text", "text": "."}]}
        item = call | {"arguments": json.dumps([{}, SMALL, LARGE][turn])} if turn < 3 else done
        return 200, {"id": f"response_{turn}", "output": [item | {"status": "completed"}]}

    with Stub(respond) as stub:
        responses = OpenAIResponsesModel("scripted", AsyncOpenAI(base_url=stub.url, api_key="unused"))
        running = Runner.run(Agent(name="support", model=responses, tools=gate.openai_agents([refund])), "Go.")
        items = (await server.deciding(running, "approve", arguments=EDITED)).to_input_list()
    rejected, plain, edited = [item["output"] for item in items if item.get("type") == "function_call_output"]
    assert "VALIDATION_ERROR" in rejected
    assert plain == '{"refunded":5}'
    assert edited.startswith(f'{{"refunded":60}}\n({NOTE}')


async def test_the_tools_own_error_function_still_answers(gate, server, model):
    @function_tool(failure_error_function=lambda _, error: f"Sorry: {error}")
    def refund(order: str, amount: int) -> str:
        raise LookupError("no such order")

    model.will_call("refund", LARGE)
    await server.deciding(Runner.run(agent(gate, model, refund), "Go."), "approve", arguments=EDITED)
    assert model.read()[0].startswith(f"Sorry: no such order\n({NOTE}")
    assert server.outcomes() == ["EXECUTION_FAILURE"]


async def test_the_wait_does_not_count_against_the_tools_timeout(gate, server, model, monkeypatch):
    @function_tool(timeout=60)
    async def refund(order: str, amount: int) -> str:
        return "Refunded."

    model.will_call("refund", LARGE)
    running = asyncio.create_task(Runner.run(agent(gate, model, refund), "Go."))
    await asyncio.to_thread(server.held)
    loop = asyncio.get_running_loop()
    monkeypatch.setattr(loop, "time", lambda now=loop.time: now() + 3600)
    await server.deciding(running, "approve")
    assert model.read() == ["Refunded."]


async def test_a_streamed_run_that_is_cancelled_withdraws_its_call(gate, server, model):
    model.will_call("refund", LARGE)
    run = Runner.run_streamed(agent(gate, model, function_tool(refund)), "Go.")
    await asyncio.to_thread(server.held)
    run.cancel()
    await asyncio.to_thread(server.expect, "CANCELLED")


async def test_the_sdks_own_approval_comes_first(gate, server, model):
    support = agent(gate, model, function_tool(refund, needs_approval=True))
    model.will_call("refund", SMALL)
    paused = await Runner.run(support, "Go.")
    assert server.outcomes() == []

    state = paused.to_state()
    state.approve(paused.interruptions[0])
    await Runner.run(support, state)
    assert model.read() == ["Refunded 5."]
    assert server.outcomes() == ["succeeded"]


async def test_a_tool_that_is_invoked_directly_is_guarded(gate, server):
    [tool] = gate.openai_agents([function_tool(refund)])
    context = ToolContext(None, tool_name="refund", tool_call_id="call_0", tool_arguments=json.dumps(LARGE))
    assert "APPROVAL_DENIED" in await server.deciding(tool.on_invoke_tool(context, json.dumps(LARGE)), "deny")


def test_a_hosted_tool_must_be_named(gate):
    search = WebSearchTool()
    with pytest.raises(TypeError, match="cannot guard web_search"):
        gate.openai_agents([search])
    assert gate.openai_agents([search], unguarded=["web_search"]) == [search]
