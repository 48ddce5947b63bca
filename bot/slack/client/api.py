"""Slack's Web API, paced, with its failures sorted into those worth another try and those that are final."""

import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse
from slack_sdk.webhook import WebhookClient

from bot.core import Json
from bot.core.errors import GraderError, SettingsError, TemporaryError
from bot.settings import Settings
from bot.slack.client.pacing import Pacer, Urgency, current_urgency, lane_of, with_urgency
from bot.sources.slack.raw import Identity

_TIMEOUT_SECONDS = 15
_READ_PAUSES = (0.1, 0.5)
_MOST_THROTTLED_TRIES = 10
_LONGEST_RETRY_AFTER = 3600
_THROTTLED = {"ratelimited", "rate_limited"}
_TEMPORARY = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_BAD_TOKEN = {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}
_INVITE = "I am not in that channel; type `/invite @Reply Grader` there and try again"
_EXPLANATIONS = {
    "not_in_channel": f"{_INVITE}.",
    "channel_not_found": f"{_INVITE}, or for a DM, which apps cannot join, type `/grade` and paste the text.",
    "thread_not_found": "That message is deleted, or the link is wrong; copy its link again.",
    "file_uploads_disabled": "This workspace allows no uploads; whoever runs the bot can export for you.",
    "expired_trigger_id": "Slack's three seconds for opening the form ran out; please try again.",
}

# Runs before each attempt at a write, and raises to stop it.
Check = Callable[[], object]


class SlackUnavailableError(TemporaryError):
    """A call to Slack failed, but the same call may work later."""

    is_hiccup = True


class UnansweredWriteError(SlackUnavailableError):
    """Slack did not answer a write, which may have happened or may still happen."""


class SlackTokenError(SlackUnavailableError):
    """Slack refused the bot's token. This counts as temporary, since the operator can put the token right."""

    is_hiccup = False

    def __init__(self) -> None:
        super().__init__("Slack refused the bot's token; copy SLACK_BOT_TOKEN again from its OAuth & Permissions page.")


class SlackRefusedError(GraderError):
    """Slack refused a call and did nothing. `code` is Slack's name for the error."""

    def __init__(self, code: str, needed: str | None = None, details: Sequence[object] = ()) -> None:
        message = _EXPLANATIONS.get(code, f"Slack refused the request ({code}); tell whoever runs the bot.")
        if code == "missing_scope":
            message = f"The app lacks the Slack scope {needed}; reinstall it from manifest.yml."
        super().__init__(message)
        self.code = code
        self.details = details


class SlackApi:
    def __init__(self, settings: Settings) -> None:
        self._tls = ssl.create_default_context()
        self.client = WebClient(
            token=self.require_token(settings),
            base_url=settings.slack_api_url,
            timeout=_TIMEOUT_SECONDS,
            ssl=self._tls,
            # The SDK's handlers would resend a post without checking its audience, or its first copy.
            retry_handlers=[],
        )
        self.pacer = Pacer()
        self.is_token_refused = False
        self.scopes: set[str] | None = None

    def has_scope(self, scope: str) -> bool:
        """Say whether Slack's latest answer listed this scope. If Slack has listed none, assume that it is granted."""
        return self.scopes is None or scope in self.scopes

    @staticmethod
    def require_token(settings: Settings) -> str:
        if not settings.slack_bot_token:
            raise SettingsError("SLACK_BOT_TOKEN is not set; run `grader init`, or add it to .env.")
        return settings.slack_bot_token.get_secret_value()

    def write(self, method: str, check: Check | None = None, **arguments: Any) -> SlackResponse:
        """Call a method that changes something. The call is repeated only if Slack asked the bot to wait."""
        return self._call(method, check, json={name: value for name, value in arguments.items() if value is not None})

    def read(self, method: str, **arguments: Any) -> SlackResponse:
        """Call a method that is safe to repeat, and try again after a temporary failure."""
        params = {name: value for name, value in arguments.items() if value is not None}
        for pause in _READ_PAUSES:
            try:
                return self._call(method, None, params=params)
            except SlackTokenError:
                raise
            except SlackUnavailableError:
                time.sleep(pause)
        return self._call(method, None, params=params)

    def pages(self, method: str, key: str, **arguments: Any) -> Iterator[list[Any]]:
        """Yield the list under `key` from each page of a paginated method."""
        cursor = None
        urgency = current_urgency()
        while True:
            # After the first page, wait for a turn: MustWait would throw away the pages read so far.
            with with_urgency(Urgency.PERSON if cursor and urgency is Urgency.YIELDING else urgency):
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
        ids = me["user_id"], me.get("bot_id"), me.get("enterprise_id")
        return Identity(me["team_id"], me.get("url", ""), *ids, name=me.get("team", ""))

    def respond(self, response_url: str, body: Json) -> bool:
        """Send a message to an interaction's response URL, and return whether Slack accepted it."""
        hook = WebhookClient(response_url, timeout=_TIMEOUT_SECONDS, ssl=self._tls, retry_handlers=[])
        try:
            return hook.send_dict(body).status_code == 200
        except (OSError, HTTPException):
            return False

    def _call(self, method: str, check: Check | None, **request: Any) -> SlackResponse:
        lane = lane_of(method, request.get("json", {}).get("channel"))
        for _ in range(_MOST_THROTTLED_TRIES):
            with self.pacer.turn(lane) as spend:
                if check:
                    check()
                spend()
                answer = self._send(method, request)
                headers = {name.lower(): str(value) for name, value in answer.headers.items()}
                if "x-oauth-scopes" in headers:
                    self.scopes = {scope.strip() for scope in headers["x-oauth-scopes"].split(",")}
                if answer.get("ok"):
                    return answer
                wait = headers.get("retry-after", "")
                self.pacer.close_lane(lane, min(int(wait), _LONGEST_RETRY_AFTER) if wait.isdecimal() else 1)
        raise SlackUnavailableError(f"Slack keeps asking to wait before {method}; try later.")

    def _send(self, method: str, request: Json) -> SlackResponse:
        """Make one request. It returns an answer that is not `ok` only when Slack asks the bot to wait."""
        answer: SlackResponse
        try:
            answer = self.client.api_call(method, **request)
        except SlackApiError as error:
            answer = error.response
            code = str(answer.get("error") or "")
            if answer.status_code == 429 or code in _THROTTLED:
                return answer
            if code in _BAD_TOKEN:
                self.is_token_refused = True
                raise SlackTokenError from None
            if answer.status_code == 200 and code.isidentifier() and code not in _TEMPORARY:
                raise SlackRefusedError(code, answer.get("needed"), answer.get("errors") or ()) from None
        except (OSError, HTTPException, ValueError):
            pass
        else:
            self.is_token_refused = False
            return answer
        unanswered = UnansweredWriteError if "json" in request else SlackUnavailableError
        raise unanswered(f"Slack did not answer {method}; check the network and SLACK_API_URL, or try later.")
