"""Grading a random share of a channel's replies, quietly."""

import logging
from contextlib import suppress
from dataclasses import replace

from bot.conversations.conversation import Conversation
from bot.conversations.pairing import exchanges
from bot.conversations.slack import Channel, has_start, is_spoken, is_top_level
from bot.conversations.slack_links import Place
from bot.conversations.slack_text import Json
from bot.core.errors import JudgeSetupError, JudgeUnavailableError, NotGradedError
from bot.core.records import LoggedGrade, is_drawn
from bot.slack.agents import channel_with, is_group, listed_agents
from bot.slack.api import SlackRefusedError
from bot.slack.audience import Diversion
from bot.slack.cards.blocks import Card
from bot.slack.cards.grade import grade_card
from bot.slack.delivery import direct_key, refresh_everywhere
from bot.slack.extras import earlier_extras
from bot.slack.features.grading import Found, grade_found
from bot.slack.reading import fetch_stretch, fetch_thread, has_reply_since, recent_history
from bot.slack.services import Bot
from bot.store import channels, grades, judgements, privacy, state
from bot.store.deliveries import Delivery
from bot.store.grades import Entry
from bot.store.jobs import Job

log = logging.getLogger(__name__)

JOB = "sample"
_OVERLAP_SECONDS = 600
_ROLES_GUESSED = (
    "No agents are listed for this channel, so whoever wrote first was taken for the customer. "
    "A reviewer can list them in `/grade settings`."
)


def _look_later(bot: Bot, channel: str, ts: str, where: Json, delay: float) -> None:
    """`where` has a `thread_ts` or, for messages outside threads, the moment `since` which they are new."""
    key = f"{JOB}:{channel}:{ts}" + (f":{where['since']}" if "since" in where else "")
    bot.enqueue(key, JOB, {"channel": channel, "ts": ts} | where, background=True, delay=delay)


def notice_message(bot: Bot, message: Json) -> None:
    if not is_spoken(message):
        return
    settings = channels.settings_of(bot.store, message["channel"])
    listed = settings.agents
    is_no_agent = listed and not any(is_group(a) or a in (message.get("user"), message.get("bot_id")) for a in listed)
    if settings.sample_percent and not (is_no_agent and is_top_level(message)):
        where = {"since": message["ts"]} if is_top_level(message) else {"thread_ts": message["thread_ts"]}
        _look_later(bot, message["channel"], message["ts"], where, bot.settings.sample_wait)


def catch_up(bot: Bot) -> None:
    """Find the replies whose events never came, in each channel's history."""
    for settings in channels.configured(bot.store):
        if not settings.sample_percent:
            continue
        channel, now = settings.channel, bot.clock()
        scanned = max(float(state.get(bot.store, f"scanned:{channel}") or 0), settings.sampling_since or 0)
        try:
            _look_back(bot, channel, scanned - _OVERLAP_SECONDS, now)
        except SlackRefusedError as error:
            log.error("Sampling cannot read %s (%s); is the bot still in it?", channel, error.code)
        else:
            state.put(bot.store, f"scanned:{channel}", str(now))


def _look_back(bot: Bot, channel: str, since: float, now: float) -> None:
    def look(ts: str, where: Json) -> None:
        wait = bot.settings.sample_wait
        _look_later(bot, channel, ts, where, min(wait, max(0, float(ts) + wait - now)))

    new = []
    for start in recent_history(bot.api, channel, since):
        if has_reply_since(start, since):
            look(start.get("latest_reply") or f"{now:.6f}", {"thread_ts": start["ts"]})
        if float(start["ts"]) >= since and is_spoken(start):
            new.append(start["ts"])
    if new:
        look(max(new, key=float), {"since": min(new, key=float)})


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
    # Anything later has a job of its own, which waits in case the agent is still typing.
    since, settled = (
        float(job.payload.get("since", 0)),
        max(float(job.payload["ts"]), bot.clock() - bot.settings.sample_wait),
    )
    for conversation in conversations:
        for exchange in exchanges(conversation):
            entry, reply = Entry(channel.record(conversation, exchange), "sampled"), exchange.reply
            in_time = reply[0].at >= (settings.sampling_since or 0) and since <= reply[-1].at <= settled
            if in_time and is_drawn(entry.reply.key, settings.sample_percent):
                with bot.reply_locks.holding(entry.reply.key):
                    logged = _grade(bot, Found(channel, conversation, exchange), entry, job, obstacle)
                    if logged and logged.origin == "sampled" and logged.grade.critical and not logged.review.revision:
                        _alert_reviewers(bot, logged, job)


def _read(bot: Bot, channel: Channel, payload: Json) -> tuple[list[Conversation], bool]:
    """A job's conversations, and False if a thread has lost its start."""
    if "since" in payload:
        raw = fetch_stretch(bot.api, channel.id, float(payload["since"]), float(payload["ts"]))
        return list(channel.outside_threads(raw)), True
    ts, raw = fetch_thread(bot.api, Place(channel.id, payload["ts"], payload["thread_ts"]))
    return [channel.thread(ts, raw)], has_start(ts, raw)


def _over_budget(bot: Bot) -> bool:
    budget = bot.settings.daily_budget
    return budget is not None and judgements.cost_since(bot.store, bot.start_of_today) >= budget


def _grade(bot: Bot, found: Found, entry: Entry, job: Job, obstacle: str | None) -> LoggedGrade | None:
    """`obstacle` is a cause for which the reply can only be counted."""
    reply = entry.reply
    if privacy.was_erased(bot.store, reply.key):
        return None
    known = grades.current(bot.store, reply.key) if found.exchange.is_aside else grades.overlapping(bot.store, reply)
    if known and known.reply.key != reply.key:
        # An earlier reply that is still there was graded with this one as a part of it.
        if known.reply.ts in {message.id for message in found.exchange.earlier}:
            return None
        known = grades.take_over(bot.store, reply)
    if known and (known.reply.message_count >= reply.message_count or known.review.binds):
        grades.count_as(bot.store, entry, bot.clock())
        return known
    if cause := obstacle or ("daily budget spent" if _over_budget(bot) else None):
        bot.pipeline.log_failure(cause, entry)
        return None
    notes = [_ROLES_GUESSED] if found.conversation.roles_guessed else []
    try:
        logged = grade_found(bot, found, entry, earlier_extras(bot, known), notes)
    except NotGradedError as error:
        if isinstance(error, JudgeUnavailableError | JudgeSetupError):
            raise
        return None
    if known:
        refresh_everywhere(bot, logged, job.id)
    return logged


def _alert_reviewers(bot: Bot, logged: LoggedGrade, job: Job) -> None:
    channel = logged.reply.channel or ""
    for reviewer in bot.directory.reviewers():
        delivery = Delivery(direct_key(logged.reply_id, reviewer), reviewer, job_id=job.id)
        if bot.audience.can_read(bot.directory.person(reviewer), channel):
            card = grade_card(logged, Diversion.CRITICAL)
            delivery = replace(delivery, reply_id=logged.reply_id, grade_id=logged.id, diversion=Diversion.CRITICAL)
        else:
            card = Card(f"A sampled reply in <#{channel}>, which you cannot read, was graded critical.")
            delivery = replace(delivery, key=f"alert:{delivery.key}")
        with suppress(SlackRefusedError):
            bot.courier.post_once(delivery, card)
