"""Asks a model behind llama.cpp's server for its second try at a call. The turns are in ChatML."""

import hashlib
import json
import threading
import urllib.request
from pathlib import Path
from typing import Any


class Model:
    def __init__(self, url: str, system_prompt: str, cache: Path | None) -> None:
        self.url, self.system_prompt, self.cache = url.rstrip("/"), system_prompt, cache
        lines = cache.read_text().splitlines() if cache and cache.exists() else []
        self.answers: dict[str, str] = dict(map(json.loads, lines))
        self.writing = threading.Lock()

    def retry(self, tool: Any, question: str, first_try: Any, message: str) -> Any:
        """The arguments that the model writes after `message`, or None if they are not JSON."""
        call = f'{{"name": {json.dumps(tool["name"])}, "arguments":'
        sent = json.dumps(first_try, ensure_ascii=False)
        turns = [
            ("system", self.system_prompt.replace("{{ tools }}", json.dumps([{"type": "function", "function": tool}]))),
            ("user", question),
            ("assistant", f"<tool_call>[{call} {sent}}}]</tool_call>"),
            ("user", message),
        ]
        prompt = "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in turns)
        text = self.complete(f"{prompt}<|im_start|>assistant\n<tool_call>[{call}", ["</tool_call>", call], len(sent))
        try:
            return json.JSONDecoder().raw_decode(text.lstrip())[0]
        except ValueError:
            return None

    def complete(self, prompt: str, stop: list[str], expected_length: int) -> str:
        """Greedy, so one prompt has one answer."""
        body = json.dumps(
            {"prompt": prompt, "stop": stop, "n_predict": 100 + expected_length, "samplers": ["top_k"], "top_k": 1}
        ).encode()
        key = hashlib.sha256(body).hexdigest()
        if key not in self.answers:
            request = urllib.request.Request(f"{self.url}/completion", body, {"Content-Type": "application/json"})
            with urllib.request.urlopen(request, timeout=1800) as response:
                self.answers[key] = json.load(response)["content"]
            if self.cache:
                with self.writing, self.cache.open("a") as file:
                    print(json.dumps([key, self.answers[key]]), file=file)
        return self.answers[key]
