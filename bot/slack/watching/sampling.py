"""Sampling: grading a random share of a channel's replies without being asked.

Replies are chosen by their timestamps alone, before any thread is read. `notice_message` and `catch_up` queue the jobs,
and `run` grades the replies and alerts reviewers to critical ones.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.conversations.conversation import Conversation, Message
from bot.conversations.pairing import REPLY_PAUSE, exchanges
from bot.core import Json
from bot.core.errors import (
    BudgetError,
    JudgeSetupError,
    JudgeUnavailableError,
    NotGradedError,
    RemovedError,
    StoreBusyError,
)
from bot.core.identifiers import falls_in_sample, is_group
from bot.core.logged_grade import LoggedGrade
from bot.core.task import Task
from bot.grading.replies import earlier_additions, grade_found, without_removed
from bot.issues import tracking as follow_up_tracking
from bot.slack.blocks import Card, Shown
from bot.slack.bot import Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.audience import Diversion
from bot.slack.client.directory import NotAllowedError
from bot.slack.client.fetching import OLDEST_THREAD_DAYS, fetch_stretch, fetch_thread, has_reply_since, history_pages
from bot.slack.client.file_transfer import DownloadError
from bot.slack.client.pacing import Urgency, with_urgency
from bot.slack.follow_ups.scan import scan_history
from bot.slack.grades.card import grade_card
from bot.slack.grades.delivery import direct_key
from bot.slack.grades.takedown import refresh_soon
from bot.slack.interaction.visibility import Viewer
from bot.slack.source import channel_with, listed_agents
from bot.sources.slack.channel import Channel, FoundReply, has_start, is_spoken, is_top_level
from bot.sources.slack.links import Place
from bot.store import channels, grades, heard_messages, state
from bot.store.channels import ChannelSettings
from bot.store.deliveries import Delivery
from bot.store.jobs import Job, Queue

log = logging.getLogger(__name__)

JOB = "sample"
_OVERLAP_SECONDS = 600
_GAP_PER_EXTRA_PAGE = 2 * 3600
_ROLES_GUESSED = (
    "No agents are listed for this channel, so whoever wrote first was taken for the customer. "
    "A reviewer can list them in `/grade settings`."
)


def queue_job(bot: Bot, channel: str, ts: str, where: Json, *, written_now: bool = False) -> None:
    """Queue a sampling job. `where` has a `thread_ts` or, outside threads, the time `since` which messages are new."""
    key = f"{JOB}:{channel}:{ts}" + (f":{where['since']}" if "since" in where else "")
    wait = bot.settings.sample_wait
    delay = wait if written_now else min(wait, max(0, float(ts) + wait - bot.clock()))
    bot.enqueue(key, JOB, {"channel": channel, "ts": ts} | where, queue=Queue.BACKGROUND, delay=delay)


def _is_sampled(settings: ChannelSettings, ts: str) -> bool:
    return falls_in_sample(f"{settings.channel}:{ts}", settings.sample_percent)


def _may_be_an_agents(settings: ChannelSettings, message: Json) -> bool:
    authors = (message.get("user"), message.get("bot_id"))
    return not settings.agents or any(is_group(agent) or agent in authors for agent in settings.agents)


def notice_message(bot: Bot, message: Json) -> None:
    """Queue a job for a new message if it is sampled, or may be the next part of a sampled reply."""
    if not is_spoken(message):
        return
    channel, ts = message["channel"], message["ts"]
    settings = channels.settings_of(bot.store, channel)
    if not settings.sample_percent:
        return
    thread_ts = None if is_top_level(message) else message["thread_ts"]
    author = message.get("user") or message.get("bot_id")
    run = heard_messages.run_of(thread_ts, author)
    if _may_be_an_agents(settings, message) and (
        _is_sampled(settings, ts) or heard_messages.has_sampled_run(bot.store, channel, run, float(ts) - REPLY_PAUSE)
    ):
        queue_job(bot, channel, ts, {"thread_ts": thread_ts} if thread_ts else {"since": ts}, written_now=True)
    # Without this note, catching up reads the thread once more.
    with suppress(StoreBusyError), bot.store.transaction(bot.inbox.patience):
        heard_messages.note(bot.store, channel, ts, thread_ts, author, mentions="<@" in (message.get("text") or ""))


def watch_for_more(bot: Bot, channel: str, thread_ts: str | None, last: Message) -> None:
    """Note that `last` ends a sampled reply so far, so that its author's next message gets a job too."""
    if bot.clock() - last.at <= REPLY_PAUSE:
        heard_messages.note_sampled_run(bot.store, channel, last.id, heard_messages.run_of(thread_ts, last.account))


def catch_up(bot: Bot) -> None:
    """Find the replies whose events never came, in each channel's history."""
    for settings in channels.configured(bot.store):
        if not settings.sample_percent:
            continue
        state_key = f"scanned:{settings.channel}"
        now = bot.clock()
        scanned = float(state.get(bot.store, state_key) or 0)
        if scanned > now + _OVERLAP_SECONDS:  # The clock was wrong then, so how far that scan got is unknown.
            scanned = now - OLDEST_THREAD_DAYS * 86_400
        try:
            with with_urgency(Urgency.BACKGROUND):
                _queue_missed_replies(bot, settings, max(scanned, settings.sampling_since or 0), now)
        except SlackRefusedError as error:
            log.error("Sampling cannot read %s (%s); is the bot still in it?", settings.channel, error.code)
        else:
            state.put(bot.store, state_key, str(now))


def _thread_starts(bot: Bot, channel: str, since: float, extra_pages: float) -> Iterator[Json]:
    """Yield history back to `since`, and `extra_pages` beyond it, since older threads may have new replies."""
    for page in history_pages(bot.api, channel, since):
        yield from page
        if page and min(float(message["ts"]) for message in page) < since:
            extra_pages -= 1
            if extra_pages < 0:
                return


def _queue_missed_replies(bot: Bot, settings: ChannelSettings, scanned: float, now: float) -> None:
    """Queue jobs for the sampled replies written since the time `scanned` whose events never came."""
    channel = settings.channel
    since = scanned - _OVERLAP_SECONDS
    # The longer the gap, the further back a thread's start is worth looking for.
    starts = list(_thread_starts(bot, channel, since, (now - scanned) // _GAP_PER_EXTRA_PAGE))
    heard = heard_messages.since(bot.store, channel, since)
    for start in starts:
        if not has_reply_since(start, since):
            continue
        latest = start.get("latest_reply")
        if latest and start["reply_count"] == 1 and not _is_sampled(settings, latest):
            continue
        # A thread's latest reply vouches for those before it, unless the bot was down in between.
        if latest not in heard or (scanned < bot.started_at <= float(latest) and start["reply_count"] > 1):
            queue_job(bot, channel, latest or f"{now:.6f}", {"thread_ts": start["ts"]})
    new = [start for start in starts if float(start["ts"]) >= since and is_spoken(start)]
    missed = [start["ts"] for start in new if start["ts"] not in heard and _may_be_an_agents(settings, start)]
    if sampled := [ts for ts in missed if _is_sampled(settings, ts)]:
        queue_job(bot, channel, max(missed, key=float), {"since": min(sampled, key=float)})
    # The agents' user group may be unreadable, which sampling reports.
    with suppress(SlackRefusedError):
        scan_history(bot, settings, starts, since)


def run(bot: Bot, job: Job) -> None:
    """Grade the sampled replies in a job's thread or stretch of channel, and alert reviewers to critical ones."""
    settings = channels.settings_of(bot.store, job.payload["channel"])
    if not settings.sample_percent:
        return
    obstacle = unfetched = None
    try:
        channel = channel_with(bot, settings.channel, listed_agents(bot, settings.agents))
    except SlackRefusedError as error:
        log.error("Sampling cannot read the agents' user group of %s. %s", settings.channel, error)
        channel = channel_with(bot, settings.channel, None)
        obstacle = "agents' user group unreadable"
    conversations, is_whole = _fetch_conversations(bot, channel, job.payload)
    if not obstacle and not is_whole:
        obstacle = "first message deleted"
    for found in _replies_ready_to_grade(bot, channel, conversations, settings, job):
        try:
            with bot.reply_locks.holding(channel.key(found.exchange.reply[0])):
                logged = _grade(bot, without_removed(bot.store, found), job, obstacle)
        except RemovedError:
            continue
        except DownloadError as error:
            unfetched = error  # The job is tried again, but its other replies need not wait for that.
            _count_as_not_graded(bot, found, "file unavailable")
            continue
        except JudgeSetupError as error:
            log.log(
                logging.INFO if isinstance(error, BudgetError) else logging.ERROR, "Sampling cannot grade. %s", error
            )
            obstacle = error.cause
            continue
        if logged:
            follow_up_tracking.after_grade(bot, logged.reply_id, found.conversation)
            if logged.origin == "sampled" and logged.grade.critical and not logged.review.revision:
                _alert_reviewers(bot, logged, job)
    for conversation in conversations:
        follow_up_tracking.note_conversation(bot, settings, conversation)
    if unfetched:
        raise unfetched


def _replies_ready_to_grade(
    bot: Bot, channel: Channel, conversations: list[Conversation], settings: ChannelSettings, job: Job
) -> list[FoundReply]:
    """Return the sampled replies whose agents have stopped typing, and queue a later job for the others."""
    since = float(job.payload.get("since", 0))
    settled = max(float(job.payload["ts"]), bot.clock() - bot.settings.sample_wait)
    ready = []
    for conversation in conversations:
        thread_ts = conversation.id if conversation.is_thread else None
        for exchange in exchanges(conversation):
            first, last = exchange.reply[0], exchange.reply[-1]
            is_new = first.at >= (settings.sampling_since or 0) and last.at >= since
            if not (is_new and falls_in_sample(channel.key(first), settings.sample_percent)):
                continue
            watch_for_more(bot, channel.id, thread_ts, last)
            if last.at > settled:
                queue_job(bot, channel.id, last.id, {"thread_ts": thread_ts} if thread_ts else {"since": last.id})
            else:
                ready.append(FoundReply(channel, conversation, exchange))
    return ready


def _fetch_conversations(bot: Bot, channel: Channel, payload: Json) -> tuple[list[Conversation], bool]:
    """Return a job's conversations, and whether they are whole: a thread may have lost its first message."""
    if "since" in payload:
        raw = fetch_stretch(bot.api, channel.id, float(payload["since"]), float(payload["ts"]))
        return list(channel.outside_threads(raw)), True
    ts, raw = fetch_thread(bot.api, Place(channel.id, payload["ts"], payload["thread_ts"]))
    return [channel.thread(ts, raw)], has_start(ts, raw)


def _count_as_not_graded(bot: Bot, found: FoundReply, cause: str) -> None:
    bot.pipeline.record_failure(Task(NotGradedError(cause, cause), reply=found.reply, origin="sampled"), cause)


def _grade(bot: Bot, found: FoundReply, job: Job, obstacle: str | None) -> LoggedGrade | None:
    """Grade a sampled reply, or reuse its grade. Given an `obstacle`, count the reply as not graded for that cause."""
    reply = found.reply
    stored = grades.current(bot.store, reply.key) if found.exchange.is_aside else grades.overlapping(bot.store, reply)
    if stored and stored.reply.key != reply.key:
        # An earlier reply that is still there was graded with this one as a part of it.
        if stored.reply.ts in {message.id for message in found.exchange.earlier}:
            return None
        stored = grades.adopt_overlapping(bot.store, reply)
    counted = stored if stored and stored.counts else None
    if counted and not counted.is_outgrown_by(reply):
        grades.count_as_sampled(bot.store, counted.reply_id)
        return counted
    if obstacle:
        _count_as_not_graded(bot, found, obstacle)
        return None
    notes = [_ROLES_GUESSED] if found.conversation.roles_guessed else []
    try:
        logged = grade_found(bot, found, job, earlier_additions(bot, counted), notes)
    except NotGradedError as error:
        if isinstance(error, JudgeUnavailableError | JudgeSetupError):
            raise
        return None
    if stored and logged.is_current:
        refresh_soon(bot, logged.id)
    return logged


def _alert_reviewers(bot: Bot, logged: LoggedGrade, job: Job) -> None:
    if not logged.is_current and (counted := grades.current_of(bot.store, logged.reply_id)) and counted.grade.critical:
        return
    for reviewer in bot.directory.reviewers():
        delivery = Delivery(direct_key(logged, reviewer), reviewer, job_id=job.id)
        if Viewer(bot, reviewer).may_see(Shown.SCORE, logged.reply.channel):
            # The look-ups took time, in which the text may have been dropped.
            card = grade_card(grades.load(bot.store, logged.id) or logged, Diversion.CRITICAL)
            delivery = replace(delivery, reply_id=logged.reply_id, grade_id=logged.id, diversion=Diversion.CRITICAL)
        else:
            card = Card("A sampled reply in a channel that you cannot read was graded critical.")
            delivery = replace(delivery, key=f"alert:{delivery.key}")
        with suppress(SlackRefusedError, NotAllowedError, RemovedError), bot.reply_locks.holding(logged.reply.key):
            bot.poster.post_once(delivery, card, partial(bot.directory.require_reviewer, reviewer))
