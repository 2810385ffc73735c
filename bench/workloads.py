"""The tool and the calls that are measured."""

import json
from typing import Any

EDIT = {
    "type": "object",
    "properties": {
        "line": {"type": "integer", "minimum": 1},
        "old": {"type": "string"},
        "new": {"type": "string"},
    },
    "required": ["line", "old", "new"],
    "additionalProperties": False,
}
SCHEMA = {
    "type": "object",
    "properties": {
        "path": {"type": "string", "minLength": 1},
        "content": {"type": "string"},
        "overwrite": {"type": "boolean", "default": False},
        "edits": {"type": "array", "items": EDIT},
    },
    "required": ["path", "content"],
    "additionalProperties": False,
}
SOURCE_LINE = '    let greeting = format!("hello, {name}"); // a line of a program, as a model would write it\n'


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def call(arguments: Any, name: str = "create_file") -> bytes:
    return compact({"name": name, "arguments": arguments}).encode()


def with_edits(count: int) -> dict[str, Any]:
    edits = [
        {"line": n + 1, "old": f"let value = compute({n});", "new": f"let value = cached_at({n});"}
        for n in range(count)
    ]
    return {"path": "src/main.rs", "content": "", "edits": edits}


def with_text(size: int) -> dict[str, Any]:
    """Source code, so the string has escapes: two quotes and a line end in every 95 characters."""
    return {"path": "src/main.rs", "content": SOURCE_LINE * (size // (len(compact(SOURCE_LINE)) - 2))}


SMALL = {"path": "notes/today.md", "content": "Buy leeks, barley and two carrots. " * 2, "overwrite": True}
INVALID = {"path": "", "content": 5}
