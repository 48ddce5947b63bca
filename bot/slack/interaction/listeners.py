"""The two ways to take a request: as a job that survives a crash, or as a quick private answer."""

import logging
import secrets
from collections.abc import Callable
from functools import partial

from slack_bolt import Ack

from bot.core import Json
from bot.core.errors import GraderError, InputError, StoreError
from bot.jobs.job import MustWait
from bot.slack.blocks import Card
from bot.slack.bot import AskedJob, Asker, Bot
from bot.slack.interaction.error_messages import explain
from bot.store import jobs

log = logging.getLogger(__name__)

Interaction = Callable[[Bot, Asker, Json], None]
Listener = Callable[[Ack, Json], None]

RESTARTING = "I am being restarted and could not finish that; please try again in a minute."
_STILL_WORKING = "I am still working on that; the answer will come here."


def try_telling(bot: Bot, asker: Asker, answer: Card | str) -> None:
    """Answer a person privately, and only log a failure to do so."""
    try:
        bot.tell(asker, answer)
    except (GraderError, MustWait) as error:
        log.warning("Someone could not be told how their request stands: %s", error)


def in_background(
    bot: Bot, asker: Asker, work: Callable[[], object], *, if_stopped: Card | str | None = RESTARTING
) -> None:
    """Run after the acknowledgement, and tell the person if it fails, is slow or is cut short.

    `if_stopped` is None for work that the person did not ask for, of which only a failure is reported.
    """

    def guarded() -> None:
        try:
            work()
        except MustWait:
            if if_stopped:
                try_telling(bot, asker, if_stopped)
        except Exception as error:
            try_telling(bot, asker, explain(error))

    if if_stopped is None:
        bot.background.start(guarded)
    else:
        tell = partial(try_telling, bot, asker)
        bot.background.start(guarded, partial(tell, _STILL_WORKING), partial(tell, if_stopped))


def after_ack(bot: Bot, interaction: Interaction) -> Listener:
    """Make a listener that acknowledges the request, then runs the interaction in the background."""

    def listener(ack: Ack, body: Json) -> None:
        asker = Asker.of(body)
        ack()
        in_background(bot, asker, lambda: interaction(bot, asker, body))

    return listener


def for_colleagues(interaction: Interaction) -> Interaction:
    def guarded(bot: Bot, asker: Asker, body: Json) -> None:
        bot.directory.require_colleague(asker.user)
        interaction(bot, asker, body)

    return guarded


def clicked_id(bot: Bot, body: Json, table: str) -> int | None:
    """Return the id of the row that a clicked button names, or None if there is no such row."""
    return bot.store.id_behind(table, body["actions"][0].get("value"))


def require_room(bot: Bot, user: str, unsaved: int = 0) -> None:
    """Raise InputError if a person has too many requests waiting, counting the `unsaved` ones that are no jobs."""
    if jobs.open_count(bot.store, user) + unsaved >= bot.settings.max_waiting:
        raise InputError(
            f"You already have {bot.settings.max_waiting:,} requests waiting, which is the limit; "
            "try again when they are done."
        )


def save_request(bot: Bot, body: Json, job: AskedJob, subject: str = "") -> None:
    """Save a request as a job. Only after this may the request be acknowledged."""
    job.requester = job.asker.user
    try:
        require_room(bot, job.requester)
        # Slack repeats a request with the same trigger.
        bot.jobs.add(job, f"{body.get('trigger_id') or secrets.token_hex(8)}:{subject}")
    except StoreError as error:
        raise StoreError(f"Your request could not be saved, and will not be graded. {error}") from error
