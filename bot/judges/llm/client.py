"""Calling the model server through the `openai` package, within a deadline, and counting what each call costs."""

import os
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import httpx2

from bot.core import Json
from bot.core.errors import JudgeError, JudgeUnavailableError, SettingsError
from bot.core.verdict import Usage
from bot.judges.llm import failures
from bot.judges.llm.completion import Completion
from bot.judges.llm.prices import Prices
from bot.settings import Settings, is_loopback

if TYPE_CHECKING:
    from openai.resources.chat import CompletionsWithStreamingResponse

MAX_RESPONSE_BYTES = 2_000_000
_TRIES_WHEN_DOWN = 3
_TRIES_WHEN_LIMITED = 8
# Requests that were sent this close together may be served in any order.
_TOGETHER_SECONDS = 1


@dataclass(eq=False)
class Calls:
    """The calls for one grade or draft: their deadline, in monotonic time, and their cost so far."""

    deadline: float
    spent: list[Usage] = field(default_factory=list)


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._prices = Prices(settings)
        try:
            self._http = httpx2.Client(
                follow_redirects=True,
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=256),
                # A proxy cannot reach this machine's own ports, and has no business with the prompts.
                trust_env=not is_loopback(httpx2.URL(settings.model_url).host),
            )
        except (ValueError, httpx2.InvalidURL):
            raise SettingsError("A proxy variable such as ALL_PROXY is no http, https or socks5 address.") from None
        self._sent_at: dict[Calls, float] = {}
        self._quiet_until = 0.0
        self._importing = threading.Lock()

    @cached_property
    def _completions(self) -> "CompletionsWithStreamingResponse":
        import openai  # This takes a second, which a run that reuses every verdict is spared.

        key = self._settings.openai_api_key
        secret = key.get_secret_value() if key else "none"
        headers: dict[str, Any] = {}
        if not self._settings.is_openai:
            # The package reads these from the environment, where they are meant for OpenAI alone.
            custom = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
            headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.omit)
        client = openai.OpenAI(
            api_key=secret,
            base_url=self._settings.model_url,
            default_headers={name: omit for name, omit in headers.items() if name.lower() != "authorization"}
            | {"Authorization": f"Bearer {secret}"},
            http_client=self._http,
            # Its retries know no deadline, and would repeat a call that a spent quota refused.
            max_retries=0,
        )
        return client.chat.completions.with_streaming_response

    @contextmanager
    def calls(self) -> Iterator[Calls]:
        """Give one deadline for all the calls of a grade or draft. If that fails, its error says what they cost."""
        with self._importing:
            # Both are slow to load the first time, so that is done once, before the clock starts.
            _ = self._completions, self._prices.listed_model
        calls = Calls(time.monotonic() + self._settings.timeout)
        try:
            yield calls
        except JudgeError as error:
            error.usage = Usage.total(calls.spent)
            raise

    def _late(self) -> JudgeUnavailableError:
        return JudgeUnavailableError(
            f"The model gave no answer within {self._settings.timeout:g} s; try again later, or raise GRADER_TIMEOUT."
        )

    def complete(self, request: Json, calls: Calls) -> Completion:
        """Make a call, and repeat it until the deadline while the server is down or rate-limiting."""
        setbacks = 0
        resume_at = 0.0
        while True:
            resume_at = max(resume_at, self._quiet_until, time.monotonic())
            if resume_at >= calls.deadline:
                raise self._late()
            time.sleep(max(0, resume_at - time.monotonic()))
            try:
                return self._complete_once(request, calls)
            except JudgeUnavailableError as failure:
                setbacks += 1
                is_limited = isinstance(failure, failures.RateLimitedError)
                resume_at = time.monotonic() + (failure.retry_after or 0.25 * 2**setbacks * random.uniform(0.75, 1))
                if setbacks >= (_TRIES_WHEN_LIMITED if is_limited else _TRIES_WHEN_DOWN) or resume_at > calls.deadline:
                    raise
                if is_limited:  # The limit is the account's, so every thread holds back.
                    self._quiet_until = max(self._quiet_until, resume_at)

    def _complete_once(self, request: Json, calls: Calls) -> Completion:
        """Make one call and add its cost to `calls`. Raises JudgeError if it fails, or the deadline passes."""
        outcome = Future[Completion]()
        sent_at = self._sent_at[calls] = time.monotonic()
        # On a thread, because the package's timeout is for each read, and cannot be changed once one has begun.
        threading.Thread(target=self._call, args=(request, calls, outcome), daemon=True).start()
        try:
            while not outcome.done() and (remaining := calls.deadline - time.monotonic()) > 0:
                wait([outcome], remaining)
        finally:
            del self._sent_at[calls]
        if not outcome.done():
            calls.spent.append(self._prices.of_unreported(request))  # The server may charge for it all the same.
            raise self._late()
        completion = outcome.result()
        reported = completion.tokens
        calls.spent.append(self._prices.of(*reported) if reported else self._prices.of_unreported(request))
        # A server such as Ollama takes one request at a time, so those queued behind this one start to wait anew.
        for other, other_sent_at in list(self._sent_at.items()):
            if sent_at < other_sent_at + _TOGETHER_SECONDS:
                other.deadline = time.monotonic() + self._settings.timeout
        return completion

    def _call(self, request: Json, calls: Calls, outcome: Future[Completion]) -> None:
        from openai import APIConnectionError, APIStatusError

        has_pictures = not isinstance(request["messages"][-1]["content"], str)
        failure = partial(failures.named, model=self._settings.model, has_pictures=has_pictures)
        longest = self._settings.timeout * (len(self._sent_at) + 2)
        try:
            with self._completions.create(
                model=self._settings.model,
                messages=[],
                # The whole request goes here: some fields are other servers' own, and the rest need no conversion.
                extra_body=request,
                timeout=httpx2.Timeout(longest, connect=min(5, longest)),
            ) as response:
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if calls not in self._sent_at:
                        return
                    if len(body) > MAX_RESPONSE_BYTES:
                        raise JudgeError("unusable answer", "The model server's answer was far too large.")
            text = body.decode(errors="replace")
            # OpenRouter sends its 200 before the provider has answered.
            if isinstance(status := failures.error_in(text).get("code"), int):
                raise failure(status, text, response.headers)
            outcome.set_result(Completion.read(text))
        except APIStatusError as error:
            outcome.set_exception(failure(error.status_code, error.response.text, error.response.headers))
        except (APIConnectionError, httpx2.HTTPError):
            outcome.set_exception(
                JudgeUnavailableError("The model server cannot be reached; check it and OPENAI_BASE_URL.")
            )
        except Exception as error:
            outcome.set_exception(error)
