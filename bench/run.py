#!/usr/bin/env python3
"""Builds toolgate and measures it. Needs Linux, two cores, Node, wrk and openssl. Exits with 1 if a bar is missed.

BENCH_RELEASE_DIR   a folder with toolgate and examples/null_executor, to measure in place of a new build
BENCH_POSTGRES_URL  a local PostgreSQL server, on which psql creates and drops a database for each gate
BENCH_BASELINE      an earlier toolgate binary, to compare with on PostgreSQL
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable

import apis
import compare
import greedy
import growth
import limits
import rules
from ratios import Method
from servers import BENCH, LOAD_CORE


def main() -> int:
    parts: dict[str, Callable[[], bool | None]] = {
        "throughput": lambda: compare.throughput(method),
        "latency": lambda: compare.single_client(options.seconds),
        "rules": lambda: rules.rules(options.seconds, options.rounds),
        "postgres": lambda: compare.postgres(method),
        "footprint": lambda: growth.footprint(options.seconds),
        "growth": lambda: growth.growth(options.seconds),
        "apis": lambda: apis.apis(options.rounds),
        "limits": limits.limits,
        "greedy": greedy.memory,
        "backlogs": greedy.backlogs,
        "soak": lambda: growth.soak(minutes=10),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; all but the soak unless given")
    parser.add_argument("--seconds", type=int, default=2, help="the length of one run of wrk")
    parser.add_argument("--rounds", type=int, default=5, help="how often the two servers alternate")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="TEXT",
        help="of throughput and postgres, the rows with this in their name; may be repeated",
    )
    options = parser.parse_args()
    method = Method(options.seconds, options.rounds, options.only)
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part named {', '.join(unknown)}")

    if "BENCH_RELEASE_DIR" not in os.environ:
        subprocess.run(["cargo", "build", "--release", "--locked", "--bins", "--examples"], cwd=BENCH, check=True)
    subprocess.run(["npm", "ci", "--silent", "--ignore-scripts"], cwd=BENCH / "peer", check=True)
    os.sched_setaffinity(0, {LOAD_CORE})
    results = [parts[name]() for name in options.parts or [name for name in parts if name != "soak"]]
    if method.unmatched:
        parser.error(f"no row has {', '.join(method.unmatched)} in its name")
    return int(False in results)


if __name__ == "__main__":
    sys.exit(main())
