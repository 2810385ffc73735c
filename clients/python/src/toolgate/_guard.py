"""The life of a call whose function the agent runs itself: clear, start, run, report."""

import asyncio
import concurrent.futures
import dataclasses
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

from pydantic import BaseModel

from ._api import Api
from ._http import encode, log
from ._loop import Work, background
from ._types import Call, ContextSource, GateError, Rejected

# A report that takes longer goes on in the background, so that the function's result is not held up.
_REPORT_WAIT_SECONDS = 2
_REPORT_BYTES = 1024 * 1024
_LEFT_OUT = "(The output is left out: it is too large, or cannot be written as JSON.)"


@dataclasses.dataclass(frozen=True)
class Guard:
    """What the decorator and the frameworks' adapters share."""

    api: Api
    repair: bool
    context: ContextSource[...]
    unguarded: frozenset[str]

    def clear(
        self,
        name: str,
        description: str | None,
        parameters: Mapping[str, Any],
        arguments: Mapping[str, Any] | str | None,
        *run_context: object,
    ) -> Work["Run"]:
        """Waits until the gate clears the call, or raises `Rejected`."""
        context = self.context
        if callable(context):
            context = {**context(*run_context)}
        tool = {"description": description or "", "parameters": parameters, "repair": self.repair}
        return self._cleared(self.api.call(name, arguments, context, tool=tool))

    async def _cleared(self, submission: Work[Call]) -> "Run":
        call = await submission
        if call.status == "rejected":
            raise Rejected(call)
        if call.status != "cleared":
            raise GateError(f"toolgate answered that {call.id} is {call.status}, but it was never started")
        return Run(self.api, call)

    def refuse(self, names: Collection[str]) -> None:
        """Stops the program over tools that run out of the gate's reach, unless it has named them."""
        if unnamed := sorted(set(names) - self.unguarded):
            raise TypeError(
                f"toolgate cannot guard {', '.join(unnamed)}: it guards only functions that the agent runs. "
                f"To go without the gate there, pass unguarded={unnamed!r}."
            )


class Run:
    """A cleared call. Entering starts it, and leaving reports what was recorded, or the exception."""

    def __init__(self, api: Api, call: Call) -> None:
        self._api = api
        self._call = call
        self._outcome: tuple[str, bytes] | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self._call.arguments)

    @property
    def edit_note(self) -> str | None:
        return self._call.edit_note

    def with_note(self, text: str) -> str:
        return f"{text}\n{self.edit_note}" if self.edit_note else text

    def record(self, output: object, *, ok: bool = True) -> None:
        """Keeps the outcome for the report. It counts, even if an exception follows."""
        status = "succeeded" if ok else "failed"
        self._outcome = status, _result(status, output)

    def __enter__(self) -> Self:
        start = background.spawn(self._api.start(self._call.id))
        try:
            self._call = background.wait(_join(start))
        except BaseException:
            background.spawn(self._abandon(start))
            raise
        return self

    async def __aenter__(self) -> Self:
        start = background.spawn(self._api.start(self._call.id))
        try:
            self._call = await background.wait_async(_join(start))
        except BaseException:
            background.spawn(self._abandon(start))
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if report := self._end(error):
            concurrent.futures.wait([report], _REPORT_WAIT_SECONDS)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if report := self._end(error):
            await asyncio.wait([asyncio.wrap_future(report)], timeout=_REPORT_WAIT_SECONDS)

    def _end(self, error: BaseException | None) -> Future[None] | None:
        if isinstance(error, Exception):
            if self._outcome is None:
                self.record(error, ok=False)
            if self.edit_note:
                error.add_note(self.edit_note)
        # A function that was cancelled halfway may have done its work. With no report, the call becomes `unknown`.
        return background.spawn(self._report(*self._outcome)) if self._outcome else None

    async def _abandon(self, start: Future[Call]) -> None:
        try:
            await _join(start)
        except GateError:
            return
        await self._report("failed", _result("failed", "The run was cancelled before the function began."))

    async def _report(self, status: str, result: bytes) -> None:
        try:
            try:
                await self._api.report(self._call.id, result)
            except GateError as error:
                if error.status not in (400, 413):
                    raise
                await self._api.report(self._call.id, _result(status, _LEFT_OUT))
        except GateError as error:
            log.warning("%s %s, but that could not be reported: %s", self._call.id, status, error)


async def _join(start: Future[Call]) -> Call:
    return await asyncio.shield(asyncio.wrap_future(start))


def _result(status: str, output: object) -> bytes:
    """Never raises: no output is odd enough to cost the function its result."""
    with suppress(Exception):
        try:
            result = encode({"status": status, "output": output}, _plain)
        except (TypeError, ValueError):
            result = encode({"status": status, "output": repr(output)})
        if len(result) <= _REPORT_BYTES:
            return result
    return encode({"status": status, "output": _LEFT_OUT})


def _plain(value: object) -> object:
    # Not Pydantic's general encoder, which would use up an iterator that the caller has yet to read.
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, Exception):
        return f"{type(value).__name__}: {value}"
    return str(value)
