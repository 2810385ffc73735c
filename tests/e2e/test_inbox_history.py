"""The history says what happened."""

import re

from playwright.sync_api import expect

from accessibility import assert_accessible
from conftest import free_port
from inbox_support import SCHEMA, browser, gate, hold, new_page, open_call, outcome, page, press, sign_in, start_edit

__all__ = ["browser", "gate", "new_page", "page"]


def approved(gate, sent, **decision):
    call = hold(gate, sent)
    gate.decide(call, "approve", **decision)
    outcome(gate, call)
    return call


def test_each_outcome_is_shown_with_who_had_a_part_in_it(page, gate):
    approved(gate, {"path": "a"})
    invalid = approved(gate, {})
    gate.register("copy", approval={}, executor={"url": f"http://127.0.0.1:{free_port()}"})
    failed = approved(gate, {})
    gate.register("copy", approval={"timeout_ms": 1})
    outcome(gate, expired := hold(gate, {}))
    gate.register("copy", approval={})
    unknown = approved(gate, {})
    gate.agent.post(f"/v1/calls/{unknown}/start", json={"timeout_ms": 1}).raise_for_status()
    outcome(gate, unknown)
    by_admin, by_agent = hold(gate, {}), hold(gate, {})
    gate.admin.post(f"/v1/calls/{by_admin}/cancel", json={})
    gate.agent.post(f"/v1/calls/{by_agent}/cancel", json={})

    press(page, "History")
    badges = page.locator(".row .badge")
    expect(badges).to_have_text(
        ["Cancelled", "Cancelled", "Outcome unknown", "Expired", "Failed", "Not run", "Succeeded"]
    )
    for call, truth in [
        (invalid, "Approved by approver.*never ran"),
        (failed, "Approved by approver.*then failed"),
        (expired, "Nobody decided in time"),
        (by_admin, "Cancelled by admin"),
        (by_agent, "The agent cancelled"),
        (unknown, "not known whether"),
    ]:
        open_call(page, call)
        expect(page.locator("#outcome")).to_contain_text(re.compile(truth))
        expect(page.locator("#outcome .good")).to_have_count(0)
    assert_accessible(page)

    finding = {"status": "failed", "reason": "Not in the bank's records"}
    gate.admin.post(f"/v1/calls/{unknown}/resolve", json=finding).raise_for_status()
    expect(page.locator("#outcome")).to_contain_text(re.compile("admin settled it: Failed.*bank's records"))
    expect(badges.nth(2)).to_have_text("Failed")


def test_a_decided_edit_is_marked_as_one_wherever_it_is(page, gate, executor):
    gate.register("copy", parameters=SCHEMA, repair=True, approval={}, executor={"url": executor.url})
    letter = " ".join(f"Line {number}." for number in range(600))
    edit = {"path": letter.replace("Line 7.", "Line seven.").replace("Line 590.", "Pay 590."), "copies": 3}
    call = approved(gate, f'{{"path": "{letter}", "copies": "2"}}', arguments=edit)
    press(page, "History")
    open_call(page, call)
    expect(page.locator("#arguments del")).to_have_text(["7", "Line"])
    expect(page.locator("#arguments ins")).to_have_text(["seven", "Pay"])
    expect(page.locator("#arguments")).to_contain_text('Changed from "2"')
    expect(page.locator("#arguments .repair")).to_have_count(0)
    page.get_by_text("As the agent sent them").click()
    expect(page.locator("#aftermath .repair")).to_be_visible()
    assert_accessible(page)


def test_an_unsent_draft_is_told_from_what_ran(page, gate):
    open_call(page, call := hold(gate, {"path": "theirs"}))
    start_edit(page, '{"path": "mine"}')
    expect(page.locator("#approve")).to_be_enabled()
    expect(page.locator("#unsent-label")).to_be_hidden()
    assert_accessible(page)
    gate.decide(call, "approve")
    expect(page.get_by_text("Your draft. It was not applied")).to_be_visible()
    expect(page.get_by_text("that the call really had")).to_be_visible()
    expect(page.locator("#arguments .string")).to_have_text("theirs")


def test_an_old_call_has_the_description_of_its_day_and_times_name_their_zone(new_page, gate):
    call = approved(gate, {"path": "a"})
    gate.register("copy", description="Delete a file")
    page = sign_in(new_page(timezone_id="Asia/Shanghai"), f"{gate.url}/ui?view=history#{call}")
    expect(page.locator("#call-description")).to_have_text(re.compile("has changed since. Copy a file$"))
    for time in ("#call-asked", "#outcome time", ".row time"):
        expect(page.locator(time)).to_contain_text("GMT+8")
