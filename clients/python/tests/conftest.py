import os

import pytest
from support import Model, Relay, Server

from toolgate import Gate

for name in [name for name in os.environ if name.startswith("TOOLGATE_") and name != "TOOLGATE_BIN"]:
    del os.environ[name]
os.environ.update(
    DO_NOT_TRACK="1",
    FASTMCP_CHECK_FOR_UPDATES="off",
    FASTMCP_TELEMETRY_MODE="off",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    NO_PROXY="127.0.0.1",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def patient_reports(monkeypatch):
    """So that a function's report is in when it returns, however busy the machine is."""
    monkeypatch.setattr("toolgate._guard._REPORT_WAIT_SECONDS", 60)


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path)
    try:
        server.start()
        yield server
    finally:
        server.kill()
        print((tmp_path / "log").read_text())


@pytest.fixture
def gate(server):
    # Longer than any test, so that only the client can have withdrawn a call.
    return Gate(server.url, server.keys["agent"], withdraw_after=3600)


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def relay(server):
    with Relay(server.url) as relay:
        yield relay
