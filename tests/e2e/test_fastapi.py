"""A real FastAPI service behind the gate, from its own document."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import uvicorn

import shop_service
from conftest import free_port, wait_until
from test_mcp_clients import python_client

ORDER = {"id": 9007199254740993, "lines": [{"sku": "a", "quantity": 1, "parts": [{"sku": "b", "quantity": 2}]}]}


@pytest.fixture(scope="module")
def shop_url():
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(shop_service.app, host="127.0.0.1", port=port, log_level="warning"))
    thread = threading.Thread(target=server.run)
    thread.start()
    wait_until(lambda: server.started, "the shop")
    yield f"http://127.0.0.1:{port}"
    server.should_exit = True
    thread.join()


@pytest.fixture
def gate(start_gate, shop_url, tmp_path):
    shop_service.orders.clear()
    document = tmp_path / "shop.json"
    document.write_bytes(httpx.get(f"{shop_url}/openapi.json", trust_env=False).content)
    config = f"""
        [apis.shop]
        document = "{document}"
        base_url = "{shop_url}"
        headers.X-Api-Key = {{ env = "SHOP_KEY" }}
        filter.deny = ["delete_lines*"]
        tools.delete_order_orders__id__delete.approval = {{}}
    """
    return start_gate(config, SHOP_KEY=shop_service.KEY)


def name_of(gate, function):
    """FastAPI's ids go on with the path and the method."""
    (name,) = (it["name"] for it in gate.agent.get("/v1/tools").json()["tools"] if f"shop_{function}_" in it["name"])
    return name


def call(gate, function, **arguments):
    return gate.agent.post("/v1/calls", json={"name": name_of(gate, function), "arguments": arguments}).json()


def test_the_service_reads_what_the_model_wrote(gate):
    saved = call(gate, "put_order", id="a b?#%é", body=ORDER)["output"]
    assert (saved["key"], saved["order"]["id"]) == ("a b?#%é", ORDER["id"])
    found = call(gate, "list_orders", sku=["x,y", "z&"], sort="desc", theme="dark", **{"x-region": "eu"})
    assert found["output"] == {
        "keys": ["a b?#%é"],
        "sku": ["x,y", "z&"],
        "sort": "desc",
        "region": "eu",
        "theme": "dark",
    }
    assert call(gate, "list_orders", sku=None)["output"]["sku"] is None
    assert call(gate, "add_up", body=[1, 2])["output"] == 3
    form = {"email": "a+b@example.com", "topics": ["x y", "é"]}
    assert call(gate, "subscribe", body=form)["output"] == form
    assert call(gate, "review", body={"text": "é\r\n--"})["output"] == {"text": "é\r\n--", "has_photo": False}
    assert "shop_upload_photos_post (POST /photos) is skipped: it uploads a file" in gate.log()


def test_the_model_is_told_what_went_wrong(gate):
    wrong = {"id": 1, "lines": [{"sku": "a", "quantity": 1, "parts": [{"sku": "b", "quantity": 0}]}]}
    assert "/body/lines/0/parts/0/quantity: must be > 0" in call(gate, "put_order", id="1", body=wrong)["content"]
    assert shop_service.orders == {}
    assert call(gate, "busy")["content"].endswith("Try again in 12 s.")


def test_a_delete_waits_for_a_person(gate):
    call(gate, "put_order", id="7", body=ORDER)
    # Starlette decodes %2F before it routes, so this would be the operation that is filtered out.
    assert call(gate, "delete_order", id="7/lines")["error"]["code"] == "VALIDATION_ERROR"
    denied, approved = (call(gate, "delete_order", id="7") for _ in range(2))
    gate.decide(denied["id"], "deny")
    assert approved["status"] == "pending_approval"
    assert shop_service.orders["7"].lines
    gate.decide(approved["id"], "approve")
    assert gate.agent.get(f"/v1/calls/{approved['id']}?wait=30").json()["status"] == "succeeded"
    assert shop_service.orders == {}


@pytest.mark.parametrize("kind", ["handshake", "stateless"])
def test_it_works_over_mcp(gate, kind):
    with python_client(kind, f"{gate.url}/mcp", gate.tokens["agent"]) as ask, ThreadPoolExecutor() as pool:
        listed = {tool["name"]: tool for tool in ask(None)["tools"]}
        put, delete = name_of(gate, "put_order"), name_of(gate, "delete_order")
        assert listed[put]["description"] == "Put Order\n\nCreates or replaces an order."
        assert list(listed[put]["inputSchema"]["$defs"]) == ["Line"]
        assert shop_service.KEY not in json.dumps(listed)
        assert ask({"name": put, "arguments": {"id": "7", "body": ORDER}})["structuredContent"]["key"] == "7"

        deleting = pool.submit(ask, {"name": delete, "arguments": {"id": "7"}})
        (held,) = gate.held()
        assert "7" in shop_service.orders
        gate.decide(held["id"], "approve")
        assert not deleting.result()["isError"]
        assert shop_service.orders == {}
