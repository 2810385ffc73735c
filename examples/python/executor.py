"""Tools behind toolgate that run only calls signed by it: `python executor.py`.

It registers them with a new secret each time that it starts. `--export SECONDS` adds an export that takes that
long and ends by callback, for which the gate needs `public_url`.
"""

import argparse
import base64
import json
import os
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from toolgate import Callback, Gate, SignatureError, verify

SECRET = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
FORECAST = {
    "description": "Forecast the weather",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer", "minimum": 1, "maximum": 7}},
        "required": ["city", "days"],
        "additionalProperties": False,
    },
}
EXPORT = {
    "description": "Export a city's weather history",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
        "additionalProperties": False,
    },
}


def forecast(city: str, days: int) -> dict[str, str]:
    return {"forecast": f"{days} days of sun in {city}"}


def export(callback: Callback, city: str) -> None:
    time.sleep(options.export)
    # This keeps trying while the gate restarts. To outlive its own restarts, an executor stores the callback.
    callback.report({"exported": f"a century of sun in {city}"})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            call = verify(body, dict(self.headers), SECRET)
        except SignatureError:
            self.send_error(401, "Not signed by toolgate")
            return
        # The gate has checked the arguments against the tool's schema.
        if call.name == "weather.history" and call.callback:
            threading.Thread(target=export, args=[call.callback], kwargs=call.arguments).start()
            self.answer(202, {})
        else:
            self.answer(200, forecast(**call.arguments))

    def answer(self, status: int, output: object) -> None:
        body = json.dumps(output).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--export", type=float, metavar="SECONDS")
    options = parser.parse_args()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    executor = {"url": f"http://127.0.0.1:{server.server_port}", "secret": SECRET}
    gate = Gate(key=os.environ.get("TOOLGATE_ADMIN_TOKEN"))
    gate.register("weather.forecast", {**FORECAST, "executor": executor})
    if options.export is not None:
        patience = {"completion": "callback", "timeout_ms": int(options.export + 600) * 1000}
        gate.register("weather.history", {**EXPORT, "executor": {**executor, **patience}})
    print(f"Serving at {executor['url']}", flush=True)
    server.serve_forever()
