"""toolgate beside what a user would write instead, and on PostgreSQL beside an earlier build."""

import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from issuer import Issuer, issuer
from ratios import Comparison, Method, Side, Work, latency
from servers import TOOLGATE, Server, executor, gate, heading, peer, require_success, row
from workloads import INVALID, SMALL, call, compact, completion, mcp_call, with_edits, with_text

# The executor's output, which only a call that ran can have.
OUTPUT = b'{"done":true}'
MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}
CALL = Work("/v1/calls", call(SMALL), OUTPUT, runs_tool=True)
TURN = Work("/v1/batches?format=openai", completion(SMALL), OUTPUT, runs_tool=True)
MCP_CALL = Work("/mcp", mcp_call(SMALL), OUTPUT, runs_tool=True, headers=MCP_HEADERS)


def validation(arguments: object, verdict: bytes = b'"ok":true') -> Work:
    return Work("/v1/validate", call(arguments), verdict)


VALIDATIONS = [
    ("small valid call", 2.5, validation(SMALL)),
    ("small invalid call, explained", 2.0, validation(INVALID, b'"code":"VALIDATION_ERROR"')),
    ("16 kB, 200 objects", 1.8, validation(with_edits(200))),
    ("one 70 kB string", 4.0, validation(with_text(70_000))),
]


def beside_peer(name: str, bar: float | None, work: Work) -> Comparison:
    return Comparison(name, bar, Side(gate, work), Side(peer, work))


def with_jwt(provider: Issuer, name: str, bar: float, work: Work) -> Comparison:
    """The peer gets the same request, and ignores its token."""
    work = replace(work, headers={"Authorization": f"Bearer {provider.token}"})
    trusting = partial(gate, TOOLGATE_CONFIG=provider.config_file)
    return Comparison(f"{name}, with a JWT", bar, Side(trusting, work), Side(peer, work))


def throughput(method: Method) -> bool:
    """Whether every bar was met."""
    recording_once = partial(gate, tool={"idempotent": True, "record_once": True})
    with issuer() as provider:
        validations = [
            *(beside_peer(*it) for it in VALIDATIONS),
            *(with_jwt(provider, *it) for it in VALIDATIONS),
            beside_peer("small call, `arguments` as text", None, validation(compact(SMALL))),
            beside_peer("200 objects, `arguments` as text", 1.8, validation(compact(with_edits(200)))),
        ]
        routes = [
            beside_peer("`/v1/calls`, recorded before sending", 1.2, CALL),
            Comparison("`/v1/calls`, with `record_once`", 1.8, Side(recording_once, CALL), Side(peer, CALL)),
            Comparison(
                "`/mcp`, against the official SDK",
                2.0,
                Side(gate, MCP_CALL),
                Side(partial(peer, script="mcp.js"), MCP_CALL),
            ),
            beside_peer("`/healthz`", None, Work("/healthz", None, b"ok")),
        ]
        turn = Comparison("an OpenAI turn with one call", 0.85, Side(gate, TURN), Side(gate, CALL))
        met = [
            method.table("`/v1/validate`", "peer", validations),
            method.table("route", "peer", routes),
            method.table("`/v1/batches`", "its `/v1/calls`", [turn]),
        ]
    return all(met)


def single_client(seconds: int) -> None:
    with executor() as url, gate(url) as ours, peer(url) as theirs:
        heading("one client", "p50 / p99, ms")
        ways = [
            ("the executor, directly", Server(urlsplit(url).port or 0, 0), "/"),
            ("toolgate, `/v1/validate`", ours, "/v1/validate"),
            ("toolgate, `/v1/calls`", ours, "/v1/calls"),
            ("the peer, forwarding", theirs, "/v1/calls"),
        ]
        for name, server, path in ways:
            row(name, latency([server.load(path, call(SMALL), seconds, connections=1)]))
        require_success(ours)


@contextmanager
def on_new_database(server_url: str, binary: Path = TOOLGATE, replicas: int = 1) -> Iterator[Side]:
    name = f"toolgate_bench_{secrets.token_hex(4)}"
    url = urlsplit(server_url)._replace(path=f"/{name}").geturl()
    subprocess.run(["psql", server_url, "-qc", f"CREATE DATABASE {name}"], check=True)
    try:
        yield Side(partial(gate, binary=binary, TOOLGATE_DATABASE_URL=url), CALL, replicas)
    finally:
        subprocess.run(["psql", server_url, "-qc", f"DROP DATABASE {name} WITH (FORCE)"], check=True)


def postgres(method: Method) -> bool:
    """Whether the bar was met, if it was measured."""
    url, baseline = os.environ.get("BENCH_POSTGRES_URL"), os.environ.get("BENCH_BASELINE")
    if not url:
        print("\nPostgreSQL is not measured: set BENCH_POSTGRES_URL to a local server where it may create databases.")
        return True
    title, is_met = "`/v1/calls` on PostgreSQL", True
    if baseline:
        with on_new_database(url) as ours, on_new_database(url, Path(baseline).resolve()) as theirs:
            is_met = method.table(title, "baseline", [Comparison("one gate", 2.0, ours, theirs)])
    else:
        print("\nNo earlier build is measured on PostgreSQL: set BENCH_BASELINE to its binary.")
    with on_new_database(url, replicas=2) as two, on_new_database(url) as one:
        method.table(title, "one gate", [Comparison("two replicas", None, two, one)])
    return is_met
