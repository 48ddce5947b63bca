"""The two ways that Slack's requests arrive."""

import logging
import threading
from http.client import HTTPException
from typing import Any, Protocol

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler
from slack_sdk.errors import SlackApiError, SlackClientError
from waitress.server import create_server

from bot.core.errors import SettingsError
from bot.settings import Settings
from bot.slack.api import SlackUnavailableError

log = logging.getLogger(__name__)

_MAX_REQUEST_BYTES = 5_000_000


class Transport(Protocol):
    description: str

    def is_connected(self) -> bool: ...

    def keep_alive(self) -> None: ...

    def close(self) -> None: ...


class WebServer:
    def __init__(self, application: Any, host: str, port: int, settings_names: str) -> None:
        try:
            self._server: Any = create_server(
                application,
                host=host,
                port=port,
                threads=8,
                connection_limit=1000,
                asyncore_use_poll=True,
                max_request_body_size=_MAX_REQUEST_BYTES,
            )
        except (OSError, ValueError) as error:
            raise SettingsError(f"Cannot listen on {host}:{port} ({error}); change {settings_names}.") from None
        self.port = int(getattr(self._server, "effective_port", port))
        self.description = f"http://{host}:{self.port}"
        self._thread = threading.Thread(target=self._server.run, name="http", daemon=True)
        self._thread.start()

    def is_connected(self) -> bool:
        return self._thread.is_alive()

    def keep_alive(self) -> None:
        """Slack connects to us, so there is nothing to mend."""

    def close(self) -> None:
        self._server.accepting = False
        self._server.task_dispatcher.shutdown(cancel_pending=False)
        if trigger := getattr(self._server, "trigger", None):
            # Sockets may be closed only by the thread that polls them.
            trigger.pull_trigger(lambda: self._server.asyncore.close_all(self._server._map))
            self._thread.join(2)


class Socket:
    description = "Socket Mode"

    def __init__(self, app: App, token: str) -> None:
        self._client = SocketModeHandler(app, token, receive_buffer_size=1 << 16).client
        try:
            self._client.connect()
        except (SlackClientError, OSError, HTTPException) as error:
            if isinstance(error, SlackApiError) and error.response.status_code == 200:
                self.close()
                raise SettingsError(
                    "Slack refused SLACK_APP_TOKEN; make an app-level token (xapp-…) with connections:write."
                ) from None
            log.warning("Socket Mode is not connected yet; trying again.")

    def is_connected(self) -> bool:
        return self._client.is_connected()

    def keep_alive(self) -> None:
        """The SDK notices a dead socket only every ten seconds, and requests made meanwhile fail."""
        if not self.is_connected():
            try:
                self._client.connect_to_new_endpoint()
            except (SlackClientError, OSError, HTTPException):
                raise SlackUnavailableError("Socket Mode cannot reconnect; trying again.") from None

    def close(self) -> None:
        self._client.close()


def require_transport(settings: Settings) -> None:
    if not (settings.slack_app_token or settings.slack_signing_secret):
        raise SettingsError("Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP; see `grader init`.")


def open_transport(app: App, settings: Settings) -> Transport:
    if settings.slack_app_token:
        return Socket(app, settings.slack_app_token.get_secret_value())
    return WebServer(SlackRequestHandler(app), settings.host, settings.port, "GRADER_HOST or GRADER_PORT")
