"""`GET /health`: 200 while Slack is connected and the queue moves, 503 otherwise."""

import json
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from bot.core.errors import StoreError
from bot.slack.services import Bot
from bot.slack.transports import Transport
from bot.store import jobs

STUCK_SECONDS = 600


def health_app(bot: Bot, transport: Transport) -> WSGIApplication:
    def app(request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] not in ("/", "/health"):
            start_response("404 Not Found", [])
            return []
        try:
            waiting, oldest = jobs.backlog(bot.store, bot.clock())
            queue = "stuck" if oldest > STUCK_SECONDS else "ok"
        except StoreError:
            waiting, oldest, queue = 0, 0, "unreadable"
        connected = transport.is_connected()
        healthy = connected and queue == "ok"
        start_response("200 OK" if healthy else "503 Service Unavailable", [("Content-Type", "application/json")])
        report = {
            "ok": healthy,
            "connected": connected,
            "queue": queue,
            "waiting": waiting,
            "oldest_seconds": int(oldest),
        }
        return [json.dumps(report).encode()]

    return app
