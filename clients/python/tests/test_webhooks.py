"""The helpers for executors."""

import asyncio
import base64

import pytest
from support import Stub, wait_until

from toolgate import Callback, GateError, SignatureError, verify

pytestmark = pytest.mark.anyio

SECRET = "whsec_" + base64.b64encode(b"the secret of the tests' executor").decode()


@pytest.fixture
def received(server):
    """The one request that the executor of a long call has received, and answered with 202."""
    requests = []
    with Stub(lambda request: requests.append(request) or (202, {})) as executor:
        server.register("export", executor={"url": executor.url, "secret": SECRET, "completion": "callback"})
        call = {"name": "export", "arguments": {"city": "Tromsø"}, "context": {"user": "u_1"}}
        server.request("agent", "POST", "/v1/calls", call)
        yield requests[0]


def test_only_what_the_gate_signed_is_read(received):
    delivery = verify(received.body, received.headers, SECRET + "\n")
    assert (delivery.name, delivery.arguments, delivery.context) == ("export", {"city": "Tromsø"}, {"user": "u_1"})
    assert delivery.callback.token not in repr(delivery)

    for body, headers, secret in [
        (received.body.replace(b"u_1", b"u_2"), received.headers, SECRET),
        (received.body, {}, SECRET),
        (received.body, received.headers, "whsec_" + "A" * 32),
    ]:
        with pytest.raises(SignatureError):
            verify(body, headers, secret)


async def test_a_stored_callback_waits_for_the_gate(server, received, caplog):
    stored = verify(received.body, received.headers, SECRET).callback.model_dump_json()
    server.kill()
    reporting = asyncio.create_task(Callback.model_validate_json(stored).report_async({"rows": 3}))
    await asyncio.to_thread(wait_until, lambda: "trying again" in caplog.text, "the first attempt")
    server.start()
    assert (await reporting).status == "succeeded"
    assert server.calls()[0]["output"] == {"rows": 3}


def test_the_first_result_stands(server, received):
    callback = verify(received.body, received.headers, SECRET).callback
    assert callback.report("The disk is full.", ok=False).status == "failed"
    with pytest.raises(GateError, match="ALREADY_ENDED"):
        callback.report("Done after all.")
    assert "The disk is full." in server.calls()[0]["content"]
