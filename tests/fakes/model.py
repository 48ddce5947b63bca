"""A Chat Completions server that answers from a script."""

import json
import re
import threading
import time
from collections import deque

from bot.reports.self_test import bundled_pairs
from tests.fakes.web import Loopback, Raw

SCORES = {"accuracy": 9, "relevance": 9, "completeness": 5, "coherence": 8}
DRAFT = "Please follow the reset steps in our help centre."


def verdict(scores=SCORES, feedback=None, **extra):
    criteria = {name: {"feedback": feedback or f"Notes on {name}.", "score": score} for name, score in scores.items()}
    return {"questions": [], "claims": [], "kind": "answer", "criteria": criteria, "better_reply": ""} | extra


def completion(content, finish="stop", prompt_tokens=900, **message):
    text = json.dumps(content) if isinstance(content, dict) else content
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 200, "total_tokens": prompt_tokens + 200}
    body = {"id": "c", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}
    return Raw(200, body)


def error(status, message="", headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def prompt_of(request):
    contents = [message["content"] for message in request["messages"]]
    return "\n".join(
        text if isinstance(text, str) else "".join(part.get("text", "") for part in text) for text in contents
    )


def knows_the_pairs(request):
    """A judge that is right about the self-test's realistic replies."""
    reply = re.search(r"<reply-\w{16}>\n(.*)\n</reply-", prompt_of(request), re.DOTALL)[1]
    is_bad = any(pair.bad.strip()[:20] == reply[:20] and pair.good[:60] != reply[:60] for pair in bundled_pairs())
    return verdict(dict.fromkeys(SCORES, 2 if is_bad else 9))


class FakeModel(Loopback):
    """Answers come from `script` first, then from `decide(request)`, then a sound default."""

    def __init__(self, latency=0.0, slots=1000, remember=True):
        self.requests = deque(maxlen=None if remember else 1)
        self.script = deque()
        # Requests to read a whole conversation are kept, and answered, apart from the rest.
        self.readings = deque(maxlen=None if remember else 1)
        self.read = lambda request: {"issues": []}
        self.decide = lambda request: None
        self.latency = latency
        self.first_call_at = None
        self.gate = threading.Event()
        self.gate.set()
        self._slots = threading.Semaphore(slots)
        super().__init__()
        self.base_url = f"{self.url}/v1"

    @property
    def prompt(self):
        return prompt_of(self.requests[-1])

    def answer(self, path, headers, body):
        self.first_call_at = self.first_call_at or time.perf_counter()
        request = json.loads(body)
        if prompt_of(request).startswith("You read a support team"):
            self.readings.append(request)
            reading = self.read(request)
            return reading if isinstance(reading, Raw) else completion(reading)
        self.requests.append(request)
        self.gate.wait(60)
        with self._slots:
            time.sleep(self.latency)
        reply = self.script.popleft() if self.script else self.decide(request) or self.default(request)
        return reply if isinstance(reply, Raw) else completion(reply)

    def default(self, request):
        if "customer service representative" in request["messages"][0]["content"]:
            return DRAFT
        schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
        if schema and "criteria" not in schema["properties"]:
            return {"ok": True}
        names = schema["properties"]["criteria"]["anyOf"][0]["properties"] if schema else SCORES
        scores = {name: SCORES.get(name, 7) for name in names}
        yes_no = [name for name in names if schema and 7 not in names[name]["properties"]["score"].get("enum", [7])]
        return verdict(scores | dict.fromkeys(yes_no, 10))

    def close(self):
        self.gate.set()
        super().close()
