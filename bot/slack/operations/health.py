"""`GET /health`: 200 while the bot can hear Slack, call it, write and keep up; 503 otherwise."""

import json
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from bot.core import Json
from bot.core.errors import GraderError, StoreError
from bot.jobs.job import MustWait
from bot.slack.bot import Bot
from bot.slack.operations.transports import Transport
from bot.store import jobs

STUCK_SECONDS = 600
_PROBE_SECONDS = 15


class Health:
    """Reports the bot's health. It tries the token and a write, since an idle bot would not notice either failing."""

    def __init__(self, bot: Bot, transport: Transport) -> None:
        self._bot = bot
        self._transport = transport
        self._token_tried_at = -float(_PROBE_SECONDS)

    def _check_token(self) -> str:
        def probe() -> None:
            with suppress(GraderError, MustWait):
                self._bot.api.identity()

        if time.monotonic() - self._token_tried_at > _PROBE_SECONDS:
            self._token_tried_at = time.monotonic()
            thread = threading.Thread(target=probe, name="probe", daemon=True)
            thread.start()
            thread.join(1)
        return "refused" if self._bot.api.is_token_refused else "ok"

    def _check_writes(self) -> str:
        store = self._bot.store
        with suppress(StoreError):
            store.try_writing(patience=0.2)
        # A small write may fit where a real one did not.
        has_failed = store.write_failed_at is not None and time.monotonic() - store.write_failed_at < _PROBE_SECONDS
        return "failing" if has_failed else "ok"

    def report(self) -> Json:
        bot = self._bot
        try:
            waiting, oldest = jobs.backlog(bot.store, bot.clock())
            set_aside = jobs.set_aside_count(bot.store)
            queue = "stuck" if oldest > STUCK_SECONDS else "ok"
        except StoreError:
            waiting = oldest = set_aside = 0
            queue = "unreadable"
        connected = self._transport.is_connected()
        states = {"queue": queue, "token": self._check_token(), "writes": self._check_writes()}
        healthy = connected and set(states.values()) == {"ok"}
        counts = {"waiting": waiting, "oldest_seconds": int(oldest), "set_aside": set_aside}
        return {"ok": healthy, "connected": connected} | states | counts


def health_app(bot: Bot, transport: Transport) -> WSGIApplication:
    health = Health(bot, transport)

    def app(request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] not in ("/", "/health"):
            start_response("404 Not Found", [])
            return []
        report = health.report()
        start_response("200 OK" if report["ok"] else "503 Service Unavailable", [("Content-Type", "application/json")])
        return [json.dumps(report).encode()]

    return app
