"""Sending a request to the model server, within a deadline that does not count the wait behind our own requests."""

import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httpx2

from bot.core.errors import JudgeError, JudgeUnavailableError, SettingsError
from bot.core.verdict import Usage
from bot.settings import Settings, is_loopback

MAX_RESPONSE_BYTES = 2_000_000
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
# Requests that were sent this close together may be served in any order.
_TOGETHER_SECONDS = 1


@dataclass(eq=False)
class CallBudget:
    """The deadline, in monotonic time, and the cost so far of all the calls for one grade or draft."""

    deadline: float
    spent: list[Usage | None] = field(default_factory=list)


class Response(NamedTuple):
    status: int
    headers: httpx2.Headers
    text: str


class Connection:
    def __init__(self, settings: Settings) -> None:
        self._timeout = settings.timeout
        self._url = httpx2.URL(settings.model_url).join("chat/completions")
        self.is_local = is_loopback(self._url.host)
        # Some keyless servers still want the header.
        key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else "none"
        headers = {"Authorization": f"Bearer {key}"}
        if settings.is_openai:
            headers |= {name: os.environ[variable] for name, variable in _OPENAI_HEADERS.items() if os.getenv(variable)}
        try:
            self._client = httpx2.Client(
                headers=headers,
                follow_redirects=True,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=256),
                # A proxy cannot reach this machine's own ports, and has no business with the prompts.
                trust_env=not self.is_local,
            )
        except (ValueError, httpx2.InvalidURL):
            raise SettingsError("A proxy variable such as ALL_PROXY is no http, https or socks5 address.") from None
        self._sent_at: dict[CallBudget, float] = {}

    def new_budget(self) -> CallBudget:
        return CallBudget(time.monotonic() + self._timeout)

    def late(self) -> JudgeUnavailableError:
        """Return the error for a deadline that has passed."""
        return JudgeUnavailableError(
            f"The model gave no answer within {self._timeout:g} s; try again later, or raise GRADER_TIMEOUT."
        )

    def post(self, request: dict[str, Any], budget: CallBudget) -> Response:
        """Send a request, and wait for the response until the budget's deadline."""
        outcome = Future[Response]()
        sent_at = self._sent_at[budget] = time.monotonic()
        longest = self._timeout * (len(self._sent_at) + 2)
        # The request runs on a thread, because a read that has begun cannot be given more time, or less.
        threading.Thread(target=self._send, args=(request, budget, longest, outcome), daemon=True).start()
        try:
            while not outcome.done() and (remaining := budget.deadline - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    outcome.exception(remaining)
        finally:
            del self._sent_at[budget]
        if not outcome.done():
            raise self.late()
        response = outcome.result()
        if response.status == 200:
            # A server such as Ollama takes one request at a time, so those queued behind this one start to wait anew.
            for other, other_sent_at in list(self._sent_at.items()):
                if sent_at < other_sent_at + _TOGETHER_SECONDS:
                    other.deadline = time.monotonic() + self._timeout
        return response

    def _send(self, request: dict[str, Any], budget: CallBudget, longest: float, outcome: Future[Response]) -> None:
        """Make the HTTP request and put its response or error in `outcome`. Stop reading if `post` has given up."""
        try:
            timeout = httpx2.Timeout(longest, connect=min(5, longest))
            with self._client.stream("POST", self._url, json=request, timeout=timeout) as response:
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if budget not in self._sent_at:
                        return
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise JudgeError("unusable answer", "The model server's answer was far too large.")
            outcome.set_result(Response(response.status_code, response.headers, body.decode(errors="replace")))
        except httpx2.HTTPError:
            outcome.set_exception(
                JudgeUnavailableError("The model server cannot be reached; check it and OPENAI_BASE_URL.")
            )
        except Exception as error:
            outcome.set_exception(error)
