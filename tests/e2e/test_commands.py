"""`toolgate approve` on a real terminal, and a restored call in the inbox."""

import os
import pty
import select
import subprocess

from playwright.sync_api import expect

from inbox_support import browser, gate, hold, new_page, open_call, outcome, press, row, sign_in

__all__ = ["browser", "gate", "new_page"]


def approve(gate, call, reply, meanwhile=lambda: None):
    """Types `reply` once the question is asked. Returns the exit code and what was shown until then."""
    ours, theirs = pty.openpty()
    env = {**gate.env, "TOOLGATE_URL": gate.url, "TOOLGATE_KEY": gate.tokens["approver"]}
    process = subprocess.Popen([gate.command[0], "approve", call], env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    try:
        shown = b""
        while not shown.endswith(b"[y/N] "):
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 4096)
        meanwhile()
        os.write(ours, reply)
        return process.wait(30), shown.decode()
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_only_a_yes_approves(gate, executor):
    call = hold(gate, {"path": "a\x1b[2J"})
    for reply in [b"\n", b"n\n", b"yesterday\n", b"\x04", b"y\x04\x04", b"\xff\n"]:
        assert approve(gate, call, reply)[0] == 1
    assert not executor.deliveries

    code, shown = approve(gate, call, b"Yes\n")
    assert code == 0
    assert '"path": "a\\u001b[2J"' in shown
    assert outcome(gate, call)["status"] == "succeeded"


def test_a_yes_does_not_cover_an_edit_that_came_after_the_question(start_gate):
    gate = start_gate("tools.copy = {}\nrules.two = { then = 'hold', quorum = 2 }")
    call = hold(gate, {"path": "a"})

    def edit():
        body = {"decision": "approve", "arguments": {"path": "b"}}
        assert gate.admin.post(f"/v1/approvals/{call}", json=body).status_code == 202

    assert approve(gate, call, b"y\n", meanwhile=edit)[0] == 1
    assert [vote["by"] for vote in gate.admin.get(f"/v1/calls/{call}").json()["approvals"]] == ["admin"]


def test_the_inbox_warns_of_a_restored_call_in_both_languages(gate, new_page):
    call = hold(gate, {"path": "a"})
    subprocess.run([gate.command[0], "backup", "copy.db"], env=gate.env, cwd=gate.folder, check=True)
    gate.kill()
    gate.env["TOOLGATE_DATABASE_URL"] = "sqlite:copy.db"
    gate.start()

    page = sign_in(new_page(), f"{gate.url}/ui")
    expect(row(page, call)).to_contain_text("Restored")
    open_call(page, call)
    expect(page.locator("#restored")).to_contain_text("may have run since")
    press(page, "中文")
    expect(page.locator("#restored")).to_contain_text("恢复自备份")
    press(page, "批准")
    assert outcome(gate, call)["status"] == "succeeded"
