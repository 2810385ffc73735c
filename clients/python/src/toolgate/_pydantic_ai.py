"""Pydantic AI, through a capability."""

import dataclasses
import json
from typing import Any

from pydantic import ValidationError
from pydantic_ai import CallDeferred, ModelRetry, RunContext, ToolDefinition, ToolFailed, ToolReturn
from pydantic_ai.capabilities import (
    AbstractCapability,
    CapabilityOrdering,
    WrapToolExecuteHandler,
    WrapToolValidateHandler,
)
from pydantic_ai.exceptions import SkipToolExecution, ToolFailedError, ToolRetryError
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.models import ModelRequestContext

from ._guard import Guard, Run
from ._loop import background
from ._types import Rejected

# Stands for arguments that failed Pydantic's validation, on their way to the gate.
_INVALID = "toolgate: invalid arguments"


class _FinalArguments(str):
    """Arguments that come from the gate, so that a failure to validate them is final."""


@dataclasses.dataclass
class Toolgate(AbstractCapability[Any]):
    guard: Guard = dataclasses.field(repr=False)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        # Other capabilities' execution hooks then see only valid, final arguments.
        return CapabilityOrdering(position="outermost")

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        offered = request_context.model_request_parameters
        # A search only reveals function tools, whose calls are guarded.
        native = [tool.kind for tool in offered.native_tools if tool.kind != "tool_search"]
        self.guard.refuse(native + [tool.name for tool in offered.function_tools if tool.kind == "external"])
        return request_context

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: str | dict[str, Any],
        handler: WrapToolValidateHandler,
    ) -> dict[str, Any]:
        # The gate is not asked here: a turn's calls are validated one by one, and would wait for each other.
        try:
            return await handler(args)
        except ValidationError:
            runs_next = tool_def.kind == "function" or ctx.tool_call_approved
            if isinstance(call.args, _FinalArguments) or not runs_next or tool_def.name in self.guard.unguarded:
                raise
            return {_INVALID: True}

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        if tool_def.name in self.guard.unguarded:
            return await handler(args)
        clearing = self.guard.clear(
            tool_def.name, tool_def.description, tool_def.parameters_json_schema, call.args, ctx
        )
        try:
            run = await background.wait_async(clearing)
        except Rejected as rejection:
            # Unlike ModelRetry, this spends none of the tool's retries.
            raise ToolFailed(str(rejection)) from None
        async with run:
            try:
                final = _FinalArguments(json.dumps(run.arguments))
                if _INVALID in args or final != json.dumps(call.args_as_dict()):
                    args = await _validate(ctx, dataclasses.replace(call, args=final))
                result = await handler(args)
            except Exception as error:
                _explain(error, run)
                raise
            run.record(result.return_value if isinstance(result, ToolReturn) else result)
        return _with_note(result, run)


async def _validate(ctx: RunContext[Any], call: ToolCallPart) -> dict[str, Any]:
    assert ctx.tool_manager is not None
    validated = await ctx.tool_manager.validate_tool_call(
        call, approved=ctx.tool_call_approved, metadata=ctx.tool_call_metadata, wrap_validation_errors=False
    )
    if validated.deferral is not None:
        raise validated.deferral
    assert validated.validated_args is not None
    return validated.validated_args


def _explain(error: Exception, run: Run) -> None:
    """Records an exception that is the framework's control flow, and adds the edit to what the model will read."""
    if isinstance(error, CallDeferred):
        run.record("The function deferred its result.")
    elif isinstance(error, SkipToolExecution):
        run.record(error.result)
        error.result = _with_note(error.result, run)
    elif isinstance(error, ModelRetry | ToolFailed):
        error.message = run.with_note(error.message)
    elif isinstance(error, ToolRetryError | ToolFailedError):
        part = error.tool_retry if isinstance(error, ToolRetryError) else error.tool_failed
        run.record(part.content, ok=False)
        part.content = _with_note(part.content, run)
    elif isinstance(error, ValidationError) and run.edit_note:
        raise ModelRetry(run.with_note(str(error))) from error


def _with_note(result: Any, run: Run) -> Any:
    if not run.edit_note:
        return result
    if isinstance(result, ToolReturn):
        return dataclasses.replace(result, return_value=_with_note(result.return_value, run))
    if isinstance(result, str):
        return run.with_note(result)
    return [*(result if isinstance(result, list) else [result]), run.edit_note]
