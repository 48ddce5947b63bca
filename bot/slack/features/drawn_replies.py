"""Grading the replies that sampling drew, quietly."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.conversations.conversation import Conversation
from bot.conversations.pairing import exchanges
from bot.conversations.slack_channel import Channel, has_start
from bot.conversations.slack_links import Place
from bot.core import Json
from bot.core.errors import JudgeSetupError, JudgeUnavailableError, NotGradedError, RemovedError
from bot.core.identifiers import falls_in_sample
from bot.core.logged_grade import Entry, LoggedGrade
from bot.slack import follow_up_tracking
from bot.slack.agents import channel_with, listed_agents
from bot.slack.api import SlackRefusedError
from bot.slack.audience import Diversion
from bot.slack.bot import Bot
from bot.slack.card_delivery import direct_key
from bot.slack.card_takedown import refresh_soon
from bot.slack.cards.blocks import Card
from bot.slack.cards.grade import grade_card
from bot.slack.directory import NotAllowedError
from bot.slack.extras import earlier_additions
from bot.slack.features.grading import FoundReply, grade_found, without_removed
from bot.slack.features.sampling import look_later, watch_for_more
from bot.slack.message_fetching import fetch_stretch, fetch_thread
from bot.store import channels, grades
from bot.store.channels import ChannelSettings
from bot.store.deliveries import Delivery
from bot.store.jobs import Job

log = logging.getLogger(__name__)

_ROLES_GUESSED = (
    "No agents are listed for this channel, so whoever wrote first was taken for the customer. "
    "A reviewer can list them in `/grade settings`."
)


def run(bot: Bot, job: Job) -> None:
    settings = channels.settings_of(bot.store, job.payload["channel"])
    if not settings.sample_percent:
        return
    obstacle = None
    try:
        channel = channel_with(bot, settings.channel, listed_agents(bot, settings.agents))
    except SlackRefusedError as error:
        log.error("Sampling cannot read the agents' user group of %s. %s", settings.channel, error)
        channel, obstacle = channel_with(bot, settings.channel, None), "agents' user group unreadable"
    conversations, is_whole = _read(bot, channel, job.payload)
    obstacle = obstacle or (None if is_whole else "first message deleted")
    for found in _due(bot, channel, conversations, settings, job):
        try:
            with bot.reply_locks.holding(channel.key(found.exchange.reply[0])):
                logged = _grade(bot, without_removed(bot, found), obstacle)
        except RemovedError:
            continue
        except JudgeSetupError as error:
            log.error("Sampling cannot grade. %s", error)
            obstacle = error.cause
            continue
        if logged:
            follow_up_tracking.after_grade(bot, logged.reply_id, found.conversation)
        if logged and logged.origin == "sampled" and logged.grade.critical and not logged.review.revision:
            _alert_reviewers(bot, logged, job)
    for conversation in conversations:
        follow_up_tracking.note_conversation(bot, settings, conversation)


def _due(
    bot: Bot, channel: Channel, conversations: list[Conversation], settings: ChannelSettings, job: Job
) -> list[FoundReply]:
    """The drawn replies whose agents have stopped typing. The others get a later look."""
    since, due = float(job.payload.get("since", 0)), []
    settled = max(float(job.payload["ts"]), bot.clock() - bot.settings.sample_wait)
    for found in (FoundReply(channel, one, exchange) for one in conversations for exchange in exchanges(one)):
        first, last = found.exchange.reply[0], found.exchange.reply[-1]
        is_new = first.at >= (settings.sampling_since or 0) and last.at >= since
        if is_new and falls_in_sample(channel.key(first), settings.sample_percent):
            thread_ts = found.conversation.id if found.conversation.is_thread else None
            watch_for_more(bot, channel.id, thread_ts, last)
            if last.at > settled:
                look_later(bot, channel.id, last.id, {"thread_ts": thread_ts} if thread_ts else {"since": last.id})
            else:
                due.append(found)
    return due


def _read(bot: Bot, channel: Channel, payload: Json) -> tuple[list[Conversation], bool]:
    """A job's conversations, and False if a thread has lost its start."""
    if "since" in payload:
        raw = fetch_stretch(bot.api, channel.id, float(payload["since"]), float(payload["ts"]))
        return list(channel.outside_threads(raw)), True
    ts, raw = fetch_thread(bot.api, Place(channel.id, payload["ts"], payload["thread_ts"]))
    return [channel.thread(ts, raw)], has_start(ts, raw)


def _over_budget(bot: Bot) -> bool:
    budget = bot.settings.daily_budget
    return budget is not None and bot.spent_today >= budget


def _grade(bot: Bot, found: FoundReply, obstacle: str | None) -> LoggedGrade | None:
    """`obstacle` is a cause for which the reply can only be counted."""
    entry = Entry(found.reply, "sampled")
    reply = entry.reply
    known = grades.current(bot.store, reply.key) if found.exchange.is_aside else grades.overlapping(bot.store, reply)
    if known and known.reply.key != reply.key:
        # An earlier reply that is still there was graded with this one as a part of it.
        if known.reply.ts in {message.id for message in found.exchange.earlier}:
            return None
        known = grades.adopt_overlapping(bot.store, reply)
    if known and (known.reply.message_count >= reply.message_count or known.review.blocks_regrading):
        grades.count_as_sampled(bot.store, known.reply_id)
        return known
    if cause := obstacle or ("daily budget spent" if _over_budget(bot) else None):
        bot.pipeline.log_failure(cause, entry)
        return None
    notes = [_ROLES_GUESSED] if found.conversation.roles_guessed else []
    try:
        logged = grade_found(bot, found, entry, earlier_additions(bot, known), notes)
    except NotGradedError as error:
        if isinstance(error, JudgeUnavailableError | JudgeSetupError):
            raise
        return None
    if known:
        refresh_soon(bot, logged.id)
    return logged


def _alert_reviewers(bot: Bot, logged: LoggedGrade, job: Job) -> None:
    channel = logged.reply.channel or ""
    for reviewer in bot.directory.reviewers():
        delivery = Delivery(direct_key(logged.reply_id, reviewer), reviewer, job_id=job.id)
        if bot.audience.can_read(bot.directory.person(reviewer), channel):
            # The look-ups took time, in which the text may have been dropped.
            card = grade_card(grades.load(bot.store, logged.id) or logged, Diversion.CRITICAL)
            delivery = replace(delivery, reply_id=logged.reply_id, grade_id=logged.id, diversion=Diversion.CRITICAL)
        else:
            card = Card(f"A sampled reply in <#{channel}>, which you cannot read, was graded critical.")
            delivery = replace(delivery, key=f"alert:{delivery.key}")
        with suppress(SlackRefusedError, NotAllowedError, RemovedError), bot.reply_locks.holding(logged.reply.key):
            bot.poster.post_once(delivery, card, partial(bot.directory.require_reviewer, reviewer))
