"""boto3 has bytes where Bedrock's JSON has base64. Given that text, it would encode it a second time."""

from base64 import b64decode, b64encode
from typing import Any


def encode_bytes(turn: object) -> object:
    """A reply holds bytes if its reasoning is redacted."""
    if isinstance(turn, dict):
        return {key: encode_bytes(member) for key, member in turn.items()}
    if isinstance(turn, list):
        return [encode_bytes(item) for item in turn]
    return b64encode(turn).decode() if isinstance(turn, bytes) else turn


def decode_images(messages: list[Any]) -> None:
    for block in (block for message in messages for block in message["content"]):
        parts = block["toolResult"]["content"]
        for part in (part for part in parts if "image" in part):
            source = part["image"]["source"]
            source["bytes"] = b64decode(source["bytes"])
