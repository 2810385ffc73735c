"""LangGraph's `ToolNode`, through its tool call wrappers. LangChain's middleware uses the same ones."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.errors import ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.types import Command

from ._guard import Guard, Run
from ._loop import Work, background
from ._types import Rejected

Result = ToolMessage | Command[Any]

# LangChain's arguments are always a dict, so text that is not JSON travels under this key.
INVALID_JSON = "INVALID_JSON"

# The tasks of the present node that wait for the gate.
_waiting: ContextVar[set[asyncio.Task[Any] | None]] = ContextVar("toolgate_waiting")


class GuardedToolNode(ToolNode):
    """When one tool raises or interrupts, `ToolNode` leaves the others running. This withdraws those that wait."""

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        waiting: set[asyncio.Task[Any] | None] = set()
        token = _waiting.set(waiting)
        try:
            return await super().ainvoke(input, config, **kwargs)
        except BaseException:
            for task in filter(None, waiting):
                task.cancel()
            raise
        finally:
            _waiting.reset(token)


def wrap(guard: Guard, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
    if request.tool_call["name"] in guard.unguarded:
        return handler(request)
    if request.tool is None:
        return _unknown_tool(request)
    try:
        run = background.wait(_clear(guard, request, request.tool))
    except Rejected as rejection:
        return _failure(request, str(rejection))
    with run:
        try:
            return _finish(run, request, handler(_final(run, request)))
        except ParentCommand as handoff:
            _finish(run, request, handoff.args[0])
            raise


async def wrap_async(
    guard: Guard, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
) -> Result:
    if request.tool_call["name"] in guard.unguarded:
        return await handler(request)
    if request.tool is None:
        return _unknown_tool(request)
    waiting, task = _waiting.get(set()), asyncio.current_task()
    waiting.add(task)
    try:
        run = await background.wait_async(_clear(guard, request, request.tool))
    except Rejected as rejection:
        return _failure(request, str(rejection))
    finally:
        waiting.discard(task)
    async with run:
        try:
            return _finish(run, request, await handler(_final(run, request)))
        except ParentCommand as handoff:
            _finish(run, request, handoff.args[0])
            raise


def _clear(guard: Guard, request: ToolCallRequest, tool: BaseTool) -> Work[Run]:
    arguments = request.tool_call["args"]
    if list(arguments) == [INVALID_JSON] and isinstance(arguments[INVALID_JSON], str):
        arguments = arguments[INVALID_JSON]
    parameters = convert_to_openai_function(tool)["parameters"]
    # LangChain drops a key that the tool's model does not name, so an approver's typo would go unnoticed.
    if isinstance(tool.args_schema, type):
        is_open = getattr(tool.args_schema, "model_config", {}).get("extra") == "allow"
        parameters = {"additionalProperties": is_open, **parameters}
    return guard.clear(tool.name, tool.description, parameters, arguments, request.runtime)


def _final(run: Run, request: ToolCallRequest) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": run.arguments})


def _unknown_tool(request: ToolCallRequest) -> ToolMessage:
    # The handler is not asked, since a later middleware could supply a tool that the gate has not seen.
    names = ", ".join(tool.name for tool in request.runtime.tools)
    return _failure(request, f"There is no tool named {request.tool_call['name']}. The tools are: {names}.")


def _failure(request: ToolCallRequest, message: str) -> ToolMessage:
    return ToolMessage(message, name=request.tool_call["name"], tool_call_id=request.tool_call["id"], status="error")


def _finish(run: Run, request: ToolCallRequest, result: Result) -> Result:
    answer = next(_answers(result, request.tool_call["id"]), None)
    if answer is None:
        run.record(None)
        return result
    run.record(answer.content, ok=answer.status != "error")
    if isinstance(answer.content, str):
        answer.content = run.with_note(answer.content)
    elif run.edit_note:
        answer.content = [*answer.content, {"type": "text", "text": run.edit_note}]
    return result


def _answers(result: object, id: str | None) -> Iterator[ToolMessage]:
    """Finds the message that answers a call, which may be in a list or in a command's update."""
    if isinstance(result, ToolMessage) and result.tool_call_id == id:
        yield result
    elif isinstance(result, Command):
        for part in result.update.values() if isinstance(result.update, dict) else [result.update]:
            yield from _answers(part, id)
    elif isinstance(result, list):
        # From the end, since an update may hold the whole history, in which ids can repeat.
        for index, item in reversed(list(enumerate(result))):
            if isinstance(item, dict) and item.get("role") == "tool" and item.get("tool_call_id") == id:
                result[index] = convert_to_messages([item])[0]
            yield from _answers(result[index], id)
