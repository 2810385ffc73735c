"""Context, needs, quorums, repeats and grants in the inbox."""

import re

import pytest
from playwright.sync_api import expect

from accessibility import assert_accessible
from conftest import TOKENS
from inbox_support import (
    browser,
    intercept,
    new_page,
    open_call,
    press,
    press_by_keyboard,
    row,
    sign_in,
    start_edit,
)

__all__ = ["browser", "new_page"]

KEYS = {**TOKENS, **{name: f"{name}-token-for-end-to-end-tests" for name in ("ann", "bob")}}
POLICY = """
[keys]
ann = { role = "approver", groups = ["finance"], token = { env = "ANN_TOKEN" } }
bob = { role = "approver", groups = ["finance"], token = { env = "BOB_TOKEN" } }

[rules.refunds]
tools = ["refund"]
when = "arguments.amount >= 50"
then = "hold"
approvers = ["finance"]
remember_ms = 3_600_000
message = "Refunds need finance."

[rules.large]
tools = ["refund"]
when = "arguments.amount > 5000"
then = "hold"
approvers = ["finance"]
quorum = 2
message = "Large refunds need two people."

[rules.huge]
tools = ["refund"]
when = "arguments.amount > 50000"
then = "deny"
message = "Nobody refunds that much."

[rules.daily]
tools = ["credit"]
total = { of = "arguments.amount", window_ms = 86_400_000, above = 100 }
then = "hold"

[rules.large_credits]
tools = ["credit"]
when = "arguments.amount > 5000"
then = "hold"
approvers = ["finance"]

[rules.abroad]
tools = ["wire"]
when = "context.country != 'DE'"
then = "hold"

[rules.watched]
tools = ["wire"]
then = "deny"
mode = "observe"

[tools]
refund = { description = "Refund an order" }
credit = { approval = {} }
wire = { approval = {} }
"""
SESSION = {"user": "u_17", "session": "s9"}


@pytest.fixture
def gate(start_gate):
    return start_gate(POLICY, ANN_TOKEN=KEYS["ann"], BOB_TOKEN=KEYS["bob"])


@pytest.fixture
def inbox(new_page, gate):
    """`inbox(key, call)` is a page on which that key has that call open."""

    def open_page(key, call="", **options):
        page = sign_in(new_page(**options), f"{gate.url}/ui#{call}", KEYS[key])
        if call:
            expect(page.locator("#call")).to_be_visible()
        return page

    return open_page


def ask(gate, amount, context=None, tool="refund"):
    body = {"name": tool, "arguments": {"amount": amount}, "context": context}
    response = gate.agent.post("/v1/calls", json=body)
    assert response.is_success, response.text
    return response.json()["id"]


def approve(gate, key, call, **more):
    response = gate.client(KEYS[key]).post(f"/v1/approvals/{call}", json={"decision": "approve", **more})
    assert response.is_success, response.text


def record(gate, call):
    return gate.admin.get(f"/v1/approvals/{call}").json()


def approvers(gate, call):
    return [vote["by"] for vote in record(gate, call)["approvals"]]


def before_each_post(page, call, act):
    """Runs `act(route)` in place of the page's decisions on `call`."""
    page.route(f"**/v1/approvals/{call}", lambda route: act(route) if route.request.post_data else route.fallback())


def test_two_people_meet_a_quorum_and_history_shows_both(inbox, gate):
    call = ask(gate, 9000, SESSION)
    ann, bob = inbox("ann", call), inbox("bob", call)
    expect(ann.locator("#context dl > div")).to_have_text(["useru_17", "sessions9"])
    expect(ann.locator(".needs li", has_text="two people")).to_have_text(re.compile("0 of 2.*finance · large"))
    expect(ann.locator("#missing")).to_have_text("Still missing: 2 approvals from finance")
    ann.locator("#reason").fill("checked the order")
    press(ann, "Approve")
    expect(ann.locator("#notice")).to_contain_text("recorded. The call still waits for someone else")
    expect(ann.locator("#approve")).to_be_disabled()
    expect(ann.locator("#next-call")).to_be_visible()

    expect(bob.locator("#missing")).to_have_text("Still missing: 1 approval from finance")
    expect(bob.locator(".vote")).to_have_text(re.compile("Approved by ann.*checked the order"))
    expect(row(bob, call)).to_contain_text(re.compile("✓ ann.*u_17"))
    press(bob, "Approve")
    expect(ann.locator("#outcome")).to_contain_text("Approved by ann, bob")
    assert record(gate, call)["status"] == "cleared"

    ann.goto(f"{gate.url}/ui#")
    press(ann, "History")
    open_call(ann, call)
    expect(ann.locator(".needs li", has_text="two people")).to_contain_text("2 of 2")
    expect(ann.locator(".vote")).to_have_count(2)
    expect(ann.locator("#missing")).to_be_empty()


def test_context_stays_text_and_a_failed_rule_says_why_on_a_chinese_phone(inbox, gate):
    markup = "<img src=x onerror=alert(1)>{0}"
    context = {"user": f"{markup}\u202e", "session": "a\nb", "__proto__": "x" * 3000, "k\u200b": markup}
    call, _ = ask(gate, 1, context, "wire"), ask(gate, 2, context, "wire")
    page = inbox("approver", call, locale="zh-CN", viewport={"width": 360, "height": 700}, is_mobile=True)
    expect(page.locator("#context dt")).to_have_text(["user", "session", "__proto__", "kU+200B"])
    expect(page.locator("#context dd")).to_have_text([f"{markup}U+202E", "aU+000Ab", "x" * 3000, markup])
    expect(page.locator("#review .caution")).to_have_text(re.compile("abroad 无法求值.*country"))
    expect(page.locator("#review")).to_contain_text(re.compile("该工具本身要求审批.*仅观察.*watched"))
    expect(page.locator("#arguments")).to_be_in_viewport()
    assert page.locator("#call-body").evaluate("pane => pane.scrollWidth") == 360
    page.locator("#similar summary").click()
    press(page, "与此调用一并拒绝…")
    expect(page.get_by_role("button", name="拒绝 2 个调用")).to_be_in_viewport(ratio=1)
    expect(page.locator("main img, dialog img")).to_have_count(0)
    assert "\u202e" not in page.locator("body").text_content()


def test_a_press_under_way_does_not_approve_someone_elses_edit(inbox, gate):
    call = ask(gate, 6000)
    page = inbox("bob", call)
    expect(page.locator("#approve")).to_be_enabled()
    page.locator("#approve").hover()
    page.mouse.down()
    approve(gate, "ann", call, arguments={"amount": 49000})
    expect(page.locator("#notice")).to_have_text("This call has changed: ann edited its arguments.")
    expect(page.locator("#arguments .value")).to_have_text("Changed from 600049000")
    # By now the guard's wait alone would be over.
    expect(page.locator("#deny")).to_be_enabled()
    page.mouse.up()
    expect(page.locator("#approve")).to_be_disabled()

    page.keyboard.press("a")
    press_by_keyboard(page, page.locator("#acknowledge"))
    assert approvers(gate, call) == ["ann"]
    with page.expect_request(lambda request: request.method == "POST") as sent:
        press(page, "Approve")
    assert sent.value.post_data_json["revision"] == 1
    expect(page.locator("#outcome")).to_contain_text("Approved by ann, bob")
    expect(page.locator(".vote.edit")).to_have_text("Edited by ann")


def test_on_a_slow_network_an_approval_carries_the_revision_on_screen(inbox, gate):
    call = ask(gate, 6000)
    page = inbox("bob", call)
    next_read = intercept(page, f"**/v1/approvals/{call}")
    approve(gate, "ann", call, arguments={"amount": 49000})
    # The poll has told of the change, and the page is waiting to read it.
    late_read = next_read()
    press(page, "Approve")
    post = next_read()
    assert post.request.post_data_json["revision"] == 0
    post.continue_()
    next_read().continue_()
    late_read.continue_()
    expect(page.locator("#notice")).to_contain_text("not counted. This call has changed")
    assert approvers(gate, call) == ["ann"]


def test_a_draft_is_kept_but_not_laid_over_a_change(inbox, gate):
    call = ask(gate, 6000)
    page = inbox("bob", call)
    start_edit(page, '{"amount": 7000}')
    expect(page.locator("#arguments .literal")).to_have_text("7000")
    approve(gate, "ann", call, arguments={"amount": 8000})
    expect(page.locator("#changed")).to_contain_text("would replace them")
    expect(page.locator("#arguments .literal")).to_have_text("8000")
    expect(page.locator("#editor")).to_have_value('{"amount": 7000}')
    expect(page.locator("#editor")).to_be_focused()
    expect(page.locator("#approve")).to_be_disabled()

    press(page, "Go on with my edit")
    expect(page.locator("#arguments .value")).to_have_text("Changed from 80007000")
    expect(page.locator("#notice")).to_contain_text("discards the approvals")
    expect(page.locator("#notice")).to_contain_text("any further rule")

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    before_each_post(page, call, lose_the_answer)
    press(page, "Approve edit")
    # Their own edit is no change to read.
    expect(page.locator("#notice")).to_contain_text("Your approval is recorded")
    expect(page.locator("#editor")).to_be_hidden()
    assert (approvers(gate, call), record(gate, call)["arguments"]) == (["bob"], {"amount": 7000})


def test_an_earlier_approver_approves_again_for_a_need_that_arose_later(inbox, gate):
    call, other = ask(gate, 60, tool="credit"), ask(gate, 70, tool="credit")
    page = inbox("approver", call)
    expect(page.locator("#review")).to_be_empty()
    expect(page.locator("#grants")).to_be_hidden()
    approve(gate, "ann", other)
    press(page, "Approve")
    expect(page.locator("#notice")).to_contain_text("This call has changed")
    expect(page.locator(".needs .badge")).to_have_text(["✓ 1 of 1", "0 of 1"])
    press(page, "I have read the change")
    expect(page.locator("#notice")).to_contain_text("you can approve again")
    press(page, "Approve")
    expect(page.locator("#call-state")).to_have_text("Cleared")


def test_an_edit_that_brings_in_another_group_hides_the_call_but_loses_no_draft(inbox, gate):
    own, other = ask(gate, 1, tool="credit"), ask(gate, 2, tool="credit")
    page = inbox("approver", own)
    start_edit(page, '{"amount": 6000}')
    press(page, "Approve edit")
    expect(page.locator("#why-empty")).to_contain_text("recorded. The call now needs another group")

    open_call(page, other)
    start_edit(page, '{"amount": 3}')
    approve(gate, "admin", other, arguments={"amount": 7000})
    expect(page.locator("#why-empty")).to_contain_text("can no longer see this call")
    expect(page.locator("#unsent")).to_contain_text('{"amount": 3}')


def test_an_admin_outside_the_groups_is_told_that_it_can_only_deny(inbox, gate):
    page = inbox("admin", ask(gate, 60, SESSION))
    expect(page.locator("#notice")).to_have_text("You can deny this call, but only finance can approve it.")
    expect(page.locator("#deny")).to_be_enabled()
    expect(page.locator("#approve")).to_be_disabled()
    expect(page.locator("#remember")).to_be_hidden()
    press(page, "Deny")
    expect(page.locator("#outcome")).to_contain_text("Denied by admin")


def test_refusals_are_explained(inbox, gate):
    call = ask(gate, 6000, SESSION)
    page = inbox("ann", call)
    start_edit(page, '{"amount": 99999}')
    expect(page.locator("#verdict")).to_have_text(re.compile("A rule denies this edit.*Nobody refunds that much"))
    expect(page.locator("#approve")).to_be_disabled()

    # Each request is swapped for one that the gate refuses, as if its rules had just changed.
    swaps = [{"arguments": {"amount": 99999}}, {"remember": True}]
    sessionless = f"{gate.url}/v1/approvals/{ask(gate, 60)}"

    def swap(route):
        if not swaps:
            approve(gate, "ann", call)
            return route.continue_(post_data={"decision": "approve"})
        body = {"decision": "approve", **swaps.pop(0)}
        route.continue_(post_data=body, url=sessionless if "remember" in body else None)

    before_each_post(page, call, swap)
    page.locator("#editor").fill('{"amount": 7000}')
    press(page, "Approve edit")
    expect(page.locator("#notice")).to_have_text("A rule denies this edit. Nobody refunds that much.")
    page.locator("#remember").check()
    press(page, "Approve edit")
    expect(page.locator("#notice")).to_contain_text("cannot be remembered")
    expect(page.locator("#remember")).not_to_be_checked()
    press(page, "Approve edit")
    expect(page.locator("#notice")).to_contain_text("already approved")


def test_a_repeat_is_warned_of_and_looked_for_only_when_the_queue_changes(inbox, gate):
    first, second = ask(gate, 60, SESSION), ask(gate, 60, SESSION)
    page, searches = inbox("ann"), []
    page.on("request", lambda request: request.url.endswith("/related") and searches.append(request))
    next_search = intercept(page, "**/related")
    open_call(page, second)
    expect(page.locator("#repeat")).to_contain_text("Still looking")
    next_search().continue_()
    expect(page.locator("#similar summary")).to_have_text("Similar calls waiting: 1")
    for _ in range(2):
        page.wait_for_event("response", lambda response: "/v1/inbox" in response.url)
    assert len(searches) == 1

    approve(gate, "bob", first)
    next_search().continue_()
    expect(page.locator("#repeat")).to_contain_text("An identical call has just run")
    expect(page.locator("#similar")).to_be_hidden()


def test_denying_together_takes_only_the_calls_shown_and_reports_failures(inbox, gate):
    call, plain, raced, cut_off = (ask(gate, amount, SESSION) for amount in (60, 61, 62, 63))
    stranger = ask(gate, 60, {"session": "other"})
    page = inbox("ann", call)
    page.locator("#reason").fill("stop retrying")
    page.locator("#similar summary").click()
    press(page, "Deny them with this one…")
    expect(page.get_by_role("dialog", name="Deny these 4 calls?")).to_be_visible()
    page.keyboard.type("j\n")

    late = ask(gate, 64, SESSION)
    expect(page.locator("#similar-rows li")).to_have_count(4)
    approve(gate, "bob", raced)
    page.route(f"**/v1/approvals/{cut_off}", lambda route: route.abort(), times=1)
    press(page, "Deny 4 calls")
    expect(page.locator("#together-report")).to_have_text(re.compile("Denied 2 of 4.*approved: 1.*waiting: 1"))
    expect(page.locator("#together-rows .badge")).to_have_text(["Denied", "Failed", "No longer waiting", "Denied"])
    press(page, "Deny the rest (1)")
    expect(page.locator("#together-report")).to_contain_text("Denied 3 of 4")
    press(page, "Close")
    expect(page.locator("#outcome")).to_contain_text("Denied by ann")
    assert {record(gate, each)["decision"]["reason"] for each in (call, plain, cut_off)} == {"stop retrying"}
    assert {record(gate, each)["status"] for each in (late, stranger)} == {"pending_approval"}


def test_an_approval_is_remembered_until_its_grant_is_ended(inbox, gate):
    call, other, sessionless = ask(gate, 60, SESSION), ask(gate, 60, {"session": "s2"}), ask(gate, 60)
    page = inbox("ann", other)
    box = page.get_by_role("checkbox")
    box.check()
    open_call(page, sessionless)
    expect(box).to_be_hidden()
    open_call(page, call)
    expect(box).not_to_be_checked()
    expect(box).to_have_accessible_name(re.compile("refunds for 1 hour.*refund calls by agent.*u_17 in session s9"))
    box.check()
    press(page, "Approve")
    expect(page.locator("#call-state")).to_have_text("Cleared")

    page.goto(f"{gate.url}/ui#{ask(gate, 70, SESSION)}")
    expect(page.locator(".needs")).to_contain_text("Met by a remembered approval from ann")
    press(page, "Grants")
    expect(page.locator(".grant")).to_have_text(re.compile("refund.*uses: 1.*u_17.*Approved by ann"))
    page.route("**/v1/grants/*", lambda route: route.abort(), times=1)
    press(page, "End grant")
    expect(page.locator(".grant")).to_contain_text("may not have ended")
    assert_accessible(page)
    press(page, "End grant")
    expect(page.get_by_role("button", name="Ended")).to_be_visible()
    assert record(gate, ask(gate, 80, SESSION))["status"] == "pending_approval"


def test_grants_come_a_page_at_a_time(inbox, gate):
    ann = gate.client(KEYS["ann"])
    for session in range(51):
        call = ask(gate, 60, {"session": f"s{session}"})
        ann.post(f"/v1/approvals/{call}", json={"decision": "approve", "remember": True})
    page = inbox("bob")
    press(page, "Grants")
    expect(page.locator(".grant")).to_have_count(50)
    press(page, "Next")
    expect(page.locator(".grant")).to_have_text([re.compile("session s0")])
