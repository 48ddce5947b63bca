"""The two ways to take a request: as a job that survives a crash, or as a quick private answer."""

import logging
import secrets
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import asdict

from slack_bolt import Ack

from bot.conversations.slack_text import Json
from bot.core.errors import GraderError, InputError, StoreError
from bot.slack.failures import explain
from bot.slack.services import Asker, Bot
from bot.store import jobs

log = logging.getLogger(__name__)

Interaction = Callable[[Bot, Asker, Json], None]
Listener = Callable[[Ack, Json], None]


def in_background(bot: Bot, asker: Asker, work: Callable[[], object], pool: Executor | None = None) -> None:
    """Run after the acknowledgement, and tell the person if it fails."""

    def guarded() -> None:
        try:
            work()
        except Exception as error:
            try:
                bot.tell(asker, explain(error))
            except GraderError as second:
                log.warning("An error could not be reported: %s", second)

    (pool or bot.interactions).submit(guarded)


def for_colleagues(bot: Bot, interaction: Interaction) -> Listener:
    def listener(ack: Ack, body: Json) -> None:
        asker = Asker.of(body)

        def work() -> None:
            bot.directory.require_colleague(asker.user)
            interaction(bot, asker, body)

        ack()
        in_background(bot, asker, work)

    return listener


def accept(bot: Bot, asker: Asker, body: Json, kind: str, payload: Json) -> None:
    """Write the job row; only then may the request be acknowledged."""
    # Slack repeats a request with the same trigger.
    key = f"{kind}:{body.get('trigger_id') or secrets.token_hex(8)}:{payload.get('place', {}).get('ts', '')}"
    try:
        if jobs.open_count(bot.store, asker.user) >= bot.settings.max_waiting:
            raise InputError(
                f"You already have {bot.settings.max_waiting:,} requests waiting, which is the limit; "
                "try again when they are done."
            )
        bot.enqueue(key, kind, payload | {"asker": asdict(asker)}, requester=asker.user)
    except StoreError as error:
        raise StoreError(f"Your request could not be saved, and will not be graded. {error}") from error
