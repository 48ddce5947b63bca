"""Drawing a random share of a channel's replies, by their timestamps alone, before any thread is read."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from bot.conversations.conversation import Message
from bot.conversations.pairing import REPLY_PAUSE
from bot.conversations.slack_channel import is_spoken, is_top_level
from bot.core import Json
from bot.core.errors import StoreBusyError
from bot.core.identifiers import falls_in_sample
from bot.slack.api import SlackRefusedError
from bot.slack.bot import Bot
from bot.slack.directory import is_group
from bot.slack.follow_up_scan import scan_history
from bot.slack.message_fetching import OLDEST_THREAD_DAYS, has_reply_since, history_pages
from bot.slack.pacing import Urgency, with_urgency
from bot.store import channels, heard_messages, state
from bot.store.channels import ChannelSettings
from bot.store.jobs import Queue

log = logging.getLogger(__name__)

JOB = "sample"
_OVERLAP_SECONDS = 600
_GAP_PER_EXTRA_PAGE = 2 * 3600


def look_later(bot: Bot, channel: str, ts: str, where: Json, *, written_now: bool = False) -> None:
    """`where` has a `thread_ts` or, for messages outside threads, the moment `since` which they are new."""
    key = f"{JOB}:{channel}:{ts}" + (f":{where['since']}" if "since" in where else "")
    wait = bot.settings.sample_wait
    delay = wait if written_now else min(wait, max(0, float(ts) + wait - bot.clock()))
    bot.enqueue(key, JOB, {"channel": channel, "ts": ts} | where, queue=Queue.BACKGROUND, delay=delay)


def _is_drawn(settings: ChannelSettings, ts: str) -> bool:
    return falls_in_sample(f"{settings.channel}:{ts}", settings.sample_percent)


def _may_be_an_agents(settings: ChannelSettings, message: Json) -> bool:
    authors = (message.get("user"), message.get("bot_id"))
    return not settings.agents or any(is_group(agent) or agent in authors for agent in settings.agents)


def notice_message(bot: Bot, message: Json) -> None:
    """A message is worth a look if it is drawn, or may be the next part of a reply that is."""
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
        _is_drawn(settings, ts) or heard_messages.has_drawn_run(bot.store, channel, run, float(ts) - REPLY_PAUSE)
    ):
        look_later(bot, channel, ts, {"thread_ts": thread_ts} if thread_ts else {"since": ts}, written_now=True)
    # Without this note, catching up reads the thread once more.
    with suppress(StoreBusyError), bot.store.transaction(bot.inbox.patience):
        heard_messages.note(bot.store, channel, ts, thread_ts, author, mentions="<@" in (message.get("text") or ""))


def watch_for_more(bot: Bot, channel: str, thread_ts: str | None, last: Message) -> None:
    """`last` ends a drawn reply, so far."""
    if bot.clock() - last.at <= REPLY_PAUSE:
        heard_messages.note_drawn_run(bot.store, channel, last.id, heard_messages.run_of(thread_ts, last.account))


def catch_up(bot: Bot) -> None:
    """Find the replies whose events never came, in each channel's history."""
    for settings in channels.configured(bot.store):
        if not settings.sample_percent:
            continue
        name, now = f"scanned:{settings.channel}", bot.clock()
        scanned = float(state.get(bot.store, name) or 0)
        if scanned > now + _OVERLAP_SECONDS:  # The clock was wrong then, so how far that scan got is unknown.
            scanned = now - OLDEST_THREAD_DAYS * 86_400
        try:
            with with_urgency(Urgency.BACKGROUND):
                _look_back(bot, settings, max(scanned, settings.sampling_since or 0), now)
        except SlackRefusedError as error:
            log.error("Sampling cannot read %s (%s); is the bot still in it?", settings.channel, error.code)
        else:
            state.put(bot.store, name, str(now))


def _thread_starts(bot: Bot, channel: str, since: float, extra_pages: float) -> Iterator[Json]:
    """History lists a thread by its start. The longer the gap, the further back its replies are worth looking for."""
    for page in history_pages(bot.api, channel, since):
        yield from page
        if page and min(float(message["ts"]) for message in page) < since:
            extra_pages -= 1
            if extra_pages < 0:
                return


def _look_back(bot: Bot, settings: ChannelSettings, scanned: float, now: float) -> None:
    channel, since = settings.channel, scanned - _OVERLAP_SECONDS
    starts = list(_thread_starts(bot, channel, since, (now - scanned) // _GAP_PER_EXTRA_PAGE))
    known = heard_messages.since(bot.store, channel, since)
    for start in (start for start in starts if has_reply_since(start, since)):
        latest = start.get("latest_reply")
        if latest and start["reply_count"] == 1 and not _is_drawn(settings, latest):
            continue
        # A thread's latest reply vouches for those before it, unless the bot was down in between.
        if latest not in known or (scanned < bot.started_at <= float(latest) and start["reply_count"] > 1):
            look_later(bot, channel, latest or f"{now:.6f}", {"thread_ts": start["ts"]})
    new = [start for start in starts if float(start["ts"]) >= since and is_spoken(start)]
    missed = [start["ts"] for start in new if start["ts"] not in known and _may_be_an_agents(settings, start)]
    if drawn := [ts for ts in missed if _is_drawn(settings, ts)]:
        look_later(bot, channel, max(missed, key=float), {"since": min(drawn, key=float)})
    # The agents' user group may be unreadable, which sampling reports.
    with suppress(SlackRefusedError):
        scan_history(bot, settings, starts, since)
