"""The page says what is happening, and asks before an edit is lost."""

import signal

from playwright.sync_api import expect

from accessibility import assert_accessible
from inbox_support import browser, gate, hold, intercept, new_page, open_call, outcome, page, press, sign_in, start_edit

__all__ = ["browser", "gate", "new_page", "page"]


def test_a_hung_gate_is_named_at_once_and_the_notice_goes_when_it_is_back(page, gate):
    open_call(page, call := hold(gate, {"path": "a"}))
    next_request = intercept(page, f"**/v1/approvals/{call}")
    press(page, "Approve")
    decision = next_request()
    gate.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#connection")).to_contain_text("Waiting for the gate")
    decision.abort()
    expect(page.locator("#notice")).to_contain_text("did not answer")
    page.unroute(f"**/v1/approvals/{call}")
    gate.process.send_signal(signal.SIGCONT)
    expect(page.locator("#notice")).to_contain_text("has no record of your decision")
    expect(page.locator("#connection")).to_be_empty()
    press(page, "Approve")
    assert outcome(gate, call)["status"] == "succeeded"


def test_a_restart_that_no_poll_noticed_unblocks_an_edit(new_page, start_gate):
    config = "tools.copy = { approval = {}, parameters.properties.copies.maximum = 1 }"
    gate = start_gate(config)
    page = sign_in(new_page(), f"{gate.url}/ui#{hold(gate, {'copies': 1})}")
    start_edit(page, '{"copies": 5}')
    expect(page.locator("#verdict")).to_contain_text("Not valid")
    intercept(page, "**/v1/inbox?*")()
    gate.kill()
    (gate.folder / "toolgate.toml").write_text(config.replace("= 1", "= 9"))
    gate.start()
    expect(page.locator("#approve")).to_be_enabled()


def test_discarding_reloading_or_signing_out_with_an_edit_asks_first(page, gate):
    open_call(page, hold(gate, {"path": "a"}))
    press(page, "Edit")
    press(page, "Discard edit")
    expect(page.locator("#editor"), "nothing was changed, so nothing is asked").to_be_hidden()

    start_edit(page, '{"path": "mine"}')
    for name in ("Discard edit", "Sign out"):
        press(page, name)
        expect(page.get_by_role("dialog")).to_contain_text("your")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_be_hidden()
    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    expect(page.locator("#editor")).to_have_value('{"path": "mine"}')

    press(page, "Discard edit")
    assert_accessible(page)
    press(page, "Yes, discard")
    expect(page.locator("#editor")).to_be_hidden()


def test_emoji_and_crlf_raise_no_warning_but_what_hides_behind_them_does(page, gate):
    scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    open_call(page, hold(gate, {"path": f"Thanks ❤️ 👩🏽\u200d💻 ⭐\ufe0f 1\ufe0f\u20e3 {scotland}\r\nAnn"}))
    expect(page.locator("#verdict")).to_have_text("The arguments are valid.", use_inner_text=True)
    expect(page.locator("#arguments .unseen")).to_have_count(0)

    open_call(page, hold(gate, {"path": "a\rb ❤️\ufe0f 😀\u200d😀 🏴\U000e0041 c\ufe0f"}))
    expect(page.locator("#verdict")).to_contain_text("invisible characters")
    expect(page.locator("#arguments .unseen")).to_have_text(["U+000D", "U+FE0F", "U+200D", "U+E0041", "U+FE0F"])


def test_the_sign_in_form_is_accessible(new_page, gate):
    page = new_page()
    page.goto(f"{gate.url}/ui")
    expect(page.locator("#key")).to_be_visible()
    assert_accessible(page)
