"""Telling people that their requests are slow."""

from collections import defaultdict
from contextlib import suppress
from functools import partial

from bot.core.errors import StoreError
from bot.slack.errands import SLOW_SECONDS
from bot.slack.listening import try_telling
from bot.slack.services import Asker, Bot
from bot.store import jobs
from bot.store.jobs import Job, Warned


class DelayNotices:
    """One notice covers all that a person has waiting."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        # For when the database cannot be written.
        self._told: set[int] = set()

    def tick(self) -> None:
        bot, unwarned = self._bot, jobs.unwarned(self._bot.store)
        self._told &= {job.id for job in unwarned}
        by_person: dict[str, list[Job]] = defaultdict(list)
        for job in (job for job in unwarned if job.id not in self._told):
            by_person[job.payload["asker"]["user"]].append(job)
        for waiting in by_person.values():
            if bot.clock() - waiting[0].created_at < SLOW_SECONDS:
                continue
            ids = [job.id for job in waiting]
            self._told.update(ids)
            asker = Asker(**waiting[0].payload["asker"])
            bot.errands.start(partial(try_telling, bot, asker, self._notice(len(waiting))))
            with suppress(StoreError), bot.store.transaction(bot.inbox.patience):
                jobs.mark_warned(bot.store, ids, Warned.OF_A_WAIT)

    def _notice(self, count: int) -> str:
        what = "Your request is" if count == 1 else f"{count:,} of your requests are"
        is_throttled = self._bot.api.pacer.closed_lanes()
        why = (
            "because Slack limits how fast I may read and post"
            if is_throttled
            else "because I am busy or the judge is slow"
        )
        return f"{what} still waiting, {why}. Nothing is lost, and there is no need to ask again."
