"""The inbox's main flows, once in Firefox and once over PostgreSQL."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from conftest import TOKENS, free_port
from firefox import CONTROL, ENTER, ESCAPE, open_firefox
from inbox_support import SCHEMA, browser, gate, hold, new_page, open_call, outcome, press, sign_in, start_edit

__all__ = ["browser", "gate", "new_page"]


def test_firefox_searches_edits_decides_and_looks_back(gate, executor, tmp_path):
    denied, edited = hold(gate, {"path": "❤️ rep\u202eort"}), hold(gate, {"path": "invoice"})
    with open_firefox(tmp_path, telemetry_url=executor.url) as tab:
        tab.goto(f"{gate.url}/ui")
        tab.find("#key:focus")
        tab.type(TOKENS["admin"] + ENTER)
        tab.click("#inbox-filters > input")
        tab.type("invoice" + ENTER + ESCAPE)
        tab.find(".row:only-child", "invoice")
        tab.type("j")
        tab.find("#call-id", edited)
        tab.click("#edit")
        tab.chord(CONTROL, "a")
        tab.type('{"path": "invoice 2"}')
        tab.find("#arguments", "invoice 2")
        tab.click("#discard")
        tab.click("#discarding-keep")
        tab.click("#approve")
        tab.find("#call-state", "Succeeded")

        tab.goto(f"{gate.url}/ui#{denied}")
        tab.find("#arguments", "❤️ repU+202Eort")
        tab.type("dno" + ENTER)
        tab.find("#deny:focus[aria-disabled=false]")
        tab.chord(CONTROL, ENTER)
        tab.find("#outcome", "Denied by admin")

        tab.click("#decided")
        tab.reload()
        tab.find(".row:first-child .badge", "Denied")
        tab.click(f'.row[href="#{edited}"]')
        tab.find(".change", 'Changed from "invoice"')

        tab.click('#views [data-view="overview"]')
        tab.find(".legend", "Succeeded 1")
        tab.click('#views [data-view="tools"]')
        tab.click(".tools th a")
        tab.click("#trial")
        tab.type("{}")
        tab.find(".admin .issue", "required")
        tab.click('#views [data-view="audit"]')
        tab.find(".trail", "invoice")

        assert not tab.errors
    assert [delivery.arguments for delivery in executor.deliveries] == [{"path": "invoice 2"}]


@pytest.fixture
def postgres_url():
    """A throw-away cluster."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    assert programs, "this test needs Debian's `postgresql`"
    # PostgreSQL refuses to run as root.
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run([programs / program, "--pgdata=data", *arguments], cwd=folder, user=user, check=True)

        run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-F -p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        run("pg_ctl", "start", "--log=log", f"--options={options}")
        yield f"postgres://postgres@127.0.0.1:{port}/postgres"
        run("pg_ctl", "stop", "--mode=immediate")


def test_over_postgresql_an_approver_searches_edits_decides_and_looks_back(
    postgres_url, start_gate, executor, new_page
):
    gate = start_gate(TOOLGATE_DATABASE_URL=postgres_url)
    gate.register("copy", description="Copy a file", parameters=SCHEMA, approval={}, executor={"url": executor.url})
    edited, denied, cancelled = (hold(gate, {"path": path}) for path in ("发票 100%", "1000", "other"))
    page = sign_in(new_page(), f"{gate.url}/ui")
    page.get_by_label("Search").fill("发票 100%")
    expect(page.locator(".row")).to_have_count(1)
    open_call(page, edited)
    start_edit(page, '{"path": "b"}')
    press(page, "Approve edit")
    assert outcome(gate, edited)["output"] == {"echo": {"path": "b"}}
    page.get_by_label("Search").fill("")
    open_call(page, denied)
    press(page, "Deny")
    expect(page.locator("#outcome")).to_contain_text("Denied")
    gate.admin.post(f"/v1/calls/{cancelled}/cancel", json={})
    gate.register("copy", description="Delete a file")

    press(page, "History")
    page.reload()
    expect(page.locator(".row .badge")).to_have_text(["Cancelled", "Denied", "Succeeded"])
    expect(page.locator("#call-description")).to_contain_text("Copy a file")
