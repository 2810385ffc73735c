"""The pages behind a proxy that serves the gate under a path, and sends its own `Host`, as nginx does."""

from http.server import BaseHTTPRequestHandler

import httpx
import pytest
from playwright.sync_api import expect

from conftest import serving
from inbox_support import browser, new_page

__all__ = ["browser", "new_page"]


class Proxy(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith(f"{self.server.prefix}/"):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = [
            (name, value) for name, value in self.headers.items() if self.server.keeps_host or name.lower() != "host"
        ]
        url = self.server.gate.url + self.path.removeprefix(self.server.prefix)
        # There is no TLS here, and loading the certificates for each request is slow.
        reply = httpx.request(self.command, url, headers=headers, content=body, trust_env=False, verify=False)
        self.send_response_only(reply.status_code)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(reply.content)

    do_POST = do_PUT = do_DELETE = do_GET


@pytest.fixture
def proxy():
    with serving(Proxy, "/gate/") as server:
        server.prefix, server.keeps_host = "/gate", False
        yield server


def test_the_pages_name_public_url_until_it_is_set(new_page, start_gate, proxy):
    page = new_page()
    proxy.gate = start_gate()
    for path in ("ui", "docs"):
        page.goto(proxy.url + path)
        expect(page.locator("#unloaded")).to_contain_text(f"Set public_url to {proxy.url} ")
        expect(page.locator("#unloaded")).to_be_in_viewport()

    proxy.gate = start_gate(TOOLGATE_PUBLIC_URL=proxy.url)
    for path, part in (("ui", "#sign-in"), ("docs", "#create_call")):
        page.goto(proxy.url + path)
        expect(page.locator(part)).to_be_visible()
        expect(page.locator("#unloaded")).to_have_count(0)

    page.route("**/ui/dom.js", lambda route: route.abort())
    page.goto(proxy.url + "ui")
    expect(page.locator("#unloaded")).to_contain_text("Reload")
