"""Reading a channel for questions that have had no reply, and for promises that have been kept."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from bot.conversations.conversation import Message
from bot.conversations.pairing import LOOK_BACK, REPLY_PAUSE
from bot.core import Json
from bot.core.errors import NotGradedError
from bot.core.identifiers import is_slack_user
from bot.issues import first_replies
from bot.issues.owed import FollowUp
from bot.issues.tracking import note_conversation, note_reply, update_follow_ups
from bot.slack.bot import Bot
from bot.slack.client.api import SlackRefusedError
from bot.slack.client.audience import is_shared
from bot.slack.client.fetching import fetch_stretch, fetch_thread, has_reply_since
from bot.slack.client.pacing import Urgency, with_urgency
from bot.slack.source import channel_with, listed_agents
from bot.sources.slack.channel import Channel, has_start, is_spoken, is_top_level
from bot.sources.slack.links import Place, permalink
from bot.store import channels, follow_ups, grades, heard_messages
from bot.store.channels import ChannelSettings
from bot.store.jobs import Job, Queue

JOB = "take stock"
_LONGEST_REACH = 7 * 86_400


def _channel_from_cache(bot: Bot, settings: ChannelSettings) -> Channel:
    """Build a Channel on the accounts as last known, so that it calls Slack only about someone new."""
    channel = channel_with(bot, settings.channel, listed_agents(bot, settings.agents))
    return replace(
        channel, account_of=lambda user: (bot.directory.last_known(user) or bot.directory.person(user)).account
    )


def _placeholder_replies(bot: Bot, channel: str, start: Json) -> Iterator[Json]:
    """Stand in for a thread's replies without reading it: history says who wrote, and their events said when."""
    for number, writer in enumerate(start.get("reply_users") or []):
        ts = (
            heard_messages.first_by(bot.store, channel, start["ts"], writer)
            or f"{float(start['latest_reply']) + number:.6f}"
        )
        yield {"ts": ts, "text": "…", "bot_id" if writer.startswith("B") else "user": writer}


def _note_reply_in_thread(bot: Bot, settings: ChannelSettings, channel: Channel, start: Json, heard: set[str]) -> None:
    """Record the first reply under a question, or queue a read of its thread if history does not show enough."""
    # A message that names someone may be a word to a colleague, and only the thread shows that.
    has_mention = heard_messages.has_mention(bot.store, channel.id, start["ts"])
    if has_mention or not (start.get("reply_users") and start.get("latest_reply")):
        _queue_scan(bot, channel.id, str(start.get("latest_reply")), {"thread_ts": start["ts"]}, 0)
        return
    thread = channel.thread(start["ts"], [start, *_placeholder_replies(bot, channel.id, start)])
    if first := first_replies.first_reply(thread):
        # If the bot was away for a part of the thread, an earlier reply may have gone unheard.
        is_exact = start["reply_count"] == 1 or {start["ts"], first.id} <= heard
        note_reply(bot, settings, start["ts"], first.at if is_exact else None)


class _HistoryScan:
    """Compares one stretch of a channel's history with the channel's open follow-ups."""

    def __init__(self, bot: Bot, settings: ChannelSettings, starts: list[Json], earliest: float) -> None:
        self._bot = bot
        self._settings = settings
        self._channel = _channel_from_cache(bot, settings)
        self._starts = {start["ts"]: start for start in starts if float(start["ts"]) >= earliest}
        self._conversations = list(self._channel.outside_threads(self._starts.values()))
        self._heard = heard_messages.since(bot.store, settings.channel, earliest)

    @cached_property
    def _is_shared(self) -> bool:
        return is_shared(self._bot.audience.channel(self._channel.id))

    def _is_a_customers(self, message: Message) -> bool:
        """Say whether a customer wrote this. An app's post counts only if it names whom it is for."""
        if message.author != message.account or not is_slack_user(message.author):
            return False
        account = self._channel.account_of(message.author)
        affiliation = account.affiliation if account else "stranger"
        # In a channel shared with another company, colleagues are there to help and not to ask.
        return affiliation != "app" and not (affiliation == "colleague" and self._is_shared)

    def _first_open_message(self, question: first_replies.WaitingQuestion) -> Message | None:
        """Return the message that opens a question. After a person closes one, the next message opens another."""
        closed_at = 0.0
        for message in question.messages:
            if message.at > closed_at:
                closed_at = follow_ups.question_closed_at(self._bot.store, self._channel.id, message.id) or 0
                if not closed_at or (question.answer and closed_at > question.answer.at):
                    return message
        return None

    def _note_first_reply(self, asked: Message, answer: Message | None, *, is_guess: bool) -> None:
        bot, settings = self._bot, self._settings
        if not asked.last_thread_reply_at:
            answer = answer or first_replies.next_message_to(asked.author, asked.at, self._conversations)
        if answer:
            # With no agents listed, the next to write may only be the next to ask.
            note_reply(bot, settings, asked.id, None if is_guess and not answer.addresses else answer.at)
        if asked.last_thread_reply_at:
            _note_reply_in_thread(bot, settings, self._channel, self._starts[asked.id], self._heard)

    def note_questions(self, since: float, open_items: list[FollowUp]) -> None:
        """Open a follow-up for each new question, and close those of questions that have had a reply."""
        store, channel = self._bot.store, self._channel.id
        not_questions = {item.ts for item in open_items if item.kind == "unanswered"} & self._starts.keys()
        for conversation in self._conversations:
            note_conversation(self._bot, self._settings, conversation)
            for question in first_replies.questions(conversation):
                if not (asked := self._first_open_message(question)):
                    continue
                not_questions.discard(asked.id)
                is_new = asked.at >= since and not follow_ups.has_question(store, channel, asked.id)
                if is_new and self._settings.sample_percent and self._is_a_customers(asked):
                    link = permalink(self._bot.me.url, Place(channel, asked.id))
                    follow_ups.note_question(store, channel, asked.id, asked.author, link)
                if follow_ups.is_waiting(store, channel, asked.id):
                    self._note_first_reply(asked, question.answer, is_guess=conversation.roles_guessed)
        # These have turned out to be part of another question, or to be written by agents.
        for ts in not_questions:
            follow_ups.forget_question(store, channel, ts)

    def note_promises_kept(self, open_items: list[FollowUp]) -> None:
        """Close promises made outside threads, where the next word may come days later or under the question."""
        store = self._bot.store
        for item in open_items:
            if item.kind != "promise" or item.ts != item.thread_ts:
                continue
            with store.transaction():
                logged = grades.current_of(store, item.reply_id or 0)
                if not (logged and logged.reply.customer):
                    continue
                customer = logged.reply.customer
                later = first_replies.next_message_to(customer, float(item.ts) + REPLY_PAUSE, self._conversations)
                later = later or first_replies.taken_up_after(customer, float(item.ts), self._conversations)
                if later:
                    update_follow_ups(self._bot, logged, [later.id])


def _earliest_to_read(open_items: list[FollowUp], since: float) -> float:
    """Return how far back to read, in order to see replies outside threads to the follow-ups that are still open."""
    waiting_since = [float(item.ts) for item in open_items if _ends_with_any_reply(item) and item.ts == item.thread_ts]
    return min([since, *(moment for moment in waiting_since if moment > since - _LONGEST_REACH)])


def scan_history(bot: Bot, settings: ChannelSettings, starts: list[Json], since: float) -> None:
    """Update follow-ups from `starts`, a stretch of a channel's history in which everything from `since` is new."""
    open_items = follow_ups.open_in(bot.store, settings.channel)
    by_ts = {start["ts"]: start for start in starts}
    for item in open_items:
        start = by_ts.get(item.thread_ts, {})
        if has_reply_since(start, since) and _needs_its_thread(item, since) and start.get("latest_reply") != item.ts:
            _queue_scan(bot, item.channel, str(start.get("latest_reply")), {"thread_ts": item.thread_ts}, 0)
    if any(has_reply_since(start, since) or (float(ts) >= since and is_spoken(start)) for ts, start in by_ts.items()):
        scan = _HistoryScan(bot, settings, starts, _earliest_to_read(open_items, since) - LOOK_BACK)
        # A later reply or deletion can show that an earlier message was a question of its own.
        scan.note_questions(max(since - LOOK_BACK / 2, settings.sampling_since or 0), open_items)
        scan.note_promises_kept(open_items)


def scan_channel(bot: Bot, settings: ChannelSettings, since: float) -> None:
    """Read a channel's history from `since`, or from an older open follow-up, and update its follow-ups."""
    earliest = _earliest_to_read(follow_ups.open_in(bot.store, settings.channel), since)
    scan_history(bot, settings, fetch_stretch(bot.api, settings.channel, earliest, max(since, bot.clock())), since)


def notice_deletion(bot: Bot, channel: str, ts: str) -> None:
    """Queue a scan if a waiting question is deleted, since what its customer wrote next takes its place."""
    if follow_ups.is_waiting(bot.store, channel, ts):
        _queue_scan(bot, channel, f"without {ts}", {"since": float(ts)}, 0)


def close_unreachable_follow_ups(bot: Bot) -> None:
    """Close the follow-ups of channels that are archived or that the bot has left, since nobody else could."""
    old = (item for item in follow_ups.still_open(bot.store) if float(item.ts) < bot.clock() - _LONGEST_REACH)
    for channel in {item.channel for item in old}:
        try:
            with with_urgency(Urgency.BACKGROUND):
                is_gone = bot.audience.channel(channel).get("is_archived")
        except SlackRefusedError as error:
            is_gone = error.code == "channel_not_found"
        if is_gone:
            for item in follow_ups.open_in(bot.store, channel):
                follow_ups.close(bot.store, item.id, "not needed", bot.clock())


def _ends_with_any_reply(item: FollowUp) -> bool:
    return item.kind in ("unanswered", "promise")


def _queue_scan(bot: Bot, channel: str, mark: str, where: Json, delay: float) -> None:
    """Queue a scan of a thread or of the channel. Requests with the same thread and `mark` share one job."""
    key = f"{JOB}:{channel}:{where.get('thread_ts')}:{mark}"
    bot.enqueue(key, JOB, {"channel": channel} | where, queue=Queue.BACKGROUND, delay=delay)


def _needs_its_thread(item: FollowUp, since: float) -> bool:
    """Say whether only its thread can show that a follow-up is settled. For a recent question, history is enough."""
    return item.kind == "promise" or (item.kind == "unanswered" and float(item.ts) < since - LOOK_BACK)


def _may_keep_promise(item: FollowUp, written_at: float, thread_started_at: float) -> bool:
    """Say whether a message in a thread may keep a promise that was made outside it, soon after the thread began."""
    if item.kind != "promise" or item.ts != item.thread_ts:
        return False
    is_within_reach = written_at - _LONGEST_REACH < thread_started_at
    return is_within_reach and thread_started_at < float(item.ts) < thread_started_at + LOOK_BACK


def notice_message(bot: Bot, message: Json) -> None:
    """Queue the scans that a new message calls for, if it may open or close a follow-up."""
    if not is_spoken(message):
        return
    channel, ts = message["channel"], message["ts"]
    wait = bot.settings.sample_wait
    thread_ts = None if is_top_level(message) else message["thread_ts"]
    open_items = follow_ups.open_in(bot.store, channel)
    is_sampled = channels.settings_of(bot.store, channel).sample_percent > 0

    if thread_ts:
        in_thread = [item for item in open_items if item.thread_ts == thread_ts]
        awaiting_reply = [item for item in in_thread if _ends_with_any_reply(item)]
        if any(_needs_its_thread(item, float(ts)) or not is_sampled for item in awaiting_reply):
            _queue_scan(bot, channel, ts, {"thread_ts": thread_ts}, 0)
        # A recent question may be in a scan that is under way, and have no follow-up yet.
        is_new_thread = float(ts) - float(thread_ts) < 3 * wait
        may_be_first_reply = is_new_thread or any(item.kind == "unanswered" for item in in_thread)
        may_keep_promise = any(_may_keep_promise(item, float(ts), float(thread_ts)) for item in open_items)
        needs_history = may_keep_promise or (is_sampled and may_be_first_reply)
    else:
        outside_threads = [item for item in open_items if item.ts == item.thread_ts]
        needs_history = is_sampled or any(_ends_with_any_reply(item) for item in outside_threads)

    if needs_history:
        # One scan of the channel serves all the messages in a window of `wait` seconds.
        window = float(ts) // wait * wait if wait else float(ts)
        _queue_scan(bot, channel, str(window), {"since": window}, wait)


def scan_thread(bot: Bot, settings: ChannelSettings, thread_ts: str) -> None:
    """Read a thread and update its follow-ups, or forget those of its first message if that is deleted."""
    try:
        ts, raw = fetch_thread(bot.api, Place(settings.channel, thread_ts, thread_ts))
    except SlackRefusedError as error:
        if error.code != "thread_not_found":
            raise
        ts, raw = thread_ts, []
    except NotGradedError:
        return
    if has_start(ts, raw):
        note_conversation(bot, settings, _channel_from_cache(bot, settings).thread(ts, raw))
    else:
        follow_ups.forget_message(bot.store, settings.channel, thread_ts)


def run(bot: Bot, job: Job) -> None:
    settings = channels.settings_of(bot.store, job.payload["channel"])
    if "thread_ts" in job.payload:
        scan_thread(bot, settings, job.payload["thread_ts"])
    else:
        scan_channel(bot, settings, job.payload["since"])
