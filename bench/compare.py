"""toolgate beside Fastify and Ajv, and on PostgreSQL."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median
from urllib.parse import urlsplit

from servers import Load, Server, count_calls, executor, gate, heading, peer, row
from workloads import INVALID, SMALL, call, compact, with_edits, with_text


@dataclass
class Work:
    name: str
    path: str
    body: bytes | None
    bar: float | None = None
    is_valid: bool = True


WORK = [
    Work("small valid call", "/v1/validate", call(SMALL), 2.5),
    Work("small invalid call, explained", "/v1/validate", call(INVALID), 2.0, is_valid=False),
    Work("16 kB, 200 objects", "/v1/validate", call(with_edits(200)), 1.8),
    Work("one 70 kB string", "/v1/validate", call(with_text(70_000)), 4.0),
    Work("`/v1/calls`, recorded, against unrecorded", "/v1/calls", call(SMALL), 1.0),
    Work("small call, `arguments` as text", "/v1/validate", call(compact(SMALL))),
    Work("200 objects, `arguments` as text", "/v1/validate", call(compact(with_edits(200)))),
    Work("`/healthz`", "/healthz", None),
]


def latency(loads: list[Load]) -> str:
    return f"{median(load.p50_us for load in loads) / 1000:.2f} / {median(load.p99_us for load in loads) / 1000:.2f}"


def require_success(server: Server) -> None:
    if failed := sum(count_calls(server, status) for status in ("failed", "unknown", "rejected")):
        raise RuntimeError(f"{failed} calls did not succeed")


def throughput(seconds: int, rounds: int) -> bool:
    """Whether every bar was met."""
    met = True
    with executor() as url, gate(url) as ours, peer(url) as theirs:
        heading(
            "work", "toolgate, req/s", "peer, req/s", "ratio", "bar", "toolgate p50 / p99, ms", "peer p50 / p99, ms"
        )
        for work in WORK:
            for server in (ours, theirs):
                if work.body and server.ask("POST", work.path, work.body)["ok"] != work.is_valid:
                    raise RuntimeError(f"a wrong verdict for {work.name}")
                server.load(work.path, work.body, 2)  # Lets the peer's compiler warm up.
            pairs = [
                (ours.load(work.path, work.body, seconds), theirs.load(work.path, work.body, seconds))
                for _ in range(rounds)
            ]
            ratio = median(our.rate / their.rate for our, their in pairs)
            sides = [[our for our, _ in pairs], [their for _, their in pairs]]
            rates = (f"{median(load.rate for load in side):,.0f}" for side in sides)
            row(work.name, *rates, f"{ratio:.2f}×", f"{work.bar}×" if work.bar else "", *map(latency, sides))
            met &= ratio >= (work.bar or 0)
        require_success(ours)
    return met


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


def postgres(seconds: int) -> None:
    database = os.environ.get("BENCH_POSTGRES_URL")
    if not database:
        print("\nPostgreSQL is not measured: set BENCH_POSTGRES_URL to an empty database on this machine.")
        return
    heading("`/v1/calls` on PostgreSQL", "req/s", "p50 / p99, ms")
    for count in (1, 2):
        with executor() as url, ExitStack() as stack, ThreadPoolExecutor() as pool:
            replicas = [stack.enter_context(gate(url, TOOLGATE_DATABASE_URL=database)) for _ in range(count)]
            runs = [pool.submit(replica.load, "/v1/calls", call(SMALL), seconds, 32 // count) for replica in replicas]
            loads = [run.result() for run in runs]
            row(f"replicas: {count}", f"{sum(load.rate for load in loads):,.0f}", latency(loads))
            for replica in replicas:
                require_success(replica)
