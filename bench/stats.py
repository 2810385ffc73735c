"""Times the admins' figures over a million calls, and live calls beside them.

    python3 bench/stats.py target/release/toolgate [POSTGRES_URL]

The calls are made by SQL: a week of them, from 11 agents to 23 tools, one in 20 invalid and one in 19 decided.
A PostgreSQL database must be empty, and needs `psql`.
"""

import json
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

CALLS = 1_000_000
ISSUE = {"path": "/items/3/quantity", "keyword": "minimum", "message": "must be >= 1"}
ERROR = json.dumps({"code": "VALIDATION_ERROR", "retryable": True, "issues": [ISSUE]}, separators=(",", ":"))
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(url: str, body: object = None, method: str | None = None) -> tuple[float, Any]:
    """The seconds that a request takes, and its answer."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    start = time.perf_counter()
    with DIRECT.open(request, timeout=60) as response:
        answer = json.load(response)
    return time.perf_counter() - start, answer


def fill(database: str) -> None:
    at = f"({int(time.time() * 1000)} - 600 * ({CALLS} - n))"
    is_sqlite = database.startswith("sqlite:")
    digits = (
        f"printf('%012x%020x', {at}, n)" if is_sqlite else f"lpad(to_hex({at}), 12, '0') || lpad(to_hex(n), 20, '0')"
    )
    sql = f"""
        WITH RECURSIVE series (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM series WHERE n < {CALLS})
        INSERT INTO calls (id, agent, name, state, row_version, attempts, tool_version, created_at, ended_at,
            decided_at, decision, error, raw_arguments, arguments, output)
        SELECT 'call_' || {digits}, 'agent-' || (n % 11), 'tool_' || (n % 23),
            CASE WHEN n % 20 = 0 THEN 'rejected' ELSE 'succeeded' END, 2, 1, 1, {at}, {at},
            CASE WHEN n % 19 = 0 THEN {at} + n % 90000 END, CASE WHEN n % 19 = 0 THEN '{{}}' END,
            CASE WHEN n % 20 = 0 THEN '{ERROR}' END, '{{"text":"{"x" * 150}"}}', '', '"{"y" * 100}"'
        FROM series"""
    if is_sqlite:
        with closing(sqlite3.connect(database.removeprefix("sqlite:"))) as connection:
            connection.executescript(f"PRAGMA cache_size = -200000; {sql}")
    else:
        subprocess.run(["psql", database, "-qc", sql, "-c", "ANALYZE calls"], check=True)


def measure(api: str) -> None:
    week = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 7 * 86_400))
    for path in ("stats", f"stats?since={week}&buckets=28", "stats/mistakes", "stats/mistakes?name=tool_3"):
        print(f"{path}: {statistics.median(ask(f'{api}/{path}')[0] for _ in range(5)):.2f} s")

    def live_ms() -> float:
        return 1000 * statistics.median(ask(f"{api}/calls", {"name": "live"})[0] for _ in range(200))

    ask(f"{api}/tools/live", {}, "PUT")
    alone = live_ms()
    with ThreadPoolExecutor() as pool:
        deepest = pool.submit(ask, f"{api}/stats/mistakes?limit={CALLS}")
        beside = live_ms()
    seconds, report = deepest.result()
    print(f"stats/mistakes?limit={CALLS}: {seconds:.2f} s for {report['calls']:,} calls")
    print(f"a live call: {alone:.1f} ms alone, {beside:.1f} ms beside that")


def main(binary: str, postgres_url: str | None = None) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        database = postgres_url or f"sqlite:{folder}/toolgate.db"
        env = {
            "TOOLGATE_LISTEN": f"127.0.0.1:{port}",
            "TOOLGATE_DATABASE_URL": database,
            "TOOLGATE_LOG": "error",
            "TOOLGATE_RETENTION_MS": "3000000000",
        }
        # The first start only makes the tables.
        for is_filled in (False, True):
            gate = subprocess.Popen([Path(binary).resolve(), "serve"], env=env, cwd=folder)
            try:
                wait_for(gate, f"http://127.0.0.1:{port}/v1/status")
                if is_filled:
                    measure(f"http://127.0.0.1:{port}/v1")
            finally:
                gate.terminate()
                gate.wait()
            if not is_filled:
                fill(database)


def wait_for(gate: subprocess.Popen[bytes], url: str) -> None:
    while gate.poll() is None:
        try:
            ask(url)
        except OSError:
            time.sleep(0.1)
        else:
            return
    sys.exit("the gate did not start")


if __name__ == "__main__":
    main(*sys.argv[1:])
