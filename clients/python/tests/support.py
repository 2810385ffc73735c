"""The real gate, and the servers around it: a scripted model, an executor and a relay. All are on loopback."""

import asyncio
import json
import os
import random
import socket
import subprocess
import threading
import time
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

CONFIG = """
[keys.agent]
role = "agent"
own_tools = true
token = { env = "AGENT_KEY" }

[keys.plain]
role = "agent"
token = { env = "PLAIN_KEY" }

[keys.approver]
role = "approver"
token = { env = "APPROVER_KEY" }

[keys.admin]
role = "admin"
token = { env = "ADMIN_KEY" }

[rules.large]
tools = ["refund*"]
when = "arguments.amount >= 50"
then = "hold"

[rules.forbidden]
tools = ["wipe"]
then = "deny"
message = "Nothing may be wiped."
"""
SMALL = {"order": "A-1", "amount": 5}
LARGE = {"order": "A-1", "amount": 90}
EDITED = {"order": "A-1", "amount": 60}
NOTE = "An approver changed the arguments"

PORTS = iter(random.sample(range(10_000, 20_000), 10_000))
http = httpx.Client(trust_env=False, timeout=60, headers={"Connection": "close"})


def free_port():
    """Below the range that the system hands out, so that no other test takes it while its server is down."""
    for port in PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


def wait_until(condition, what):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


class Server:
    """The binary that $TOOLGATE_BIN names."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        self.keys = {name: f"{name}-key-for-the-client-tests" for name in ("agent", "plain", "approver", "admin")}

    def start(self, more_config=""):
        (self.folder / "toolgate.toml").write_text(f'public_url = "{self.url}"\n{more_config}\n{CONFIG}')
        env = {f"{name.upper()}_KEY": key for name, key in self.keys.items()}
        env |= {"TOOLGATE_LISTEN": f"127.0.0.1:{self.port}", "TOOLGATE_DATABASE_URL": "sqlite:toolgate.db"}
        command = [os.path.abspath(os.environ["TOOLGATE_BIN"]), "serve", "--config", "toolgate.toml"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, env=env, cwd=self.folder, stdout=log, stderr=log)
        wait_until(self.is_ready, "the gate to start")

    def is_ready(self):
        assert self.process.poll() is None, "the gate exited"
        with suppress(httpx.TransportError):
            return http.get(f"{self.url}/readyz").is_success

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self, more_config=""):
        self.kill()
        self.start(more_config)

    def request(self, role, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.keys[role]}"}
        response = http.request(method, self.url + path, json=body, headers=headers)
        assert response.is_success, response.text
        return response.json()

    def register(self, name, **tool):
        self.request("admin", "PUT", f"/v1/tools/{name}", tool)

    def calls(self):
        """Oldest first."""
        return self.request("admin", "GET", "/v1/calls")["calls"][::-1]

    def outcomes(self):
        return [(call.get("error") or {}).get("code", call["status"]) for call in self.calls()]

    def expect(self, *outcomes):
        with suppress(AssertionError):
            wait_until(lambda: self.outcomes() == list(outcomes), outcomes)
        assert self.outcomes() == list(outcomes)

    def held(self, count=1):
        def enough():
            calls = self.request("approver", "GET", "/v1/approvals")["calls"]
            return len(calls) >= count and calls

        return wait_until(enough, "a held call")

    def decide(self, decision, **more):
        """Waits for a held call, and decides it."""
        self.request("approver", "POST", f"/v1/approvals/{self.held()[0]['id']}", {"decision": decision, **more})

    async def deciding(self, work, decision, **more):
        """Awaits work whose call is held, and decides that call meanwhile."""
        result, _ = await asyncio.gather(work, asyncio.to_thread(self.decide, decision, **more))
        return result


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if answer := self.server.answer(self):
            status, body, *headers = answer
            is_stream = isinstance(body, bytes)
            content = body if is_stream else json.dumps(body).encode()
            kind = "text/event-stream" if is_stream else "application/json"
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in [("Content-Type", kind), ("Content-Length", len(content)), *headers]:
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Stub(ThreadingHTTPServer):
    """Answers with `answer(request)`: a status, JSON or the bytes of a stream, and headers; or None to hang up."""

    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.url = answer, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(Stub):
    """Passes requests on to the gate. `tamper(request, forward)` can delay, lose or change an answer."""

    def __init__(self, target):
        super().__init__(lambda request: self.tamper(request, lambda: self.forward(request)))
        self.target, self.tamper = target, lambda _, forward: forward()

    def forward(self, request):
        with suppress(httpx.TransportError):
            headers = dict(request.headers) | {"Connection": "close"}
            response = http.request(request.command, self.target + request.path, content=request.body, headers=headers)
            return response.status_code, response.json()


class Model(Stub):
    """Speaks OpenAI's Chat Completions. It plays `turns`, each a list of (name, arguments), and then says "done"."""

    def __init__(self):
        super().__init__(self.complete)
        self.turns, self.requests = [], []

    def will_call(self, name, *arguments):
        self.turns += [[(name, each)] for each in arguments]

    def read(self):
        """The tools' answers, as the model last saw them."""
        return [str(message["content"]) for message in self.requests[-1]["messages"] if message["role"] == "tool"]

    def complete(self, request):
        self.requests.append(body := json.loads(request.body))
        turn = sum(message["role"] == "assistant" for message in body["messages"])
        # Every conversation has the same ids, as with many local models.
        calls = [
            {
                "id": f"call_{turn}_{index}",
                "index": index,
                "type": "function",
                "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
            }
            for index, (name, given) in enumerate(self.turns[turn] if turn < len(self.turns) else [])
        ]
        message = {"role": "assistant", **({"content": None, "tool_calls": calls} if calls else {"content": "done"})}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        reply = {"id": str(uuid.uuid4()), "object": "chat.completion", "created": 1, "model": "scripted"}
        if body.get("stream"):
            choice["delta"] = choice.pop("message")
            chunk = reply | {"object": "chat.completion.chunk", "choices": [choice]}
            return 200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
        return 200, reply | {"choices": [choice]}
