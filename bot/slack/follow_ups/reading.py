"""Reading a channel's conversations once they are quiet. `notice` queues the jobs that `read_changes` runs."""

import logging
from collections.abc import Collection
from dataclasses import replace

from bot.core import Json
from bot.core.errors import BudgetError, JudgeError, JudgeSetupError, JudgeUnavailableError, NotGradedError
from bot.core.ref import Ref
from bot.issues.reader import read, unread_among
from bot.issues.recording import leave_to_the_rules
from bot.issues.timing import LULL, due_at
from bot.issues.windows import SAME_SITTING, Post, by_thread, windows
from bot.jobs.job import Job
from bot.slack.bot import Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.fetching import fetch_stretch, fetch_thread
from bot.slack.source import channel_of
from bot.sources.slack.raw import is_group
from bot.store import channels, follow_ups, messages
from bot.store.channels import ChannelSettings
from bot.store.jobs import Queue

log = logging.getLogger(__name__)

_SECONDS_AFTER_AN_OUTAGE = 300
_SECONDS_AFTER_A_REFUSAL = 3600
_LONGEST_PUT_OFF = 7 * 86_400


class ReadConversation(Job):
    """Read a thread or, with no `thread`, the messages outside threads from `since` on, if they are due."""

    kind = "read conversation"
    queue: Queue = Queue.READINGS
    channel: str
    thread: str | None = None
    since: float
    # The last unread message that an earlier look found. If it has been read since, so has the rest.
    latest: str | None = None


def reads(bot: Bot, settings: ChannelSettings) -> bool:
    return settings.reading_since is not None and bot.settings.uses_llm


def notice(bot: Bot, ref: Ref, *, may_start_thread: bool = False) -> None:
    """Queue a look at the conversation of a message that is new, edited or deleted."""
    if not reads(bot, channels.settings_of(bot.store, ref.source)):
        # What earlier readings left open in a thread still has to close.
        items = follow_ups.in_conversations(bot.store, ref.source, [] if ref.is_first else [ref.conversation])
        if not any(item.finding_id and not item.closed_as for item in items):
            return
    if may_start_thread or not ref.is_first:
        job = ReadConversation(channel=ref.source, thread=ref.conversation, since=bot.clock())
        bot.jobs.add_unless_waiting(job, f"{ref.source}:{ref.conversation}:new", LULL)
    if ref.is_first:
        # One job serves all the messages of an hour until it begins.
        job = ReadConversation(channel=ref.source, since=float(ref.message))
        bot.jobs.add_unless_waiting(job, f"{ref.source}:{job.since // 3600:.0f}:new", LULL)


class _LiveChannel:
    """Fetches a channel's threads and loose messages as they are asked for, each once."""

    def __init__(self, bot: Bot, settings: ChannelSettings) -> None:
        self._bot = bot
        try:
            self._channel = channel_of(bot, settings)
        except SlackRefusedError:
            self._channel = channel_of(bot, settings, [agent for agent in settings.agents if not is_group(agent)])
        self._channel = replace(self._channel, name=bot.audience.name_of(settings.channel))
        self._starts: dict[str, Json] = {}
        self._threads: dict[str, list[Post]] = {}

    def loose(self, first: float, last: float) -> list[Post]:
        """Return the messages outside threads around a period, apart from those that start one."""
        starts = fetch_stretch(self._bot.api, self._channel.id, first, last)
        # A card of this bot's makes no thread of a message.
        ours = {self._bot.me.user, self._bot.me.bot}
        threaded = {s["ts"] for s in starts if s.get("reply_count") and set(s.get("reply_users") or [""]) - ours}
        self._starts |= {start["ts"]: start for start in starts}
        conversations = list(self._channel.outside_threads(starts))
        found = {ts: posts for ts, posts in by_thread(conversations).items() if ts not in threaded}
        self._threads = found | self._threads
        return [post for posts in found.values() for post in posts]

    def recent_threads_of(self, posts: list[Post]) -> list[list[Post]]:
        """Return the threads that these messages' writers started shortly before them, and that have unread replies."""
        writers, since = {post.message.account for post in posts}, posts[0].message.at - SAME_SITTING
        starts = (s for s in self._starts.values() if s.get("user") in writers and s.get("reply_count"))
        recent = {start["ts"]: start.get("latest_reply", "") for start in starts if float(start["ts"]) > since}
        known = messages.find(self._bot.store, [Ref(self._channel.id, ts, last) for ts, last in recent.items()])
        unread = (ts for ts, last in sorted(recent.items()) if not (last in known and known[last].is_read))
        return list(filter(None, map(self.thread, unread)))

    def thread(self, ts: str) -> list[Post]:
        """Return a thread's messages, or the loose message with this id. One that is gone or too long has none."""
        if ts not in self._threads:
            try:
                conversation = self._channel.thread(ts, fetch_thread(self._bot.api, Ref(self._channel.id, ts, ts))[1])
            except (NotGradedError, SlackRefusedError) as error:
                if isinstance(error, SlackRefusedError) and error.code != "thread_not_found":
                    raise
                return self._threads.setdefault(ts, [])
            if [message.id for message in conversation.messages] == [ts]:
                self.loose(float(ts), float(ts))
            self._threads.setdefault(ts, [Post(conversation, message) for message in conversation.messages])
        return self._threads[ts]

    def fetch(self, ids: Collection[str]) -> list[Post]:
        if unknown := [float(ts) for ts in ids if ts not in self._threads and ts not in self._starts]:
            self.loose(min(unknown), max(unknown))
        return [post for ts in sorted(ids) if ts in self._starts or ts in self._threads for post in self.thread(ts)]


def read_changes(bot: Bot, job: ReadConversation, *, at_once: bool = False) -> None:
    """Read what a job names, if it has changed and is due."""
    settings = channels.settings_of(bot.store, job.channel)
    latest = messages.find(bot.store, [Ref(job.channel, "", job.latest or "")]).get(job.latest or "")
    if not reads(bot, settings):
        if job.thread and not at_once:
            leave_to_the_rules(bot.store, _LiveChannel(bot, settings).thread(job.thread), bot.clock())
        return
    if latest and latest.is_read:
        return
    channel = _LiveChannel(bot, settings)
    with bot.reply_locks.holding(("reading", job.channel)):
        posts = channel.thread(job.thread) if job.thread else channel.loose(job.since, bot.clock())
        # What came before readings were turned on is read only as the start of a thread that has gone on since.
        posts = [p for p in posts if (posts[-1] if job.thread else p).message.at >= (settings.reading_since or 0)]
        if not (unread := unread_among(bot.store, posts)):
            return
        if not at_once and (due := due_at(bot.store, posts, unread)) > bot.clock():
            later = ReadConversation(channel=job.channel, thread=job.thread, since=job.since, latest=unread[-1].id)
            bot.jobs.add(later, f"{job.channel}:{job.thread}:{unread[-1].id}:{due}", due - bot.clock())
            return
        # A word outside threads is often about its writer's last thread, so one call serves both.
        threads = [unread] if job.thread else [*channel.recent_threads_of(unread), *([post] for post in unread)]
        for window in windows(threads):
            try:
                if window := unread_among(bot.store, window):
                    read(bot.grader, window, channel.fetch)
            except (JudgeSetupError, JudgeUnavailableError) as error:
                _put_off(bot, job, error)
                break
            except JudgeError as error:
                log.warning("A conversation in %s got no reading, so the rules stand. %s", job.channel, error)


def _put_off(bot: Bot, job: ReadConversation, error: JudgeError) -> None:
    """Try again when the model may be back. Each try costs calls to Slack, so they are far apart."""
    log.log(logging.INFO if isinstance(error, BudgetError) else logging.ERROR, "A reading is put off. %s", error)
    if bot.clock() - job.since < _LONGEST_PUT_OFF:
        delay = _SECONDS_AFTER_A_REFUSAL if isinstance(error, JudgeSetupError) else _SECONDS_AFTER_AN_OUTAGE
        again = ReadConversation(channel=job.channel, thread=job.thread, since=job.since)
        bot.jobs.add_unless_waiting(again, f"{job.channel}:{job.thread or int(job.since // 86_400)}:put off", delay)
