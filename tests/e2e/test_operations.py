"""What only an operator's own tools can judge: promtool, a terminal, and SQLite's backup."""

import json
import os
import pty
import re
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

from conftest import wait_until

COUNT = {"properties": {"n": {"type": "integer"}}, "required": ["n"]}
MANUAL = Path(__file__).parents[2] / "docs/operations.md"


def call(gate, name, **arguments):
    return gate.agent.post("/v1/calls", json={"name": name, "arguments": arguments}).json()


def test_promtool_accepts_every_documented_metric(start_gate, executor):
    rule = "rules.trial = { then = 'deny', mode = 'observe' }"
    gate = start_gate(f"notifications.hook.url = '{executor.url}'\nupstreams.down.command = ['false']\n{rule}")
    gate.register("count", parameters=COUNT, repair=True, executor={"url": executor.url})
    gate.register("pay", approval={})
    assert call(gate, "count", n="1")["repairs"]
    for name in ("count", "pay", 'no"such\ntool'):
        call(gate, name)
    gate.register("note")
    cleared = f"/v1/calls/{call(gate, 'note')['id']}"
    gate.agent.post(f"{cleared}/start")
    gate.agent.post(f"{cleared}/result", json={"status": "succeeded"})
    wait_until(lambda: "delivered" in gate.admin.get("/metrics").text, "a notification")

    text = gate.admin.get("/metrics").text
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True, check=False)
    assert (checked.returncode, checked.stderr) == (0, "")
    section = MANUAL.read_text().split("## Metrics")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert set(re.findall(r"# TYPE toolgate_(\w+)", text)) == set(re.findall(r"`(\w+)`", "".join(rows)))


def test_validate_draws_its_progress_on_a_terminal(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps({"name": "count", "parameters": COUNT}))
    (tmp_path / "calls.jsonl").write_text('{"name":"count","arguments":{"n":1}}\n' * 1000)
    command = [Path(os.environ["TOOLGATE_BIN"]).resolve(), "validate", "-t", "tools.json", "calls.jsonl", "--json"]
    screen, terminal = pty.openpty()
    done = subprocess.run(
        command, cwd=tmp_path, env={"TERM": "xterm"}, stdout=subprocess.PIPE, stderr=terminal, check=True
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as reader:
        while piece := reader.read(4096):
            shown += piece
    assert b"/36.13 KiB" in shown
    assert shown.endswith(b"valid: 1000, invalid: 0, broken lines: 0\r\n")
    assert [json.loads(line)["line"] for line in done.stdout.splitlines()] == list(range(1, 1001))


def test_a_backup_of_a_running_gate_can_be_restored(gate, start_gate, tmp_path):
    gate.register("pay", approval={})
    held = call(gate, "pay", cents=5)
    with closing(sqlite3.connect(gate.folder / "toolgate.db")) as database:
        database.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    restored = start_gate(TOOLGATE_DATABASE_URL=f"sqlite:{tmp_path}/backup.db")
    decided = restored.decide(held["id"], "approve")
    assert (decided["status"], decided["arguments"]) == ("cleared", {"cents": 5})
