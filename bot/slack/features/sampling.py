"""Grading a random share of a channel's replies, quietly."""

import logging
from contextlib import suppress
from dataclasses import replace

from bot.core.errors import JudgeSetupError, JudgeUnavailableError, NotGradedError
from bot.core.records import LoggedGrade
from bot.core.speech import is_holding
from bot.core.verdict import HOLDING_REPLY
from bot.slack.api import SlackRefusedError
from bot.slack.audience import Diversion
from bot.slack.cards.blocks import Card
from bot.slack.cards.grade import grade_card
from bot.slack.delivery import direct_key, refresh_everywhere
from bot.slack.features.grading import grade_in_thread
from bot.slack.reading import active_threads, fetch_thread
from bot.slack.services import Bot
from bot.store import channels, grades, judgements, privacy, state
from bot.store.deliveries import Delivery
from bot.store.grades import Entry
from bot.store.jobs import Job
from bot.threads.links import Place
from bot.threads.messages import Message, is_spoken
from bot.threads.selection import agents_replies, is_drawn
from bot.threads.text import Json
from bot.threads.thread import Thread

log = logging.getLogger(__name__)

JOB = "sample"
_OVERLAP_SECONDS = 600


def _look_later(bot: Bot, channel: str, thread_ts: str, ts: str, delay: float) -> None:
    payload = {"channel": channel, "thread_ts": thread_ts, "ts": ts}
    bot.enqueue(f"{JOB}:{channel}:{ts}", JOB, payload, background=True, delay=delay)


def notice_message(bot: Bot, message: Json) -> None:
    is_reply = is_spoken(message) and message.get("thread_ts") not in (None, message.get("ts"))
    if is_reply and channels.settings_of(bot.store, message["channel"]).sample_percent:
        _look_later(bot, message["channel"], message["thread_ts"], message["ts"], bot.settings.sample_wait)


def catch_up(bot: Bot) -> None:
    """Find the replies whose events never came, in each channel's history."""
    for settings in channels.configured(bot.store):
        if not settings.sample_percent:
            continue
        channel, now = settings.channel, bot.clock()
        scanned = max(float(state.get(bot.store, f"scanned:{channel}") or 0), settings.sampling_since or 0)
        try:
            for root in active_threads(bot.api, channel, scanned - _OVERLAP_SECONDS):
                latest, wait = root.get("latest_reply") or f"{now:.6f}", bot.settings.sample_wait
                _look_later(bot, channel, root["ts"], latest, min(wait, max(0, float(latest) + wait - now)))
        except SlackRefusedError as error:
            log.error("Sampling cannot read %s (%s); is the bot still in it?", channel, error.code)
        else:
            state.put(bot.store, f"scanned:{channel}", str(now))


def run(bot: Bot, job: Job) -> None:
    place = Place(job.payload["channel"], job.payload["ts"], job.payload["thread_ts"])
    settings = channels.settings_of(bot.store, place.channel)
    if not settings.sample_percent:
        return
    thread = Thread(place.channel, *fetch_thread(bot.api, place), bot.me)
    # Anything later has a job of its own, which waits in case the agent is still typing.
    settled = max(float(place.ts), bot.clock() - bot.settings.sample_wait)
    for reply in agents_replies(thread, settings.agents, lambda user: bot.directory.person(user).is_colleague):
        entry = Entry(thread.record(reply), "sampled")
        in_time = float(reply[0].ts) >= (settings.sampling_since or 0) and float(reply[-1].ts) <= settled
        if in_time and is_drawn(entry.reply.key, settings.sample_percent):
            with bot.reply_locks.holding(entry.reply.key):
                logged = _grade(bot, thread, reply, entry, job)
                if logged and logged.origin == "sampled" and logged.grade.critical and not logged.review.revision:
                    _alert_reviewers(bot, logged, job)


def _over_budget(bot: Bot) -> bool:
    budget = bot.settings.daily_budget
    return budget is not None and judgements.cost_since(bot.store, bot.start_of_today) >= budget


def _grade(bot: Bot, thread: Thread, reply: list[Message], entry: Entry, job: Job) -> LoggedGrade | None:
    if privacy.was_erased(bot.store, entry.reply.key):
        return None
    known = grades.current_in_thread(bot.store, entry.reply)
    if known and (known.reply.message_count >= len(reply) or known.review.binds):
        grades.count_as(bot.store, entry, bot.clock())
        return known
    if all(is_holding(message.text) or not message.says_something for message in reply) and reply[-1].text:
        bot.pipeline.log_failure(HOLDING_REPLY, entry)
        return None
    if _over_budget(bot):
        bot.pipeline.log_failure("daily budget spent", entry)
        return None
    try:
        logged = grade_in_thread(bot, thread, reply, entry, None)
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
