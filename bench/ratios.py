"""Loads two servers in turn, checks that each did the work, and prints the ratio of their rates."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from statistics import median

from servers import CONNECTIONS, Load, Server, count_calls, executor, heading, require_success, row

WARM_UP_REQUESTS = 15_000


@dataclass
class Work:
    path: str
    body: bytes | None
    verdict: bytes
    """What a right answer holds."""
    runs_tool: bool = False
    headers: dict[str, str] = field(default_factory=dict)

    def check(self, server: Server) -> None:
        status, answer = server.send("POST" if self.body else "GET", self.path, self.body, **self.headers)
        if status != 200 or self.verdict not in answer:
            raise RuntimeError(f"a wrong answer from {self.path}: {status} {answer[:300]!r}")

    def load(self, server: Server, seconds: int, connections: int) -> Load:
        before = count_calls(server, "succeeded")
        load = server.load(self.path, self.body, seconds, connections, **self.headers)
        succeeded = count_calls(server, "succeeded") - before
        # A failed or replayed call is answered with 200 too. The margin is for calls that wrk left in flight.
        if abs(succeeded - (load.requests if self.runs_tool else 0)) > 2 * connections:
            raise RuntimeError(f"{load.requests} requests to {self.path} made {succeeded} calls succeed")
        return load


@dataclass
class Side:
    start: Callable[[str], AbstractContextManager[Server]]
    """Takes the executor's URL."""
    work: Work
    replicas: int = 1

    @contextmanager
    def started(self, executor_url: str) -> Iterator[list[Server]]:
        with ExitStack() as stack:
            servers = [stack.enter_context(self.start(executor_url)) for _ in range(self.replicas)]
            for server in servers:
                self.work.check(server)
            yield servers
            for server in servers:
                require_success(server)

    def load(self, servers: list[Server], seconds: int) -> list[Load]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda server: self.work.load(server, seconds, CONNECTIONS // len(servers)), servers))


@dataclass
class Comparison:
    name: str
    bar: float | None
    ours: Side
    theirs: Side


@dataclass
class Method:
    seconds: int
    rounds: int
    only: Sequence[str]
    """Parts of the names of the rows to measure; all rows if empty."""
    unmatched: set[str] = field(init=False)
    """Those of `only` that no row has had so far."""

    def __post_init__(self) -> None:
        self.unmatched = set(self.only)

    def table(self, title: str, other: str, comparisons: list[Comparison]) -> bool:
        """Whether every bar was met."""
        chosen = [it for it in comparisons if any(part.lower() in it.name.lower() for part in self.only or [""])]
        self.unmatched -= {part for part in self.only if any(part.lower() in it.name.lower() for it in chosen)}
        if chosen:
            rates, latencies = (
                [f"{who}, {unit}" for who in ("toolgate", other)] for unit in ("req/s", "p50 / p99, ms")
            )
            heading(title, *rates, "ratio", "range", "bar", *latencies)
        return all([self.measure(comparison) for comparison in chosen])

    def measure(self, comparison: Comparison) -> bool:
        sides = (comparison.ours, comparison.theirs)
        # New servers, so that no row inherits another's records or compiled code.
        with executor() as url, ExitStack() as stack:
            started = [(side, stack.enter_context(side.started(url))) for side in sides]
            for side, servers in started:
                self.warm_up(side, servers)
            rounds = [[side.load(servers, self.seconds) for side, servers in started] for _ in range(self.rounds)]
        ratios = [rate(ours) / rate(theirs) for ours, theirs in rounds]
        runs_by_side = list(zip(*rounds, strict=True))
        is_met = median(ratios) >= (comparison.bar or 0)
        row(
            comparison.name,
            *(f"{median(map(rate, runs)):,.0f}" for runs in runs_by_side),
            f"{median(ratios):.2f}×",
            f"{min(ratios):.2f}–{max(ratios):.2f}",
            f"{comparison.bar}×{'' if is_met else ', missed'}" if comparison.bar else "",
            *(latency([load for run in runs for load in run]) for runs in runs_by_side),
        )
        return is_met

    def warm_up(self, side: Side, servers: list[Server]) -> None:
        """Node compiles what has run often, so a slow peer needs longer than a fast one."""
        served = 0
        for _ in range(self.rounds):
            if served < WARM_UP_REQUESTS:
                served += sum(load.requests for load in side.load(servers, self.seconds))


def rate(loads: list[Load]) -> float:
    return sum(load.rate for load in loads)


def latency(loads: list[Load]) -> str:
    return f"{median(load.p50_us for load in loads) / 1000:.2f} / {median(load.p99_us for load in loads) / 1000:.2f}"
