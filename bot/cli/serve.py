"""`grader serve` runs the Slack bot, and keeps secrets and customers' words out of its log."""

import logging
import re
import signal
import time

import click

from bot.settings import load_settings
from bot.slack.server import running

_SECRET = re.compile(r"\b(?:xox[a-z]|xapp|sk)-[\w-]+|wss?://\S+|https://hooks\.\S+")


class _DiscreetFormatter(logging.Formatter):
    """Formats a log line with secrets hidden.

    Libraries log whole payloads and exceptions, which hold customers' words, so only the start of a library's message
    template is kept.
    """

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if not record.name.startswith("bot."):
            message = re.split(r"[:{(\n]", str(record.msg), maxsplit=1)[0]
        return f"{self.formatTime(record)} {record.levelname} {record.name}: {_SECRET.sub('[hidden]', message)}"


def _start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_DiscreetFormatter())
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(logging.INFO)


@click.command("serve")
def command() -> None:
    """Run the Slack bot until Ctrl-C or SIGTERM."""
    _start_logging()
    with running(load_settings()):
        received: list[int] = []
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, lambda number, _: received.append(number))
        while not received:
            time.sleep(0.1)
