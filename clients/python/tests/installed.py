"""Run by .ci/python where only the wheel is installed: the package works without any extra."""

import importlib.util
from importlib.resources import files
from pathlib import Path

from support import SMALL, Server

import toolgate

assert "site-packages" in toolgate.__file__
assert files("toolgate").joinpath("py.typed").is_file()
for extra in ("agents", "langchain", "langgraph", "pydantic_ai", "standardwebhooks"):
    assert importlib.util.find_spec(extra) is None, extra

server = Server(Path.cwd())
try:
    server.start()

    @toolgate.Gate(server.url, server.keys["agent"]).guard
    def refund(order: str, amount: int) -> str:
        return f"Refunded {amount}."

    assert refund(**SMALL) == "Refunded 5."
    assert server.outcomes() == ["succeeded"]
finally:
    server.kill()
