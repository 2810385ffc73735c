"""All that an agent needs from toolgate: the tools to offer, and the answers to a turn."""

import os
from typing import Any

import httpx
from pydantic import BaseModel

URL = os.environ.get("TOOLGATE_URL", "http://127.0.0.1:8470")


def request(method: str, path: str, body: object = None, role: str = "AGENT") -> Any:
    token = os.environ.get(f"TOOLGATE_{role}_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    response = httpx.request(method, URL + path, json=body, headers=headers, timeout=60)
    if response.is_error:
        raise RuntimeError(f"toolgate answered {response.status_code}: {response.text}")
    return response.json()


def tools(format: str) -> Any:
    return request("GET", f"/v1/tools?format={format}")["tools"]


def run(format: str, turn: BaseModel) -> Any:
    """Runs a turn's calls, waiting for any approvals. No messages means that the model made no calls."""
    batch = request("POST", f"/v1/batches?format={format}", turn.model_dump(mode="json"))
    while not batch["done"]:
        batch = request("GET", f"/v1/batches/{batch['id']}?wait=30")
    for call in batch["calls"]:
        print(f"{call['name']}: {call['status']}")
    if unhandled := batch.get("unhandled"):
        raise RuntimeError(f"the turn is not a final answer: {unhandled}")
    return batch["messages"]
