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


def mcp_call(arguments: Any) -> bytes:
    params = {"name": "create_file", "arguments": arguments}
    return compact({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()


def completion(arguments: Any) -> bytes:
    """A Chat Completions reply with one call, as the OpenAI SDK's `model_dump` gives it."""
    function = {"arguments": compact(arguments), "name": "create_file"}
    message = {
        "content": None,
        "refusal": None,
        "role": "assistant",
        "annotations": [],
        "audio": None,
        "function_call": None,
        "tool_calls": [{"id": "call_Qm7tXc2LpV9aRk4ZsYw1NbHe", "function": function, "type": "function"}],
    }
    usage = {
        "completion_tokens": 46,
        "prompt_tokens": 412,
        "total_tokens": 458,
        "completion_tokens_details": {
            "accepted_prediction_tokens": 0,
            "audio_tokens": 0,
            "reasoning_tokens": 0,
            "rejected_prediction_tokens": 0,
        },
        "prompt_tokens_details": {"audio_tokens": 0, "cached_tokens": 0},
    }
    reply = {
        "id": "chatcmpl-C4hT8uKd0eWq3JxN6vBzP5mLr2YsA",
        "choices": [{"finish_reason": "tool_calls", "index": 0, "logprobs": None, "message": message}],
        "created": 1_760_000_000,
        "model": "gpt-4.1-2025-04-14",
        "object": "chat.completion",
        "service_tier": "default",
        "system_fingerprint": "fp_3d81c5a7e2",
        "usage": usage,
    }
    return compact(reply).encode()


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
