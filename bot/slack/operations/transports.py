"""The two ways that Slack's requests arrive: over HTTP, or through Socket Mode."""

import threading
import time
from http.client import HTTPException
from typing import Any, Protocol

from cheroot import wsgi
from slack_bolt import App
from slack_bolt.adapter.socket_mode.websocket_client import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler
from slack_sdk.errors import SlackApiError, SlackClientError

from bot.core.errors import SettingsError
from bot.settings import Settings
from bot.slack.client.api import SlackApi, SlackRefusedError, SlackTokenError, SlackUnavailableError

_MAX_HEADER_BYTES = 100_000
_MAX_REQUEST_BYTES = 5_000_000
_SILENCE_SECONDS = 35
_RECONNECT_SECONDS = 3
_BAD_APP_TOKEN = ("invalid_auth", "not_authed", "not_allowed_token_type", "missing_scope", "token_revoked")
VERIFY_REQUEST_URL = (
    "Slack sends no events until it has verified the request URL: while `grader serve` runs, open the app's "
    "Event Subscriptions page, and press Retry if it is offered."
)
_APP_TOKEN_REMEDY = "Slack refused SLACK_APP_TOKEN; make an app-level token (xapp-…) with the scope connections:write."


class Transport(Protocol):
    description: str

    def is_connected(self) -> bool: ...

    def keep_alive(self) -> None: ...

    def close(self) -> None: ...


class WebServer:
    """Serves a WSGI application on its own thread. `settings_names` says what to change if it cannot listen."""

    def __init__(self, application: Any, host: str, port: int, settings_names: str) -> None:
        self._server = wsgi.Server((host, port), application, numthreads=8, request_queue_size=1024, shutdown_timeout=2)
        self._server.max_request_header_size = _MAX_HEADER_BYTES
        self._server.max_request_body_size = _MAX_REQUEST_BYTES
        self._server.expiration_interval = 0.1
        try:
            self._server.prepare()
        except OSError:
            raise SettingsError(f"Cannot listen on {host}:{port}; free the port, or change {settings_names}.") from None
        self.description = f"http://{host}:{self._server.bind_addr[1]}"
        self._thread = threading.Thread(target=self._server.serve, name="http", daemon=True)
        self._thread.start()

    def is_connected(self) -> bool:
        return self._thread.is_alive()

    def keep_alive(self) -> None:
        """Do nothing: Slack connects to the bot, so there is no connection to restore."""

    def close(self) -> None:
        self._server.stop()


class Socket:
    """Socket Mode on websocket-client. The SDK's own client spins on a cut connection, and takes a minute to notice."""

    description = "Socket Mode"

    def __init__(self, app: App, token: str) -> None:
        self._client = SocketModeHandler(app, token, concurrency=4).client
        self._opened_at = self._tried_at = time.time()
        self._client.on_open_listeners.append(self._opened)
        try:
            self._client.connect()
        except (SlackClientError, OSError, HTTPException) as error:
            if isinstance(error, SlackApiError) and error.response.get("error") in _BAD_APP_TOKEN:
                self.close()
                raise SettingsError(_APP_TOKEN_REMEDY) from None

    def _opened(self, _: object) -> None:
        self._opened_at = time.time()

    def is_connected(self) -> bool:
        """Say whether the connection is open and still answers pings."""
        session = self._client.current_session
        heard_at = max(self._opened_at, session.last_pong_tm if session else 0)
        return self._client.is_connected() and time.time() - heard_at < _SILENCE_SECONDS

    def keep_alive(self) -> None:
        """Reconnect if need be. The SDK does so after a close, but not after a failed first attempt or silence."""
        if self.is_connected():
            self._tried_at = time.time()
        elif time.time() - self._tried_at > _RECONNECT_SECONDS:
            self._tried_at = time.time()
            try:
                self._client.connect_to_new_endpoint(force=True)
            except (SlackClientError, OSError, HTTPException):
                raise SlackUnavailableError("Socket Mode cannot connect; trying again.") from None

    def close(self) -> None:
        self._client.close()


def require_transport(settings: Settings) -> None:
    if not (settings.slack_app_token or settings.slack_signing_secret):
        raise SettingsError("Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP; see `grader init`.")


def check_app_token(settings: Settings) -> None:
    """Test the app token by asking for a socket's address. Connecting would take traffic from a running bot."""
    try:
        api = SlackApi(settings.model_copy(update={"slack_bot_token": settings.slack_app_token}))
        api.read("apps.connections.open")
    except (SlackRefusedError, SlackTokenError):
        raise SettingsError(_APP_TOKEN_REMEDY) from None


def open_transport(app: App, settings: Settings) -> Transport:
    if settings.slack_app_token:
        return Socket(app, settings.slack_app_token.get_secret_value())
    return WebServer(SlackRequestHandler(app), settings.host, settings.port, "GRADER_HOST or GRADER_PORT")
