"""Fixtures that run the binary named by $TOOLGATE_BIN, and a recording executor, on loopback."""

import json
import os
import random
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

TOKENS = {role: f"{role}-token-for-end-to-end-tests" for role in ("admin", "agent", "approver")}
PORTS = iter(random.sample(range(10_000, 20_000), 10_000))


def free_port():
    """Below the range that the system hands out, so that no other test takes it while its server is down."""
    for port in PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


def wait_until(condition, what, seconds=30):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def wait_for_port(process, port):
    def listening():
        assert process.poll() is None, f"{process.args} exited with {process.returncode}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listening, f"{process.args} to listen")


class Gate:
    """One server with a key per role. `admin`, `agent` and `approver` are HTTP clients that hold them."""

    tokens = TOKENS

    def __init__(self, folder, config, env, port=None):
        self.folder, self.port, self.process = folder, port or free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [Path(os.environ["TOOLGATE_BIN"]).resolve(), "serve"]
        if config is not None:
            (folder / "toolgate.toml").write_text(config)
            self.command += ["--config", folder / "toolgate.toml"]
        env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("TOOLGATE_", "OTEL_"))},
            **{f"TOOLGATE_{role.upper()}_TOKEN": token for role, token in TOKENS.items()},
            "TOOLGATE_LISTEN": f"127.0.0.1:{self.port}",
            "TOOLGATE_DATABASE_URL": f"sqlite:{folder}/toolgate.db",
            **env,
        }
        self.env = {name: value for name, value in env.items() if value is not None}
        self.admin, self.agent, self.approver = (self.client(token) for token in TOKENS.values())

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}", "Connection": "close"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        wait_for_port(self.process, self.port)
        wait_until(lambda: self.agent.get("/readyz").is_success, "the gate to be ready")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def log(self):
        return (self.folder / "log").read_text()

    def register(self, name, **tool):
        response = self.admin.put(f"/v1/tools/{name}", json=tool)
        assert response.is_success, response.text

    def held(self):
        """Waits until a call is held for approval, and returns those that are."""
        return wait_until(lambda: self.approver.get("/v1/approvals").json()["calls"], "a held call")

    def decide(self, call_id, decision, **more):
        response = self.approver.post(f"/v1/approvals/{call_id}", json={"decision": decision, **more})
        assert response.is_success, response.text
        return response.json()


@pytest.fixture
def start_gate(tmp_path_factory):
    """`start_gate(config=TOML_TEXT, VARIABLE=value)` returns a ready `Gate`. A value of None unsets."""
    gates = []

    def start(config=None, port=None, **env):
        gates.append(Gate(tmp_path_factory.mktemp("gate"), config, env, port))
        gates[-1].start()
        return gates[-1]

    yield start
    for gate in gates:
        gate.kill()
        print(gate.log())


@pytest.fixture
def gate(start_gate):
    return start_gate()


@dataclass
class Delivery:
    path: str
    headers: dict
    body: bytes

    @property
    def arguments(self):
        return json.loads(self.body).get("arguments")


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        delivery = Delivery(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.deliveries.append(delivery)
        reply = json.dumps({"echo": delivery.arguments}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


@contextmanager
def serving(handler, path=""):
    """A server on loopback. Its `.url` ends in `path`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}{path}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def executor():
    """A webhook at `.url` that keeps its `.deliveries` and answers `{"echo": arguments}`."""
    with serving(Recorder, "/run") as server:
        server.deliveries = []
        yield server
