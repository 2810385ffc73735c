"""The examples, run as docs/providers.md says."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from conftest import wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"
AGENTS = {
    "python": [sys.executable, "agent.py"],
    "typescript": ["npm", "run", "--silent", "agent"],
}


@contextmanager
def serving(*arguments, env=None):
    """Runs a Python example and yields the address that it prints."""
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=EXAMPLES / "python", env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def environment(gate, role):
    return {**os.environ, "TOOLGATE_URL": gate.url, f"TOOLGATE_{role.upper()}_TOKEN": gate.tokens[role]}


@pytest.fixture(scope="module")
def model_url():
    with serving("stand_in_model.py", "--port", "0") as url:
        yield url


@pytest.fixture
def executor_url(gate):
    with serving("executor.py", env=environment(gate, "admin")) as url:
        yield url


@pytest.mark.usefixtures("executor_url")
@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic", "gemini", "ollama"])
@pytest.mark.parametrize("language", AGENTS)
def test_the_model_corrects_its_call_from_our_message(gate, model_url, language, provider):
    env = {**environment(gate, "agent"), "MODEL_URL": model_url}
    command = [*AGENTS[language], provider]
    output = subprocess.check_output(command, cwd=EXAMPLES / language, env=env, text=True, timeout=120)
    first, second, answer = output.splitlines()
    assert (first, second) == ("weather.forecast: rejected", "weather.forecast: succeeded")
    assert "7 days of sun in Oslo" in answer


def test_the_executor_runs_only_calls_signed_with_its_secret(gate, executor_url):
    call = {"name": "weather.forecast", "arguments": {"city": "Tromsø", "days": 2}}
    assert gate.agent.post("/v1/calls", json=call).json()["output"] == {"forecast": "2 days of sun in Tromsø"}

    assert httpx.post(executor_url, json=call, trust_env=False).status_code == 401
    gate.register("weather.forecast", executor={"url": executor_url, "secret": "whsec_" + "A" * 32})
    result = gate.agent.post("/v1/calls", json=call).json()
    assert result["error"]["code"] == "EXECUTION_FAILURE"
    assert "Not signed by toolgate" in result["content"]


def test_a_frameworks_own_function_is_corrected_and_reported(start_gate, model_url):
    gate = start_gate('[keys.own]\nrole = "agent"\nown_tools = true\ntoken = { env = "OWN" }', OWN="o" * 32)
    env = {**environment(gate, "agent"), "TOOLGATE_AGENT_TOKEN": "o" * 32, "MODEL_URL": model_url, "DO_NOT_TRACK": "1"}
    command = [sys.executable, "framework_agent.py"]
    output = subprocess.check_output(command, cwd=EXAMPLES / "python", env=env, text=True, timeout=120)
    assert "7 days of sun in Oslo" in output
    assert [call["status"] for call in gate.admin.get("/v1/calls").json()["calls"]] == ["succeeded", "rejected"]


def test_a_long_export_survives_a_crash_of_the_gate(gate, capfd):
    gate.kill()
    gate.env["TOOLGATE_PUBLIC_URL"] = gate.url
    gate.start()
    with serving("executor.py", "--export", "3", env=environment(gate, "admin")):
        call = {"name": "weather.history", "arguments": {"city": "Oslo"}}
        started = gate.agent.post("/v1/calls", json=call).json()
        assert started["status"] == "running"
        gate.kill()
        wait_until(lambda: "trying again" in capfd.readouterr().err, "the export to end while the gate is down")
        gate.start()
        ended = gate.agent.get(f"/v1/calls/{started['id']}?wait=30").json()
    assert (ended["status"], ended["output"]) == ("succeeded", {"exported": "a century of sun in Oslo"})
