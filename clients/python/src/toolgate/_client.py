"""The sync and the async client."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from ._api import Api
from ._function import decorate
from ._guard import Guard
from ._http import Connection
from ._loop import background
from ._types import Batch, Call, Context, ContextSource

if TYPE_CHECKING:
    from agents import Tool
    from agents.tool_context import ToolContext
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.tools import BaseTool
    from langgraph.prebuilt import ToolNode, ToolRuntime
    from pydantic_ai import RunContext
    from pydantic_ai.capabilities import AbstractCapability

F = TypeVar("F", bound=Callable[..., Any])


class _Client:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        context: Context | None = None,
        repair: bool = False,
        retry_for: float = 60,
        withdraw_after: float = 30,
    ) -> None:
        """Connects to nothing yet, and needs no closing.

        Args:
            url: The gate's address; else `TOOLGATE_URL`, else `http://127.0.0.1:8470`.
            key: Its key; else `TOOLGATE_KEY`, else none.
            context: Who every call is for, such as `{"user": "u_17"}`. A call's own context is laid over it.
            repair: Whether the gate repairs a guarded function's arguments, rather than suggesting a repair.
            retry_for: For how many seconds a request is tried again while the gate is away.
            withdraw_after: How many seconds after this process's death the gate withdraws its held calls.
        """
        if not 1 <= withdraw_after <= 86400:
            raise ValueError("withdraw_after must be from 1 to 86400 seconds")
        if not retry_for >= 0:
            raise ValueError("retry_for must be 0 seconds or more")
        if url is None:
            url = os.environ.get("TOOLGATE_URL") or "http://127.0.0.1:8470"
        if key is None:
            key = os.environ.get("TOOLGATE_KEY", "")
        self._api = Api(Connection(url, key, retry_for), context or {}, withdraw_after)
        self._repair = repair

    @overload
    def guard(self, function: F, /, *, name: str | None = None) -> F: ...

    @overload
    def guard(
        self,
        /,
        *,
        name: str | None = None,
        context: ContextSource[[]] = None,
        hidden: Collection[str] = (),
        on_edit: Callable[[Any, str], Any] | None = None,
    ) -> Callable[[F], F]: ...

    def guard(
        self,
        function: F | None = None,
        /,
        *,
        name: str | None = None,
        context: ContextSource[[]] = None,
        hidden: Collection[str] = (),
        on_edit: Callable[[Any, str], Any] | None = None,
    ) -> F | Callable[[F], F]:
        """Decorates a sync or async function, so that it runs only when the gate clears it, or raises `Rejected`.

        Args:
            name: The name that rules know it by; else the function's.
            context: Who the call is for, or a function that says so at each call.
            hidden: Parameters that go straight to the function, unseen by the gate, such as a database handle.
            on_edit: Makes what is returned from the result and the note of an approver's edit. Without it, the
                note is added to a result that is text, and any other result is returned as it is.
        """

        def decorator(function: F) -> F:
            guard = self._guard(context, ())
            return cast(F, decorate(guard, function, name or function.__name__, _names(hidden), on_edit))

        return decorator if function is None else decorator(function)

    def langchain(
        self, *, context: ContextSource[[ToolRuntime[Any, Any]]] = None, unguarded: Collection[str] = ()
    ) -> AgentMiddleware[Any, Any, Any]:
        """Middleware that guards an agent's tools. Put it last: `create_agent(..., middleware=[gate.langchain()])`."""
        from ._langchain import ToolgateMiddleware

        return ToolgateMiddleware(self._guard(context, unguarded))

    def langgraph(
        self,
        tools: Sequence[BaseTool | Callable[..., Any]],
        *,
        context: ContextSource[[ToolRuntime[Any, Any]]] = None,
        unguarded: Collection[str] = (),
        **options: Any,
    ) -> ToolNode:
        """A `ToolNode` that guards its tools. `options` are those of `ToolNode`."""
        from ._langgraph import GuardedToolNode, wrap, wrap_async

        guard = self._guard(context, unguarded)
        return GuardedToolNode(
            tools,
            wrap_tool_call=functools.partial(wrap, guard),
            awrap_tool_call=functools.partial(wrap_async, guard),
            **options,
        )

    def openai_agents(
        self,
        tools: Iterable[Tool],
        *,
        context: ContextSource[[ToolContext[Any]]] = None,
        unguarded: Collection[str] = (),
    ) -> list[Tool]:
        """Guarded copies of tools: `Agent(..., tools=gate.openai_agents([refund]))`."""
        from ._openai_agents import guard_tools

        return guard_tools(self._guard(context, unguarded), tools)

    def pydantic_ai(
        self, *, context: ContextSource[[RunContext[Any]]] = None, unguarded: Collection[str] = ()
    ) -> AbstractCapability[Any]:
        """A capability that guards an agent's tools: `Agent(..., capabilities=[gate.pydantic_ai()])`."""
        from ._pydantic_ai import Toolgate

        return Toolgate(self._guard(context, unguarded))

    def _guard(self, context: ContextSource[...], unguarded: Collection[str]) -> Guard:
        return Guard(self._api, self._repair, context, _names(unguarded))


def _names(names: Collection[str]) -> frozenset[str]:
    if isinstance(names, str):
        raise TypeError(f"expected a list of names, such as [{names!r}]")
    return frozenset(names)


class Gate(_Client):
    """A client whose requests block. Its guards serve sync and async code alike."""

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        context: Context | None = None,
        idempotency_key: str | None = None,
    ) -> Call:
        """Calls a registered tool and waits for its end, approval included. A failed call is returned, not raised."""
        return background.wait(self._api.call(name, arguments, context, idempotency_key))

    def batch(
        self,
        turn: object,
        *,
        format: str = "native",
        context: Context | None = None,
        idempotency_key: str | None = None,
    ) -> Batch:
        """Runs the calls of a model's turn, as its SDK gave it or as JSON, and waits for them all."""
        return background.wait(self._api.batch(turn, format, context, idempotency_key))

    def get(self, id: str) -> Call:
        """Reads a call as it is now."""
        return background.wait(self._api.get(id))

    def tools(self, format: str = "native") -> list[Any]:
        """The tools that this key may call, ready to be that SDK's `tools`."""
        return background.wait(self._api.tools(format))

    def register(self, name: str, definition: Mapping[str, Any]) -> None:
        """Adds or replaces a tool. Needs an admin's key."""
        background.wait(self._api.register(name, definition))

    def approvals(self) -> list[Call]:
        """The held calls that this key may decide, oldest first."""
        return background.wait(self._api.approvals())

    def approve(
        self,
        id: str,
        *,
        arguments: Mapping[str, Any] | None = None,
        reason: str | None = None,
        revision: int | None = None,
        remember: bool = False,
    ) -> Call:
        """Approves a held call, with other `arguments` if given. `revision` is that of the call as it was shown."""
        return background.wait(
            self._api.decide(id, "approve", arguments=arguments, reason=reason, revision=revision, remember=remember)
        )

    def deny(self, id: str, *, reason: str | None = None) -> Call:
        """Denies a held call. The model reads the reason."""
        return background.wait(self._api.decide(id, "deny", reason=reason))


class AsyncGate(_Client):
    """A client whose requests are awaited. Its guards serve sync and async code alike."""

    async def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        context: Context | None = None,
        idempotency_key: str | None = None,
    ) -> Call:
        """As `Gate.call`."""
        return await background.wait_async(self._api.call(name, arguments, context, idempotency_key))

    async def batch(
        self,
        turn: object,
        *,
        format: str = "native",
        context: Context | None = None,
        idempotency_key: str | None = None,
    ) -> Batch:
        """As `Gate.batch`."""
        return await background.wait_async(self._api.batch(turn, format, context, idempotency_key))

    async def get(self, id: str) -> Call:
        """As `Gate.get`."""
        return await background.wait_async(self._api.get(id))

    async def tools(self, format: str = "native") -> list[Any]:
        """As `Gate.tools`."""
        return await background.wait_async(self._api.tools(format))

    async def register(self, name: str, definition: Mapping[str, Any]) -> None:
        """As `Gate.register`."""
        await background.wait_async(self._api.register(name, definition))

    async def approvals(self) -> list[Call]:
        """As `Gate.approvals`."""
        return await background.wait_async(self._api.approvals())

    async def approve(
        self,
        id: str,
        *,
        arguments: Mapping[str, Any] | None = None,
        reason: str | None = None,
        revision: int | None = None,
        remember: bool = False,
    ) -> Call:
        """As `Gate.approve`."""
        return await background.wait_async(
            self._api.decide(id, "approve", arguments=arguments, reason=reason, revision=revision, remember=remember)
        )

    async def deny(self, id: str, *, reason: str | None = None) -> Call:
        """As `Gate.deny`."""
        return await background.wait_async(self._api.decide(id, "deny", reason=reason))
