"""The same agent loop with each provider's SDK: `python agent.py openai`.

For a real model, build the client without arguments and name the model.
"""

import argparse
import os
from typing import Any

from toolgate import Gate

MODEL_URL = os.environ.get("MODEL_URL", "http://127.0.0.1:8471")
MODEL = "stand-in"
QUESTION = "What will the weather be in Oslo this month?"

gate = Gate(key=os.environ.get("TOOLGATE_AGENT_TOKEN"))


def run(format: str, turn: object) -> list[Any]:
    """Runs a turn's calls, waiting for any approvals. No messages means that the model made no calls."""
    batch = gate.batch(turn, format=format)
    for call in batch.calls:
        print(f"{call.name}: {call.status}")
    if batch.unhandled:
        raise RuntimeError(f"the turn is not a final answer: {batch.unhandled}")
    return batch.messages


def with_openai() -> str | None:
    from openai import OpenAI

    client = OpenAI(base_url=f"{MODEL_URL}/v1", api_key="unused")
    tools = gate.tools("openai")
    messages: list[Any] = [{"role": "user", "content": QUESTION}]
    while True:
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=tools)
        if not (answers := run("openai", reply)):
            return reply.choices[0].message.content
        messages += [reply.choices[0].message, *answers]


def with_openai_responses() -> str | None:
    from openai import OpenAI

    client = OpenAI(base_url=f"{MODEL_URL}/v1", api_key="unused")
    tools = gate.tools("openai-responses")
    items: list[Any] = [{"role": "user", "content": QUESTION}]
    while True:
        reply = client.responses.create(model=MODEL, input=items, tools=tools)
        if not (answers := run("openai-responses", reply)):
            return reply.output_text
        items += [*reply.output, *answers]


def with_anthropic() -> str | None:
    from anthropic import Anthropic

    client = Anthropic(base_url=MODEL_URL, api_key="unused")
    tools = gate.tools("anthropic")
    messages: list[Any] = [{"role": "user", "content": QUESTION}]
    while True:
        reply = client.messages.create(model=MODEL, max_tokens=1024, messages=messages, tools=tools)
        if not (answers := run("anthropic", reply)):
            return "".join(block.text for block in reply.content if block.type == "text")
        messages += [{"role": "assistant", "content": reply.content}, *answers]


def with_gemini() -> str | None:
    from google.genai import Client

    client = Client(http_options={"base_url": MODEL_URL}, api_key="unused")
    tools = gate.tools("gemini")
    contents: list[Any] = [{"role": "user", "parts": [{"text": QUESTION}]}]
    while True:
        reply = client.models.generate_content(model=MODEL, contents=contents, config={"tools": tools})
        if not (answers := run("gemini", reply)) or not reply.candidates:
            return reply.text
        contents += [reply.candidates[0].content, *answers]


def with_ollama() -> str | None:
    from ollama import Client

    client = Client(host=MODEL_URL)
    tools = gate.tools("ollama")
    messages: list[Any] = [{"role": "user", "content": QUESTION}]
    while True:
        reply = client.chat(model=MODEL, messages=messages, tools=tools)
        if not (answers := run("ollama", reply)):
            return reply.message.content
        messages += [reply.message, *answers]


LOOPS = {
    "openai": with_openai,
    "openai-responses": with_openai_responses,
    "anthropic": with_anthropic,
    "gemini": with_gemini,
    "ollama": with_ollama,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("provider", choices=LOOPS)
    print(LOOPS[parser.parse_args().provider]())
