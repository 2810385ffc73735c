"""One key asks for too much. The gate must stay under 512 MiB, and another key's small calls under 250 ms at p99."""

import http.client
import json
import multiprocessing
import os
import resource
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Event
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from servers import Server, executor, gate, heading, row
from workloads import SCHEMA, SMALL, call, compact

MIB = 1024 * 1024
MOST_MIB, MOST_P99_MS = 512, 250
LARGE = {"text": "a" * (8 * MIB - 100)}
GREEDY = {"Authorization": "Bearer greedy", "Content-Type": "application/json"}
HOUR = {"timeout_ms": 3_600_000}


def ask(server: Server, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    """As the greedy key. Only the first MiB of the answer is kept."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)
    try:
        connection.request(method, path, body, GREEDY)
        response = connection.getresponse()
        start = response.read(MIB)
        while response.read(MIB):
            pass
        return response.status, start
    finally:
        connection.close()


def at_once(server: Server, count: int, method: str, path: str, body: bytes | None = None) -> str:
    with ThreadPoolExecutor(count) as pool:
        statuses = Counter(pool.map(lambda _: ask(server, method, path, body)[0], range(count)))
    return ", ".join(f"{number} with {status}" for status, number in sorted(statuses.items()))


def leave_waiting(server: Server, sockets: ExitStack, method: str, path: str, body: bytes | None = None) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)
    sockets.callback(connection.close)
    connection.request(method, f"{path}?wait=300", body, GREEDY)


def turn(*names: str) -> bytes:
    return compact({"calls": [{"name": name} for name in names]}).encode()


class LargeReplies(BaseHTTPRequestHandler):
    """A webhook executor, and at `/mcp` an MCP server, that answers each call with 8 MiB."""

    text = b"r" * (8 * MIB - 200)

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        parts = self.rpc(message) if self.path == "/mcp" else [b'"', self.text, b'"']
        self.send_response(200 if parts else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(sum(map(len, parts))))
        self.end_headers()
        for part in parts:
            self.wfile.write(part)

    def rpc(self, message: dict[str, Any]) -> list[bytes]:
        if "id" not in message:
            return []
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "serverInfo": {"name": "", "version": ""},
            },
            "tools/list": {"tools": [{"name": "fetch", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "TEXT"}]},
        }
        result = results.get(message["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        before, text, after = compact({"jsonrpc": "2.0", "id": message["id"], **answer}).encode().partition(b"TEXT")
        return [before, self.text if text else b"", after]

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def large_replies() -> Iterator[str]:
    ThreadingHTTPServer.request_queue_size = 256
    with ThreadingHTTPServer(("127.0.0.1", 0), LargeReplies) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}"
        listener.shutdown()


# Each sets the gate up, and returns the load. That returns what the greedy key was answered.
Load = Callable[[], str]


def long_polls(server: Server, _: str) -> Load:
    server.register("guarded", approval=HOUR)
    held = json.loads(ask(server, "POST", "/v1/calls", call(LARGE, "guarded"))[1])
    return lambda: at_once(server, 200, "GET", f"/v1/calls/{held['id']}?wait=5")


def uploads(server: Server, _: str) -> Load:
    server.register("guarded", approval=HOUR)
    body = call(LARGE, "guarded")
    return lambda: at_once(server, 200, "POST", "/v1/calls", body)


def waiting_uploads(server: Server, _: str) -> Load:
    server.register("guarded", approval=HOUR)
    body = call({"text": "a" * (MIB // 4)}, "guarded")

    def load() -> str:
        with ExitStack() as sockets:
            for _ in range(4000):
                leave_waiting(server, sockets, "POST", "/v1/calls", body)
            # On a slow disk, some are refused for want of room and are never held.
            deadline = time.monotonic() + 60
            while (held := server.ask("GET", "/v1/inbox")["held"]) < 4000 and time.monotonic() < deadline:
                time.sleep(0.5)
        return "none yet" if held == 4000 else f"only {held} held"

    return load


def batch_of(name: str) -> Callable[[Server, str], Load]:
    def prepare(server: Server, url: str) -> Load:
        server.register("read", executor={"url": url})
        server.ask("GET", "/v1/tools")

        def load() -> str:
            answered = at_once(server, 1, "POST", "/v1/batches", turn(*[name] * 128))
            series = [line for line in server.send("GET", "/metrics")[1].decode().splitlines() if name in line]
            if not any(
                line.startswith("toolgate_calls_total") and "succeeded" in line and line.endswith(" 128")
                for line in series
            ):
                raise RuntimeError(f"not every call succeeded: {series}")
            return answered

        return load

    return prepare


def many_batches(server: Server, _: str) -> Load:
    server.register("guarded", approval=HOUR)
    return lambda: at_once(server, 1000, "POST", "/v1/batches", turn(*["guarded"] * 128))


def listings(server: Server, url: str) -> Load:
    tools = [{"name": f"tool_{n}", "parameters": {**SCHEMA, "maxProperties": 10 + n}} for n in range(10_000)]
    server.ask("POST", "/v1/tools", compact({"tools": tools, "defaults": {"executor": {"url": url}}}).encode())
    return lambda: at_once(server, 16, "POST", "/mcp", b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}')


def slow_schemas(server: Server, _: str) -> Load:
    body = compact({"schema": {"items": {"pattern": "^(a+)+(?=b)\\1$"}}, "instance": ["a" * 60] * 5000}).encode()
    return lambda: at_once(server, 200, "POST", "/v1/schemas/validate", body)


LOADS = [
    ("200 long polls on one held 8 MiB call", "", long_polls),
    ("200 uploads of 8 MiB, 199 over the key's rate limit", "rate_limit = { calls = 1, per_ms = 3_600_000 }", uploads),
    ("200 uploads of 8 MiB, with no rate limit", "", uploads),
    ("4,000 uploads of 256 KiB that then wait for a person", "", waiting_uploads),
    ("a batch of 128 calls, each answered with 8 MiB", "", batch_of("read")),
    ("the same from an MCP server", "[upstreams.large]\nurl = '{url}/mcp'", batch_of("large_fetch")),
    ("1,000 batches of 128 small calls", "", many_batches),
    ("16 MCP listings of 10,000 tools", "", listings),
    ("200 slow requests to `/v1/schemas/validate`", "", slow_schemas),
]


@contextmanager
def gate_with_greedy_key(settings: str = "") -> Iterator[tuple[Server, Path]]:
    with TemporaryDirectory() as folder, executor() as url:
        Path(folder, "toolgate.toml").write_text(f"[keys.greedy]\nrole = 'agent'\ntoken = 'greedy'\n{settings}")
        with gate(url, folder, TOOLGATE_CONFIG="toolgate.toml") as server:
            yield server, Path(folder)


def small_calls(server: Server, is_over: Event, results: SimpleQueue[float]) -> None:
    """Gives the p99, in ms, of calls that are recorded and sent."""
    times: list[float] = []
    while not (times and is_over.is_set()):
        started = time.monotonic()
        status, text = server.send("POST", "/v1/calls", call(SMALL), **{"Idempotency-Key": str(started)})
        if status != 200 or not json.loads(text)["ok"]:
            raise RuntimeError(f"a small call failed: {status} {text!r}")
        times.append(time.monotonic() - started)
        time.sleep(0.005)
    results.put(sorted(times)[len(times) * 99 // 100] * 1000)


def small_calls_during(server: Server, load: Load) -> tuple[str, float, float]:
    """What `load` returns, its seconds, and that p99. It is timed in a process apart from the load's threads."""
    is_over = multiprocessing.Event()
    results: SimpleQueue[float] = multiprocessing.SimpleQueue()
    other_key = multiprocessing.Process(target=small_calls, args=(server, is_over, results), daemon=True)
    other_key.start()
    began = time.monotonic()
    answers, seconds = load(), time.monotonic() - began
    is_over.set()
    other_key.join()
    if other_key.exitcode:
        raise RuntimeError("the other key's calls failed")
    return answers, seconds, results.get()


def memory() -> bool:
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    heading("load from one key", "its answers", "seconds", "peak MiB", "MiB on disk", "another key's p99, ms")
    met = True
    for name, settings, prepare in LOADS:
        with large_replies() as url, gate_with_greedy_key(settings.replace("{url}", url)) as (server, folder):
            answers, seconds, p99 = small_calls_during(server, prepare(server, url))
            peak = server.megabytes("VmHWM") * 1e6 / MIB
            disk = sum(file.stat().st_size for file in folder.iterdir()) / MIB
            row(name, answers, f"{seconds:.1f}", f"{peak:,.0f}", f"{disk:,.0f}", f"{p99:,.0f}")
            met &= peak < MOST_MIB and p99 < MOST_P99_MS
    return met


def seconds_to_end(server: Server, path: str, body: bytes) -> float:
    started = time.monotonic()
    if server.send("POST", f"{path}?wait=100", body)[0] != 200:
        raise RuntimeError(f"{path} did not end")
    return time.monotonic() - started


def share_of_a_core(server: Server, seconds: int = 10) -> float:
    def ticks() -> int:
        return sum(map(int, Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]))

    before = ticks()
    time.sleep(seconds)
    return (ticks() - before) / os.sysconf("SC_CLK_TCK") / seconds


def backlogs() -> bool:
    heading("one key's backlog", "another key, or the gate", "", "bar")
    with gate_with_greedy_key() as (server, _), socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        server.register("busy", executor={"url": url, "timeout_ms": 60_000}, max_in_flight=1)
        for _ in range(24):
            ask(server, "POST", "/v1/batches?wait=0", turn(*["busy"] * 128))
        server.register(
            "in_order",
            executor=server.ask("GET", "/v1/tools/create_file")["executor"] | {"secret": None},
            sequential=True,
        )
        queued = max(seconds_to_end(server, "/v1/batches", turn(*["in_order"] * 8)) for _ in range(20))
        row(
            "3,072 calls queued for one tool",
            "the slowest of 20 batches of 8 to an idle tool",
            f"{queued * 1000:,.0f} ms",
            "250 ms",
        )

    with gate_with_greedy_key() as (server, _):
        server.register("brief", approval={"timeout_ms": 1000})
        deadline = time.monotonic() + 30
        for _ in range(782):
            server.register("guarded", approval={"timeout_ms": max(1, int((deadline - time.monotonic()) * 1000))})
            ask(server, "POST", "/v1/batches", turn(*["guarded"] * 128))
        time.sleep(max(0, deadline - time.monotonic() - 0.5))
        late = max(seconds_to_end(server, "/v1/calls", call({}, "brief")) - 1 for _ in range(3))
        row(
            "100,096 held calls that expire at once",
            "a hold ends after its deadline by",
            f"{late * 1000:,.0f} ms",
            "1 s",
        )

    with gate_with_greedy_key() as (server, _), ExitStack() as sockets:
        row("none", "idle, of a core", f"{share_of_a_core(server):.1%}", "")
        server.register("guarded", approval=HOUR, sequential=True)
        server.register("next", executor={"url": "http://127.0.0.1:9"})
        for _ in range(400):
            batch = json.loads(ask(server, "POST", "/v1/batches", turn("guarded", *["next"] * 127))[1])
            leave_waiting(server, sockets, "GET", f"/v1/batches/{batch['id']}")
        time.sleep(1)
        idle = share_of_a_core(server, 40)
        row("400 batches of 128 behind a held call, each with a waiter", "idle, of a core", f"{idle:.1%}", "2%")
    return queued < 0.25 and late < 1 and idle < 0.02
