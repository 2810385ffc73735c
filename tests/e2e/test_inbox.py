"""The inbox and /docs in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from conftest import TOKENS, wait_until
from inbox_support import (
    browser,
    gate,
    hold,
    intercept,
    new_page,
    open_call,
    outcome,
    page,
    press,
    press_by_keyboard,
    row,
    sign_in,
    start_edit,
)
from test_proxy import proxy

__all__ = ["browser", "gate", "new_page", "page", "proxy"]


def test_an_approver_signs_in_edits_and_approves_one_call_and_denies_another(new_page, gate, executor):
    page = new_page()
    page.goto(gate.url)
    for key, refusal in [("钥匙", "not known"), (TOKENS["agent"], "cannot decide")]:
        page.get_by_label("Approver key").fill(key)
        press(page, "Sign in")
        expect(page.locator("#refusal")).to_contain_text(refusal)
    sign_in(page, gate.url)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    first, second = hold(gate, {"path": ""}), hold(gate, {"path": "/etc/passwd"})
    open_call(page, first)
    expect(page.locator("#call")).to_contain_text("Copy a file")
    expect(page.locator("#call-agent")).to_have_text("agent")
    expect(page.locator(".field", has_text="path")).to_contain_text("must NOT have fewer than 1 characters")
    press(page, "Edit")
    for wrong, issue in [('{"path": ', "Not valid"), ("{}", "required property 'path'")]:
        page.locator("#editor").fill(wrong)
        expect(page.locator("#verdict")).to_contain_text(issue)
        expect(page.locator("#approve")).to_be_disabled()
    page.locator("#editor").fill('{"path": "notes.txt"}')
    press(page, "Approve edit")
    expect(page.locator("#outcome")).to_contain_text("Edited and approved by approver")
    expect(page.locator("#call-state")).to_have_text("Succeeded")

    press(page, "Next call")
    expect(page.locator("#arguments")).to_contain_text("/etc/passwd")
    page.locator("#reason").fill("not that file")
    press(page, "Deny")
    assert "not that file" in outcome(gate, second)["content"]
    assert [delivery.arguments for delivery in executor.deliveries] == [{"path": "notes.txt"}]

    press(page, "History")
    expect(page.locator(".row .badge")).to_have_text(["Denied", "Succeeded"])
    assert page.context.cookies() == []
    press(page, "Sign out")
    expect(page.locator("#key")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_markup_stays_text_and_hidden_characters_show(page, gate):
    markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
    gate.register("copy", description=markup, parameters={"additionalProperties": False}, approval={})
    call = hold(gate, {markup: markup, "pa\u200bth": "report\u202efdp.exe\U000e0041\u00a0"})
    open_call(page, call)
    expect(page.locator(".key")).to_have_text([markup, "paU+200Bth"])
    expect(page.locator(".value")).to_have_text([markup, "reportU+202Efdp.exeU+E0041 U+00A0"])
    expect(page.locator("#verdict")).to_contain_text("invisible characters")
    expect(page.locator("#call-description")).to_have_text(markup)
    expect(page.locator("main img, main script")).to_have_count(0)
    assert "\u202e" not in page.locator("body").inner_text()
    press(page, "Edit")
    expect(page.locator("#editor")).to_have_value(re.compile(r"report\\u202Efdp.exe\\uDB40\\uDC41\\u00A0"))


def test_digits_and_keys_survive_the_screen_a_repair_and_an_edit(page, gate, executor):
    text = '{"path":"a\\u202e","2":1.10,"1":12345678901234567890123,"__proto__":{"x":-0.0},"copies":"9007199254740993"}'
    open_call(page, hold(gate, text))
    expect(page.locator(".key")).to_have_text(["path", "2", "1", "__proto__", "x", "copies"])
    expect(page.locator(".literal")).to_have_text(["1.10", "12345678901234567890123", "-0.0"])
    press(page, "Use the suggested repair")
    expect(page.locator(".change")).to_have_text(['Changed from "9007199254740993"'])
    press(page, "Approve edit")
    [delivery] = wait_until(lambda: executor.deliveries, "the call to run")
    assert text.replace('"9007199254740993"', "9007199254740993").replace("\\u202e", "\u202e") in delivery.body.decode()


def test_an_edit_shows_what_it_changes_until_it_is_discarded(page, gate):
    open_call(page, hold(gate, {"path": "a", "a/b": {"same": 1, "n": 1}, "list": [1, 2], "force": True}))
    press(page, "Edit")
    page.locator("#editor").fill('{"a/b": {"same": 1, "n": 1.0}, "path": "a", "list": [2], "copies": 2}')
    expect(page.locator(".field:has(> .value > .change) > .key")).to_have_text(["n", "list", "copies"])
    expect(page.locator(".field .change")).to_have_text(["Changed from 1", "Changed from [1,2]", "Added"])
    expect(page.locator("#verdict .elsewhere")).to_have_text(
        ['Keys reordered from ["path","a/b","list"]', "/forceRemoved: true"]
    )
    press(page, "Discard edit")
    press(page, "Yes, discard")
    expect(page.locator(".change")).to_have_count(0)


def test_an_edit_that_only_reorders_keys_is_shown_sent_and_run(page, gate, executor):
    call = hold(gate, '{"path":"a","steps":{"1":"x","2":"y"}}')
    edit = '{"steps":{"2":"y","1":"x"},"path":"a"}'
    open_call(page, call)
    start_edit(page, edit)
    expect(page.locator(".change")).to_have_text(
        ['Keys reordered from ["path","steps"]', 'Keys reordered from ["1","2"]']
    )
    with page.expect_request(f"**/v1/approvals/{call}") as sent:
        press(page, "Approve edit")
    assert sent.value.post_data_json["arguments"] == edit
    [delivery] = wait_until(lambda: executor.deliveries, "the call to run")
    assert edit in delivery.body.decode()
    expect(page.locator("#outcome")).to_contain_text("Edited and approved")


def test_an_edit_without_a_verdict_shows_nothing_of_another_call(page, gate):
    edited, other = hold(gate, {"path": "a"}), hold(gate, {"path": "theirs"})
    open_call(page, edited)
    start_edit(page, '{"path": "mine"}')
    expect(page.locator("#approve")).to_be_enabled()
    open_call(page, other)
    next_check = intercept(page, "**/validate")
    open_call(page, edited)
    expect(page.locator(".value > .string")).to_have_text("mine")
    expect(page.locator("#verdict")).to_be_hidden()

    next_check().abort()
    expect(page.locator("#notice")).to_contain_text("could not be checked")
    expect(page.locator(".value > .string")).to_have_text("mine")
    expect(page.locator("#verdict")).to_be_hidden()
    expect(page.locator("#approve")).to_be_disabled()

    retry = next_check()
    open_call(page, other)
    retry.abort()
    expect(page.locator("#approve")).to_be_enabled()
    expect(page.locator("#notice")).to_be_empty()


def test_the_keyboard_alone_decides_and_a_plain_approval_sends_no_arguments(page, gate):
    first, second = hold(gate, {"path": "a"}), hold(gate, {"path": "b"})
    expect(row(page, second)).to_be_visible()
    page.keyboard.press("j")
    expect(page.locator("#call-name")).to_be_focused()
    page.keyboard.press("a")
    expect(page.locator("#call footer")).to_contain_text(re.compile(r"Approve: a (Ctrl|Cmd)\+Enter"))
    expect(page.locator("#approve")).to_have_accessible_description(re.compile(r"(Ctrl|Cmd)\+Enter"))
    with page.expect_request(lambda request: request.method == "POST") as sent:
        press_by_keyboard(page, page.locator("#approve"))
    assert sent.value.post_data_json == {"decision": "approve", "reason": "", "revision": 0}
    expect(page.locator("#next-call")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#call-name")).to_be_focused()
    page.keyboard.type("djust no\n")
    press_by_keyboard(page, page.locator("#deny"))
    assert outcome(gate, first)["status"] == "succeeded"
    assert outcome(gate, second)["decision"]["reason"] == "just no"


def test_live_changes_leave_the_edit_the_focus_and_the_buttons_alone(page, gate):
    earlier, call = hold(gate, {"path": "a"}), hold(gate, {"path": "b"})
    open_call(page, call)
    press(page, "Edit")
    page.locator("#editor").fill('{"path": "mine"}')
    expect(page.locator("#approve")).to_be_enabled()
    row(page, call).hover()
    watched = [row(page, call), page.locator("#approve"), page.locator("#deny")]
    places = [each.bounding_box() for each in watched]

    gate.decide(earlier, "deny")
    gate.register("copy", parameters={"properties": {"path": {"maxLength": 1}}}, approval={})
    expect(row(page, hold(gate, {"path": "c"}))).to_be_visible()
    expect(page.locator("#call .issue")).to_contain_text("more than 1 characters")
    gate.admin.post(f"/v1/approvals/{call}", json={"decision": "deny", "reason": "too risky"})
    expect(page.locator("#outcome")).to_contain_text(re.compile("Denied by admin.*too risky"))

    expect(page.locator("#approve")).to_be_disabled()
    expect(page.locator("#editor")).to_be_focused()
    expect(page.locator("#editor")).to_have_value('{"path": "mine"}')
    assert [each.bounding_box() for each in watched] == places
    page.locator("#call-name").hover()
    expect(page.locator(".row")).to_have_count(1)


def test_a_decision_that_comes_second_says_so(page, gate):
    call = hold(gate, {"path": "a"})
    open_call(page, call)

    def lose_the_race(route):
        if route.request.method == "POST":
            gate.decide(call, "deny")
        route.continue_()

    page.route(f"**/v1/approvals/{call}", lose_the_race)
    press(page, "Approve")
    expect(page.locator("#notice")).to_contain_text("was not applied")
    expect(page.locator("#outcome")).to_contain_text("Denied by")


@pytest.mark.parametrize(
    ("edit", "arrived", "second", "truth"),
    [
        (None, {}, "Approve", "Your decision got through"),
        ('{"path":"b"}', {"arguments": {"path": "b"}}, "Approve edit", "Your decision got through"),
        (None, {}, "Deny", "Your earlier decision got through"),
        # Someone who shares the key approved other arguments.
        ('{"path":"b"}', {}, "Approve edit", "was not applied"),
        (None, {"arguments": {"path": "b"}}, "Approve", "was not applied"),
    ],
)
def test_after_a_lost_answer_the_record_says_what_got_through(page, gate, edit, arrived, second, truth):
    call = hold(gate, {"path": "a"})
    open_call(page, call)
    if edit:
        start_edit(page, edit)
    posts = []

    def delay_the_first_until_the_second(route):
        if route.request.method == "POST":
            posts.append(route)
            if len(posts) == 1:
                return route.abort()
            gate.decide(call, "approve", **arrived)
        route.continue_()

    page.route(f"**/v1/approvals/{call}", delay_the_first_until_the_second)
    page.locator("#approve").click()
    expect(page.locator("#notice")).to_contain_text("has no record of your decision")
    press(page, second)
    expect(page.locator("#outcome")).to_contain_text("by approver")
    expect(page.locator("#notice")).to_contain_text(truth)


def test_a_link_opens_its_call_on_a_chinese_phone_whose_clock_is_wrong(new_page, gate):
    call = hold(gate, {"path": "很长的路径/" * 40, "nested": {"list": [{"deep": ["x" * 100]}]}})
    page = new_page(locale="zh-CN", viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True)
    page.clock.set_system_time("2001-01-01T00:00:00Z")
    sign_in(page, f"{gate.url}/ui#{call}")
    expect(page.locator("#call-state")).to_have_text(re.compile(r"^剩余 1[45]:\d\d$"))
    expect(page.get_by_role("button", name="批准")).to_be_in_viewport(ratio=1)
    assert page.locator("#call-body").evaluate("pane => pane.scrollWidth") == 360
    press(page, "English")
    expect(page.locator("#approve")).to_have_text("Approve")
    page.goto(f"{gate.url}/ui#call_0")
    expect(page.get_by_text("There is no such call")).to_be_visible()


def test_many_and_large_calls_are_drawn_a_part_at_a_time(page, gate):
    large = hold(gate, {"text": "\u200bx" * 250_000, "list": list(range(100_000)), "path": "last"})
    small = [hold(gate, {"path": "a"}) for _ in range(50)]
    open_call(page, large)
    expect(page.locator(".field", has_text="path")).to_contain_text("last")
    assert page.locator("#arguments *").count() < 5000
    press(page, "Show more (99,980 hidden)")
    expect(page.locator(".literal").nth(100)).to_have_text("100")
    with page.expect_response(f"**/v1/approvals/{large}"):
        gate.register("another")
    expect(page.locator("#held-count")).to_have_text("51")
    press(page, "Next")
    expect(page.locator(".row")).to_have_count(1)
    expect(row(page, small[-1])).to_be_visible()
    expect(page.locator(".literal").nth(100), "what was opened stays open").to_have_text("100")


def test_an_edit_outlasts_a_restart_of_the_gate(page, gate):
    call = hold(gate, {"path": "a"})
    open_call(page, call)
    press(page, "Edit")
    gate.kill()
    expect(page.locator("#connection")).to_contain_text("No connection")
    page.locator("#editor").fill('{"path": "b"}')
    gate.start()
    expect(page.locator("#connection")).to_be_empty()
    press(page, "Approve edit")
    assert outcome(gate, call)["output"] == {"echo": {"path": "b"}}


def test_a_gate_without_keys_needs_no_sign_in_and_works_under_a_path_prefix(new_page, start_gate, proxy):
    gate = start_gate(**{f"TOOLGATE_{role.upper()}_TOKEN": None for role in TOKENS})
    gate.register("copy", approval={})
    call = hold(gate, {})
    proxy.gate, proxy.keeps_host = gate, True
    page = new_page()
    page.goto(f"http://127.0.0.1:{proxy.server_port}/gate/")
    open_call(page, call)
    press(page, "Approve")
    expect(page.locator("#call-state")).to_have_text("Cleared")
    page.goto(f"http://127.0.0.1:{proxy.server_port}/gate/docs/")
    expect(page.locator("#create_call")).to_be_visible()


def test_docs_show_every_route_and_load_nothing_from_elsewhere(new_page, gate):
    page, loaded = new_page(), []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(f"{gate.url}/docs")
    paths = gate.agent.get("/openapi.json").json()["paths"]
    expect(page.locator(".route")).to_have_count(sum(map(len, paths.values())))
    expect(page.locator("#decide_call")).to_contain_text("The model reads the reason for a denial.")
    dead = page.evaluate("[...document.links].filter(a => a.hash && !document.getElementById(a.hash.slice(1))).length")
    assert dead == 0
    assert all(url.startswith(gate.url) for url in loaded)
