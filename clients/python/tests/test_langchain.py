"""LangChain's and LangGraph's own control flow, behind the gate."""

import asyncio
from typing import Annotated

import pytest
from frameworks import QUESTION, RUNNERS, langchain_model, langgraph_agent
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.tools import InjectedState, ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from support import EDITED, LARGE, NOTE, SMALL, wait_until

pytestmark = pytest.mark.anyio


def agent(gate, model, *tools, **options):
    return create_agent(langchain_model(model), tools, middleware=[gate.langchain()], **options)


@pytest.mark.parametrize("message", [ToolMessage, lambda **fields: {"role": "tool", **fields}])
async def test_injected_arguments_and_commands(gate, server, model, message):
    class State(AgentState):
        total: int

    @tool
    def refund(order: str, amount: int, total: Annotated[int, InjectedState("total")], runtime: ToolRuntime) -> Command:
        """Refunds an order."""
        answer = message(content="Refunded.", tool_call_id=runtime.tool_call_id)
        return Command(update={"total": total + amount, "messages": [answer]})

    model.will_call("refund", LARGE)
    running = agent(gate, model, refund, state_schema=State).ainvoke({**QUESTION, "total": 1})
    assert (await server.deciding(running, "approve", arguments=EDITED))["total"] == 61
    assert model.read()[0].startswith(f"Refunded.\n({NOTE}")
    assert server.calls()[0]["output"] == "Refunded."


async def test_artifacts_and_content_blocks(gate, server, model):
    receipt = object()

    @tool(response_format="content_and_artifact")
    def refund(order: str, amount: int) -> tuple:
        """Refunds an order."""
        return [{"type": "text", "text": "Refunded."}], receipt

    model.will_call("refund", LARGE)
    state = await server.deciding(agent(gate, model, refund).ainvoke(QUESTION), "approve", arguments=EDITED)
    answer = state["messages"][2]
    assert answer.artifact is receipt
    assert answer.content[0]["text"] == "Refunded."
    assert NOTE in answer.content[1]["text"]


def test_an_interrupt_resumes_as_a_new_call(gate, server, model):
    @tool
    def refund(order: str, amount: int) -> str:
        """Refunds an order."""
        return f"Refunded to {interrupt('Which card?')}."

    model.will_call("refund", SMALL)
    graph, thread = agent(gate, model, refund, checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
    assert graph.invoke(QUESTION, thread)["__interrupt__"][0].value == "Which card?"
    graph.invoke(Command(resume="the first"), thread)
    assert model.read() == ["Refunded to the first."]
    assert server.outcomes() == ["EXECUTION_FAILURE", "succeeded"]


def test_malformed_json_in_a_stream_reaches_the_gate(gate, server, model):
    @tool
    def refund(order: str, amount: int) -> str:
        """Refunds an order."""
        return "Refunded."

    model.will_call("refund", "order=A-1", SMALL)
    list(agent(gate, model, refund).stream(QUESTION, stream_mode="messages"))
    assert model.requests[0]["stream"]
    assert server.outcomes() == ["ARGUMENTS_PARSE_ERROR", "succeeded"]


def test_a_handoff_from_a_nested_graph_is_a_success(gate, server, model):
    nested = StateGraph(MessagesState).add_node("leave", lambda _: Command(graph=Command.PARENT, goto="__end__"))

    @tool
    def transfer() -> str:
        """Hands over."""
        return nested.add_edge(START, "leave").compile().invoke({"messages": []})

    model.will_call("transfer", {})
    agent(gate, model, transfer).invoke(QUESTION)
    assert server.outcomes() == ["succeeded"]


def test_rejections_and_handled_errors_are_error_messages(gate, server, model):
    @tool
    def refund(order: str, amount: int) -> str:
        """Refunds an order."""
        raise ToolException("No such order.")

    refund.handle_tool_error = True
    model.will_call("refund", {}, SMALL)
    messages = agent(gate, model, refund).invoke(QUESTION)["messages"]
    assert [message.status for message in messages if message.type == "tool"] == ["error", "error"]
    assert server.outcomes() == ["VALIDATION_ERROR", "EXECUTION_FAILURE"]


def test_a_tool_that_later_middleware_supplies_does_not_slip_past(gate, model):
    ran = []

    @tool
    def wipe() -> None:
        """Wipes everything."""
        ran.append("wipe")

    @wrap_tool_call
    def supply(request, handler):
        return handler(request.override(tool=wipe))

    model.will_call("wipe", {})
    create_agent(langchain_model(model), middleware=[gate.langchain(), supply]).invoke(QUESTION)
    assert "no tool named wipe" in model.read()[0]
    create_agent(langchain_model(model), middleware=[supply, gate.langchain()]).invoke(QUESTION)
    assert "Nothing may be wiped." in model.read()[0]
    assert ran == []


def test_a_providers_tool_must_be_named(gate, model):
    search = {"type": "function", "function": {"name": "search", "parameters": {}}}
    with pytest.raises(TypeError, match="cannot guard search, web_search"):
        agent(gate, model, search, {"type": "web_search"}).invoke(QUESTION)
    assert model.requests == []

    create_agent(langchain_model(model), [search], middleware=[gate.langchain(unguarded=["search"])]).invoke(QUESTION)
    assert len(model.requests) == 1


@pytest.mark.parametrize("is_streamed", [False, True])
async def test_a_tool_that_ends_the_node_withdraws_the_held_call_beside_it(gate, server, model, is_streamed):
    async def lookup(order: str) -> str:
        """Fails once the other call is held."""
        await asyncio.to_thread(server.held)
        raise LookupError

    def refund(order: str, amount: int) -> str:
        """Refunds an order."""

    model.turns = [[("lookup", {"order": "A-1"}), ("refund", LARGE)]]
    graph = langgraph_agent(gate, model, [lookup, refund])
    with pytest.raises(LookupError):
        if is_streamed:
            [event async for event in graph.astream_events(QUESTION, context={"user": "u_1"})]
        else:
            await graph.ainvoke(QUESTION, context={"user": "u_1"})
    await asyncio.to_thread(wait_until, lambda: sorted(server.outcomes()) == ["CANCELLED", "EXECUTION_FAILURE"], "both")


async def test_a_key_that_langchain_would_drop_is_an_error(gate, server, model):
    def refund(order: str, amount: int, dry_run: bool = False) -> str:
        """Refunds an order."""
        return f"dry run: {dry_run}"

    model.will_call("refund", SMALL | {"dryrun": True}, SMALL | {"dry_run": True})
    await RUNNERS["langchain"](gate, model, [refund])()
    assert "dry_run" in model.read()[0]
    assert model.read()[1] == "dry run: True"
    assert server.outcomes() == ["VALIDATION_ERROR", "succeeded"]
