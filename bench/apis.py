"""How long a large OpenAPI document delays the start, and the memory that it takes."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from servers import BENCH, gate, heading, row

DOCUMENTS = BENCH.parent / "tests" / "e2e" / "documents"
GITHUB = DOCUMENTS / "node_modules" / "@octokit" / "openapi" / "generated" / "api.github.com.json"
MAX_MS, MAX_MB = 2000, 200


def apis(rounds: int) -> bool:
    subprocess.run(["npm", "ci", "--silent", "--ignore-scripts"], cwd=DOCUMENTS, check=True)
    times, peaks = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "toolgate.toml")
            config.write_text(f'[apis.github]\ndocument = "{GITHUB}"\nbase_url = "http://127.0.0.1:1"\n')
            with gate(folder=folder, TOOLGATE_CONFIG=str(config)) as server:
                times.append(server.ready_ms)
                peaks.append(server.megabytes("VmHWM"))
                tools = len(server.ask("GET", "/v1/tools")["tools"])
    ready_ms, peak = statistics.median(times), max(peaks)
    heading("document", "tools", "from start to ready, ms", "peak MB")
    row(f"GitHub's, {GITHUB.stat().st_size / 1e6:.0f} MB of JSON", f"{tools:,}", f"{ready_ms:,.0f}", f"{peak:.0f}")
    return ready_ms < MAX_MS and peak < MAX_MB
