"""/docs is enough alone: every command is taken from the page in Chromium, and run as it stands."""

import base64
import hmac
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest
from playwright.sync_api import expect

from conftest import TOKENS, wait_until
from inbox_support import browser, new_page
from test_proxy import proxy

__all__ = ["browser", "new_page", "proxy"]

# A shell would split, expand or choke on this, and curl would read a range.
AWKWARD_PATH = "/it's/$HOME/a&b;(c)!x/[1-2]"
CONFIG = """
public_url = {url}
oidc = {{ issuer = "{issuer}", audience = "gate", map = [{{ subjects = ["bot"], role = "agent" }}] }}
rules.remembered = {{ tools = ["granted"], then = "hold", remember_ms = 60_000 }}
tools.granted = {{}}
upstreams.notes = {{ command = ["node", {server}], filter.allow = ["note"] }}
"""
READ_EXAMPLES = """figures => figures.map(figure => ({
    operation: figure.closest("section").id,
    command: figure.querySelector("pre").innerText,
    variables: [...figure.querySelectorAll("var")].map(name => name.innerText),
}))"""


@dataclass
class Example:
    operation: str
    command: str
    variables: list


class Reader:
    """Runs the page's commands. A variable's value comes from the method of its name, which does as the page says."""

    def __init__(self, page, gate, executor, home):
        self.gate, self.executor, self.home = gate, executor, home
        expect(page.locator("#create_call")).to_be_visible()
        self.examples = [Example(**each) for each in page.locator(".command").evaluate_all(READ_EXAMPLES)]
        (home / ".curlrc").write_text('write-out = "\\n%{http_code}"')

    def run(self, example, **known):
        """The status and the body. Only the variables that the page lists are set."""
        known |= {f"TOOLGATE_{role.upper()}_TOKEN": token for role, token in TOKENS.items()}
        env = {name: known.get(name) or getattr(self, name.lower())() for name in example.variables}
        env |= {"PATH": os.environ["PATH"], "CURL_HOME": self.home}
        done = subprocess.run(["sh", "-c", example.command], env=env, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, ""), example.command
        body, status = done.stdout.rsplit("\n", 1)
        assert status.startswith("2"), f"{example.command}\n{body}"
        return status, json.loads(body) if body.startswith("{") else {}

    def ask(self, operation, choice=0, **known):
        return self.run([each for each in self.examples if each.operation == operation][choice], **known)[1]

    def call_id(self):
        return self.ask("create_call")["id"]

    held_call_id = call_id

    def cleared_call_id(self):
        return self.ask("decide_call")["id"]

    def started_call_id(self):
        return self.ask("start_call")["id"]

    def unknown_call_id(self):
        self.gate.agent.post(f"/v1/calls/{self.cleared_call_id()}/start", json={"timeout_ms": 1})
        return wait_until(lambda: self.ask("get_status")["unknown"]["latest"], "an unknown call")[0]["id"]

    def batch_id(self):
        return self.ask("create_batch")["id"]

    def grant_id(self):
        call = self.gate.agent.post("/v1/calls", json={"name": "granted", "context": {"session": "s"}})
        self.gate.decide(call.json()["id"], "approve", remember=True)
        return self.ask("list_grants")["grants"][0]["id"]

    def upstream(self):
        return self.ask("list_upstreams")["upstreams"][0]["name"]

    def change_id(self):
        def listed(field):
            return wait_until(lambda: self.ask("list_upstreams")["upstreams"][0][field], f"the upstream's {field}")

        listed("tools")
        config = self.gate.folder / "toolgate.toml"
        config.write_text(config.read_text().replace('["note"]', '["note", "sessions"]'))
        self.ask("reload")
        return listed("changes")[0]["id"]

    def executor_url(self):
        return self.executor.url


@pytest.fixture
def reader(new_page, gate, executor, tmp_path):
    page = new_page()
    page.goto(f"{gate.url}/docs")
    return Reader(page, gate, executor, tmp_path)


def test_every_route_has_a_command_that_works_behind_a_proxy(new_page, start_gate, proxy, executor, tmp_path):
    proxy.prefix = AWKWARD_PATH
    url = f"http://127.0.0.1:{proxy.server_port}{AWKWARD_PATH}"
    server = json.dumps(str(Path(__file__).with_name("typescript_server.mjs")))
    gate = proxy.gate = start_gate(CONFIG.format(url=json.dumps(url), issuer=executor.url, server=server))
    page = new_page()
    page.goto(f"{url}/docs")
    reader = Reader(page, gate, executor, tmp_path)
    paths = gate.agent.get("/openapi.json").json()["paths"]
    operations = {each["operationId"]: each for methods in paths.values() for each in methods.values()}
    assert {example.operation for example in reader.examples} == set(operations)

    reader.ask("put_tool")
    for example in reader.examples:
        status, body = reader.run(example)
        assert status in operations[example.operation]["responses"], example.command
        # The gate answers 200 for a call that it refuses, and only these examples ask for that.
        if body.get("error"):
            assert body["error"].get("code") in ("CANCELLED", "APPROVAL_DENIED"), (example.command, body)
        if example.operation in ("put_tool", "delete_tool"):
            reader.ask("put_tool")


def test_the_first_call_reaches_an_executor_as_the_page_describes(reader, gate, executor):
    reader.ask("put_tool", 1)
    call = reader.ask("create_call")
    assert (call["status"], executor.deliveries) == ("pending_approval", [])
    key = b"a key of at least 24 bytes"
    tool = gate.admin.get("/v1/tools/create_file").json()
    tool["executor"] |= {"secret": f"whsec_{base64.b64encode(key).decode()}", "forward_context": True}
    gate.register(**tool)
    reader.ask("decide_call", HELD_CALL_ID=call["id"])
    output = wait_until(lambda: reader.ask("get_call", CALL_ID=call["id"]).get("output"), "the result")
    assert output == {"echo": {"path": "hi.txt", "content": "Hello"}}

    [delivery], document = executor.deliveries, gate.agent.get("/openapi.json").json()
    webhook = document["webhooks"]["executor"]["post"]
    content, envelope = webhook["requestBody"]["content"]["application/json"], json.loads(delivery.body)
    assert envelope == {**content["example"], "id": call["id"]}
    jsonschema.validate(envelope, {**content["schema"], "components": document["components"]})
    headers = {each["name"]: delivery.headers[each["name"].lower()] for each in webhook["parameters"]}
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + delivery.body
    assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()


def test_a_command_whose_placeholder_is_not_set_names_it(reader):
    [example] = [each for each in reader.examples if each.operation == "cancel_call"]
    env = {"PATH": os.environ["PATH"]}
    done = subprocess.run(["sh", "-c", example.command], env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode != 0 and "HELD_CALL_ID" in done.stderr and not done.stdout


def test_a_route_states_its_role_and_content_type_and_its_command_can_be_copied(new_page, gate):
    page = new_page(viewport={"width": 375, "height": 700}, permissions=["clipboard-read", "clipboard-write"])
    page.goto(f"{gate.url}/docs")
    expect(page.get_by_role("heading", name="A first call")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    for route, role, body in [
        ("create_call", "agent or admin", "application/json"),
        ("put_tool", "admin", "application/json"),
        ("start_call", "agent or admin", "application/json, optional"),
        ("health", "needs no key", "none"),
    ]:
        expect(page.locator(f"#{route} .facts dd")).to_have_text([role, body])
    expect(page.locator("main")).not_to_contain_text("`")

    page.locator("#create_call").get_by_role("button", name="Copy").click()
    expect(page.locator("#create_call button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.locator("#create_call pre").inner_text()
