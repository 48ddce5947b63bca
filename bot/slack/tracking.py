"""Keeping the list of what customers are owed, from whatever the bot reads of a channel anyway."""

from collections.abc import Iterator
from dataclasses import replace

from bot.conversations import waiting
from bot.conversations.conversation import Conversation, Message
from bot.conversations.pairing import LOOK_BACK, exchanges
from bot.conversations.slack import Channel, has_start, is_spoken, is_top_level
from bot.conversations.slack_links import Place, permalink
from bot.conversations.slack_text import Json
from bot.core.errors import NotGradedError
from bot.core.owed import OWED, Closure, FollowUp, Owed, deals_with, owed_after, repeats_miss
from bot.core.records import LoggedGrade
from bot.slack.agents import channel_with, listed_agents
from bot.slack.api import SlackRefusedError
from bot.slack.reading import fetch_stretch, fetch_thread, has_reply_since
from bot.slack.services import Bot
from bot.store import channels, follow_ups, grades, heard, removal
from bot.store.channels import ChannelSettings
from bot.store.database import Store
from bot.store.jobs import Job, Queue

JOB = "take stock"


def _closure(
    store: Store, logged: LoggedGrade, kind: Owed, beside: list[LoggedGrade], later_replies: list[str]
) -> Closure | None:
    at = logged.reply.replied_at or 0
    later = [other for other in beside if (other.reply.replied_at or 0) > at and not other.review.is_void]
    if any(deals_with(kind, logged.standing, other.standing) for other in later):
        return "dealt with"
    # A promise is owed only while nothing has come since. What was graded may have turned out to be small talk.
    if kind == "promise" and set(later_replies) - {other.reply.ts for other in later}:
        return "dealt with"
    for earlier in (other for other in beside if kind == "missed" and (other.reply.replied_at or 0) < at):
        item = follow_ups.of_reply(store, earlier.reply_id).get("missed")
        if item and not item["closed_as"] and logged.has_text and repeats_miss(earlier.standing, logged.standing):
            return "regraded"
    return None


def _settle(store: Store, logged: LoggedGrade, later_replies: list[str] | None = None) -> None:
    known = follow_ups.of_reply(store, logged.reply_id)
    owed = [] if logged.review.is_void else owed_after(logged.standing)
    if not (logged.has_text or logged.review.is_void):
        # The evidence went with the text, and what was owed did not.
        owed += [kind for kind, item in known.items() if kind != "critical" and item["closed_as"] is None]
    if later_replies is None:
        later_replies = known["promise"]["later_replies"] if "promise" in known else []
    beside = follow_ups.beside(store, logged.reply) if owed else []
    for kind in OWED:
        if kind in owed or kind in known:
            closure = _closure(store, logged, kind, beside, later_replies) if kind in owed else "regraded"
            follow_ups.put(store, logged, kind, closure, later_replies)


def after_grade(bot: Bot, reply_id: int, conversation: Conversation | None = None) -> None:
    """A grade was given or changed: it may open items, and close or reopen those of earlier replies."""
    with bot.store.transaction():
        logged = grades.current_of(bot.store, reply_id)
        reply = logged and logged.reply
        if not (logged and reply and reply.channel and reply.ts) or removal.is_deleted(
            bot.store, reply.channel, reply.ts
        ):
            return
        for other in follow_ups.beside(bot.store, reply):
            if follow_ups.of_reply(bot.store, other.reply_id):
                _settle(bot.store, other)
        if logged.origin != "imported":
            _settle(bot.store, logged, _later_replies(conversation, logged) if conversation else None)


def _later_replies(conversation: Conversation, logged: LoggedGrade) -> list[str] | None:
    """What the customer has been told since, also in messages that were added to the reply after it was graded."""
    if logged.has_text and "promise" not in owed_after(logged.grade):
        return []
    found = exchanges(conversation)
    own = next((at for at, exchange in enumerate(found) if exchange.reply[0].id == logged.reply.ts), None)
    if own is None:
        return None
    asked = {message.author for message in found[own].question}
    later = [e.reply[0] for e in found[own + 1 :] if not e.is_aside and asked & {m.author for m in e.question}]
    return [message.id for message in [*found[own].reply[logged.reply.message_count :], *later]]


def _note_reply(bot: Bot, settings: ChannelSettings, ts: str, at: float | None) -> None:
    waited = None if at is None else settings.working_hours(bot.settings.zone).between(float(ts), at)
    follow_ups.note_first_reply(bot.store, settings.channel, ts, waited)


def note_conversation(bot: Bot, settings: ChannelSettings, conversation: Conversation) -> None:
    """It shows replies that were not graded too."""
    threads = [conversation.id] if conversation.is_thread else [message.id for message in conversation.messages]
    is_asked = conversation.is_thread and follow_ups.has_question(bot.store, settings.channel, conversation.id)
    if is_asked and (first := waiting.first_reply(conversation)):
        _note_reply(bot, settings, conversation.id, first.at)
    for item in follow_ups.in_threads(bot.store, settings.channel, threads):
        if item.kind == "promise" and item.closed_as is None:
            with bot.store.transaction():
                if (logged := grades.current_of(bot.store, item.reply_id or 0)) and logged.reply.ts:
                    _settle(bot.store, logged, _later_replies(conversation, logged))


def _channel(bot: Bot, settings: ChannelSettings) -> Channel:
    """By the accounts as last known, so that it costs a call only for someone new."""
    channel = channel_with(bot, settings.channel, listed_agents(bot, settings.agents))
    return replace(
        channel, account_of=lambda user: (bot.directory.last_known(user) or bot.directory.person(user)).account
    )


def _stand_ins(bot: Bot, channel: str, start: Json) -> Iterator[Json]:
    """A thread's replies without reading it: history says who wrote, and their events said when."""
    for number, writer in enumerate(start.get("reply_users") or []):
        ts = heard.first_by(bot.store, channel, start["ts"], writer) or f"{float(start['latest_reply']) + number:.6f}"
        yield {"ts": ts, "text": "…", "bot_id" if writer.startswith("B") else "user": writer}


def _note_thread_start(bot: Bot, settings: ChannelSettings, channel: Channel, start: Json, known: set[str]) -> None:
    # A message that names someone may be a word to a colleague, and only the thread shows that.
    if heard.has_mention(bot.store, channel.id, start["ts"]) or not (
        start.get("reply_users") and start.get("latest_reply")
    ):
        _look_soon(bot, channel.id, str(start.get("latest_reply")), {"thread_ts": start["ts"]}, 0)
    elif first := waiting.first_reply(channel.thread(start["ts"], [start, *_stand_ins(bot, channel.id, start)])):
        # If the bot was away for a part of it, an earlier reply may have gone unheard.
        is_exact = start["reply_count"] == 1 or {start["ts"], first.id} <= known
        _note_reply(bot, settings, start["ts"], first.at if is_exact else None)


def _is_a_persons(channel: Channel, message: Message) -> bool:
    """An app's post is a question only if it names whom it is for."""
    account = channel.account_of(message.account) if message.account and message.account[0] in "UW" else None
    return message.author == message.account and not (account and account.standing == "app")


def take_stock(bot: Bot, settings: ChannelSettings, starts: list[Json], since: float) -> None:
    """`starts` is a stretch of the channel's history, in which what came from `since` on is new."""
    since = max(since, settings.sampling_since or 0)
    open_items = follow_ups.open_in(bot.store, settings.channel)
    by_ts = {start["ts"]: start for start in starts}
    stirred = [item for item in open_items if has_reply_since(by_ts.get(item.thread_ts, {}), since)]
    for item in stirred:
        latest = str(by_ts[item.thread_ts].get("latest_reply"))
        if _needs_its_thread(item, since) and latest != item.ts:
            _look_soon(bot, item.channel, latest, {"thread_ts": item.thread_ts}, 0)
    if not (stirred or any(float(ts) >= since and is_spoken(start) for ts, start in by_ts.items())):
        return
    channel, known = _channel(bot, settings), heard.since(bot.store, settings.channel, since - LOOK_BACK)
    recent = [start for start in starts if float(start["ts"]) >= since - LOOK_BACK]
    waits = {item.ts for item in open_items if item.kind == "unanswered"}
    not_questions = waits & {start["ts"] for start in recent}
    for conversation in channel.outside_threads(recent):
        note_conversation(bot, settings, conversation)
        for question, answer in waiting.questions(conversation):
            not_questions.discard(question.id)
            if question.at >= since and settings.sample_percent and _is_a_persons(channel, question):
                link = permalink(bot.me.url, Place(channel.id, question.id))
                follow_ups.note_question(bot.store, channel.id, question.id, link)
            elif question.id not in waits:
                continue
            if answer:
                _note_reply(bot, settings, question.id, answer.at)
            if question.taken_up_at and follow_ups.is_waiting(bot.store, channel.id, question.id):
                _note_thread_start(bot, settings, channel, by_ts[question.id], known)
    # They have turned out to belong to another message, or their authors to be agents.
    for ts in not_questions:
        follow_ups.forget_question(bot.store, channel.id, ts)


def _ends_with_any_reply(item: FollowUp) -> bool:
    return item.kind in ("unanswered", "promise")


def _look_soon(bot: Bot, channel: str, mark: str, where: Json, delay: float) -> None:
    key = f"{JOB}:{channel}:{where.get('thread_ts')}:{mark}"
    bot.enqueue(key, JOB, {"channel": channel} | where, queue=Queue.BACKGROUND, delay=delay)


def _needs_its_thread(item: FollowUp, since: float) -> bool:
    """The channel's history is enough to see that a recent question got a reply."""
    return item.kind == "promise" or (item.kind == "unanswered" and float(item.ts) < since - LOOK_BACK)


def notice_message(bot: Bot, message: Json) -> None:
    """One read of the channel serves all the messages of five minutes."""
    if not is_spoken(message):
        return
    channel, ts, wait = message["channel"], message["ts"], bot.settings.sample_wait
    thread_ts = None if is_top_level(message) else message["thread_ts"]
    items = follow_ups.open_in(bot.store, channel, thread_ts)
    is_sampled = channels.settings_of(bot.store, channel).sample_percent > 0
    if thread_ts and any(
        _needs_its_thread(item, float(ts)) or not is_sampled for item in items if _ends_with_any_reply(item)
    ):
        _look_soon(bot, channel, ts, {"thread_ts": thread_ts}, 0)
    if thread_ts:
        # A recent question may be in a read that is under way, and not yet on the list.
        is_new = float(ts) - float(thread_ts) < 3 * wait
        matters = is_sampled and (is_new or any(item.kind == "unanswered" for item in items))
    else:
        matters = is_sampled or any(item.ts == item.thread_ts and _ends_with_any_reply(item) for item in items)
    if matters:
        window = float(ts) // wait * wait if wait else float(ts)
        _look_soon(bot, channel, str(window), {"since": window}, wait)


def look_at_thread(bot: Bot, settings: ChannelSettings, thread_ts: str) -> None:
    try:
        ts, raw = fetch_thread(bot.api, Place(settings.channel, thread_ts, thread_ts))
    except SlackRefusedError as error:
        if error.code != "thread_not_found":
            raise
        ts, raw = thread_ts, []
    except NotGradedError:
        return
    if has_start(ts, raw):
        note_conversation(bot, settings, _channel(bot, settings).thread(ts, raw))
    else:
        follow_ups.forget_message(bot.store, settings.channel, thread_ts)


def run(bot: Bot, job: Job) -> None:
    settings = channels.settings_of(bot.store, job.payload["channel"])
    if "thread_ts" in job.payload:
        look_at_thread(bot, settings, job.payload["thread_ts"])
    else:
        since = job.payload["since"]
        take_stock(bot, settings, fetch_stretch(bot.api, settings.channel, since, max(since, bot.clock())), since)
