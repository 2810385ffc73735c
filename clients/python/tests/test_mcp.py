"""Each framework's own MCP client waits for a person in one request, with the settings in docs/mcp-clients.md.

MCP_HOLD_SECONDS=600 makes the person take ten minutes.
"""

import asyncio
import os

import agents
import pydantic_ai
import pytest
from agents.mcp import MCPServerStreamableHttp
from fastmcp import Client
from frameworks import QUESTION, agents_model, langchain_model, pydantic_model
from langchain.agents import create_agent
from langchain.mcp import MCPAdapter
from pydantic_ai.mcp import MCPToolset
from support import LARGE, Model, Stub

pytestmark = pytest.mark.anyio

# Longer than the OpenAI Agents SDK's default timeout of 5 s.
HOLD_SECONDS = float(os.environ.get("MCP_HOLD_SECONDS", 6))


async def with_langchain(url, key, model):
    async with MCPAdapter(Client(url, auth=key, timeout=3660)) as adapter:
        agent = create_agent(langchain_model(model), await adapter.list_tools())
        await agent.ainvoke(QUESTION)


async def with_openai_agents(url, key, model):
    params = {"url": url, "headers": {"Authorization": f"Bearer {key}"}}
    async with MCPServerStreamableHttp(params, client_session_timeout_seconds=3660) as server:
        agent = agents.Agent(name="support", model=agents_model(model), mcp_servers=[server])
        await agents.Runner.run(agent, "Refund my order.")


async def with_pydantic_ai(url, key, model):
    toolset = MCPToolset(url, auth=key, read_timeout=3660, tool_error_behavior="failed")
    await pydantic_ai.Agent(pydantic_model(model), toolsets=[toolset]).run("Refund my order.")


CLIENTS = [with_langchain, with_openai_agents, with_pydantic_ai]


@pytest.fixture
def url(server):
    with Stub(lambda _: (200, "Refunded.")) as executor:
        server.register("refund", executor={"url": executor.url})
        yield f"{server.url}/mcp?wait=3600&withdraw_after=30"


async def test_an_approval_costs_no_model_request(server, model, url):
    # Side by side, so that the three share one wait. Their orders differ, or the calls would be joined.
    with Model() as second, Model() as third:
        models = dict(zip(CLIENTS, [model, second, third], strict=True))
        for run, each in models.items():
            each.will_call("refund", LARGE | {"order": run.__name__})
        running = asyncio.gather(*(run(url, server.keys["agent"], each) for run, each in models.items()))
        await asyncio.to_thread(server.held, 3)
        await asyncio.wait([running], timeout=HOLD_SECONDS)
        assert server.outcomes() == ["pending_approval"] * 3
        for _ in CLIENTS:
            server.decide("approve")
        await running

    assert [(len(each.requests), "Refunded." in each.read()[0]) for each in models.values()] == [(2, True)] * 3
    assert server.outcomes() == ["succeeded"] * 3


@pytest.mark.parametrize("run", CLIENTS)
async def test_the_model_reads_each_denial(server, model, url, run):
    model.will_call("refund", LARGE, LARGE | {"amount": 80})
    running = asyncio.create_task(run(url, server.keys["agent"], model))
    for _ in range(2):
        await asyncio.to_thread(server.decide, "deny", reason="Not this order.")
    await running
    assert ["Not this order." in answer for answer in model.read()] == [True, True]
