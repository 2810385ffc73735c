"""Memory, and the cost of a call as the gate fills up."""

import resource
import socket
import tempfile
import time
from contextlib import ExitStack
from statistics import median

from servers import TOKEN, Server, count_calls, executor, gate, heading, require_success, row
from workloads import SCHEMA, SMALL, call, compact, with_text


def footprint(seconds: int) -> None:
    heading("footprint", "")
    starts = []
    for _ in range(5):
        with gate() as server:
            starts.append((server.ready_ms, server.megabytes(), server.megabytes("RssAnon")))
    ready_ms, resident, own = map(median, zip(*starts, strict=True))
    row("from start to ready, with a new database", f"{ready_ms:.0f} ms")
    row("idle", f"{resident:.0f} MB")
    row("of that, not the mapped files of its code", f"{own:.0f} MB")
    for path in ("/v1/validate", "/v1/calls"):
        with executor() as url, gate(url) as server:
            server.load(path, call(SMALL), seconds)
            row(f"peak under small calls to `{path}`", f"{server.megabytes('VmHWM'):.0f} MB")


def milliseconds(server: Server, path: str) -> float:
    started = time.monotonic()
    server.ask("GET", path)
    return (time.monotonic() - started) * 1000


def growth(seconds: int) -> None:
    """Each row adds to the rows before it."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory() as folder, executor() as url:
        with gate(url, folder) as server, ExitStack() as sockets:

            def measure(name: str) -> None:
                rates = [
                    f"{server.load(path, call(SMALL), seconds).rate:,.0f}" for path in ("/v1/validate", "/v1/calls")
                ]
                row(name, *rates, f"{server.megabytes():.0f}")

            heading("the gate holds", "`/v1/validate`, req/s", "`/v1/calls`, req/s", "MB")
            measure("one tool")
            tools = [{"name": f"tool_{n}", "parameters": {**SCHEMA, "maxProperties": 10 + n}} for n in range(10_000)]
            server.ask("POST", "/v1/tools", compact({"tools": tools}).encode())
            measure("10,000 tools, each with its own compiled schema")
            server.register("guarded", parameters=SCHEMA, approval={"timeout_ms": 3_600_000})
            held = [server.ask("POST", "/v1/calls", call(SMALL, "guarded"))["id"] for _ in range(10_000)]
            measure("and 10,000 held calls")
            for id in held[:1000]:
                waiter = sockets.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                headers = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}"
                waiter.sendall(f"GET /v1/calls/{id}?wait=300 HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            measure("and 1,000 long polls")
            for _ in range(100):
                if count_calls(server, "succeeded") + count_calls(server, "cleared") >= 1_000_000:
                    break
                server.load("/v1/calls", call(SMALL, "tool_0"), 5, connections=256)
            measure(f"and {count_calls(server, 'succeeded') + count_calls(server, 'cleared'):,} stored calls")
            require_success(server)

            heading("with all that, from one agent", "ms")
            for query in (
                "calls",
                "calls?name=guarded",
                "calls?status=failed",
                "calls?status=cleared&name=guarded",
                "approvals",
            ):
                row(f"`GET /v1/{query}`", f"{median(milliseconds(server, f'/v1/{query}') for _ in range(5)):.1f}")
        with gate(folder=folder) as server:
            row("from start to ready", f"{server.ready_ms:.0f}")

    with executor() as url, gate(url) as server:
        heading("arguments, one client", "`/v1/validate`, ms", "`/v1/calls`, ms")
        for size in (10_000, 100_000, 1_000_000):
            loads = (
                server.load(path, call(with_text(size)), 1, connections=1) for path in ("/v1/validate", "/v1/calls")
            )
            row(f"{size // 1000:,} kB", *(f"{load.p50_us / 1000:.2f}" for load in loads))


def soak(minutes: int) -> None:
    """Valid, invalid, held, expiring and purged calls, for ten minutes."""
    with executor() as url, gate(url, TOOLGATE_RETENTION_MS="30000") as server:
        server.register("guarded", parameters=SCHEMA, approval={"timeout_ms": 1000})
        mix = [
            ("/v1/validate", call(SMALL), 10),
            ("/v1/validate", call({"path": 1, "contnet": ""}), 10),
            ("/v1/calls", call(SMALL), 20),
            ("/v1/calls", call(SMALL, "no_such_tool"), 10),
            ("/v1/calls?wait=5", call(SMALL, "guarded"), 10),
        ]
        heading("soak, minute", "requests so far", "MB")
        requests = 0
        for minute in range(1, minutes + 1):
            requests += sum(server.load(path, body, seconds).requests for path, body, seconds in mix)
            row(minute, f"{requests:,}", f"{server.megabytes():.0f}")
