"""Fixtures and steps for the inbox's tests, in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from conftest import TOKENS, wait_until

expect.set_options(timeout=20_000)

SCHEMA = {
    "type": "object",
    "properties": {"path": {"type": "string", "minLength": 1}, "copies": {"type": "integer"}},
    "required": ["path"],
}
CHORD = "Control+Enter"
# Left to itself, Chromium calls home.
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *LOOPBACK_ONLY])


@pytest.fixture
def new_page(browser):
    """Opens pages, and fails the test if one throws or breaks its content security policy."""
    pages, faults = [], []

    def open_page(**options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: re.search("Security Policy|Trusted", line.text) and faults.append(line.text))
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def gate(start_gate, executor):
    gate = start_gate()
    gate.register("copy", description="Copy a file", parameters=SCHEMA, approval={}, executor={"url": executor.url})
    return gate


@pytest.fixture
def page(new_page, gate):
    return sign_in(new_page(), f"{gate.url}/ui")


def sign_in(page, url, token=TOKENS["approver"]):
    page.goto(url)
    page.locator("#key").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("#inbox")).to_be_visible()
    return page


def hold(gate, arguments):
    """`arguments` is a value, or JSON text."""
    response = gate.agent.post("/v1/calls", json={"name": "copy", "arguments": arguments})
    assert response.status_code == 202, response.text
    return response.json()["id"]


def row(page, call):
    return page.locator(f'.row[href="#{call}"]')


def open_call(page, call):
    row(page, call).click()
    expect(page.locator("#call-id")).to_have_text(call)
    expect(page.locator("#call")).to_be_visible()


def press(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    # Left to wait by itself, `click` scrolls at each try, and a button that moves is disarmed.
    expect(button).to_be_enabled()
    button.click()


def outcome(gate, call):
    return gate.approver.get(f"/v1/calls/{call}?wait=20").json()


def press_by_keyboard(page, button):
    """Presses a guarded button, which must have the focus, once it is armed."""
    expect(button).to_be_focused()
    expect(button).to_be_enabled()
    page.keyboard.press(CHORD)


def start_edit(page, text):
    press(page, "Edit")
    page.locator("#editor").fill(text)


def intercept(page, url):
    """Holds back the requests for `url`, and returns a function that waits for the next one's route."""
    routes = []
    page.route(url, lambda route: routes.append(route))
    # Handlers run only while Playwright is being called.
    return lambda: wait_until(lambda: page.title() and routes, f"a request for {url}").pop(0)
