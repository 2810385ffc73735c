"""Each provider's Python SDK accepts what we write, and we accept what it writes."""

import json
from collections.abc import Iterator
from typing import get_args

import anthropic.types as anthropic
import google.genai.types as gemini
import mcp.types as mcp
import ollama
import openai.types.chat as chat
import openai.types.responses as responses
import pytest
from anthropic.types.beta import BetaStopReason
from ollama._utils import convert_function_to_tool
from openai import pydantic_function_tool
from openai.types.responses.response_input_param import FunctionCallOutput
from pydantic import BaseModel, Field, TypeAdapter

SEATS = {"type": "object", "properties": {"seats": {"type": "integer", "minimum": 1}}, "required": ["seats"]}
GOOD, BAD = {"seats": 2}, {"seats": 0}
AWKWARD_TOOLS = {
    "no_schema": {},
    "2fa.check": {"parameters": {"properties": {"anything": True, "list": {"type": "array"}}}},
    "x" * 128: {"parameters": {"oneOf": [SEATS, {"properties": {"all": {"const": True}}}]}},
    "typed": {"description": "Books", "parameters": SEATS, "output_schema": SEATS, "idempotent": True},
}

TOOL_TYPES = {
    "openai": chat.ChatCompletionFunctionToolParam,
    "openai-responses": responses.FunctionToolParam,
    "anthropic": anthropic.ToolParam,
    "gemini": gemini.Tool,
    "ollama": ollama.Tool,
    "mcp": mcp.Tool,
}
MESSAGE_TYPES = {
    "openai": chat.ChatCompletionToolMessageParam,
    "openai-responses": FunctionCallOutput,
    "anthropic": anthropic.MessageParam,
    "gemini": gemini.Content,
    "ollama": ollama.Message,
    "mcp": mcp.CallToolResult,
}
DUMPS = {
    "snake case with nulls": {},
    "wire case with nulls": {"by_alias": True},
    "wire case": {"by_alias": True, "exclude_none": True},
}


def plain(value):
    """Pydantic checks an `Iterable` only as it is read, so this reads everything."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if isinstance(value, dict):
        return {key: plain(member) for key, member in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | Iterator) else value


def through(sdk_type, values):
    """What the SDK's type keeps of `values`. It raises on a wrong member and drops an unknown one."""
    adapter = TypeAdapter(list[sdk_type])
    return plain(adapter.validate_python(values))


def openai_turn(*calls):
    tool_calls = [
        {"id": f"call_{n}", "type": "function", "function": {"name": "book", "arguments": json.dumps(arguments)}}
        for n, arguments in enumerate(calls)
    ]
    message = chat.ChatCompletionMessage(role="assistant", content="On it.", tool_calls=tool_calls or None)
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    return message, chat.ChatCompletion(id="c", object="chat.completion", created=0, model="m", choices=[choice])


def responses_turn(*calls):
    output = [responses.ResponseReasoningItem(type="reasoning", id="r", summary=[])] + [
        responses.ResponseFunctionToolCall(type="function_call", call_id=f"c{n}", name="book", arguments=json.dumps(a))
        for n, a in enumerate(calls)
    ]
    return output, responses.Response.model_construct(id="r", object="response", output=output)


def anthropic_turn(*calls):
    content = [anthropic.ThinkingBlock(type="thinking", thinking="Hm.", signature="s")] + [
        anthropic.ToolUseBlock(type="tool_use", id=f"toolu_{n}", name="book", input=arguments)
        for n, arguments in enumerate(calls)
    ]
    usage = anthropic.Usage(input_tokens=1, output_tokens=1)
    return (anthropic.Message(id="m", type="message", role="assistant", model="m", content=content, usage=usage),)


def gemini_turn(*calls):
    parts = [gemini.Part(text="Hm.", thought=True, thought_signature=b"\xff")]
    parts += [gemini.Part.from_function_call(name="book", args=arguments) for arguments in calls]
    content = gemini.Content(role="model", parts=parts)
    return content, gemini.GenerateContentResponse(candidates=[gemini.Candidate(content=content)])


def ollama_turn(*calls):
    tool_calls = [{"function": {"name": "book", "arguments": arguments}} for arguments in calls]
    message = ollama.Message(role="assistant", thinking="Hm.", tool_calls=tool_calls or None)
    return message, ollama.ChatResponse(message=message)


def mcp_turn(*calls):
    params = [mcp.CallToolRequestParams(name="book", arguments=arguments) for arguments in calls]
    return params, [mcp.CallToolRequest(params=each) for each in params]


# Each gives the same turn in every wrapping that the SDK has.
TURNS = {
    "openai": openai_turn,
    "openai-responses": responses_turn,
    "anthropic": anthropic_turn,
    "gemini": gemini_turn,
    "ollama": ollama_turn,
    "mcp": mcp_turn,
}


def dumps(*values):
    for value in values:
        for options in DUMPS.values():
            if isinstance(value, list):
                yield [item.model_dump(mode="json", **options) for item in value]
            else:
                yield value.model_dump(mode="json", **options)


@pytest.mark.parametrize("format", TOOL_TYPES)
def test_the_sdk_accepts_our_listing(gate, executor, format):
    for name, tool in AWKWARD_TOOLS.items():
        gate.register(name, executor={"url": executor.url}, **tool)
    tools = gate.agent.get("/v1/tools", params={"format": format}).json()["tools"]
    kept = through(TOOL_TYPES[format], tools)
    assert len(kept[0]["functionDeclarations"] if format == "gemini" else kept) == len(AWKWARD_TOOLS)
    # Ollama's client keeps only a few keywords of any schema.
    assert kept == tools or format == "ollama"


@pytest.mark.parametrize("format", TURNS)
def test_we_accept_the_sdks_turns_and_it_accepts_our_messages(gate, executor, format):
    gate.register("book", parameters=SEATS, executor={"url": executor.url})
    for turn in dumps(*TURNS[format](BAD, GOOD)):
        executor.deliveries.clear()
        batch = gate.agent.post("/v1/batches", params={"format": format}, json=turn).raise_for_status().json()
        assert [call["status"] for call in batch["calls"]] == ["rejected", "succeeded"]
        assert [delivery.arguments for delivery in executor.deliveries] == [GOOD]
        assert through(MESSAGE_TYPES[format], batch["messages"]) == batch["messages"]
        assert "/seats: must be >= 1" in json.dumps(batch["messages"])


@pytest.mark.parametrize("format", TURNS)
def test_a_turn_of_only_text_is_an_empty_batch(gate, format):
    for turn in dumps(*TURNS[format]()):
        batch = gate.agent.post("/v1/batches", params={"format": format}, json=turn).raise_for_status().json()
        assert (batch["done"], batch["calls"], batch["messages"]) == (True, [], [])


# Every reason that the SDK knows, the members that lead to it, and the reasons after which a call may run.
ENDINGS = {
    "openai": (
        get_args(chat.chat_completion.Choice.model_fields["finish_reason"].annotation),
        ["choices", 0, "finish_reason"],
        {"stop", "tool_calls", "function_call"},
    ),
    "openai-responses": (get_args(responses.ResponseStatus), ["status"], {"completed"}),
    "anthropic": (get_args(BetaStopReason), ["stop_reason"], {"tool_use", "end_turn"}),
    "gemini": (
        [reason.value for reason in gemini.FinishReason],
        ["candidates", 0, "finish_reason"],
        {"STOP", "FINISH_REASON_UNSPECIFIED"},
    ),
    "ollama": (["stop", "length"], ["done_reason"], {"stop"}),
}


@pytest.mark.parametrize("format", ENDINGS)
def test_no_call_runs_after_any_other_reason_that_the_sdk_knows(gate, executor, format):
    gate.register("book", parameters=SEATS, executor={"url": executor.url})
    reasons, (*steps, member), finished = ENDINGS[format]
    ran = set()
    for reason in reasons:
        turn = holder = TURNS[format](GOOD)[-1].model_dump(mode="json")
        for step in steps:
            holder = holder[step]
        holder[member] = reason
        executor.deliveries.clear()
        gate.agent.post("/v1/batches", params={"format": format}, json=turn)
        if executor.deliveries:
            ran.add(reason)
    assert ran == finished < set(reasons)


class Booking(BaseModel):
    names: list[str] = Field(min_length=1)
    row: int | None


def book(names: list, row: int | str | None = None):
    """Books seats."""


def gemini_tool(**schema):
    return gemini.Tool(function_declarations=[gemini.FunctionDeclaration(name="book", **schema)])


GEMINI_BOOKING = gemini.Schema(
    type="OBJECT",
    properties={
        "names": gemini.Schema(type="ARRAY", items=gemini.Schema(type="STRING"), min_items=1),
        "row": gemini.Schema(type="INTEGER", enum=["1", "2"], format="enum", nullable=True),
    },
)
NO_NAMES = {"names": [], "row": 1}


@pytest.mark.parametrize(
    ("format", "tools", "valid", "invalid"),
    [
        ("openai", [pydantic_function_tool(Booking, name="book")], [None], NO_NAMES),
        (
            "openai-responses",
            dumps(responses.FunctionTool(type="function", name="book", parameters=Booking.model_json_schema())),
            [None],
            NO_NAMES,
        ),
        ("anthropic", [anthropic.ToolParam(name="book", input_schema=Booking.model_json_schema())], [None], NO_NAMES),
        ("gemini", dumps(gemini_tool(parameters=GEMINI_BOOKING)), [None, 2], NO_NAMES),
        ("gemini", dumps(gemini_tool(parameters_json_schema=Booking.model_json_schema())), [None], NO_NAMES),
        ("ollama", dumps(convert_function_to_tool(book)), [1, "A"], {"names": "Ada"}),
        ("mcp", dumps(mcp.Tool(name="book", input_schema=Booking.model_json_schema())), [None], NO_NAMES),
    ],
)
def test_the_sdks_definitions_import_with_their_constraints(gate, format, tools, valid, invalid):
    def passes(arguments):
        return gate.agent.post("/v1/validate", json={"name": "book", "arguments": arguments}).json()["ok"]

    for tool in tools:
        imported = gate.admin.post("/v1/tools", params={"format": format}, json={"tools": [tool]})
        assert imported.is_success, imported.text
        assert all(passes({"names": ["Ada"], "row": row}) for row in valid)
        assert not passes(invalid)
        gate.admin.delete("/v1/tools/book").raise_for_status()
