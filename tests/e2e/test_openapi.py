"""Schemathesis sends requests generated from openapi.yaml, and compares each answer with it."""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


def seed(gate, executor):
    """Tools, and calls in several states."""
    tools = {
        "runs": {"executor": {"url": executor.url}, "repair": True},
        "held": {"executor": {"url": executor.url}, "approval": {}},
        "cleared": {},
    }
    for name, tool in {**tools, "spare": tools["runs"]}.items():
        gate.register(name, parameters=SCHEMA, **tool)
    requests = [{"name": name, "arguments": {"count": count}} for name in tools for count in (1, "2", None)]
    return {
        "executor": executor.url,
        "tools": list(tools),
        "calls": [gate.agent.post("/v1/calls", json=request).json()["id"] for request in requests * 3],
        "batches": [gate.agent.post("/v1/batches", json={"calls": requests[:n]}).json()["id"] for n in (3, 9)],
    }


def test_no_answer_is_a_server_error_or_departs_from_the_document(start_gate, executor, tmp_path):
    gate = start_gate(config='[executors]\nallow = ["127.0.0.1"]\n[filters.all]')
    env = {
        **os.environ,
        "no_proxy": "*",
        "SCHEMATHESIS_HOOKS": str(HERE / "openapi_hooks.py"),
        "TOOLGATE_SEEDED": json.dumps(seed(gate, executor)),
    }
    command = [
        Path(sys.executable).with_name("schemathesis"),
        f"--config-file={HERE / 'schemathesis.toml'}",
        "run",
        HERE.parent.parent / "openapi.yaml",
        f"--url={gate.url}",
        f"--header=Authorization: Bearer {gate.tokens['admin']}",
        "--phases=examples,coverage,fuzzing",
        "--seed=1",
        "--max-examples=25",
        "--no-shrink",
        "--continue-on-failure",
    ]
    run = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stdout + run.stderr
    print(run.stdout)
