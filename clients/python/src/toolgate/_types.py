"""What the gate answers, and what the client raises."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, ParamSpec, TypeAlias

from pydantic import BaseModel, ConfigDict

P = ParamSpec("P")

Context: TypeAlias = Mapping[str, object]
ContextSource: TypeAlias = Context | Callable[P, Context] | None


class Answer(BaseModel):
    # Members that are not named here, a newer gate's included, are kept as attributes.
    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)


class CallError(Answer):
    """Why a call did not succeed."""

    code: str
    retryable: bool


class Call(Answer):
    """A call as the gate shows it. `content` is ready to hand to the model."""

    id: str
    name: str
    status: Literal["pending_approval", "running", "cleared", "succeeded", "rejected", "failed", "unknown"]
    ok: bool
    content: str
    arguments: Any = None
    output: Any = None
    error: CallError | None = None
    edit_note: str | None = None
    revision: int | None = None


class Batch(Answer):
    """A model's turn. It is a final answer only if it has neither `calls` nor `unhandled`."""

    id: str
    done: bool
    calls: list[Call]
    messages: list[Any]
    unhandled: list[dict[str, Any]] = []


class GateError(Exception):
    """The gate could not be reached, refused the request, or gave an answer that makes no sense.

    `status` is the HTTP status and `code` the problem's code, where there is one.
    """

    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Rejected(Exception):
    """The gate did not let a function run. The exception's text is the message for the model."""

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self.call = call

    def __str__(self) -> str:
        return self.call.content
