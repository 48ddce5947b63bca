"""Posting the weekly digest, `/grade digest` and `/grade gaps`."""

import logging
import secrets
from contextlib import suppress
from dataclasses import replace
from functools import partial

from filelock import FileLock

from bot.core import Json
from bot.core.errors import GraderError, InputError, SettingsError
from bot.core.periods import Period
from bot.jobs.job import RedrawDigests
from bot.reports.digest import build_digest
from bot.reports.gaps import largest_gaps
from bot.settings import Settings
from bot.slack.blocks import Shown
from bot.slack.bot import Asker, Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.audience import Audience, why_private
from bot.slack.interaction.arguments import period_asked, read_arguments
from bot.slack.interaction.visibility import Viewer
from bot.slack.reports.accounts import accounts_for
from bot.slack.reports.digest_card import digest_card, gaps_card
from bot.store import deliveries, state
from bot.store.deliveries import Delivery
from bot.store.scope import Scope

log = logging.getLogger(__name__)

_RETRY_SECONDS = 30
_GAPS_LISTED = 15
_LAST_POSTED = "digest_posted_at"
_CLOCK_ERROR_SECONDS = 3600


def digest_channel(settings: Settings, audience: Audience) -> str:
    """Return the digest channel's id. Raises SettingsError unless a digest can safely be posted there now."""
    wanted = settings.digest_channel
    if not wanted:
        raise SettingsError("GRADER_DIGEST_CHANNEL is not set; give a channel's id or #name.")
    unreachable = SettingsError(
        f"The digest cannot be posted in {wanted}; check GRADER_DIGEST_CHANNEL, and type `/invite @Reply Grader` there."
    )
    channel_id = audience.find_channel(wanted)
    if channel_id is None:
        raise unreachable
    try:
        readers = audience.readers(channel_id)
    except SlackRefusedError as error:
        raise (unreachable if error.code in ("channel_not_found", "not_in_channel") else error) from None
    if readers.channel.get("is_archived") or readers.channel.get("is_member") is False:
        raise unreachable
    if why_private(readers):
        raise SettingsError(
            f"The digest is not posted in {wanted}, because guests or another company can read it; "
            "set GRADER_DIGEST_CHANNEL to an internal channel."
        )
    return channel_id


def post_digest(bot: Bot, week: Period, *, force: bool = False) -> bool:
    """Post a week's digest. Returns False instead if it was posted before and `force` is not set."""
    # An unfinished week has a key of its own, so that posting it leaves the scheduled digest owed.
    key = f"digest:{week.name}" + ("" if bot.clock() >= week.end else ":so-far")
    # `grader digest --post` and the running bot are two processes.
    with FileLock(f"{bot.store.path.resolve()}.digest.lock"):
        earlier = deliveries.find(bot.store, key)
        if earlier and bot.poster.confirm(earlier):
            if not force:
                return False
            key += f":again-{secrets.token_hex(4)}"
        channel = digest_channel(bot.settings, bot.audience)
        digest = build_digest(bot.store, week, bot.clock(), accounts_for(bot, None))
        card = digest_card(digest, Viewer(bot, channel).sees)
        check = partial(digest_channel, bot.settings.model_copy(update={"digest_channel": channel}), bot.audience)
        bot.poster.post_once(Delivery(key, channel), card, check)
    return True


def redraw_posted(bot: Bot, job: RedrawDigests) -> None:
    """Draw digests again, after words that they may quote were removed, or a guest who counts as a colleague came."""
    for posted in deliveries.digests_after(bot.store, min(job.moments, default=0)):
        week = Period.parse(posted.key.split(":")[1], bot.zone)
        channel = posted.destination
        if channel != job.channel and not any(week.start <= moment < week.end for moment in job.moments):
            continue
        with suppress(SlackRefusedError):
            # Where outsiders can read it, it is being taken down.
            if (arrived := bot.poster.confirm(posted)) and not why_private(bot.audience.readers(channel)):
                digest = build_digest(bot.store, week, posted.started_at, accounts_for(bot, None))
                bot.poster.update(arrived, digest_card(digest, Viewer(bot, channel).sees))


class DigestScheduler:
    """Posts each week's digest when it is due. It goes by the database and the clock, so a restart changes nothing."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._installed_at = float(state.setdefault(bot.store, "installed_at", str(bot.clock())))
        if self._installed_at > bot.clock() + _CLOCK_ERROR_SECONDS:
            self._installed_at = bot.clock()
            state.put(bot.store, "installed_at", str(self._installed_at))
        self._handled_week: Period | None = None
        self._retry_at = 0.0
        self._last_error = ""

    def tick(self) -> None:
        bot = self._bot
        now = bot.clock()
        week = bot.settings.schedule.latest_due(now, bot.zone)
        is_waiting_to_retry = 0 < self._retry_at - now <= _RETRY_SECONDS
        if not bot.settings.digest_channel or week == self._handled_week or is_waiting_to_retry:
            return
        try:
            self._take_back_early_posts(now)
            if week.end > self._installed_at and post_digest(bot, week):
                state.put(bot.store, _LAST_POSTED, str(now))
                log.info("Posted the digest for %s.", week.name)
            elif self._handled_week is None:
                digest_channel(bot.settings, bot.audience)  # At start-up, say now what would otherwise fail on Monday.
        except GraderError as error:
            self._retry_at = now + _RETRY_SECONDS
            if str(error) != self._last_error:
                log.error("%s Trying again every %d seconds.", error, _RETRY_SECONDS)
            self._last_error = str(error)
        else:
            self._handled_week = week
            self._last_error = ""

    def _take_back_early_posts(self, now: float) -> None:
        """Withdraw digests that were posted while the clock was ahead, since those weeks' real ones are still owed."""
        bot = self._bot
        later = now + _CLOCK_ERROR_SECONDS
        if float(state.get(bot.store, _LAST_POSTED) or 0) > later:
            for early in deliveries.digests_after(bot.store, later):
                posted = bot.poster.confirm(early)
                if posted and not bot.poster.withdraw(posted):
                    deliveries.set_key_aside(bot.store, posted)
            state.put(bot.store, _LAST_POSTED, str(now))


def show(bot: Bot, asker: Asker, body: Json) -> None:
    usage = "A digest is of a week: type `/grade digest`, `/grade digest week` or `/grade digest last`."
    week = period_asked(bot, read_arguments(bot, body["text"], "words").words, usage=usage)
    if week.length not in ("week", 7):
        raise InputError(usage)
    viewer = Viewer(bot, asker.user, of_many=True)
    accounts = accounts_for(bot, viewer) if bot.directory.person(asker.user).is_reviewer else []
    bot.tell(asker, digest_card(build_digest(bot.store, week, bot.clock(), accounts), viewer.sees))


def show_gaps(bot: Bot, asker: Asker, body: Json) -> None:
    asked = read_arguments(bot, body["text"], "words", channel_for=asker.user)
    period, viewer = period_asked(bot, asked.words), Viewer(bot, asker.user, of_many=True)
    if asked.channel:
        viewer.require(Shown.QUOTATION, asked.channel)
    scope = replace(Scope.of(period), channels=[asked.channel] if asked.channel else None)
    bot.tell(asker, gaps_card(largest_gaps(bot.store, scope, _GAPS_LISTED), period, viewer.sees))
