"""No ordinary typing or tapping decides a call or discards an edit."""

import random

import pytest
from playwright.sync_api import expect

from inbox_support import (
    CHORD,
    browser,
    gate,
    hold,
    intercept,
    new_page,
    open_call,
    outcome,
    press,
    press_by_keyboard,
    row,
    sign_in,
    start_edit,
)

__all__ = ["browser", "gate", "new_page"]

# Longer than a button takes to arm, and than the pause that ends a sentence.
A_WHILE_MS = 2000
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
# Notes each decision as the page sends it, so that none can be missed for being still on its way.
WATCH_FETCH = """{
  const send = fetch;
  Object.assign(window, { decisions: [], latency: 0 });
  window.fetch = async (url, options) => {
    if (options.method === "POST" && !url.endsWith("/validate")) decisions.push(options.body);
    if (latency) await new Promise((resolve) => setTimeout(resolve, latency));
    return send(url, options);
  };
}"""


@pytest.fixture
def open_inbox(new_page, gate):
    """Opens pages whose clock the test can stop and advance."""

    def open_page(**options):
        page = new_page(**options)
        page.clock.install()
        page.add_init_script(WATCH_FETCH)
        return sign_in(page, f"{gate.url}/ui")

    return open_page


@pytest.fixture
def page(open_inbox):
    return open_inbox()


def stop_clock(page):
    """From now on the page's time passes only when the test says so, however slow the machine is."""
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 10)


def decisions(page):
    return page.evaluate("decisions")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize("name", ["Approve edit", "Deny", "Discard edit", "Use the suggested repair", "Sign out"])
def test_enter_and_space_press_no_button_that_cannot_be_undone(page, gate, name):
    button, is_repair = page.get_by_role("button", name=name), "repair" in name
    edit = '{"path": "mine", "copies": "2"}' if is_repair else '{"path": "mine"}'
    open_call(page, hold(gate, {"path": "a"}))
    start_edit(page, edit)
    expect(page.locator(".value > .string").first).to_have_text("mine")
    button.focus()
    expect(button).to_be_enabled()
    for key in ["Enter", "Space", "Shift+Enter", "Shift+Space", "NumpadEnter"]:
        page.keyboard.press(key)
    assert decisions(page) == []
    expect(page.locator("#editor")).to_be_visible()
    expect(page.locator("#editor")).to_have_value(edit)

    press_by_keyboard(page, button)
    if name in ("Discard edit", "Sign out"):
        button = page.get_by_role("button", name="Yes, discard")
        button.focus()
        expect(button).to_be_enabled()
        for key in ["Enter", "Space"]:
            page.keyboard.press(key)
        press_by_keyboard(page, button)
    expect(page.locator("#editor:read-write:visible")).to_have_count(1 if is_repair else 0)
    expect(page.locator(".value > .string", has_text="2")).to_have_count(0)


def test_keys_meant_for_a_disabled_approve_reach_no_other_button(page, gate):
    open_call(page, hold(gate, {"path": "a"}))
    start_edit(page, "{}")
    expect(page.locator("#verdict")).to_contain_text("Not valid")
    for name in ["Deny", "Discard edit"]:
        other = page.get_by_role("button", name=name)
        page.keyboard.press("Escape")
        other.focus()
        expect(other).to_be_enabled()
        for key in ["a", "Enter", CHORD]:
            page.keyboard.press(key)
    assert decisions(page) == []
    expect(page.locator("#editor")).to_be_visible()


def test_a_sentence_stays_in_its_field_when_the_call_ends(page, gate):
    hold(gate, {"path": "a"})
    open_call(page, call := hold(gate, {"path": "b"}))
    page.keyboard.type("dplease ")
    gate.decide(call, "deny")
    expect(page.locator("#outcome")).to_contain_text("Denied")
    page.clock.run_for(A_WHILE_MS)
    page.keyboard.type("keep a copy")
    expect(page.locator("#reason")).to_be_focused()
    assert (page.evaluate("location.hash"), decisions(page)) == (f"#{call}", [])


def test_a_sentence_that_finds_no_field_runs_no_shortcuts(page, gate):
    call, _ = hold(gate, {"path": "a"}), hold(gate, {"path": "b"})
    expect(page.locator(".row")).to_have_count(2)
    stop_clock(page)
    next_read = intercept(page, f"**/v1/approvals/{call}")
    page.keyboard.type("jd")
    next_read().continue_()
    expect(page.locator("#call-name")).to_be_focused()
    page.keyboard.type("a joke, not a valid payee")
    expect(page.locator("#call-name")).to_be_focused()
    assert (page.evaluate("location.hash"), decisions(page)) == (f"#{call}", [])
    page.keyboard.press("Escape")
    page.keyboard.press("d")
    expect(page.locator("#reason")).to_be_focused()


def test_the_enter_that_ends_a_composition_stays_in_the_field(page, gate):
    open_call(page, hold(gate, {"path": "a"}))
    page.keyboard.press("d")
    for mark in [{"isComposing": True}, {"keyCode": 229}]:
        page.locator("#reason").dispatch_event("keydown", {"key": "Enter", **mark})
        expect(page.locator("#reason")).to_be_focused()


@pytest.mark.parametrize("gap_ms", [100, 700])
def test_a_run_of_taps_opens_a_call_and_does_not_decide_it(open_inbox, gate, gap_ms):
    calls = [hold(gate, {"path": "a"}) for _ in range(12)]
    page = open_inbox(**PHONE)
    open_call(page, calls[0])
    x, y = centre(page.locator("#approve"))
    page.locator("#back").click()
    expect(row(page, calls[0])).to_be_visible()
    # Gives the list its pager's room, so that a row lies where Approve will.
    page.locator("#pager").evaluate("pager => pager.hidden = true")
    stop_clock(page)
    page.touchscreen.tap(x, y)
    expect(page.locator("#approve")).to_be_visible()
    for _ in range(5):
        page.clock.run_for(gap_ms)
        page.touchscreen.tap(x, y)
    assert decisions(page) == []

    page.clock.run_for(A_WHILE_MS)
    page.touchscreen.tap(x, y)
    assert outcome(gate, page.locator("#call-id").text_content())["status"] == "succeeded"


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_a_press_that_began_too_early_does_not_count(page, gate, device):
    expect(row(page, call := hold(gate, {"path": "a"}))).to_be_visible()
    stop_clock(page)
    open_call(page, call)
    page.keyboard.press("a")
    if device == "mouse":
        page.mouse.move(*centre(page.locator("#approve")))
        page.mouse.down()
    else:
        page.keyboard.down("Control")
        page.keyboard.down("Enter")
    page.clock.run_for(A_WHILE_MS)
    expect(page.locator("#approve")).to_be_enabled()
    if device == "mouse":
        page.mouse.up()
    else:
        page.keyboard.down("Enter")  # repeats
    assert decisions(page) == []


@pytest.mark.parametrize("change", ["call", "arguments", "verdict", "position", "tab"])
def test_a_change_restarts_the_wait(page, gate, change):
    call, twin = hold(gate, {"path": "aa"}), hold(gate, {"path": "aa"})
    expect(row(page, twin)).to_be_visible()
    open_call(page, call)
    if change == "arguments":
        start_edit(page, '{"path": "b"}')
        expect(page.locator(".change")).to_be_visible()
        press(page, "Discard edit")
        expect(page.get_by_role("button", name="Yes, discard")).to_be_enabled()
    expect(page.locator("#approve")).to_be_enabled()
    stop_clock(page)
    match change:
        case "call":
            open_call(page, twin)
        case "arguments":
            press(page, "Yes, discard")
        case "verdict":
            gate.register("copy", parameters={"properties": {"path": {"maxLength": 1}}}, approval={})
            # Polls without moving the clock.
            press(page, "History")
            expect(page.locator("#verdict")).to_contain_text("Not valid")
        case "position":
            page.set_viewport_size({"width": 1280, "height": 600})
        case "tab":
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    page.mouse.click(*centre(page.locator("#approve")))
    assert decisions(page) == []

    page.clock.run_for(A_WHILE_MS)
    # As a screen reader presses it: with no key and no pointer.
    page.locator("#approve").dispatch_event("click")
    assert len(decisions(page)) == 1


WORDS = "a a an and ask bad check deny do edit had he is just keep kindly no not ok payee the valid".split()  # noqa: SIM905
GAPS = [" "] * 5 + [", ", ". ", "? ", "\n", "!\n", ".\n\n", "\t", "\t\t"]


def sentence(chance):
    words = chance.choices(WORDS, k=chance.randint(2, 6))
    return [chance.choice([word, word, word.title(), word.upper()]) + chance.choice(GAPS) for word in words]


@pytest.mark.parametrize("seed", [1, 2])
def test_random_sentences_decide_nothing_while_calls_load_change_and_end(page, gate, seed):
    chance = random.Random(seed)
    edited, *waiting = [hold(gate, {"path": "a"}) for _ in range(4)]
    edit = '{"path": "mine"}'
    open_call(page, edited)
    start_edit(page, edit)

    def end(call, how):
        if call in waiting:
            how(call)
            waiting[waiting.index(call)] = hold(gate, {"path": "a"})

    def change_the_tool(_):
        gate.register("copy", parameters={"properties": {"path": {"maxLength": chance.choice([0, 9])}}}, approval={})

    events = [
        lambda call: end(call, lambda call: gate.admin.post(f"/v1/approvals/{call}", json={"decision": "deny"})),
        lambda call: end(call, lambda call: gate.agent.post(f"/v1/calls/{call}/cancel")),
        change_the_tool,
    ]
    typed = ""
    for _ in range(14):
        call = chance.choice([edited, *waiting])
        page.evaluate("([call, ms]) => { location.hash = call; latency = ms; }", [call, chance.choice([0, 150, 600])])
        if chance.random() < 0.7:
            expect(page.locator("#call-id:visible")).to_have_text(call)
            page.clock.run_for(A_WHILE_MS)
        page.keyboard.press("Escape")
        for word in [chance.choice(["", "a ", "d", "d", "d", "e", "jd", "kd"]), *sentence(chance)]:
            page.keyboard.type(word)
            typed += word
            if chance.random() < 0.2:
                chance.choice(events)(call)
            page.clock.run_for(chance.choice([50, 200, 200, A_WHILE_MS]))
        assert decisions(page) == [], typed

    assert {call["id"] for call in gate.held()} == {edited, *waiting}
    page.evaluate("call => { location.hash = call; }", edited)
    expect(page.locator("#call-id:visible")).to_have_text(edited)
    expect(page.locator("#editor")).to_be_visible()
    # Typing may have added to it.
    assert edit in page.locator("#editor").input_value()
