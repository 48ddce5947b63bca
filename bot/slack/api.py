"""Slack's Web API, with its failures sorted into those worth another try and those that are final."""

import ssl
import time
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler
from slack_sdk.web import SlackResponse
from slack_sdk.webhook import WebhookClient

from bot.conversations.slack import Identity
from bot.conversations.slack_text import Json
from bot.core.errors import GraderError, SettingsError
from bot.settings import Settings

_TIMEOUT_SECONDS = 15
_READ_PAUSES = (0.1, 0.5)
_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited", "rate_limited"}
_BAD_TOKEN = {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}
_INVITE = "I am not in that channel; type `/invite @Reply Grader` there and try again"
_EXPLANATIONS = {
    "not_in_channel": f"{_INVITE}.",
    "channel_not_found": f"{_INVITE}, or for a DM, which apps cannot join, type `/grade` and paste the text.",
    "thread_not_found": "That message is deleted, or the link is wrong; copy its link again.",
    "expired_trigger_id": "Slack's three seconds for opening the form ran out; please try again.",
} | dict.fromkeys(_BAD_TOKEN, "Slack refused SLACK_BOT_TOKEN; copy it again from the app's OAuth & Permissions page.")


class SlackUnavailableError(GraderError):
    """No clear answer came. A write may or may not have happened."""


class SlackRefusedError(GraderError):
    """Slack said no, and did nothing."""

    def __init__(self, code: str, needed: str | None = None) -> None:
        message = _EXPLANATIONS.get(code, f"Slack refused the request ({code}); `grader doctor` may say why.")
        if code == "missing_scope":
            message = f"The app lacks the Slack scope {needed}; reinstall it from manifest.yml."
        super().__init__(message)
        self.code = code


class SlackApi:
    def __init__(self, settings: Settings) -> None:
        self._tls = ssl.create_default_context()
        self.client = WebClient(
            token=self.require_token(settings),
            base_url=settings.slack_api_url,
            timeout=_TIMEOUT_SECONDS,
            ssl=self._tls,
            # In place of the default handler, which resends a post after a dropped connection and so doubles it.
            retry_handlers=[RateLimitErrorRetryHandler(max_retry_count=5)],
        )

    @staticmethod
    def require_token(settings: Settings) -> str:
        if not settings.slack_bot_token:
            raise SettingsError("SLACK_BOT_TOKEN is not set; run `grader init`, or add it to .env.")
        return settings.slack_bot_token.get_secret_value()

    def write(self, method: str, **arguments: Any) -> SlackResponse:
        """Sent once, apart from waiting out rate limits."""
        return self._call(method, json={name: value for name, value in arguments.items() if value is not None})

    def read(self, method: str, **arguments: Any) -> SlackResponse:
        params = {name: value for name, value in arguments.items() if value is not None}
        for pause in _READ_PAUSES:
            try:
                return self._call(method, params=params)
            except SlackUnavailableError:
                time.sleep(pause)
        return self._call(method, params=params)

    def pages(self, method: str, key: str, **arguments: Any) -> Iterator[list[Any]]:
        cursor = None
        while True:
            page = self.read(method, cursor=cursor, **{"limit": 200} | arguments)
            yield page.get(key) or []
            cursor = (page.get("response_metadata") or {}).get("next_cursor")
            if not cursor:
                if page.get("has_more"):
                    raise SlackUnavailableError("Slack gave only part of a list; try again later.")
                return

    def items(self, method: str, key: str, **arguments: Any) -> Iterator[Any]:
        return (item for page in self.pages(method, key, **arguments) for item in page)

    def identity(self) -> Identity:
        me = self.read("auth.test")
        return Identity(me["team_id"], me.get("url", ""), me["user_id"], me.get("bot_id"), me.get("enterprise_id"))

    def respond(self, response_url: str, body: Json) -> bool:
        hook = WebhookClient(response_url, timeout=_TIMEOUT_SECONDS, ssl=self._tls, retry_handlers=[])
        try:
            return hook.send_dict(body).status_code == 200
        except (OSError, HTTPException):
            return False

    def _call(self, method: str, **request: Any) -> SlackResponse:
        try:
            return self.client.api_call(method, **request)
        except SlackApiError as error:
            answer = error.response
            code = str(answer.get("error") or "")
            if answer.status_code == 200 and code.isidentifier() and code not in _PASSING:
                raise SlackRefusedError(code, answer.get("needed")) from None
        except (OSError, HTTPException, ValueError):
            pass
        raise SlackUnavailableError(
            f"Slack did not answer {method}; check the network and SLACK_API_URL, or try later."
        )
