"""Requests to one address, and their retries."""

import asyncio
import functools
import ipaddress
import json
import logging
import random
import ssl
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from ._types import GateError

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

log = logging.getLogger("toolgate")

_TIMEOUT_SECONDS = 15
_RETRIED_STATUSES = {408, 429, 502, 503, 504}


class _Problem(BaseModel):
    code: str
    detail: str


class _Unavailable(GateError):
    """A failure that may pass."""


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)


class Connection:
    def __init__(self, url: str, key: str, retry_for: float) -> None:
        self._url = _trim(url).rstrip("/")
        self._direct = _is_loopback(_host(self._url))
        key = _trim(key)
        if not (key.isascii() and key.isprintable()):
            raise ValueError("toolgate's key holds a line break or another character that a header cannot carry")
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        self._retry_for = retry_for

    async def request(self, request: Request, shape: type[M]) -> M:
        return await self.retry(lambda: self.send(request, shape))

    async def request_once(self, request: Request, shape: type[M]) -> M:
        try:
            return await self.send(request, shape)
        except _Unavailable as error:
            raise GateError(str(error), error.status, error.code) from None

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        deadline, pause = None, 0.05
        while True:
            try:
                return await attempt()
            except _Unavailable as error:
                if deadline is None:
                    deadline = time.monotonic() + self._retry_for
                    log.warning("%s; trying again for %g s", error, self._retry_for)
                if time.monotonic() >= deadline:
                    raise GateError(str(error), error.status, error.code) from None
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, 1)

    async def send(self, request: Request, shape: type[M]) -> M:
        # Without a pool, there is nothing for the user to close and nothing that a fork could share.
        client = httpx.AsyncClient(verify=_tls(), trust_env=not self._direct, follow_redirects=False)
        try:
            async with client:
                response = await client.request(
                    request.method,
                    self._url + request.path,
                    content=request.body,
                    params=request.query,
                    headers={**self._headers, **request.headers},
                    timeout=httpx.Timeout(_TIMEOUT_SECONDS, read=_TIMEOUT_SECONDS + request.query.get("wait", 0)),
                )
        except httpx.LocalProtocolError:
            raise GateError("a header of the request to toolgate is not valid") from None
        except httpx.RequestError as error:
            raise _Unavailable(f"no answer from toolgate at {self._url}: {error!r}") from None
        if not response.is_success:
            raise _refusal(response)
        try:
            return shape.model_validate(response.json())
        except ValueError:
            raise GateError(f"the answer from {self._url} is not one of toolgate's", response.status_code) from None


def encode(body: object, default: Callable[[Any], object] | None = None) -> bytes:
    return json.dumps(body, ensure_ascii=False, allow_nan=False, default=default).encode(errors="replace")


def _refusal(response: httpx.Response) -> GateError:
    status = response.status_code
    kind = _Unavailable if status in _RETRIED_STATUSES else GateError
    try:
        problem = _Problem.model_validate_json(response.content)
    except ValidationError:
        return kind(f"toolgate's address answered {status} {response.reason_phrase}", status)
    return kind(f"toolgate answered {status} {problem.code}: {problem.detail}", status, problem.code)


def _trim(setting: str) -> str:
    return setting.removeprefix("\ufeff").strip()


def _host(address: str) -> str:
    # The address is not quoted, since it may hold a password.
    fault = ValueError("toolgate's address must look like http://127.0.0.1:8470, with no password or query")
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        raise fault from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise fault
    return url.host


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()
