#!/usr/bin/env python3
"""Measures how often a model's second try is valid and right, after toolgate's message and after Ajv's."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from model import Model
from servers import RELEASE, Server, gate, heading, row
from workloads import compact

HALVES = ("tuning", "reporting")


@dataclass
class Case:
    """A question, a tool, and the invalid call that some model made."""

    id: str
    name: str
    description: str
    parameters: Any
    question: str
    arguments: Any
    ajv: list[dict[str, str]]
    answers: dict[str, list[Any]]


def read_cases(path: Path, half: str | None) -> list[Case]:
    """All cases of a question are in one half, so that tuning never sees a question that is reported on."""
    cases = [Case(**json.loads(line)) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    halves = {question: HALVES[index % 2] for index, question in enumerate(sorted({case.id for case in cases}))}
    return [case for case in cases if half in (None, halves[case.id])]


def verdict(server: Server, case: Case, arguments: Any) -> Any:
    server.register(case.name, parameters=case.parameters, formats=False)
    return server.ask("POST", "/v1/validate", compact({"name": case.name, "arguments": arguments}).encode())


def ajv_message(case: Case) -> str:
    """In toolgate's frame, so that only the issues differ."""
    issues = "".join(f"\n- {issue['path'] or '/'}: {issue['message']}" for issue in case.ajv)
    return f"Tool {case.name} returned an error:\n[VALIDATION_ERROR] Invalid arguments:{issues}"


def second_try(model: Model, case: Case, message: str) -> Any:
    tool = {"name": case.name, "description": case.description, "parameters": case.parameters}
    return model.retry(tool, case.question, case.arguments, message)


def is_right(arguments: Any, answers: dict[str, list[Any]]) -> bool:
    """Each key has one of its accepted values. An accepted `""` means that the key may be left out."""
    return (
        isinstance(arguments, dict)
        and arguments.keys() <= answers.keys()
        and all(
            any(matches(arguments[key], answer) for answer in accepted) if key in arguments else "" in accepted
            for key, accepted in answers.items()
        )
    )


def matches(value: Any, answer: Any) -> bool:
    """Text is compared without its case, spaces and punctuation, as the leaderboard compares it."""
    if isinstance(answer, dict):
        return is_right(value, {key: each if isinstance(each, list) else [each] for key, each in answer.items()})
    if isinstance(answer, list):
        return isinstance(value, list) and len(value) == len(answer) and all(map(matches, value, answer))
    if isinstance(answer, str) and isinstance(value, str):
        return len({re.sub(r"[ ,./\-_*^]", "", text).lower() for text in (value, answer)}) == 1
    return bool(value == answer) and isinstance(value, bool) == isinstance(answer, bool)


def score(judge: Server, cases: Sequence[Case], tries: Sequence[Any]) -> tuple[int, int, int]:
    """How many tries are valid, how many of those are right, and how many repeat the first."""
    pairs = list(zip(cases, tries, strict=True))
    valid = [(case, sent) for case, sent in pairs if sent is not None and verdict(judge, case, sent)["ok"]]
    right = sum(is_right(sent, case.answers) for case, sent in valid)
    return len(valid), right, sum(sent == case.arguments for case, sent in pairs)


def measure(model: Model, cases: Sequence[Case], gates: dict[str, Server], parallel: int) -> None:
    verdicts = {label: [verdict(server, case, case.arguments) for case in cases] for label, server in gates.items()}
    messages = {"Ajv": [ajv_message(case) for case in cases]}
    messages |= {label: [each["content"] for each in found] for label, found in verdicts.items()}

    def tries_of(index: int) -> dict[str, Any]:
        # One case's prompts run back to back, since the server keeps their common start.
        return {label: second_try(model, cases[index], texts[index]) for label, texts in messages.items()}

    with ThreadPoolExecutor(parallel) as pool:
        results = list(pool.map(tries_of, range(len(cases))))

    judge = next(iter(gates.values()))
    heading(f"message ({len(cases)} calls)", "valid", "also right", "repeated", "needed no model")
    for label in messages:
        tries = [result[label] for result in results]
        row(label, *score(judge, cases, tries), 0)
        if label in verdicts:
            repairs = [each.get("error", {}).get("suggested_arguments") for each in verdicts[label]]
            tries = [sent if repair is None else repair for sent, repair in zip(tries, repairs, strict=True)]
            row(f"{label}, with repairs", *score(judge, cases, tries), sum(each is not None for each in repairs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a file of cases, one JSON object on each line")
    parser.add_argument("--server", required=True, metavar="URL", help="a llama-server that holds the model")
    parser.add_argument("--prompt", required=True, type=Path, help="the system prompt, with {{ tools }} in it")
    parser.add_argument("--half", choices=HALVES, help="the questions to use; all unless given")
    parser.add_argument("--against", type=Path, action="append", default=[], help="another toolgate binary")
    parser.add_argument("--cache", type=Path, help="a file that keeps this model's answers between runs")
    parser.add_argument("--parallel", type=int, default=1, help="how many prompts the server takes at once")
    options = parser.parse_args()

    cases = read_cases(options.cases, options.half)
    model = Model(options.server, options.prompt.read_text(encoding="utf-8-sig").strip(), options.cache)
    binaries = {"toolgate": RELEASE / "toolgate"} | {str(path): path for path in options.against}
    with ExitStack() as stack:
        gates = {label: stack.enter_context(gate(binary=binary.resolve())) for label, binary in binaries.items()}
        measure(model, cases, gates, options.parallel)
    return 0


if __name__ == "__main__":
    sys.exit(main())
