"""A tool behind toolgate that runs only calls signed by it: `python executor.py`.

It registers itself with a new secret each time that it starts.
"""

import base64
import json
import secrets
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

import gate

SECRET = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
PARAMETERS = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "days": {"type": "integer", "minimum": 1, "maximum": 7}},
    "required": ["city", "days"],
    "additionalProperties": False,
}


def forecast(city: str, days: int) -> dict[str, str]:
    return {"forecast": f"{days} days of sun in {city}"}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        # The signature covers the exact bytes, so verify before parsing.
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            call = Webhook(SECRET).verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401, "Not signed by toolgate")
            return
        # The gate has checked the arguments against PARAMETERS.
        output = forecast(**call["arguments"])
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(output).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    url = f"http://127.0.0.1:{server.server_port}"
    tool = {"description": "Forecast the weather", "parameters": PARAMETERS, "executor": {"url": url, "secret": SECRET}}
    gate.request("PUT", "/v1/tools/weather.forecast", tool, role="ADMIN")
    print(f"Serving weather.forecast at {url}", flush=True)
    server.serve_forever()
