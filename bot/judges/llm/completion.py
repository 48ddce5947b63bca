"""Reading the text and the tokens of a Chat Completions answer, in any server's shape."""

import re
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from bot.core.errors import JudgeError, JudgeUnavailableError
from bot.core.text import CJK
from bot.judges.llm import failures

_SMALLEST_CONTEXT_WINDOW = 1024
_MOST_TOKENS = 10**8
_CJK_CHARACTER = re.compile(f"[{CJK}]")
_WORD = re.compile(f"[^\\W_{CJK}]+")


class _Part(BaseModel):
    type: str = "text"
    text: Any = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _TokenDetails(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Tokens(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _TokenDetails | None = None
    completion_tokens_details: _TokenDetails | None = None


class Completion(BaseModel):
    """The parts of a server's response that are used."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Tokens | None = None

    @classmethod
    def read(cls, body: str) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError:
            raise failures.NotACompletionError(
                "unusable answer", "The server's answer was not a chat completion; check OPENAI_BASE_URL and any proxy."
            ) from None

    @property
    def tokens(self) -> tuple[int, int, int, int] | None:
        """The tokens read, written, read from the cache and written to it, if the server reports them sanely."""
        if not (self.usage and self.usage.prompt_tokens):
            return None
        cache = self.usage.prompt_tokens_details or _TokenDetails()
        written = self.usage.completion_tokens or 0
        counts = self.usage.prompt_tokens, written, cache.cached_tokens or 0, cache.cache_write_tokens or 0
        return counts if all(0 <= count <= _MOST_TOKENS for count in counts) else None

    @property
    def shows_thinking(self) -> bool:
        message = self.choices[0].message
        details = self.usage.completion_tokens_details if self.usage else None
        if details and details.reasoning_tokens:
            return True
        return bool(message.reasoning or message.reasoning_content or "<think>" in str(message.content))

    def answer_to(self, messages: list[dict[str, Any]], *, is_json: bool) -> str:
        """Return the answer. Raises JudgeError if it was refused or is unfinished, or the server cut the prompt."""
        choice = self.choices[0]
        if choice.finish_reason == "content_filter":
            raise failures.filtered()
        if choice.finish_reason in ("error", "insufficient_system_resource"):
            raise JudgeUnavailableError("The model server broke off its answer; try again later.")
        if choice.message.refusal:
            raise JudgeError("model refusal", "The model refused to read this thread; a person has to review it.")
        tokens_read = self.usage.prompt_tokens if self.usage else None
        if tokens_read and _was_cut(tokens_read, messages):
            raise JudgeError(
                failures.TOO_LONG,
                f"The server cut the prompt, reading only {tokens_read:,} tokens of it; "
                "give it a larger context window (Ollama: OLLAMA_CONTEXT_LENGTH).",
            )
        # A cut answer is not used even if it parses: a score of 1 may be what is left of 10.
        if choice.finish_reason in ("length", "model_length"):
            raise failures.CutOffError(
                "answer cut off", "The model's answer was cut off; use a model that thinks less."
            )
        content = choice.message.content or ""
        text = content if isinstance(content, str) else "".join(str(p.text) for p in content if p.type == "text")
        # Given a schema, some servers take the whole answer for thinking. An object that thoughts follow is no answer.
        thinking = str(choice.message.reasoning_content or choice.message.reasoning or "")
        if is_json and not text.strip() and thinking.rstrip("` \n").endswith("}"):
            return thinking
        return text


def _was_cut(tokens_read: int, messages: list[dict[str, Any]]) -> bool:
    """Whether the server read far fewer tokens than the prompt must hold. Ollama gives no other sign of a cut."""
    if tokens_read < _SMALLEST_CONTEXT_WINDOW:
        return False
    contents = (message["content"] for message in messages)
    text = " ".join(c if isinstance(c, str) else " ".join(part.get("text", "") for part in c) for c in contents)
    characters = len(_CJK_CHARACTER.findall(text))
    words = len(_WORD.findall(text))
    # A context window is a power of two, so a count that is one needs less of a shortfall to be believed.
    is_a_window = any(abs(tokens_read - 2**power) <= 4 for power in range(11, 21))
    return tokens_read < (0.65 * characters + 1.1 * words if is_a_window else 0.4 * characters + 0.8 * words)
