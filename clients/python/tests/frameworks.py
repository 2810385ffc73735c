"""The same agent in each framework. `RUNNERS[name](gate, model, functions)` gives a `run(user)` to await."""

import asyncio
from functools import partial

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

QUESTION = {"messages": [{"role": "user", "content": "Refund my order."}]}


def langchain_model(model):
    return ChatOpenAI(model="scripted", base_url=model.url, api_key="unused", max_retries=0)


def agents_model(model):
    return agents.OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=model.url, api_key="unused"))


def pydantic_model(model):
    return OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=model.url, api_key="unused"))


def langchain_agent(gate, model, functions, **options):
    middleware = gate.langchain(context=lambda runtime: {"user": runtime.context["user"]}, **options)
    return create_agent(langchain_model(model), functions, middleware=[middleware])


def langgraph_agent(gate, model, functions, **options):
    chat = langchain_model(model).bind_tools(functions)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [chat.invoke(state["messages"])]})
    graph.add_node("tools", gate.langgraph(functions, context=lambda runtime: runtime.context, **options))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile()


def graph_runner(build, blocking, *arguments, **options):
    graph = build(*arguments, **options)
    invoke = partial(asyncio.to_thread, graph.invoke) if blocking else graph.ainvoke

    async def run(user="u_1"):
        return (await invoke(QUESTION, context={"user": user}))["messages"][-1].content

    return run


def openai_agents_runner(gate, model, functions, **options):
    tools = [each if isinstance(each, agents.FunctionTool) else agents.function_tool(each) for each in functions]
    tools = gate.openai_agents(tools, context=lambda run: {"user": run.context}, **options)
    agent = agents.Agent(name="support", model=agents_model(model), tools=tools)

    async def run(user="u_1"):
        return (await agents.Runner.run(agent, "Refund my order.", context=user)).final_output

    return run


def pydantic_ai_runner(gate, model, functions, **options):
    capability = gate.pydantic_ai(context=lambda run: {"user": run.deps}, **options)
    agent = pydantic_ai.Agent(pydantic_model(model), tools=functions, capabilities=[capability])

    async def run(user="u_1"):
        return (await agent.run("Refund my order.", deps=user)).output

    return run


CANCELLABLE = {
    "langchain": partial(graph_runner, langchain_agent, False),
    "langgraph": partial(graph_runner, langgraph_agent, False),
    "openai_agents": openai_agents_runner,
    "pydantic_ai": pydantic_ai_runner,
}
RUNNERS = CANCELLABLE | {
    "langchain_sync": partial(graph_runner, langchain_agent, True),
    "langgraph_sync": partial(graph_runner, langgraph_agent, True),
}
