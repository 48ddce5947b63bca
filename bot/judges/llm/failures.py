"""Turning a model server's errors into ours. Its words are never passed on: they can quote the key or the prompt."""

import email.utils
import re
import time
from collections.abc import Mapping

from bot.core.errors import JudgeError, JudgeRefusedError, JudgeSetupError, JudgeUnavailableError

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


def refuses_pictures(status: int, body: str) -> bool:
    """Whether an error is about pictures. Servers without vision send 400, 404 or 500, so their words decide."""
    return status == 413 or (status in (400, 404, 415, 422, 500) and _ABOUT_PICTURES.search(body) is not None)


def filtered() -> JudgeError:
    return JudgeError("content filter", "The model's content filter blocked this thread; a person has to review it.")


def too_long() -> JudgeError:
    return JudgeError(
        "too long for the model",
        "This case does not fit the model's context window; give the server a larger one, or shorten the context.",
    )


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


def named_failure(status: int, body: str, headers: Mapping[str, str], model: str) -> JudgeError:
    """Return the error that a failed response stands for, with its cause and what to do about it."""
    is_rate_limit = status == 429 and (_ONLY_A_RATE_LIMIT.search(body) or retry_after(headers))
    if status == 402 or (_SPENT.search(body) and not is_rate_limit):
        return JudgeSetupError("quota spent", "The model account's quota is spent; add credit or raise its limit.")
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
    if status == 429:
        return RateLimitedError("The model server is rate-limiting us; try again later.", retry_after(headers))
    if _FILTERED.search(body):
        return filtered()
    if status == 413 or _OVERFLOW.search(body):
        return too_long()
    if status >= 500 or status in (408, 409):
        return JudgeUnavailableError(f"The model server failed (HTTP {status}); try again later.", retry_after(headers))
    return JudgeError("request refused", f"The model server refused the request (HTTP {status}); see its log.")
