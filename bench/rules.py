"""What rules cost a call, against the same gate without any."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from servers import Server, count_calls, executor, gate, heading, require_success, row
from workloads import SMALL, call

BAR = 0.9
CONDITIONS = [
    "arguments.path.startsWith('/etc/') || arguments.path.contains('..')",
    "size(arguments.content) > 100000",
    "has(arguments.overwrite) && arguments.overwrite && !arguments.path.startsWith('notes/')",
    "arguments.content.matches('(?i)password|secret')",
    "has(arguments.edits) && arguments.edits.exists(edit, edit.line > 10000)",
]
TOTAL = (
    '[rules.volume]\nthen = "deny"\ntotal = { of = "size(arguments.content)", window_ms = 86_400_000, above = 1e15 }\n'
)
LEDGER_CALLS = 100_000


def five_rules(tool: str) -> str:
    """None applies to the measured call, so each is evaluated and the call still runs."""
    return "".join(
        f'[rules.rule_{n}]\ntools = ["{tool}"]\nwhen = "{when}"\nthen = "hold"\n' for n, when in enumerate(CONDITIONS)
    )


@contextmanager
def gate_with(executor_url: str, config: str) -> Iterator[Server]:
    with tempfile.NamedTemporaryFile(suffix=".toml") as file:
        Path(file.name).write_text(config)
        with gate(executor_url, TOOLGATE_CONFIG=file.name) as server:
            if not server.ask("POST", "/v1/calls", call(SMALL))["ok"]:
                raise RuntimeError("a rule stopped the measured call")
            yield server
            require_success(server)


def rules(seconds: int, rounds: int) -> bool:
    """Whether the bar was met."""
    with executor() as url:
        heading("`/v1/calls`", "req/s", "without rules, req/s", "share", "bar")
        shares = [
            share_of_plain(name, url, config, seconds, rounds)
            for name, config in [
                ("five rules on the tool", five_rules("create_file")),
                ("five rules on another tool", five_rules("other")),
            ]
        ]
        growing_total(url, seconds, rounds)
    return min(shares) >= BAR


def share_of_plain(name: str, executor_url: str, config: str, seconds: int, rounds: int) -> float:
    with gate_with(executor_url, config) as ruled, gate_with(executor_url, "") as plain:
        # Each goes first in every other round.
        orders = [(ruled, plain) if n % 2 else (plain, ruled) for n in range(rounds)]
        rates = [{it.port: it.load("/v1/calls", call(SMALL), seconds).rate for it in order} for order in orders]
        share = median(rate[ruled.port] / rate[plain.port] for rate in rates)
        medians = (f"{median(rate[it.port] for rate in rates):,.0f}" for it in (ruled, plain))
        row(name, *medians, f"{share:.0%}", f"{BAR:.0%}")
        return share


def growing_total(executor_url: str, seconds: int, rounds: int) -> None:
    """Every call adds to the same total."""
    with gate_with(executor_url, TOTAL) as full:
        for _ in range(60):
            if count_calls(full, "succeeded") >= LEDGER_CALLS:
                break
            full.load("/v1/calls", call(SMALL), 5)
        entries, pairs = count_calls(full, "succeeded"), []
        for _ in range(rounds):
            with gate_with(executor_url, TOTAL) as empty:
                pairs.append([it.load("/v1/calls", call(SMALL), seconds).rate for it in (empty, full)])
        heading("one total for every call", "req/s")
        row("with an empty window", f"{median(pair[0] for pair in pairs):,.0f}")
        row(f"with {entries:,} calls in it", f"{median(pair[1] for pair in pairs):,.0f}")
