"""Chat Completions with a deadline, patience for outages, and tolerance for each server's dialect."""

import logging
import random
import re
import time
from dataclasses import dataclass
from typing import Any

import httpx2
import openai
from pydantic import BaseModel, Field, ValidationError

from bot.core.errors import JudgeError, JudgeUnavailableError, SettingsError
from bot.core.text import CJK
from bot.core.verdict import Usage
from bot.judges.llm import failures
from bot.judges.llm.prices import price_for
from bot.settings import Settings

log = logging.getLogger(__name__)

MAX_RESPONSE_BYTES = 2_000_000
_TRIES_WHEN_DOWN = 3
_TRIES_WHEN_LIMITED = 8
_SMALLEST_CONTEXT_WINDOW = 1024
# No tokenizer makes fewer than one token of each of these.
_AT_LEAST_ONE_TOKEN = re.compile(f"[{CJK}]{{1,4}}|[^\\W_{CJK}]+")


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _TokenDetails(BaseModel):
    cached_tokens: int | None = None


class _Tokens(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Tokens | None = None


@dataclass(frozen=True)
class Answer:
    text: str
    cut_off: bool
    usage: Usage | None


class NotACompletionError(JudgeError):
    """HTTP 200, but a proxy's page or an error object came with it."""


def _texts(messages: list[dict[str, Any]]) -> list[str]:
    contents = (message["content"] for message in messages)
    return [text if isinstance(text, str) else " ".join(part.get("text", "") for part in text) for text in contents]


class Chat:
    def __init__(self, settings: Settings) -> None:
        if not settings.has_llm:
            raise SettingsError("This needs a language model; set OPENAI_API_KEY, or OPENAI_BASE_URL for your own.")
        self.model = settings.model
        self.price = price_for(settings)
        self._timeout = settings.timeout
        self._client = openai.OpenAI(
            # Keyless servers still need a placeholder.
            api_key=settings.openai_api_key.get_secret_value() if settings.openai_api_key else "none",
            base_url=settings.openai_base_url or "https://api.openai.com/v1",
            max_retries=0,
        )
        self._rejected: set[str] = set()
        self._quiet_until = 0.0

    def deadline(self) -> float:
        return time.monotonic() + self._timeout

    def ask(
        self,
        messages: list[dict[str, Any]],
        *,
        max_tokens: int,
        deadline: float,
        temperature: float = 0,
        schema: dict[str, Any] | None = None,
    ) -> Answer:
        setbacks = 0
        while True:
            self._wait(self._quiet_until - time.monotonic() if self._quiet_until else 0, deadline)
            options = self._options(max_tokens, temperature, schema)
            limited = False
            try:
                return self._read(self._post(messages, options, deadline), messages)
            except openai.APIStatusError as error:
                has_pictures = not isinstance(messages[-1]["content"], str)
                if has_pictures and failures.refuses_pictures(error.status_code, error.response.text):
                    raise failures.PicturesRefusedError("request refused", "The model takes no pictures.") from None
                if error.status_code in (400, 422) and self._learn_rejection(error, options):
                    continue
                failure = failures.named_failure(
                    error.status_code, error.response.text, error.response.headers, self.model
                )
                limited = error.status_code == 429
            except (openai.APITimeoutError, httpx2.TimeoutException):
                failure = self._late()
            except (openai.APIConnectionError, httpx2.HTTPError):
                failure = JudgeUnavailableError("The model server cannot be reached; check it and OPENAI_BASE_URL.")
            setbacks += 1
            if not isinstance(failure, JudgeUnavailableError):
                raise failure
            pause = failure.retry_after or 0.25 * 2**setbacks * random.uniform(0.75, 1)
            if (
                setbacks >= (_TRIES_WHEN_LIMITED if limited else _TRIES_WHEN_DOWN)
                or time.monotonic() + pause > deadline
            ):
                raise failure
            if limited:
                # The limit is the account's, so every thread holds back.
                self._quiet_until = max(self._quiet_until, time.monotonic() + pause)
            else:
                self._wait(pause, deadline)

    def _wait(self, seconds: float, deadline: float) -> None:
        if time.monotonic() + max(0, seconds) >= deadline:
            raise self._late()
        if seconds > 0:
            time.sleep(seconds)

    def _late(self) -> JudgeUnavailableError:
        return JudgeUnavailableError(
            f"The model gave no answer within {self._timeout:g} s; try again later, or raise GRADER_TIMEOUT."
        )

    def _options(self, max_tokens: int, temperature: float, schema: dict[str, Any] | None) -> dict[str, Any]:
        token_cap = "max_tokens" if "max_completion_tokens" in self._rejected else "max_completion_tokens"
        options: dict[str, Any] = {
            token_cap: max_tokens,
            "temperature": temperature,
            "reasoning_effort": "none",
            "store": False,
        }
        if schema and "json_schema" not in self._rejected:
            strict = {"name": "verdict", "strict": True, "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": strict}
        elif schema and "json_object" not in self._rejected:
            options["response_format"] = {"type": "json_object"}
        return {name: value for name, value in options.items() if name not in self._rejected}

    def _learn_rejection(self, error: openai.APIStatusError, sent: dict[str, Any]) -> bool:
        """Remember which option the server refused. False if it refused something else."""
        body = error.response.text
        if failures.named_failure(error.status_code, body, {}, self.model).cause != "request refused":
            return False
        complaint = re.sub(r"json_schema|json_object", "response_format", f"{error.param} {body}")
        named = re.search(rf"\b(?:{'|'.join(sent)})\b", complaint) if sent else None
        if not named:
            return False
        option = sent["response_format"]["type"] if named[0] == "response_format" else named[0]
        if option == "store" and self._client.base_url.host.endswith((".openai.com", ".azure.com")):
            return False
        if option not in self._rejected:
            self._rejected.add(option)
            privacy = "; check what it keeps of prompts" if option == "store" else ""
            log.warning("The model server rejects `%s`, which is left out from now on%s.", option, privacy)
        return True

    def _post(self, messages: Any, options: dict[str, Any], deadline: float) -> bytes:
        # The client's timeout is per read, so a trickling body is checked against the deadline here.
        remaining = deadline - time.monotonic()
        with self._client.chat.completions.with_streaming_response.create(
            model=self.model,
            messages=messages,
            extra_body=options,
            timeout=httpx2.Timeout(remaining, connect=min(5, remaining)),
        ) as response:
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise self._late()
                if len(body) > MAX_RESPONSE_BYTES:
                    raise JudgeError("unusable answer", "The model server's answer was far too large; check the model.")
            return bytes(body)

    def _read(self, body: bytes, messages: list[dict[str, Any]]) -> Answer:
        try:
            completion = _Completion.model_validate_json(body)
        except ValidationError:
            raise NotACompletionError(
                "unusable answer", "The server's answer was not a chat completion; check OPENAI_BASE_URL and any proxy."
            ) from None
        choice = completion.choices[0]
        if choice.finish_reason == "content_filter":
            raise failures.filtered()
        if choice.message.refusal:
            raise JudgeError("model refusal", "The model refused to read this thread; a person has to review it.")
        usage = self._usage(completion.usage) if completion.usage else None
        if usage and usage.prompt_tokens >= _SMALLEST_CONTEXT_WINDOW:
            fewest = sum(len(_AT_LEAST_ONE_TOKEN.findall(text)) for text in _texts(messages))
            if usage.prompt_tokens < 0.8 * fewest:
                raise JudgeError(
                    failures.too_long().cause,
                    f"The server cut the prompt, reading only {usage.prompt_tokens:,} tokens of it; "
                    "give it a larger context window (Ollama: OLLAMA_CONTEXT_LENGTH).",
                )
        return Answer(choice.message.content or "", choice.finish_reason == "length", usage)

    def _usage(self, tokens: _Tokens) -> Usage:
        prompt, completion = tokens.prompt_tokens or 0, tokens.completion_tokens or 0
        cached = (tokens.prompt_tokens_details or _TokenDetails()).cached_tokens or 0
        cost = self.price.of(prompt, completion, cached) if self.price else None
        return Usage(prompt_tokens=prompt, completion_tokens=completion, cost=cost)
