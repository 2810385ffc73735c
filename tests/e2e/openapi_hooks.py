"""Steers the requests that schemathesis generates for test_openapi.py."""

import json
import os
import re
import zlib

import schemathesis

SEEDED = json.loads(os.environ["TOOLGATE_SEEDED"])
LONGEST_WAIT = 0.05


def with_own_executor(value, key=None):
    """Every address becomes the test's own executor, so that the gate looks up and calls no other."""
    if isinstance(value, dict):
        return {name: with_own_executor(member, name) for name, member in value.items()}
    if isinstance(value, list):
        return [with_own_executor(item) for item in value]
    if isinstance(value, str) and (key == "url" or re.search("https?:", re.sub(r"\s", "", value), re.IGNORECASE)):
        return SEEDED["executor"]
    return value


def point_at_seeded(members, name, seeded):
    """Made-up names and ids alone would only ever be answered with "not found"."""
    if isinstance(members, dict) and isinstance(members.get(name), str):
        choice = zlib.crc32(ascii(members).encode()) % (2 * len(seeded))
        if choice < len(seeded):
            members[name] = seeded[choice]


@schemathesis.hook
def before_call(context, case, kwargs):
    case.body = with_own_executor(case.body)
    point_at_seeded(case.path_parameters, "id", SEEDED["batches" if "batches" in case.path else "calls"])
    point_at_seeded(case.path_parameters, "name", ["spare"])
    point_at_seeded(case.body, "name", SEEDED["tools"])
    if isinstance(case.query, dict) and case.query.get("filter") and isinstance(case.query["filter"], str):
        case.query["filter"] = "all"
    try:
        if LONGEST_WAIT < float(case.query["wait"]) <= 300:
            case.query["wait"] = LONGEST_WAIT
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
