"""A scripted model that speaks five providers' APIs, so that the examples need no key.

It asks the first tool on offer for a 30-day forecast. If the answer gives a limit for `days`, it
asks again within that limit; any other answer it repeats to the user.
"""

import argparse
import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass
class Turn:
    text: str
    arguments: Json | None = None


def think(tool_answer: object) -> Turn:
    if tool_answer is None:
        return Turn("I will look it up.", {"city": "Oslo", "days": 30})
    if limit := re.search(r"/days: must be <= (\d+)", str(tool_answer)):
        return Turn("I will ask for fewer days.", {"city": "Oslo", "days": int(limit[1])})
    return Turn(f"The tool says: {tool_answer}")


def openai(request: Json) -> Json:
    last = request["messages"][-1]
    turn = think(last["content"] if last["role"] == "tool" else None)
    message: Json = {"role": "assistant", "content": turn.text}
    if turn.arguments:
        function = {"name": request["tools"][0]["function"]["name"], "arguments": json.dumps(turn.arguments)}
        message["tool_calls"] = [{"id": "call_0", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if turn.arguments else "stop"}
    return {"id": "chat_0", "object": "chat.completion", "created": 0, "model": request["model"], "choices": [choice]}


def openai_responses(request: Json) -> Json:
    turn = think(None if isinstance(request["input"], str) else request["input"][-1].get("output"))
    text = {"type": "output_text", "text": turn.text, "annotations": []}
    output: list[Json] = [
        {"type": "reasoning", "id": "rs_0", "summary": []},
        {"type": "message", "id": "msg_0", "role": "assistant", "status": "completed", "content": [text]},
    ]
    if turn.arguments:
        function = {"name": request["tools"][0]["name"], "arguments": json.dumps(turn.arguments)}
        output.append({"type": "function_call", "id": "fc_0", "call_id": "call_0", **function})
    return {"id": "resp_0", "object": "response", "created_at": 0, "model": request["model"], "output": output}


def anthropic(request: Json) -> Json:
    last = request["messages"][-1]["content"]
    turn = think(None if isinstance(last, str) else last[0]["content"])
    content: list[Json] = [{"type": "text", "text": turn.text}]
    if turn.arguments:
        name = request["tools"][0]["name"]
        content.append({"type": "tool_use", "id": "toolu_0", "name": name, "input": turn.arguments})
    return {
        "id": "msg_0",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": "tool_use" if turn.arguments else "end_turn",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def gemini(request: Json) -> Json:
    turn = think(request["contents"][-1]["parts"][0].get("functionResponse", {}).get("response"))
    parts: list[Json] = [{"text": turn.text}]
    if turn.arguments:
        name = request["tools"][0]["functionDeclarations"][0]["name"]
        parts.append({"functionCall": {"name": name, "args": turn.arguments}, "thoughtSignature": "/wAB"})
    return {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


def ollama(request: Json) -> Json:
    message = openai(request)["choices"][0]["message"]
    for call in message.get("tool_calls", []):
        del call["type"]
        call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return {"model": request["model"], "message": message, "done": True}


ROUTES = {
    "/v1/chat/completions": openai,
    "/v1/responses": openai_responses,
    "/v1/messages": anthropic,
    "/v1/models/stand-in:generateContent": gemini,
    "/v1beta/models/stand-in:generateContent": gemini,
    "/api/chat": ollama,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path not in ROUTES or not request.get("tools"):
            self.send_error(400, "Expected a chat request with tools: is executor.py running?")
            return
        reply = ROUTES[self.path](request)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8471)
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    print(f"Serving a stand-in model at http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
