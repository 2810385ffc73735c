"""Finding a call among many: search, filters, the address, and the keyboard."""

import re

import pytest
from playwright.sync_api import expect

from accessibility import assert_accessible
from inbox_support import CHORD, browser, hold, new_page, open_call, page, press, press_by_keyboard, row, sign_in

__all__ = ["browser", "new_page", "page"]

AGENTS = [f"customer-support-assistant-production-europe-west-{number}" for number in (1, 2)]
CONFIG = """
tools.copy.approval = {}
tools.refund = {}
rules.refunds = { tools = ["refund"], then = "hold" }
""" + "".join(f'keys.{name} = {{ role = "agent", token = "token-{name}" }}\n' for name in AGENTS)


@pytest.fixture
def gate(start_gate):
    return start_gate(CONFIG)


def refund(gate, agent, user):
    body = {"name": "refund", "arguments": {"order": f"order of {user}"}, "context": {"user": user}}
    return gate.client(f"token-{agent}").post("/v1/calls", json=body).json()["id"]


def expect_rows(page, *calls):
    expect(page.locator(".row")).to_have_count(len(calls))
    for call in calls:
        expect(row(page, call)).to_be_visible()


def test_both_lists_are_searched_and_filtered_and_the_address_keeps_the_view(page, gate):
    copy, anns, bobs = hold(gate, {"path": "a"}), refund(gate, AGENTS[0], "ann"), refund(gate, AGENTS[1], "bob")
    press(page, "Filters")
    for label, value, calls in [
        ("Tool", "copy", [copy]),
        ("Rule", "refunds", [anns, bobs]),
        ("Agent", AGENTS[1], [bobs]),
        ("End user", "ann", [anns]),
        ("Search", "nowhere", []),
    ]:
        page.get_by_label(label, exact=True).fill(value)
        expect(page).to_have_url(re.compile(f"={value}$"))
        expect_rows(page, *calls)
        expect(page.locator("#no-rows")).to_have_text("" if calls else "No call matches.")
        press(page, "Clear all")
    expect_rows(page, copy, anns, bobs)
    assert_accessible(page)

    for call in (copy, anns, bobs):
        gate.decide(call, "deny")
    page.get_by_label("Search").fill("ORDER bob")
    page.keyboard.press("Enter")
    press(page, "History")
    open_call(page, bobs)
    expect(page).to_have_url(f"{gate.url}/ui?q=ORDER+bob&view=history#{bobs}")
    page.reload()
    expect_rows(page, bobs)
    expect(page.locator("#call-id")).to_have_text(bobs)
    expect(page.get_by_label("Search")).to_have_value("ORDER bob")
    for _ in range(2):
        page.go_back()
    expect(page.locator("#held")).to_have_attribute("aria-pressed", "true")
    page.go_forward()
    expect_rows(page, bobs)


def test_typing_a_search_decides_nothing(page, gate):
    call = hold(gate, {"path": "a"})
    open_call(page, call)
    expect(page.locator("#approve")).to_be_enabled()
    page.keyboard.type("/a jade\nd")
    page.keyboard.press(CHORD)
    expect(page.get_by_label("Search")).to_have_value("a jaded")
    expect(page.locator("#no-rows")).to_have_text("No call matches.")
    expect(page.get_by_label("Search")).to_be_focused()
    expect(page.locator("#editor")).to_be_hidden()
    assert [held["id"] for held in gate.held()] == [call]


def test_the_keyboard_crosses_pages_and_keeps_its_place_after_a_decision(page, gate):
    calls = [hold(gate, {"path": str(number)}) for number in range(53)]
    open_call(page, calls[49])
    page.mouse.move(900, 300)

    def step(key, number):
        page.keyboard.press(key)
        expect(page.locator("#call-id")).to_have_text(calls[number])
        expect(page.locator("#call-name")).to_be_focused()

    step("j", 50)
    step("k", 49)
    step("j", 50)
    step("j", 51)
    page.reload()
    expect_rows(page, *calls[50:])
    expect(page.locator("#call-name")).to_be_focused()
    page.keyboard.press("a")
    press_by_keyboard(page, page.locator("#approve"))
    expect_rows(page, calls[50], calls[52])
    step("j", 52)
    page.keyboard.press(CHORD)

    # An emptied last page gives way to the one before it.
    for call in (calls[50], calls[52]):
        gate.decide(call, "deny")
    expect(page.locator(".row")).to_have_count(50)


def test_a_search_that_stopped_early_says_so_and_goes_on(page, gate):
    oldest = hold(gate, {"path": "needle"})
    gate.decide(oldest, "deny")
    newest = hold(gate, {"path": "hay"})
    gate.decide(newest, "deny")
    # The server's own tests make it stop; that takes more data than a browser needs to see.
    at = gate.approver.get("/v1/inbox?history=true").json()["calls"][0]["decided_at"]
    place = f"{page.evaluate('Date.parse', at)}.{newest}"

    def stop_early(route):
        route.fulfill(json={**route.fetch().json(), "calls": [], "stopped_early": True, "next_cursor": place})

    page.route(re.compile("cursor=&q=needle"), stop_early)
    page.goto(f"{gate.url}/ui?view=history&q=needle")
    expect(page.locator("#search-note")).to_contain_text("stopped before the end")
    expect(page.locator("#no-rows")).to_be_empty()
    press(page, "Search further")
    expect_rows(page, oldest)
    expect(page.locator("#search-note")).to_be_empty()


def test_long_agent_names_are_shown_whole_on_a_phone(new_page, gate):
    call = refund(gate, AGENTS[1], "ann")
    page = sign_in(new_page(viewport={"width": 320, "height": 600}), f"{gate.url}/ui")
    who = row(page, call).locator(".who")
    expect(who).to_contain_text(AGENTS[1])
    assert who.evaluate("it => it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight")
    assert_accessible(page)


def test_the_next_person_is_left_no_row_or_suggestion_of_the_last(new_page, start_gate):
    key = 'keys.ann = { role = "approver", token = "token-ann", groups = ["finance"] }\n'
    config = CONFIG.replace('then = "hold"', 'then = "hold", approvers = ["finance"]')
    gate = start_gate(config + key)
    call = refund(gate, AGENTS[0], "secret-customer")
    page = sign_in(new_page(), f"{gate.url}/ui", "token-ann")
    expect_rows(page, call)
    expect(page.locator("option[value=secret-customer]")).to_have_count(1)

    (gate.folder / "toolgate.toml").write_text(config + key.replace("token-ann", "token-new"))
    assert gate.admin.post("/v1/reload").is_success
    expect(page.locator("#key")).to_be_visible()
    expect(page.locator("option[value=secret-customer], .row")).to_have_count(0)


def test_a_link_with_too_long_a_search_is_cut(new_page, gate):
    page = sign_in(new_page(), f"{gate.url}/ui?q={'x' * 101}")
    expect(page.get_by_label("Search")).to_have_value("x" * 100)
