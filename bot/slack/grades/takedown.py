"""Taking cards down when outsiders can read their channel."""

import logging
from contextlib import nullcontext, suppress
from dataclasses import replace

from bot.core import Json
from bot.core.errors import NotGradedError
from bot.core.identifiers import hashed_user
from bot.jobs.job import BlankCard, Job, MustWait, RedrawCards
from bot.slack.blocks import Card, Shown
from bot.slack.bot import Bot
from bot.slack.client.api import SlackRefusedError, SlackUnavailableError
from bot.slack.client.audience import is_shared, why_private
from bot.slack.client.fetching import fetch_thread, history_pages
from bot.slack.client.pacing import Urgency, with_urgency
from bot.slack.client.posting import ThreadDeletedError
from bot.slack.interaction.visibility import Viewer
from bot.sources.slack.raw import ref_of
from bot.store import channels, deliveries, grades, state
from bot.store.deliveries import Delivery
from bot.store.jobs import Queue

log = logging.getLogger(__name__)

_CHANNELS_AN_HOUR = 5
_BLANKED = "blanked"
_BLANK_CARD = Card("Removed.")


class CheckChannel(Job):
    kind = "check channel"
    queue: Queue = Queue.PRIVACY
    channel: str


class SearchForCards(Job):
    """Find cards that the database does not know of, as after a restore."""

    kind = "search for cards"
    queue: Queue = Queue.BACKGROUND
    channel: str


def check_soon(bot: Bot, channel: str, *, even_without_cards: bool = False) -> None:
    """Queue a check of who can read a channel, if the bot has cards there."""
    # A post is recorded before its audience is checked, so one that is under way counts here too.
    if even_without_cards or deliveries.has_any_in(bot.store, channel):
        bot.jobs.add_unless_waiting(CheckChannel(channel=channel), channel)


class ChannelChecks:
    """Looks for outsiders whose joining raised no event: in every channel at start-up, and then in a few each hour."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._unchecked: list[str] = []
        self._is_first_round = True

    def tick(self) -> None:
        """Check the next channels. One that Slack fails on stays on the list, and holds up none of the others."""
        store = self._bot.store
        is_restored = self._is_first_round and store.is_restored
        if not self._unchecked:
            # A backup does not know which channels got their first card after it was made.
            listed = self._bot.audience.channels() if is_restored else ()
            joined = {channel["id"] for channel in listed if channel.get("is_member", True)}
            self._unchecked = sorted(joined.union(deliveries.channels_posted_in(store)))
        due = self._unchecked.copy() if self._is_first_round else self._unchecked[:_CHANNELS_AN_HOUR]
        failure = None
        for channel in due:
            try:
                self._check(channel)
            except SlackUnavailableError as error:
                failure = error
                self._unchecked.append(channel)
            self._unchecked.remove(channel)
        if failure:
            raise failure
        self._is_first_round = False
        if is_restored:
            store.note_caught_up()

    def _check(self, channel: str) -> None:
        bot = self._bot
        try:
            with with_urgency(Urgency.BACKGROUND):
                if why_private(bot.audience.readers(channel)) or deliveries.outdated_in(bot.store, channel):
                    check_soon(bot, channel, even_without_cards=True)
        except SlackRefusedError as error:
            if error.code == "channel_not_found" and self._is_first_round:
                self._search_new_shared_channels()

    def _search_new_shared_channels(self) -> None:
        """Look for a lost channel's cards, since sharing a private channel gives it a new id."""
        bot = self._bot
        known = {settings.channel for settings in channels.configured(bot.store)}
        with with_urgency(Urgency.BACKGROUND), suppress(SlackRefusedError):
            for channel in bot.audience.channels():
                if is_shared(channel) and channel.get("is_member", True) and channel["id"] not in known:
                    bot.jobs.add(SearchForCards(channel=channel["id"]), f"{channel['id']}:{bot.started_at}")


def check(bot: Bot, job: CheckChannel) -> None:
    """Take down a channel's cards if outsiders can read it; otherwise refresh those that are out of date."""
    channel = job.channel
    with with_urgency(Urgency.YIELDING):
        readers = bot.audience.readers(channel)
        if why := why_private(readers):
            if deliveries.has_any_in(bot.store, channel):
                log.info("Taking down the cards in %s, which outsiders can read.", channel)
                bot.jobs.once(job, "noted", lambda: bot.audit(None, "took down cards", channel=channel, cause=why))
            # Two checks of one channel would spend its allowances on the same cards.
            with bot.reply_locks.holding(channel):
                _take_all_down(bot, channel, job)
            # One search a run is enough.
            bot.jobs.add(SearchForCards(channel=channel), f"{channel}:{bot.started_at}")
        elif not readers.channel.get("is_archived"):
            for card in deliveries.outdated_in(bot.store, channel):
                if logged := grades.current_of(bot.store, card.reply_id or 0):
                    bot.jobs.add(RedrawCards(grade_id=logged.id))


def _take_all_down(bot: Bot, channel: str, job: Job) -> None:
    """Delete a channel's cards. Updates have an allowance of their own, so while deleting must wait, blank the rest."""
    try:
        for card in sorted(deliveries.in_channel(bot.store, channel), key=_is_blank):
            if not _take_down(bot, card):
                # Slack's refusal is about the channel, so the other cards would fail too.
                _warn_reviewers(bot, card, job)
                return
    except MustWait:
        with suppress(MustWait, SlackRefusedError):
            for card in deliveries.in_channel(bot.store, channel):
                if card.ts and not _is_blank(card):
                    bot.poster.update(replace(card, grade_id=None, diversion=_BLANKED), _BLANK_CARD)
        raise


def blank(bot: Bot, job: BlankCard) -> None:
    with suppress(SlackRefusedError):
        bot.poster.update(Delivery("", job.channel, channel=job.channel, ts=job.ts), _BLANK_CARD)


def _is_blank(card: Delivery) -> bool:
    return card.diversion == _BLANKED and card.grade_id is None


def search(bot: Bot, job: SearchForCards) -> None:
    """Put on record the bot's messages in a channel that outsiders can read, so that they are taken down."""
    channel = job.channel
    with suppress(SlackRefusedError):
        # A card may be under a message from before the bot came.
        for page in history_pages(bot.api, channel, float(state.get(bot.store, "installed_at") or 0) - 30 * 86_400):
            for message in (message for start in page for message in _with_own_replies(bot, channel, start)):
                # By its author, since the other company may run this bot too.
                if message.get("user") == bot.me.user and message.get("subtype") in (None, "bot_message"):
                    _follow_new_id(bot, channel, message)
                    deliveries.note_found(bot.store, channel, message["ts"], bot.clock())
                    check_soon(bot, channel)


def _follow_new_id(bot: Bot, channel: str, card: Json) -> None:
    """Move a channel's records here if a card shows that it got this id while the bot was down."""
    posted_in = deliveries.destination_of(bot.store, (card.get("blocks") or [{}])[0].get("block_id"))
    if posted_in and posted_in != channel:
        channels.change_id(bot.store, posted_in, channel)


def _with_own_replies(bot: Bot, channel: str, start: Json) -> list[Json]:
    """Return a message, with its thread if the bot may have written there. Slack names only some of the writers."""
    writers = set(start.get("reply_users", []))
    if writers & {bot.me.user, bot.me.bot} or start.get("reply_users_count", 0) > len(writers):
        with suppress(NotGradedError, SlackRefusedError):
            return fetch_thread(bot.api, ref_of(channel, start))[1]
    return [start]


def _take_down(bot: Bot, card: Delivery) -> bool:
    """Delete a card. Returns False if Slack refuses."""
    # A card with no timestamp may be on its way. Taking the reply's lock waits for that post to end.
    logged = None if card.ts else grades.current_of(bot.store, card.reply_id or 0)
    with bot.reply_locks.holding(logged.reply.ref) if logged else nullcontext():
        recorded = deliveries.find(bot.store, card.key)
        try:
            posted = bot.poster.confirm(recorded) if recorded else None
        except ThreadDeletedError:
            return True
        return posted is None or bot.poster.withdraw(posted)


def _warn_reviewers(bot: Bot, stuck: Delivery, job: Job) -> None:
    log.error("Outsiders can read %s, and Slack refuses to delete the cards there.", stuck.destination)
    for reviewer in bot.directory.reviewers():
        key = f"exposed:{stuck.marker}:{hashed_user(reviewer)}"
        channel = stuck.destination
        name = f"<#{channel}>" if Viewer(bot, reviewer).sees(Shown.NAME, channel) else f"the channel with id {channel}"
        warning = Card(
            f":warning: Guests or another company can read {name}, and Slack does not let me delete my cards "
            "there. Unarchive it and invite me back, or have an admin delete them."
        )
        bot.notify(job, reviewer, warning, Delivery(key, reviewer, job_id=job.id), as_reviewer=True)
