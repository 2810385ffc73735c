"""LangChain's `create_agent`, through middleware."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest

from ._guard import Guard
from ._langgraph import INVALID_JSON, Result, wrap, wrap_async


class ToolgateMiddleware(AgentMiddleware[Any, Any, Any]):
    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        return wrap(self._guard, request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        return await wrap_async(self._guard, request, handler)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        guarded = self._guarded_tools(request)
        return _keep_malformed_calls(handler(request), guarded)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        guarded = self._guarded_tools(request)
        return _keep_malformed_calls(await handler(request), guarded)

    def _guarded_tools(self, request: ModelRequest[Any]) -> set[str]:
        self._guard.refuse([_provider_tool_name(tool) for tool in request.tools if isinstance(tool, dict)])
        return {tool.name for tool in request.tools if isinstance(tool, BaseTool)} - self._guard.unguarded


def _provider_tool_name(tool: dict[str, Any]) -> str:
    # Gemini's tools have neither a name nor a type, as in {"google_search": {}}.
    return str(tool.get("function", tool).get("name") or tool.get("type") or next(iter(tool), ""))


def _keep_malformed_calls(response: ModelResponse[Any], guarded: set[str]) -> ModelResponse[Any]:
    """LangChain sets aside a call whose arguments are not JSON, and ends the run. This sends it on to the gate."""
    for message in response.result:
        if isinstance(message, AIMessage):
            for call in list(message.invalid_tool_calls):
                if call["id"] and call["name"] and call["args"] and call["name"] in guarded:
                    message.invalid_tool_calls.remove(call)
                    arguments = {INVALID_JSON: call["args"]}
                    message.tool_calls.append(
                        ToolCall(name=call["name"], args=arguments, id=call["id"], type="tool_call")
                    )
    return response
