"""Starts the servers under test on one core, and the load on another. Everything stays on loopback."""

import http.client
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workloads import SCHEMA, compact

BENCH = Path(__file__).resolve().parent
RELEASE = Path(os.environ.get("BENCH_RELEASE_DIR", BENCH.parent / "target" / "release"))
TOOLGATE = RELEASE / "toolgate"
SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
TOKEN = "a-bearer-key-for-the-benchmark-only"
SECRET = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
CONNECTIONS = 32


@dataclass
class Load:
    requests: int
    seconds: float
    p50_us: int
    p99_us: int
    errors: int

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


@dataclass
class Server:
    port: int
    pid: int
    ready_ms: float = 0

    def send(self, method: str, path: str, body: bytes | None = None, **headers: str) -> tuple[int, bytes]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, body, HEADERS | headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def ask(self, method: str, path: str, body: bytes | None = None) -> Any:
        status, text = self.send(method, path, body)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {status} {text[:300]!r}")
        return json.loads(text)

    def register(self, name: str, **tool: Any) -> None:
        self.ask("PUT", f"/v1/tools/{name}", compact(tool).encode())

    def megabytes(self, field: str = "VmRSS") -> float:
        """Resident memory: VmRSS is the present, VmHWM the peak."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6

    def load(self, path: str, body: bytes | None, seconds: int, connections: int = CONNECTIONS, **headers: str) -> Load:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(body or b"")
            options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", str(BENCH / "request.lua")]
            options += [f"--header={name}: {value}" for name, value in (HEADERS | headers).items()]
            arguments = [f"http://127.0.0.1:{self.port}{path}", "--", *([file.name] if body else [])]
            output = subprocess.check_output(["taskset", "-c", str(LOAD_CORE), "wrk", *options, *arguments], text=True)
        load = Load(**json.loads(output.splitlines()[-1]))
        if load.errors:
            raise RuntimeError(f"{load.errors} of {load.requests} requests to {path} failed")
        return load


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(
    command: Sequence[object], core: int, port: int, probe: str, folder: str | None = None, **variables: str
) -> Iterator[Server]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("TOOLGATE_", "OTEL_"))}
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("wb") as log:
        started = time.monotonic()
        pinned = ["taskset", "-c", str(core), *map(str, command)]
        process = subprocess.Popen(pinned, cwd=folder or scratch, env=environment | variables, stdout=log, stderr=log)
        try:
            server = Server(port, process.pid)
            while not answers(server, probe):
                if process.poll() is not None or time.monotonic() > started + 30:
                    raise RuntimeError(f"{command[0]} did not start: {Path(log.name).read_text()}")
                time.sleep(0.001)
            server.ready_ms = (time.monotonic() - started) * 1000
            yield server
        finally:
            process.kill()
            process.wait()


def answers(server: Server, path: str) -> bool:
    try:
        return server.send("GET", path)[0] == 200
    except OSError:
        return False


@contextmanager
def executor() -> Iterator[str]:
    """Shares the core of the load, so that the server's core does the server's work alone."""
    port = free_port()
    with running([RELEASE / "examples" / "null_executor", f"127.0.0.1:{port}"], LOAD_CORE, port, "/"):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def gate(
    executor_url: str | None = None,
    folder: str | None = None,
    binary: Path = TOOLGATE,
    tool: dict[str, Any] | None = None,
    **variables: str,
) -> Iterator[Server]:
    """toolgate with its defaults and a bearer key; with `executor_url`, also `create_file` with the fields `tool`."""
    port = free_port()
    variables |= {"TOOLGATE_LISTEN": f"127.0.0.1:{port}", "TOOLGATE_ADMIN_TOKEN": TOKEN}
    with running([binary, "serve"], SERVER_CORE, port, "/readyz", folder, **variables) as server:
        if executor_url:
            server.register(
                "create_file", parameters=SCHEMA, executor={"url": executor_url, "secret": SECRET}, **(tool or {})
            )
        yield server


@contextmanager
def peer(executor_url: str, script: str = "server.js") -> Iterator[Server]:
    port = free_port()
    command = ["node", BENCH / "peer" / script, port, compact(SCHEMA), executor_url]
    with running(command, SERVER_CORE, port, "/healthz", NODE_ENV="production") as server:
        yield server


def count_calls(server: Server, status: str) -> int:
    """From the metrics, since a failed call is answered with 200 too."""
    lines = server.send("GET", "/metrics")[1].decode().splitlines()
    counters = (line for line in lines if line.removeprefix("toolgate_").startswith("calls_total"))
    return sum(int(line.split()[-1]) for line in counters if f'status="{status}"' in line)


def require_success(server: Server) -> None:
    if failed := sum(count_calls(server, status) for status in ("failed", "unknown", "rejected")):
        raise RuntimeError(f"{failed} calls did not succeed")


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
