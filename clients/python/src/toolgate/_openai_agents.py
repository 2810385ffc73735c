"""The OpenAI Agents SDK, through a tool's guardrails and its `on_invoke_tool`.

The wait is in a guardrail, where it does not count against the tool's timeout. A guardrail cannot change
arguments, so the invoker takes the cleared call over from it.
"""

import copy
import json
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from agents import (
    FunctionTool,
    ItemHelpers,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
    ToolOutputText,
)
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function
from agents.tool_context import ToolContext
from openai.types.responses import ResponseFunctionToolCall
from pydantic_core import to_json

from ._guard import Guard, Run
from ._loop import background
from ._types import Rejected


def guard_tools(guard: Guard, tools: Iterable[Tool]) -> list[Tool]:
    tools = list(tools)
    guard.refuse([tool.name for tool in tools if not isinstance(tool, FunctionTool)])
    return [
        _Guarded(guard, tool).as_tool()
        if isinstance(tool, FunctionTool) and tool.qualified_name not in guard.unguarded
        else tool
        for tool in tools
    ]


class _Guarded:
    def __init__(self, guard: Guard, tool: FunctionTool) -> None:
        self._guard = guard
        self._tool = tool
        self._runs: WeakKeyDictionary[ToolContext[Any], Run] = WeakKeyDictionary()

    def as_tool(self) -> FunctionTool:
        tool = copy.copy(self._tool)
        tool.on_invoke_tool = self._invoke
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or []), ToolInputGuardrail(self._admit, "toolgate")]
        if tool.output_json_schema is not None:
            noting = ToolOutputGuardrail[Any](self._note_typed_output, "toolgate")
            tool.tool_output_guardrails = [*(tool.tool_output_guardrails or []), noting]
        return tool

    async def _clear(self, context: ToolContext[Any], arguments: str) -> None:
        tool = self._tool
        clearing = self._guard.clear(tool.qualified_name, tool.description, tool.params_json_schema, arguments, context)
        self._runs[context] = await background.wait_async(clearing)

    async def _admit(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        try:
            await self._clear(data.context, data.context.tool_arguments)
        except Rejected as rejection:
            return ToolGuardrailFunctionOutput.reject_content(str(rejection), rejection.call)
        return ToolGuardrailFunctionOutput.allow()

    async def _invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        if context not in self._runs:
            # Guardrails are skipped when a tool is invoked directly, or resumes a nested agent.
            try:
                await self._clear(context, arguments)
            except Rejected as rejection:
                return str(rejection)
        run = self._runs[context]
        failures: list[Exception] = []

        # The SDK turns an exception into text before any wrapper sees it.
        async def on_failure(_: RunContextWrapper[Any], error: Exception) -> Any:
            failures.append(error)
            return await maybe_invoke_function_tool_failure_error_function(
                function_tool=self._tool, context=context, error=error
            )

        tool = set_function_tool_failure_error_function(copy.copy(self._tool), on_failure)
        async with run:
            context.tool_arguments = json.dumps(run.arguments)
            output = await tool.on_invoke_tool(context, context.tool_arguments)
            run.record(failures[0] if failures else output, ok=not failures)
        return _with_note(output, run) if tool.output_json_schema is None else output

    def _note_typed_output(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        # Only a guardrail's message may depart from a tool's output schema.
        run = self._runs.get(data.context)
        if run is None or not run.edit_note:
            return ToolGuardrailFunctionOutput.allow()
        text = data.output if isinstance(data.output, str) else to_json(data.output, fallback=str).decode()
        return ToolGuardrailFunctionOutput.reject_content(run.with_note(text))


def _with_note(output: Any, run: Run) -> Any:
    if not run.edit_note:
        return output
    # The SDK decides what is text and what is a list of parts, such as images.
    call = ResponseFunctionToolCall(type="function_call", call_id="", name="", arguments="")
    rendered = ItemHelpers.tool_call_output_item(call, output)["output"]
    if isinstance(rendered, str):
        return run.with_note(rendered)
    return [*(output if isinstance(output, list | tuple) else [output]), ToolOutputText(text=run.edit_note)]
