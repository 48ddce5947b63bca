"""Inviting the bot is a channel's whole set-up: it takes the defaults, and the reviewers are told."""

import logging
from contextlib import suppress
from functools import partial

from slack_bolt import App

from bot.core import Json
from bot.core.errors import GraderError, InputError
from bot.core.periods import time_zone
from bot.jobs.job import Job, MustWait
from bot.reports.coverage import coverage
from bot.slack.blocks import Shown
from bot.slack.bot import Bot
from bot.slack.client.audience import is_shared
from bot.slack.client.pacing import Urgency, with_urgency
from bot.slack.interaction.visibility import Viewer
from bot.slack.setup.channel_cards import news_card
from bot.slack.source import require_joined
from bot.store import channels, known_channels, state
from bot.store.channels import DEFAULTS

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_NEWS = 300
# A reviewer who is setting the bot up need not be told of what they are about to add.
_SECONDS_TO_SET_UP = 600
_TOLD_AT = "channels_told_at"
_LOOKED_AT = "looked_for_channels_at"


class Invited(Job):
    kind = "invited"
    channel: str


class TellOfChannels(Job):
    """Tell of the channels that are news or, if it lists some from the start, of those that are still not watched."""

    kind = "tell of channels"
    channels: list[str] = []


def _tell_soon(bot: Bot, channel: str) -> None:
    """The first of many invitations is told at once, and the rest together."""
    known_channels.mark_as_news(bot.store, channel)
    wait = float(state.get(bot.store, _TOLD_AT) or 0) + _SECONDS_BETWEEN_NEWS - bot.clock()
    bot.jobs.add_unless_waiting(TellOfChannels(), "new", wait if 0 < wait <= _SECONDS_BETWEEN_NEWS else 0)


def _welcome(bot: Bot, channel: Json, at: float) -> None:
    """Watch a channel from that moment. One that the bot was in before keeps the settings that it had."""
    known_channels.note(bot.store, channel["id"], channel["name"], is_joined=True)
    if not bot.settings.is_digest_channel(channel["id"], channel["name"]):
        if not channels.settings_of(bot.store, channel["id"]).revision:
            channels.save(bot.store, channel["id"], at)
            bot.audit(None, "added a channel", channel=channel["id"])
        _tell_soon(bot, channel["id"])


def _invited(bot: Bot, job: Invited) -> None:
    # It may have been removed again.
    with suppress(InputError):
        channel = require_joined(bot, job.channel)
        bot.jobs.once(job, "welcomed", lambda: _welcome(bot, channel, job.created_at))


def _tell(bot: Bot, job: TellOfChannels) -> None:
    def take_news() -> None:
        job.channels = known_channels.take_news(bot.store)
        state.put(bot.store, _TOLD_AT, str(bot.clock()))

    if not job.channels:
        bot.jobs.once(job, "taken", take_news)
    joined = bot.audience.joined()
    rows = [row for row in coverage(bot.store, bot.settings, joined, [], bot.clock()) if row.channel in job.channels]
    rows = [row for row in rows if "taken" in job.done or row.needs_a_look]
    hours = channels.settings_of(bot.store, DEFAULTS).working_hours(bot.settings.chosen_zone)
    for reviewer in bot.directory.reviewers() if rows else []:
        viewer = Viewer(bot, reviewer, of_many=True)
        readable = [row for row in rows if viewer.sees(Shown.NAME, row.channel)]
        lost = sum(not row.is_joined for row in rows if row not in readable)
        card = news_card(readable, len(rows) - len(readable) - lost, lost, hours)
        bot.notify(job, reviewer, card, as_reviewer=True)


class Lookout:
    """Keeps up with the channels that the bot is in: their names, and invitations whose events never came."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._has_just_looked = False

    def look_at_start(self) -> None:
        try:
            with with_urgency(Urgency.YIELDING):
                self._look()
            self._has_just_looked = True
        except (GraderError, MustWait) as error:
            log.warning("The bot's channels could not be listed yet. %s", error)

    def tick(self) -> None:
        if not self._has_just_looked:
            with with_urgency(Urgency.BACKGROUND):
                self._look()
        self._has_just_looked = False

    def _look(self) -> None:
        bot, store = self._bot, self._bot.store
        known = known_channels.by_id(store)
        joined = bot.audience.joined()
        left = [found for found in known.values() if found.is_joined and found.channel not in joined]
        with store.transaction(1):
            self._learn_time_zone()
            looked_at = state.get(store, _LOOKED_AT)
            state.put(store, _LOOKED_AT, str(bot.clock()))
            for found in left:
                known_channels.note(store, found.channel, found.name, is_joined=False)
            # An invitation's own job, or a channel's move to a new id, may have come meanwhile.
            known = known_channels.by_id(store)
            gone = {found.name: (found, channels.settings_of(store, found.channel)) for found in left}
            passed_over = []
            for key, channel in joined.items():
                is_new = not (key in known and known[key].is_joined) and not channel.get("is_archived")
                known_channels.note(store, key, channel["name"], is_joined=True)
                if not is_new:
                    continue
                # Sharing gives a channel a new id, and it may have been renamed too.
                twin = gone.pop(channel["name"], None)
                if twin and twin[1].revision:
                    channels.save(store, key, float(looked_at or bot.clock()), **twin[1].own)
                    known_channels.set_account(store, key, twin[0].account)
                    _tell_soon(bot, key)
                elif twin or looked_at is None or any(old.watched_since is None for _, old in gone.values()):
                    # Nobody is known to have chosen that it be read.
                    passed_over += [key] if is_shared(channel) else []
                else:
                    # The invitation came at some time since the last look.
                    _welcome(bot, channel, min(float(looked_at), bot.clock()))
            for found, before in gone.values():
                if before.watched_since is not None:
                    _tell_soon(bot, found.channel)
            if passed_over:
                bot.jobs.add(TellOfChannels(channels=passed_over), delay=_SECONDS_TO_SET_UP)

    def _learn_time_zone(self) -> None:
        """Take the team's time zone from Slack, once, so that a reviewer's travels move nobody's working hours."""
        bot = self._bot
        if not channels.settings_of(bot.store, DEFAULTS).timezone and (name := bot.directory.usual_timezone()):
            with suppress(ValueError):
                channels.save(bot.store, DEFAULTS, bot.clock(), timezone=time_zone(name).key)


def register(app: App, bot: Bot) -> None:
    bot.jobs.handle(Invited, partial(_invited, bot))
    bot.jobs.handle(TellOfChannels, partial(_tell, bot))
