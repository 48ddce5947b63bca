"""Opening and closing the follow-ups of graded replies."""

from bot.conversations import first_replies
from bot.conversations.conversation import Conversation
from bot.conversations.pairing import exchanges
from bot.core.follow_ups import FOLLOW_UP_KINDS, Closure, FollowUpKind, deals_with, owed_after, repeats_miss
from bot.core.logged_grade import LoggedGrade
from bot.slack.bot import Bot
from bot.store import follow_ups, grades, removed_messages
from bot.store.channels import ChannelSettings
from bot.store.database import Store

_STILL_PROMISING_SECONDS = 120


def _closure(
    store: Store, logged: LoggedGrade, kind: FollowUpKind, beside: list[LoggedGrade], later_replies: list[str]
) -> Closure | None:
    at = logged.reply.replied_at or 0
    later = [other for other in beside if (other.reply.replied_at or 0) > at and not other.review.is_void]
    if any(deals_with(kind, logged.final, other.final) for other in later):
        return "dealt with"
    # A promise is owed only while nothing has come since. What was graded may have turned out to be small talk.
    if kind == "promise" and set(later_replies) - {other.reply.ts for other in later}:
        return "dealt with"
    for earlier in (other for other in beside if kind == "missed" and (other.reply.replied_at or 0) < at):
        item = follow_ups.of_reply(store, earlier.reply_id).get("missed")
        if item and not item["closed_as"] and logged.has_text and repeats_miss(earlier.final, logged.final):
            return "regraded"
    return None


def update_follow_ups(bot: Bot, logged: LoggedGrade, later_replies: list[str] | None = None) -> None:
    store = bot.store
    known = follow_ups.of_reply(store, logged.reply_id)
    owed = [] if logged.review.is_void else owed_after(logged.final)
    if not (logged.has_text or logged.review.is_void):
        # The evidence went with the text, and what was owed did not.
        owed += [kind for kind, item in known.items() if kind != "critical" and item["closed_as"] is None]
    if later_replies is None:
        later_replies = known["promise"]["later_replies"] if "promise" in known else []
    beside = follow_ups.related_grades(store, logged.reply) if owed else []
    for kind in FOLLOW_UP_KINDS:
        if kind in owed or kind in known:
            closure = _closure(store, logged, kind, beside, later_replies) if kind in owed else "regraded"
            follow_ups.put(store, logged, kind, closure, later_replies, bot.clock())


def after_grade(bot: Bot, reply_id: int, conversation: Conversation | None = None) -> None:
    """A grade was given or changed: it may open items, and close or reopen those of earlier replies."""
    with bot.store.transaction():
        logged = grades.current_of(bot.store, reply_id)
        reply = logged and logged.reply
        if not (logged and reply and reply.channel and reply.ts) or removed_messages.is_deleted(
            bot.store, reply.channel, reply.ts
        ):
            return
        for other in follow_ups.related_grades(bot.store, reply):
            if follow_ups.of_reply(bot.store, other.reply_id):
                update_follow_ups(bot, other)
        if logged.origin != "imported":
            update_follow_ups(bot, logged, _later_replies(conversation, logged) if conversation else None)


def _later_replies(conversation: Conversation, logged: LoggedGrade) -> list[str] | None:
    """What the customer has been told since, also in messages that were added to the reply after it was graded."""
    if logged.has_text and "promise" not in owed_after(logged.grade):
        return []
    found = exchanges(conversation)
    if conversation.is_thread and conversation.id == logged.reply.ts:
        others = (message for message in conversation.messages[1:] if message.author != logged.reply.customer)
        return [message.id for message in others if conversation.role_of(message.author) != "other"] or None
    own = next((at for at, exchange in enumerate(found) if exchange.reply[0].id == logged.reply.ts), None)
    if own is None:
        return None
    asked, parts = {message.author for message in found[own].question}, found[own].reply
    added = [one for one in parts[logged.reply.message_count :] if one.at - parts[0].at > _STILL_PROMISING_SECONDS]
    later = [e.reply[0] for e in found[own + 1 :] if not e.is_aside and asked & {m.author for m in e.question}]
    return [message.id for message in [*added, *later]] or None


def note_reply(bot: Bot, settings: ChannelSettings, ts: str, at: float | None) -> None:
    waited = None if at is None else settings.working_hours(bot.settings.zone).between(float(ts), at)
    follow_ups.note_first_reply(bot.store, settings.channel, ts, waited)


def note_conversation(bot: Bot, settings: ChannelSettings, conversation: Conversation) -> None:
    """It shows replies that were not graded too."""
    threads = [conversation.id] if conversation.is_thread else [message.id for message in conversation.messages]
    is_asked = conversation.is_thread and follow_ups.has_question(bot.store, settings.channel, conversation.id)
    if is_asked and (first := first_replies.first_reply(conversation)):
        note_reply(bot, settings, conversation.id, first.at)
    for item in follow_ups.open_promises(bot.store, settings.channel, threads):
        with bot.store.transaction():
            if (logged := grades.current_of(bot.store, item.reply_id or 0)) and logged.reply.ts:
                update_follow_ups(bot, logged, _later_replies(conversation, logged))
