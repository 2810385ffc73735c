"""The admins' views: Overview, Tools and Audit."""

import json
import sys

import pytest
from playwright.sync_api import expect

from accessibility import assert_accessible
from conftest import TOKENS, free_port, wait_until
from inbox_support import SCHEMA, browser, gate, hold, intercept, new_page, outcome, press, press_by_keyboard

__all__ = ["browser", "gate", "new_page"]

MARKUP = "<img src=x onerror=alert(1)>"
# Lists the tools that are in a file.
MCP_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "", "version": ""}}
    results = {"initialize": hello, "tools/list": {"tools": json.load(open(sys.argv[1]))}, "ping": {}}
    if "id" in request:
        result = results.get(request["method"])
        answer = {"error": {"code": -32601, "message": "no"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.fixture
def view(new_page):
    def open_view(gate, query, role="admin", **options):
        page = new_page(**options)
        page.goto(f"{gate.url}/ui?{query}")
        page.locator("#key").fill(TOKENS[role])
        page.keyboard.press("Enter")
        expect(page.locator("#key")).to_be_hidden()
        return page

    return open_view


def call(gate, name, arguments, **more):
    return gate.agent.post("/v1/calls", json={"name": name, "arguments": arguments, **more}).json()


@pytest.fixture
def unknown(gate):
    """The id of a call whose result was never reported."""
    gate.register("pay")
    made = call(gate, "pay", {"amount": 1234})["id"]
    gate.agent.post(f"/v1/calls/{made}/start", json={"timeout_ms": 1}).raise_for_status()
    assert outcome(gate, made)["status"] == "unknown"
    return made


def record(gate, count):
    """Makes `count` calls of `note`."""
    gate.register("note")
    for start in range(0, count, 128):
        calls = [{"name": "note", "arguments": {"n": n}} for n in range(start, min(count, start + 128))]
        assert gate.agent.post("/v1/batches", json={"calls": calls}).is_success


def panel(page, title):
    return page.locator("section.panel", has=page.get_by_role("heading", name=title, exact=True))


def test_an_approver_is_offered_none_of_the_views(view, gate):
    page = view(gate, "view=audit", "approver")
    expect(page.locator("#inbox")).to_be_visible()
    for name in ("Overview", "Tools", "Audit"):
        expect(page.get_by_text(name, exact=True)).to_be_hidden()


def test_the_overview_counts_calls_by_outcome_and_times_decisions(view, gate):
    record(gate, 3)
    gate.decide(hold(gate, {"path": "a"}), "deny")
    page = view(gate, "view=overview")
    calls = panel(page, "Calls by outcome")
    expect(calls.get_by_role("img", name="4 in all")).to_be_visible()
    expect(calls.get_by_role("listitem")).to_have_text(["Cleared 3", "Not run 1"])
    expect(panel(page, "Time to a decision")).to_contain_text("Decisions: 1.")

    page.get_by_role("link", name="Week").click()
    page.reload()
    expect(calls).to_contain_text("6 hours")
    calls.get_by_text("As a table").click()
    expect(calls.get_by_role("rowheader")).to_have_count(28)
    assert_accessible(page)

    calls.get_by_role("link", name="Not run").click()
    expect(page.locator(".trail summary")).to_have_count(1)
    expect(page.locator(".trail summary")).to_contain_text("copy")


def test_an_unknown_call_is_settled_in_place_and_never_by_a_stray_key(view, gate, unknown):
    page = view(gate, "view=overview")
    page.get_by_role("button", name="Settle…").dblclick()
    dialog = page.get_by_role("dialog")
    confirm = dialog.get_by_role("button", name="Settle the call")
    expect(dialog).to_contain_text("1234")
    expect(confirm).to_be_disabled()
    dialog.get_by_label("Yes, it succeeded").check()
    dialog.get_by_label("How you know").fill("In the ledger")
    dialog.get_by_label("Its output").fill("paid")
    expect(dialog).to_contain_text("The output is not JSON")
    dialog.get_by_label("Its output").fill('{"receipt": 12345678901234567890.10}')
    expect(confirm).to_be_enabled()
    assert_accessible(page)
    page.keyboard.press("Enter")
    confirm.focus()
    for key in ("Enter", "Space"):
        page.keyboard.press(key)
    expect(confirm).to_be_enabled()
    assert gate.admin.get(f"/v1/calls/{unknown}").json()["status"] == "unknown"

    press_by_keyboard(page, confirm)
    expect(panel(page, "Calls with an unknown outcome")).to_contain_text("None.")
    settled = gate.admin.get(f"/v1/calls/{unknown}")
    assert settled.json()["resolution"]["reason"] == "In the ledger"
    assert '"receipt":12345678901234567890.10' in settled.text


def test_a_call_that_another_admin_has_settled_is_left_as_it_is(view, gate, unknown):
    page = view(gate, "view=audit&status=unknown")
    page.locator(".trail summary").click()
    press(page, "Settle…")
    page.get_by_label("No, it failed").check()
    gate.admin.post(f"/v1/calls/{unknown}/resolve", json={"status": "succeeded", "reason": "Found it"})
    press(page, "Settle the call")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("unknown")
    press(page, "Close")
    expect(page.locator(".trail details").first).to_contain_text("Found it")
    assert gate.admin.get(f"/v1/calls/{unknown}").json()["status"] == "succeeded"


def test_a_settled_call_that_cannot_be_read_again_is_said_to_be_out_of_date(view, gate, unknown):
    page = view(gate, "view=audit&status=unknown")
    page.locator(".trail summary").click()
    press(page, "Settle…")
    page.get_by_label("No, it failed").check()
    expect(page.get_by_role("dialog")).to_contain_text("1234")
    page.route(f"**/v1/calls/{unknown}", lambda route: route.abort(), times=1)
    press(page, "Settle the call")
    expect(page.locator(".trail").get_by_role("alert")).to_contain_text("may be out of date")
    press(page, "Try again")
    expect(page.locator(".trail summary .badge")).to_have_text("Failed")


def test_a_made_up_name_under_which_reloads_are_recorded_has_no_versions(view, gate):
    gate.admin.post("/v1/reload").raise_for_status()
    page = view(gate, "view=tools&name=config/reload")
    expect(panel(page, "Versions")).to_contain_text("No change is on record.")


def test_an_open_breaker_is_shown_and_reset(view, gate):
    gate.register("down", executor={"url": f"http://127.0.0.1:{free_port()}"}, breaker={"failures": 1})
    call(gate, "down", {})
    page = view(gate, "view=overview")
    expect(panel(page, "Breakers")).to_contain_text("down Open")
    press(page, "Reset…")
    press(page, "Reset the breaker")
    expect(panel(page, "Breakers")).to_contain_text("All are closed.")


def test_only_the_change_of_an_upstream_that_was_shown_is_accepted(view, start_gate, tmp_path):
    listing = tmp_path / "tools.json"

    def offer(description):
        (tmp_path / "new").write_text(json.dumps([{"name": "add", "description": description, "inputSchema": {}}]))
        (tmp_path / "new").replace(listing)

    def is_offered(words):
        return lambda: words in gate.admin.get("/v1/upstreams").text

    offer("Adds")
    command = json.dumps([sys.executable, "-c", MCP_SERVER, str(listing)])
    gate = start_gate(config=f"upstreams.sums = {{ command = {command}, refresh_ms = 100 }}")
    wait_until(is_offered("sums_add"), "the first listing")
    offer(f"Adds\u202e {MARKUP}")
    wait_until(is_offered("onerror"), "the change")
    page = view(gate, "view=overview")
    press(page, "Review…")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".side .block")).to_have_text(['"Adds"', f'"AddsU+202E {MARKUP}"'])

    offer("Adds numbers")
    wait_until(is_offered("numbers"), "the second change")
    press(page, "Accept the change")
    expect(dialog.get_by_role("alert")).not_to_be_empty()
    assert gate.admin.get("/v1/tools/sums_add").json()["description"] == "Adds"

    with page.expect_response("**/v1/upstreams"):
        press(page, "Close")
    press(page, "Review…")
    expect(dialog).to_contain_text("Adds numbers")
    press(page, "Accept the change")
    expect(page.get_by_role("button", name="Review…")).to_be_hidden()
    assert gate.admin.get("/v1/tools/sums_add").json()["description"] == "Adds numbers"


def test_tools_lead_from_the_commonest_mistake_to_trying_its_example(view, gate, executor):
    gate.register("move", parameters=SCHEMA, executor={"url": executor.url})
    for arguments in ({}, {"path": "a", "copies": []}, '{"path": "b", "copies": 1.50}'):
        call(gate, "move", arguments)
    call(gate, MARKUP, {})
    page = view(gate, "view=tools")
    expect(page.get_by_role("rowheader")).to_contain_text(["move", MARKUP, "copy"])
    expect(page.get_by_role("row", name="move")).to_contain_text("/copies type")
    page.get_by_role("searchbox", name="Find a tool").fill(" MOV")
    expect(page.get_by_role("rowheader")).to_have_count(1)

    page.get_by_role("link", name="move").click()
    mistakes = panel(page, "What models get wrong")
    expect(mistakes).to_contain_text("From all calls on record (3)")
    mistakes.locator("summary", has_text="/copies").click()
    press(page, "Try these arguments")
    trial = panel(page, "Try arguments")
    expect(trial.get_by_role("textbox")).to_have_value('{\n  "path": "b",\n  "copies": 1.50\n}')
    expect(trial.locator(".issue")).to_contain_text("must be integer")
    assert_accessible(page)
    trial.get_by_role("textbox").fill('{"path": "b"}')
    expect(trial.get_by_role("status")).to_have_text("The arguments are valid.")
    assert not executor.deliveries
    assert len(gate.admin.get("/v1/calls").json()["calls"]) == 4


def test_mistakes_from_only_some_calls_say_so(view, gate):
    record(gate, 3)
    page = view(gate, "view=tools&limit=2")
    expect(page.get_by_text("From only the newest 2 calls")).to_be_visible()
    page.get_by_role("link", name="Look further back").click()
    expect(page.get_by_text("From all calls on record (3)")).to_be_visible()


def test_a_tool_shows_its_schema_rules_and_what_each_version_changed(view, start_gate):
    gate = start_gate(
        config="""
        rules.large = { tools = ["pay*"], when = "arguments.amount > 100", then = "hold", mode = "observe" }
        rules.other = { tools = ["mail"], then = "deny" }
        """
    )
    for limit in ("5", "12345678901234567890"):
        gate.register("pay", approval={}, parameters={"properties": {"amount": {"maximum": int(limit)}}})
    page = view(gate, "view=tools&name=pay")
    expect(panel(page, "Schema")).to_contain_text('"maximum": 12345678901234567890')
    rules = panel(page, "Rules")
    for words in ("The tool's own approval", "arguments.amount > 100", "Only observed"):
        expect(rules).to_contain_text(words)
    expect(rules.get_by_role("link")).to_have_text(["large"])
    page.get_by_text("Version 2", exact=True).click()
    expect(page.locator(".difference > code")).to_have_text("/parameters/properties/amount/maximum")
    expect(page.locator(".side .block")).to_have_text(["5", "12345678901234567890"])


def test_mistakes_can_be_counted_since_a_version(view, gate):
    gate.register("move", parameters=SCHEMA)
    call(gate, "move", {})
    gate.register("move", parameters=SCHEMA, description="Needs a path")
    call(gate, "move", {"path": "a"})
    page = view(gate, "view=tools&name=move")
    mistakes = panel(page, "What models get wrong")
    expect(mistakes).to_contain_text("required")
    page.get_by_text("Version 2", exact=True).click()
    page.get_by_role("link", name="since this version").click()
    expect(mistakes).to_contain_text("From only the calls since")
    expect(mistakes).not_to_contain_text("required")


def test_the_audit_pages_through_every_call_and_filters_on_the_server(view, gate):
    call(gate, "copy", {"path": MARKUP}, context={"user": "u 17"})
    record(gate, 60)
    page = view(gate, "view=audit")
    rows = page.locator(".trail .items > details > summary")
    expect(rows).to_have_count(50)
    press(page, "Show older")
    expect(rows).to_have_count(61)

    press(page, "Filters")
    page.get_by_label("End user").last.fill("u 17")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)
    page.reload()
    rows.click()
    expect(page.locator(".record")).to_contain_text(MARKUP)
    assert_accessible(page)


def test_the_audit_shows_an_edit_a_cancellation_and_arguments_that_could_not_be_read(view, gate):
    edited = hold(gate, {"path": "a"})
    gate.decide(edited, "approve", arguments={"path": "b"})
    outcome(gate, edited)
    gate.admin.post(f"/v1/calls/{hold(gate, {})}/cancel", json={})
    call(gate, "copy", "[" * 4000 + "]" * 4000)
    page = view(gate, "view=audit")
    rows = page.locator(".trail .items > details > summary")
    expect(rows.locator(".badge")).to_have_text(["Not run", "Cancelled", "Succeeded"])
    for row in rows.all():
        row.click()
    expect(page.locator(".record")).to_contain_text(
        ["ARGUMENTS_PARSE_ERROR", "admin", "Edited and approved by approver"]
    )
    expect(page.locator(".side .block")).to_have_text(['"a"', '"b"'])


def test_the_export_has_every_call_of_the_filter_with_its_digits(view, gate):
    gate.register("note")
    exact = '{"name": "note", "arguments": {\r\n "n": 12345678901234567890.10,\n "2": "a\u2028b", "1": 1e400}}'
    gate.agent.post("/v1/calls", content=exact, headers={"Content-Type": "application/json"})
    record(gate, 1000)
    hold(gate, {"path": "other"})
    page = view(gate, "view=audit&name=note")
    with page.expect_download() as download:
        press(page, "Export as JSON Lines")
    lines = download.value.path().read_text().splitlines()
    assert len({json.loads(line)["id"] for line in lines}) == len(lines) == 1001
    assert r'"arguments":{"n":12345678901234567890.10,"2":"a\u2028b","1":1e400}' in lines[-1]
    expect(page.locator(".export")).to_contain_text("Calls exported: 1,001")


def test_an_export_that_is_cut_short_saves_no_file(view, gate):
    record(gate, 3)
    page = view(gate, "view=audit")
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    next_page = intercept(page, "**/v1/calls?*limit=1000")
    for cut in (lambda route: route.abort(), lambda route: route.fulfill(json={"calls": []})):
        press(page, "Export as JSON Lines")
        first = next_page()
        first.continue_(url=first.request.url.replace("limit=1000", "limit=2"))
        cut(next_page())
        expect(page.locator(".export")).to_contain_text("no file was saved")
    press(page, "Export as JSON Lines")
    late = next_page()
    press(page, "Stop the export")
    with page.expect_event("requestfinished", lambda request: "limit=1000" in request.url):
        late.continue_()
    expect(page.locator(".export")).to_contain_text("No file was saved")
    assert not downloads


def test_the_views_speak_chinese_and_fit_a_phone(view, gate, unknown):
    gate.register("move", parameters=SCHEMA)
    call(gate, "move", {"path": "x" * 300, "copies": []})
    page = view(gate, "view=overview", locale="zh-CN", viewport={"width": 360, "height": 700})
    for query, words in (
        ("overview", "审批用时"),
        ("tools", "最早为"),
        ("tools&name=move", "无效的原因"),
        ("audit", "结果未知"),
    ):
        page.goto(f"{gate.url}/ui?view={query}")
        sheet = page.locator(".admin.sheet")
        expect(sheet.locator(".panel", has_text=words).or_(sheet.locator(".note", has_text=words))).to_be_visible()
        assert sheet.evaluate("it => it.scrollWidth <= it.clientWidth && it.clientWidth <= 360")
