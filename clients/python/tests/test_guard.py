"""The decorator."""

import asyncio
import math
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, SecretStr
from support import EDITED, LARGE, NOTE, SMALL

from toolgate import Gate, GateError, Rejected

pytestmark = pytest.mark.anyio


class Card(BaseModel):
    expires: date


@dataclass
class Receipt:
    day: date


class Unprintable:
    def __repr__(self):
        raise RuntimeError


def refund(order: str, amount: Annotated[int, Field(le=100)], to: Literal["card", "bank"] = "card") -> str:
    return f"{amount} to {to}"


def test_the_signature_is_the_schema(gate, server):
    guarded = gate.guard(refund)
    assert guarded("A-1", amount=5) == "5 to card"
    with pytest.raises(Rejected) as rejection:
        guarded(amount=500, to="cash", hurry=True)

    assert rejection.value.call.error.code == "VALIDATION_ERROR"
    for fault in ("order", "/amount: must be <= 100", "/to", "hurry"):
        assert fault in str(rejection.value)
    assert server.outcomes() == ["succeeded", "VALIDATION_ERROR"]


async def test_an_edit_is_converted_and_other_arguments_are_the_callers_own(gate, server):
    @gate.guard(on_edit=lambda result, note: (*result, note))
    async def refund(amount: int, card: "Card", password: SecretStr, log: list[str]):
        log.append(password.get_secret_value())
        return amount, card

    log = []
    running = asyncio.create_task(refund(90, Card(expires=date(2030, 1, 1)), SecretStr("open sesame"), log))
    [held] = await asyncio.to_thread(server.held)
    assert "sesame" not in str(held)
    edit = held["arguments"] | {"card": {"expires": "2031-01-01"}}
    amount, card, note = await server.deciding(running, "approve", arguments=edit)
    assert (amount, card, log) == (90, Card(expires=date(2031, 1, 1)), ["open sesame"])
    assert NOTE in note


async def test_text_gets_the_note_of_an_edit(gate, server):
    running = asyncio.to_thread(gate.guard(refund), **LARGE, to="bank")
    assert (await server.deciding(running, "approve", arguments=EDITED)).startswith(f"60 to card\n({NOTE}")


async def test_an_argument_that_changes_during_the_wait_runs_as_it_was_approved(gate, server):
    orders = ["A-1"]
    running = asyncio.create_task(
        asyncio.to_thread(gate.guard(lambda amount, orders: orders, name="refund"), 90, orders)
    )
    await asyncio.to_thread(server.held)
    orders.append("A-2")
    assert await server.deciding(running, "approve") == ["A-1"]


def test_methods_hidden_parameters_and_every_kind_of_parameter(gate, server):
    user = ContextVar("user")

    class Shop:
        @gate.guard(name="shop.find", hidden=["database"], context=lambda: {"user": user.get(), "session": None})
        def find(self, first: int, /, *more: int, database: Unprintable, **options):
            return self, first, more, database, options

    shop, database = Shop(), Unprintable()
    user.set(17)
    assert shop.find(1, 2, 3, database=database, schema="x") == (shop, 1, (2, 3), database, {"schema": "x"})
    [call] = server.calls()
    assert (call["name"], call["context"]) == ("shop.find", {"user": "17"})
    assert call["arguments"] == {"first": 1, "more": [2, 3], "schema": "x"}


def test_what_cannot_be_guarded_is_refused_at_once(gate):
    def stream():
        yield

    def query(database: Unprintable):
        pass

    with pytest.raises(TypeError, match="generator"):
        gate.guard(stream)
    with pytest.raises(TypeError, match="hidden"):
        gate.guard(query)
    with pytest.raises(TypeError, match="no parameter databse"):
        gate.guard(hidden=["databse"])(query)


def test_a_generator_behind_another_function_is_not_reported_as_done(gate, server):
    def rows():
        yield 1

    with pytest.raises(TypeError, match="generator"):
        gate.guard(lambda: rows(), name="rows")()
    assert server.calls()[0]["status"] == "failed"


def test_an_exception_is_reported_and_raised(gate, server):
    with pytest.raises(StopIteration):
        gate.guard(lambda: next(iter([])), name="take")()
    assert "StopIteration" in server.calls()[0]["content"]


@pytest.mark.parametrize(
    ("make", "reported"),
    [
        (lambda: [Receipt(date(2030, 1, 1)), Card(expires=date(2031, 1, 1))], '"}, {"expires": "2031-01-01"}'),
        (lambda: {"rate": math.nan}, "nan"),
        (lambda: {(1, 2): b"\xff"}, "(1, 2)"),
        (lambda: "half \ud83d", "half ?"),
        (lambda: "x" * 9_000_000, "left out"),
        (Unprintable, "left out"),
    ],
)
def test_an_odd_output_is_returned_and_reported(gate, server, make, reported):
    output = make()
    assert gate.guard(lambda: output, name="odd")() is output
    server.expect("succeeded")
    assert reported in server.calls()[0]["content"]


def test_an_iterator_is_not_used_up(gate):
    assert list(gate.guard(lambda: iter([1, 2]), name="rows")()) == [1, 2]


def test_an_output_over_the_gates_own_limit_is_left_out(gate, server):
    server.restart("limits.request_bytes = 4096")
    assert gate.guard(lambda: "x" * 5000, name="long")() == "x" * 5000
    server.expect("succeeded")
    assert "left out" in server.calls()[0]["content"]


def test_a_key_without_own_tools_is_told_so(server):
    with pytest.raises(GateError, match="own_tools") as error:
        Gate(server.url, server.keys["plain"]).guard(refund)(**SMALL)
    assert (error.value.status, error.value.code) == (403, "FORBIDDEN")


async def test_an_edit_cannot_put_a_mask_in_the_place_of_a_secret(gate, server):
    class Account(BaseModel):
        pin: SecretStr
        note: str = ""

    ran = []

    def refund(amount: int, account: Account):
        ran.append((amount, account.pin.get_secret_value()))

    def running():
        return asyncio.to_thread(gate.guard(refund), 90, Account(pin="1234"))

    shown = {"pin": "**********", "note": ""}
    with pytest.raises(ValueError, match="nothing ran: account"):
        await server.deciding(running(), "approve", arguments={"amount": 90, "account": shown | {"note": "x"}})
    await server.deciding(running(), "approve", arguments={"amount": 60, "account": shown})
    assert ran == [(60, "1234")]
    server.expect("EXECUTION_FAILURE", "succeeded")


def test_a_coroutine_is_not_reported_as_a_result(gate, server):
    async def refund(amount: int):
        raise AssertionError

    with pytest.raises(TypeError, match="async def"):
        gate.guard(staticmethod(refund))(1)
    server.expect("EXECUTION_FAILURE")


def test_no_annotation_is_silently_ignored(gate):
    def limited(amount: int = Field(5, le=10)):
        pass

    def aliased(order_id: Annotated[str, Field(alias="orderId")]):
        pass

    def counts(**counts: int):
        return counts

    for function, cause in [(limited, "Annotated"), (aliased, "order_id cannot have an alias")]:
        with pytest.raises(TypeError, match=cause):
            gate.guard(function)
    assert gate.guard(counts)(a=1) == {"a": 1}
    with pytest.raises(Rejected, match="/a: must be integer"):
        gate.guard(counts)(a="one")
