"""For executors: verifying a delivery, and ending a call by callback."""

import asyncio
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from ._http import Connection, Request, encode
from ._loop import Work, background
from ._types import Answer, Call


class SignatureError(Exception):
    """A request is not signed with the executor's secret, or its signature is too old."""


class Callback(Answer):
    """Where a long call's result goes. It can be stored, as with `model_dump_json()`, and holds a secret."""

    url: str
    token: str = Field(repr=False)

    def report(self, output: object = None, *, ok: bool = True, retry_for: float = 600) -> Call:
        """Ends the call, trying for `retry_for` seconds while the gate is away. `output` must be JSON."""
        # The work is done, so its report goes on even if the caller is interrupted.
        return background.spawn(self._report(output, ok, retry_for)).result()

    async def report_async(self, output: object = None, *, ok: bool = True, retry_for: float = 600) -> Call:
        """As `report`."""
        return await asyncio.shield(asyncio.wrap_future(background.spawn(self._report(output, ok, retry_for))))

    def _report(self, output: object, ok: bool, retry_for: float) -> Work[Call]:
        result = encode({"status": "succeeded" if ok else "failed", "output": output})
        return Connection(self.url, self.token, retry_for).request(Request("POST", "", result), Call)


class Delivery(Answer):
    """A call as its executor receives it. `id` is the same if the gate sends it again."""

    id: str
    name: str
    arguments: dict[str, Any]
    agent: str | None = None
    context: dict[str, str] = Field(default_factory=dict)
    callback: Callback | None = None


def verify(body: bytes, headers: Mapping[str, str], secret: str) -> Delivery:
    """Reads the exact bytes of a request from the gate, or raises `SignatureError`. Needs the `webhooks` extra."""
    from standardwebhooks.webhooks import Webhook, WebhookVerificationError

    try:
        envelope = Webhook(secret.strip()).verify(body, dict(headers))
    except WebhookVerificationError as error:
        raise SignatureError(str(error)) from None
    return Delivery.model_validate(envelope)
