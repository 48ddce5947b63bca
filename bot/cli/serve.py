"""`grader serve`."""

import logging
import re
import signal
import time

import click

from bot.settings import load_settings
from bot.slack.server import running

_SECRET = re.compile(r"\b(?:xox[a-z]|xapp|sk)-[\w-]+|wss?://\S+|https://hooks\.\S+")


class DiscreetFormatter(logging.Formatter):
    """Libraries log whole payloads and exceptions, which hold customers' words; only their templates are kept."""

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if not record.name.startswith("bot."):
            message = re.split(r"[:{(\n]", str(record.msg), maxsplit=1)[0]
        return f"{self.formatTime(record)} {record.levelname} {record.name}: {_SECRET.sub('[hidden]', message)}"


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(DiscreetFormatter())
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(logging.INFO)


@click.command("serve")
def command() -> None:
    """Run the Slack bot until Ctrl-C or SIGTERM."""

    start_logging()
    with running(load_settings()):
        signals: list[int] = []
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda number, _: signals.append(number))
        while not signals:
            time.sleep(0.1)
