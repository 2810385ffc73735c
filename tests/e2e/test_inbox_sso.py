"""Single sign-on through npm's oidc-provider: people in Chromium, and an agent in the MCP SDK."""

import json
import subprocess
import urllib.parse
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from playwright.sync_api import expect

from conftest import free_port, wait_for_port, wait_until
from inbox_support import browser, new_page, press, sign_in

__all__ = ["browser", "new_page"]

CONFIG = """
public_url = "{gate}"

[oidc]
issuer = "{issuer}"
client_id = "inbox"
client_secret = "secret of the+inbox"
audience = "{gate}/mcp"
mcp_scopes = ["tools"]
map = [
  {{ member_of = ["Finance Team"], role = "approver", groups = ["finance"] }},
  {{ subjects = ["bot"], role = "agent" }},
]

[rules.refunds]
tools = ["refund"]
then = "hold"
approvers = ["finance"]
quorum = 2

[tools.refund]
executor.url = "{executor}"

[notifications.hook]
url = "{executor}"
groups = ["finance"]
on = ["held"]
"""


@pytest.fixture
def gate(start_gate, executor):
    port, gate_port = free_port(), free_port()
    url, issuer = f"http://127.0.0.1:{gate_port}", f"http://localhost:{port}"
    script = Path(__file__).with_name("provider") / "server.mjs"
    with subprocess.Popen(["node", script, str(port), url]) as provider:
        try:
            wait_for_port(provider, port)
            config = CONFIG.format(gate=url, issuer=issuer, executor=executor.url)
            gate = start_gate(config, port=gate_port)
            gate.issuer = issuer
            yield gate
        finally:
            provider.kill()


def sign_in_as(page, url, login):
    page.goto(url)
    press(page, "Continue with single sign-on")
    page.locator("[name=login]").fill(login)
    page.locator("[name=password]").fill("any")
    press(page, "Sign-in")
    press(page, "Continue")
    return page


def test_two_people_follow_a_notification_sign_in_and_meet_a_quorum(gate, browser, new_page, executor):
    call = gate.agent.post("/v1/calls", json={"name": "refund", "arguments": {"amount": 70}}).json()["id"]
    link = json.loads(wait_until(lambda: executor.deliveries, "a notification")[0].body)["data"]["url"]

    with browser.new_context() as anns_browser:
        ann = sign_in_as(anns_browser.new_page(), link, "ann")
        expect(ann.locator("#call-id")).to_have_text(call)
        expect(ann.locator("#key-name")).to_have_text("Ann Lee (ann@example.com)")
        assert ann.evaluate("document.cookie") == ""
        press(ann, "Approve")
        expect(ann.locator("#notice")).to_contain_text("still waits for someone else")

        # Her session counts in a tab that a link on another site opens.
        tab = anns_browser.new_page()
        tab.goto(f"data:text/html,<a href='{urllib.parse.quote(link)}'>Open</a>")
        tab.get_by_role("link").click()
        expect(tab.locator("#call-id")).to_have_text(call)

        search = link.replace("#", "?q=70&name=refund#")
        bob = sign_in_as(new_page(), search, "bob")
        expect(bob).to_have_url(search)
        expect(bob.locator("#review")).to_contain_text("Approved by Ann Lee (ann@example.com)")
        press(bob, "Approve")
        expect(bob.locator("#outcome")).to_contain_text("Ann Lee (ann@example.com), Bob <b>Ray</b> (bob@example.com)")
        assert gate.agent.get(f"/v1/calls/{call}?wait=20").json()["status"] == "succeeded"

        press(ann, "Sign out")
        expect(ann.locator("#sso")).to_be_visible()
        expect(tab.locator("#refusal")).to_have_text("Your session has ended.")
        expect(bob.locator("#inbox")).to_be_visible()


def test_a_person_without_a_role_is_told_so_and_a_key_still_works(gate, new_page):
    page = sign_in_as(new_page(), f"{gate.url}/ui", "eve")
    expect(page.locator("#refusal")).to_contain_text("no role")
    assert "refused" not in page.url
    expect(sign_in(page, f"{gate.url}/ui").locator("#key-name")).to_have_text("approver")


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


def test_the_mcp_sdk_finds_the_provider_and_gets_a_token_by_itself(gate):
    url = f"{gate.url}/mcp"

    async def list_tools():
        auth = ClientCredentialsOAuthProvider(
            url, Storage(), client_id="bot", client_secret="bot-secret", issuer=gate.issuer
        )
        async with Client(url, auth=auth) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    # In a thread, since Playwright has an event loop in this one.
    with start_blocking_portal() as portal:
        assert portal.call(list_tools) == ["refund"]
