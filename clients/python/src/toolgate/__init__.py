"""The client of toolgate, which validates an agent's tool calls and holds them for approval."""

from ._client import AsyncGate, Gate
from ._types import Batch, Call, CallError, GateError, Rejected
from ._webhooks import Callback, Delivery, SignatureError, verify

__all__ = [
    "AsyncGate",
    "Batch",
    "Call",
    "CallError",
    "Callback",
    "Delivery",
    "Gate",
    "GateError",
    "Rejected",
    "SignatureError",
    "verify",
]
