"""Hard input: each case must get a clear answer in under 2 s and 500 MB, while small calls go on."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from servers import Server, gate, heading, row
from workloads import SCHEMA, SMALL, call, compact

MOST_SECONDS, MOST_MEGABYTES = 2, 500


def holding(schema: Any) -> dict[str, Any]:
    return {"type": "object", "properties": {"a": schema}}


def doubling(times: int) -> dict[str, Any]:
    levels: dict[str, Any] = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(times)}
    return {"$defs": levels | {f"d{times}": {"type": "string"}}, **holding({"$ref": "#/$defs/d0"})}


def repeated(item: str, count: int) -> str:
    return f"[{','.join([item] * count)}]"


STRINGS = {"type": "array", "items": {"type": "string"}}
NULL = {"type": "null"}
# A name, a tool's schema, and the JSON text of the argument `a`; None declares a 900 MB body.
CASES: list[tuple[str, Any, str | None]] = [
    ("a million wrong items", holding(STRINGS), repeated("1", 1_000_000)),
    (
        "a million wrong items of a union",
        holding({"items": {"anyOf": [{"type": "string"}, NULL]}}),
        repeated("1", 1_000_000),
    ),
    ("four million wrong items in an optional list", holding({"anyOf": [STRINGS, NULL]}), repeated("1", 4_000_000)),
    ("100,000 open brackets", holding({}), compact("[" * 100_000)),
    ("100,000 nested lists", holding({}), "[" * 100_000 + "]" * 100_000),
    ("a backtracking pattern", holding({"pattern": "^(a+)+(?=b)\\1$"}), compact("a" * 60)),
    (
        "that pattern on 10,000 strings",
        holding({"items": {"pattern": "^(a+)+(?=b)\\1$"}}),
        repeated(compact("a" * 60), 10_000),
    ),
    ("a lookahead on 100 kB", holding({"pattern": "(?=a*b)c"}), compact("a" * 100_000)),
    ("references that double forty times", doubling(40), "1"),
    ("1,000 huge exponents against `multipleOf`", holding({"items": {"multipleOf": 0.01}}), repeated("3e9990", 1000)),
    (
        "10,000 long integers against `uniqueItems`",
        holding({"uniqueItems": True}),
        compact([10**30 + n for n in range(10_000)]),
    ),
    ("a declared 900 MB body", holding({}), None),
]


def attempt(server: Server, schema: Any, argument: str | None) -> tuple[str, float]:
    started = time.monotonic()
    status, text = server.send("PUT", "/v1/tools/hard", compact({"parameters": schema}).encode())
    if status < 300 and argument is None:
        status, text = server.send("POST", "/v1/validate", None, **{"Content-Length": str(900 * 10**6)})
    elif status < 300:
        # Open brackets are not JSON, so they come as `arguments` text, the way a model sends them.
        arguments = argument if argument and argument.startswith('"[') else f'{{"a":{argument}}}'
        status, text = server.send("POST", "/v1/validate", f'{{"name":"hard","arguments":{arguments}}}'.encode())
    answer = json.loads(text)
    code = answer.get("code") or answer.get("error", {}).get("code") or "valid"
    return f"{status} `{code}`", time.monotonic() - started


def limits() -> bool:
    """Whether every case stayed within the bounds."""
    heading("input", "answer", "seconds", "peak MB", "slowest small call meanwhile, ms")
    met = True
    for name, schema, argument in CASES:
        with gate() as server, ThreadPoolExecutor() as pool:
            server.register("create_file", parameters=SCHEMA)
            hard, slowest = pool.submit(attempt, server, schema, argument), 0.0
            while not (slowest and hard.done()):
                started = time.monotonic()
                server.ask("POST", "/v1/validate", call(SMALL))
                slowest = max(slowest, time.monotonic() - started)
                time.sleep(0.005)
            (answer, seconds), megabytes = hard.result(), server.megabytes("VmHWM")
            row(name, answer, f"{seconds:.2f}", f"{megabytes:.0f}", f"{slowest * 1000:.0f}")
            met &= seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES and not answer.startswith("5")
    return met
