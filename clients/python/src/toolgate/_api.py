"""The gate's routes as coroutines, which the sync and the async client both run."""

import asyncio
import json
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from pydantic import BaseModel

from ._bedrock import decode_images, encode_bytes
from ._http import Connection, Request, encode
from ._loop import Work
from ._types import Answer, Batch, Call, Context, GateError

Submitted = TypeVar("Submitted", Call, Batch)

_POLL_SECONDS = 30
_PAUSE_SECONDS = 0.25
_WITHDRAW_SECONDS = 5


class _Tools(Answer):
    tools: list[Any]


class _Page(Answer):
    calls: list[Call]
    next_cursor: str | None = None


class Api:
    def __init__(self, connection: Connection, context: Context, withdraw_after: float) -> None:
        self._connection = connection
        self._context = dict(context)
        self._withdraw_after = withdraw_after

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None,
        context: Context | None,
        idempotency_key: str | None = None,
        tool: Mapping[str, Any] | None = None,
    ) -> Work[Call]:
        # As text, even a model's NaN reaches the gate, which tells the model what is wrong with it.
        text = arguments if isinstance(arguments, str) else json.dumps(dict(arguments or {}))
        body = {"name": name, "arguments": text} | ({} if tool is None else {"tool": tool})
        return self._submit(self._submission("/v1/calls", body, {}, context, idempotency_key), Call)

    def batch(self, turn: object, format: str, context: Context | None, idempotency_key: str | None) -> Work[Batch]:
        is_bedrock = format.lower() == "bedrock"
        body = encode_bytes(turn) if is_bedrock else turn
        request = self._submission("/v1/batches", body, {"format": format}, context, idempotency_key)
        return self._submit_bedrock(request) if is_bedrock else self._submit(request, Batch)

    def get(self, id: str) -> Work[Call]:
        return self._connection.request(Request("GET", f"/v1/calls/{_segment(id)}"), Call)

    async def start(self, id: str) -> Call:
        request = Request("POST", f"/v1/calls/{_segment(id)}/start", b"{}", headers=_idempotency(None))
        call = await self._connection.request(request, Call)
        if call.id != id or call.status != "running" or not isinstance(call.arguments, dict):
            raise GateError(f"toolgate did not confirm the start of {id}")
        return call

    def report(self, id: str, result: bytes) -> Work[Call]:
        return self._connection.request(Request("POST", f"/v1/calls/{_segment(id)}/result", result), Call)

    async def tools(self, format: str) -> list[Any]:
        return (await self._connection.request(Request("GET", "/v1/tools", query={"format": format}), _Tools)).tools

    async def register(self, name: str, definition: Mapping[str, Any]) -> None:
        await self._connection.request(Request("PUT", f"/v1/tools/{_segment(name)}", encode(definition)), Answer)

    async def approvals(self) -> list[Call]:
        calls: list[Call] = []
        query: dict[str, str] = {}
        while True:
            page = await self._connection.request(Request("GET", "/v1/approvals", query=query), _Page)
            calls += page.calls
            if not page.next_cursor:
                return calls
            query = {"cursor": page.next_cursor}

    def decide(self, id: str, decision: str, **more: object) -> Work[Call]:
        body = {"decision": decision} | {name: value for name, value in more.items() if value is not None}
        # A repeat of a decision that has counted would be refused, as if it had not.
        return self._connection.request_once(Request("POST", f"/v1/approvals/{_segment(id)}", encode(body)), Call)

    def _submission(
        self, path: str, body: object, query: Mapping[str, str], context: Context | None, key: str | None
    ) -> Request:
        headers = _idempotency(key)
        merged = {**self._context, **(context or {})}
        if entries := {name: str(value) for name, value in merged.items() if value is not None}:
            headers["Toolgate-Context"] = urlencode(entries)
        # The first answer comes at once, so that the id is known if the call has to be withdrawn.
        waiting = {"wait": 0, "withdraw_after": self._withdraw_after}
        return Request("POST", path, encode(body, _dump_model), {**query, **waiting}, headers)

    async def _submit(self, request: Request, shape: type[Submitted]) -> Submitted:
        """Posts a call or a batch, and waits for its end. If the wait is given up, withdraws what is held."""
        posted: asyncio.Task[Submitted] | None = None

        def post() -> asyncio.Future[Submitted]:
            nonlocal posted
            posted = asyncio.create_task(self._connection.send(request, shape))
            # Only the answer names the call, so a cancellation leaves a request in flight alone.
            return asyncio.shield(posted)

        try:
            answer = await self._connection.retry(post)
            poll = Request("GET", f"{request.path}/{_segment(answer.id)}", query={"wait": _POLL_SECONDS})
            while not _has_ended(answer):
                answer = await self._connection.request(poll, shape)
                if not _has_ended(answer):
                    # A gate that is stopping or busy answers early.
                    await asyncio.sleep(_PAUSE_SECONDS)
        except (asyncio.CancelledError, GateError):
            if posted is not None:
                await self._withdraw(request.path, posted)
            raise
        return answer

    async def _submit_bedrock(self, request: Request) -> Batch:
        batch = await self._submit(request, Batch)
        decode_images(batch.messages)
        return batch

    async def _withdraw(self, path: str, posted: asyncio.Task[Submitted]) -> None:
        # If this fails, the gate withdraws what is held by itself, after `withdraw_after`.
        with suppress(GateError, TimeoutError):
            async with asyncio.timeout(_WITHDRAW_SECONDS):
                if not _has_ended(answer := await posted):
                    await self._connection.request(Request("POST", f"{path}/{_segment(answer.id)}/cancel"), Answer)


def _has_ended(answer: Call | Batch) -> bool:
    return answer.done if isinstance(answer, Batch) else answer.status not in ("pending_approval", "running")


def _idempotency(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": str(uuid.uuid4()) if key is None else key}


def _segment(value: str) -> str:
    if not value.strip("."):
        raise ValueError(f"{value!r} is not an id or a name")
    return quote(value, safe="")


def _dump_model(value: object) -> object:
    if not isinstance(value, BaseModel):
        raise TypeError(f"a {type(value).__name__} is not JSON")
    return value.model_dump(mode="json")
