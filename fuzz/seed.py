#!/usr/bin/env python3
"""Writes a seed corpus for the fuzz target from recorded calls."""

import argparse
import hashlib
import json
from pathlib import Path
from typing import Any


def without_descriptions(schema: Any) -> Any:
    """They are most of a schema's bytes, and the fuzzer would spend its time on them."""
    if isinstance(schema, list):
        return [without_descriptions(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = ((key, value) for key, value in schema.items() if not (key == "description" and isinstance(value, str)))
    return {key: without_descriptions(value) for key, value in kept}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help='lines of {"parameters": SCHEMA, "arguments": ARGUMENTS}')
    corpus = Path(__file__).resolve().parent / "corpus" / "readers"
    files = parser.parse_args().files
    corpus.mkdir(parents=True, exist_ok=True)
    for file in files:
        with file.open(encoding="utf-8-sig") as lines:
            for call in map(json.loads, filter(str.strip, lines)):
                schema = json.dumps(without_descriptions(call["parameters"]), separators=(",", ":"))
                sent = call["arguments"]
                seed = f"{schema}\t{sent if isinstance(sent, str) else json.dumps(sent)}".encode(errors="replace")
                (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main()
