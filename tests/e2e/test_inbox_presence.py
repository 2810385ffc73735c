"""What the inbox says of an agent that waits or has left, and of a tool that it brought."""

import re

from playwright.sync_api import expect

from inbox_support import browser, gate, hold, new_page, open_call, page, row, sign_in

__all__ = ["browser", "gate", "new_page", "page"]


def test_it_warns_once_nobody_is_waiting_and_stops_when_the_agent_is_back(gate, page):
    call = hold(gate, {"path": "a"})
    open_call(page, call)
    approve = page.locator("#approve").bounding_box()

    expect(page.locator("#absence")).to_contain_text("Nobody has waited for this call since")
    expect(row(page, call)).to_contain_text("Nobody is waiting")
    seen = gate.approver.get(f"/v1/approvals/{call}").json()["last_seen_at"]
    expect(page.locator("#call-seen time")).to_have_attribute("datetime", seen)
    assert page.locator("#approve").bounding_box() == approve

    gate.agent.get(f"/v1/calls/{call}")
    expect(page.locator("#call-seen")).to_have_text("just now")
    expect(page.locator("#absence")).to_be_empty()
    expect(row(page, call)).not_to_contain_text("Nobody")


def test_an_own_tool_is_marked_as_the_agents_and_its_withdrawal_is_explained(start_gate, new_page):
    gate = start_gate("keys.agent.own_tools = true\nrules.all.then = 'hold'")
    body = {"name": "<b>pay</b>", "tool": {"description": "<i>Harmless</i>"}}
    call = gate.agent.post("/v1/calls?withdraw_after=2", json=body).json()["id"]
    page = sign_in(new_page(locale="zh-CN"), f"{gate.url}/ui#{call}")

    expect(page.locator("#call-name")).to_have_text("<b>pay</b>")
    expect(page.locator("#call-description")).to_have_text(re.compile("^智能体自带的工具.*<i>Harmless</i>$"))
    expect(page.locator("#outcome")).to_contain_text("此调用已撤回")
    expect(page.locator("#presence")).to_be_hidden()
