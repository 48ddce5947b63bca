"""Turning a model server's errors into ours. Its words are never passed on: they can quote the key or the prompt."""

import email.utils
import json
import re
import time
from collections.abc import Mapping
from typing import Any

from bot.core.errors import JudgeError, JudgeRefusedError, JudgeSetupError, JudgeUnavailableError

TOO_LONG = "too long for the model"
_WRONG_COUNTRY = re.compile(r"unsupported_country|location is not supported", re.I)
_SPENT = re.compile(r"insufficient_quota|credit_balance_exhausted|(?:spend|usage)_limit_exceeded")
_OVERFLOW = re.compile(r"context[_ ](?:length|size|window)|prompt is too long|too many (?:input )?tokens", re.I)
_FILTERED = re.compile(r"content_filter|content_policy_violation|data_?inspection_?failed|moderation|was flagged", re.I)
# Qwen reports a rate limit under the code that OpenAI keeps for an empty account.
_ONLY_A_RATE_LIMIT = re.compile(r"aliyun|alibabacloud|#token-limit|allocated quota|throttling", re.I)
_ABOUT_PICTURES = re.compile(r"image|multi-?modal|vision", re.I)


class PicturesRefusedError(JudgeError):
    """The server takes no pictures, so the same request may work without its screenshots."""


class RateLimitedError(JudgeUnavailableError):
    """The server is rate-limiting the whole account, and not only this request."""


class NotACompletionError(JudgeError):
    """The server sent HTTP 200, but with a proxy's page or an error object in place of a completion."""


class CutOffError(JudgeError):
    """The answer ended at the limit of tokens."""


class BadRequestError(JudgeError):
    """The server refused a request, and may take it in another form. `words` are its own, and are never shown."""

    def __init__(self, cause: str, message: str, words: str) -> None:
        super().__init__(cause, message)
        self.words = words


def filtered() -> JudgeError:
    return JudgeError("content filter", "The model's content filter blocked this thread; a person has to review it.")


def retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that the server asked us to wait, or 0."""
    value = headers.get("retry-after", "")
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(0, int(float(milliseconds))) / 1000
        if value[:1].isdigit():
            return float(value)
        return max(0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0


def error_in(body: str) -> dict[str, Any]:
    """Return the error object in a response's body, or an empty one. Gemini wraps the body in a list."""
    try:
        parsed = json.loads(body)
        error = (parsed[0] if isinstance(parsed, list) else parsed)["error"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    return error if isinstance(error, dict) else {}


def named(status: int, body: str, headers: Mapping[str, str], model: str, *, has_pictures: bool) -> JudgeError:
    """Return the error that a failed response stands for, with its cause and what to do about it."""
    # Servers without vision send 400, 404 or 500, so their words decide.
    if has_pictures and (status == 413 or (status in (400, 404, 415, 422, 500) and _ABOUT_PICTURES.search(body))):
        return PicturesRefusedError("request refused", "The model takes no pictures.")
    is_rate_limit = status == 429 and (_ONLY_A_RATE_LIMIT.search(body) or retry_after(headers))
    if status == 402 or (status in (400, 403, 429) and _SPENT.search(body) and not is_rate_limit):
        return JudgeSetupError("quota spent", "The model account's quota is spent; add credit or raise its limit.")
    if status in (400, 403) and _WRONG_COUNTRY.search(body):
        return JudgeSetupError(
            "country not served", "The model's provider does not serve this country; set OPENAI_BASE_URL to another."
        )
    # Gemini answers a wrong key with 400.
    if status == 401 or (status == 400 and re.search(r"API_KEY_INVALID|API key not valid|valid API key", body)):
        return JudgeSetupError(
            "key refused", f"The model server refused the key (HTTP {status}); check OPENAI_API_KEY."
        )
    if status == 403 and "model_not_found" not in body:
        forbidden = "The model server forbade this request (HTTP 403); if it forbids all, check OPENAI_API_KEY."
        return filtered() if _FILTERED.search(body) else JudgeRefusedError("request forbidden", forbidden)
    if status == 404 or "model_not_found" in body:
        return JudgeSetupError(
            "unknown model", f"The server has no model {model} at that address; check GRADER_MODEL and OPENAI_BASE_URL."
        )
    if status == 429 and "request too large" in body.lower():
        return JudgeError(
            TOO_LONG, "This case is over the account's limit of tokens a minute; raise that, or shorten the context."
        )
    if status == 429:
        return RateLimitedError("The model server is rate-limiting us; try again later.", retry_after(headers))
    if _FILTERED.search(body):
        return filtered()
    if status == 413 or _OVERFLOW.search(body):
        remedy = "give the server a larger one, or shorten the context"
        return BadRequestError(TOO_LONG, f"This case does not fit the model's context window; {remedy}.", body)
    if status >= 500 or status in (408, 409):
        return JudgeUnavailableError(f"The model server failed (HTTP {status}); try again later.", retry_after(headers))
    words = f"{error_in(body).get('param') or ''} {body}" if status in (400, 422) else ""
    return BadRequestError(
        "request refused", f"The model server refused the request (HTTP {status}); see its log.", words
    )
