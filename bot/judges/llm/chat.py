"""A client for the Chat Completions API that retries after outages and adapts to each server's dialect."""

import json
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from bot.core.errors import JudgeError, JudgeUnavailableError, SettingsError
from bot.core.identifiers import fingerprint
from bot.core.verdict import Usage
from bot.judges.llm import failures
from bot.judges.llm.completion import Answer, Completion
from bot.judges.llm.connection import CallBudget, Connection, Response
from bot.judges.llm.dialect import Dialect
from bot.judges.llm.prices import price_for
from bot.settings import Settings

_TRIES_WHEN_DOWN = 3
_TRIES_WHEN_LIMITED = 8
_MOST_ADAPTATIONS = 12
# A refusal comes at once, so the first call needs only a short lead to learn the dialect for the rest.
_LEAD_SECONDS = 1
_LEAD_SECONDS_ON_THIS_MACHINE = 0.08


class NotACompletionError(JudgeError):
    """The server sent HTTP 200, but with a proxy's page or an error object in place of a completion."""


def _error_in(response: Response) -> dict[str, Any]:
    """Return the error object in a response's body, or an empty one. Gemini wraps the body in a list."""
    try:
        body = json.loads(response.text)
        error = (body[0] if isinstance(body, list) else body)["error"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    return error if isinstance(error, dict) else {}


class Chat:
    """Asks one model on one server. `version` changes with the server, and any setting that could change an answer."""

    def __init__(self, settings: Settings) -> None:
        if not settings.has_llm:
            raise SettingsError("This needs a language model; set OPENAI_API_KEY, or OPENAI_BASE_URL for your own.")
        self.model = settings.model
        self.version = fingerprint(settings.server_address, settings.reasoning_effort, settings.extra_body)[:8]
        self.dialect = Dialect(settings)
        self._price = price_for(settings)
        self._connection = Connection(settings)
        self._quiet_until = 0.0
        # The first call takes this lock and never releases it, which is how later calls know that they are not first.
        self._first_call = threading.Lock()
        self._first_call_over = threading.Event()

    @contextmanager
    def budget(self) -> Iterator[CallBudget]:
        """Give one budget for all the calls of a grade or draft. If that fails, its error says what they cost."""
        budget = self._connection.new_budget()
        try:
            yield budget
        except JudgeError as error:
            error.usage = Usage.total(budget.spent)
            raise

    def ask(
        self,
        messages: list[dict[str, Any]],
        *,
        max_tokens: int,
        budget: CallBudget,
        temperature: float = 0,
        schema: dict[str, Any] | None = None,
    ) -> Answer:
        """Return the model's answer, retrying within the budget while the server is down or rate-limiting."""
        if not self._first_call.acquire(blocking=False) and not self._first_call_over.is_set():
            self._first_call_over.wait(_LEAD_SECONDS_ON_THIS_MACHINE if self._connection.is_local else _LEAD_SECONDS)
            self._first_call_over.set()
        setbacks = 0
        while True:
            self._wait(self._quiet_until - time.monotonic() if self._quiet_until else 0, budget)
            try:
                return self._ask_in_dialect(messages, max_tokens, temperature, schema, budget)
            except JudgeUnavailableError as failure:
                setbacks += 1
                is_limited = isinstance(failure, failures.RateLimitedError)
                pause = failure.retry_after or 0.25 * 2**setbacks * random.uniform(0.75, 1)
                tries = _TRIES_WHEN_LIMITED if is_limited else _TRIES_WHEN_DOWN
                if setbacks >= tries or time.monotonic() + pause > budget.deadline:
                    raise
                if is_limited:
                    # The limit is the account's, so every thread holds back.
                    self._quiet_until = max(self._quiet_until, time.monotonic() + pause)
                else:
                    self._wait(pause, budget)
            finally:
                self._first_call_over.set()

    def _wait(self, seconds: float, budget: CallBudget) -> None:
        if time.monotonic() + max(0, seconds) >= budget.deadline:
            raise self._connection.late()
        if seconds > 0:
            time.sleep(seconds)

    def _ask_in_dialect(
        self,
        messages: list[dict[str, Any]],
        max_tokens: int,
        temperature: float,
        schema: dict[str, Any] | None,
        budget: CallBudget,
    ) -> Answer:
        """Send the request, and send it again in another form after each refusal that the dialect can adapt to."""
        for _ in range(_MOST_ADAPTATIONS):
            request = self.dialect.request(messages, max_tokens, temperature, schema) | {"model": self.model}
            response = self._connection.post(request, budget)
            status = response.status
            error = _error_in(response)
            # OpenRouter sends its 200 before the provider has answered.
            if status == 200 and isinstance(error.get("code"), int):
                status = error["code"]
            if status == 200:
                return self._read_answer(response, messages, budget)
            has_pictures = not isinstance(messages[-1]["content"], str)
            if has_pictures and failures.refuses_pictures(status, response.text):
                raise failures.PicturesRefusedError("request refused", "The model takes no pictures.")
            failure = failures.named_failure(status, response.text, response.headers, self.model)
            if failure.cause == failures.too_long().cause:
                has_adapted = "max_" in response.text and self.dialect.make_do_with_less_room(request)
            elif failure.cause == "request refused" and status in (400, 422):
                has_adapted = self.dialect.adapt_to(f"{error.get('param') or ''} {response.text}", request)
            else:
                has_adapted = False
            if not has_adapted:
                break
        raise failure

    def _read_answer(self, response: Response, messages: list[dict[str, Any]], budget: CallBudget) -> Answer:
        try:
            completion = Completion.model_validate_json(response.text)
        except ValidationError:
            raise NotACompletionError(
                "unusable answer", "The server's answer was not a chat completion; check OPENAI_BASE_URL and any proxy."
            ) from None
        budget.spent.append(completion.cost(self._price))
        if completion.shows_thinking:
            self.dialect.note_thinking()
        return completion.answer_to(messages)
