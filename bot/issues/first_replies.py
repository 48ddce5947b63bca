"""Which messages in a channel ask something new, and when each first got a reply."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from bot.conversations.conversation import EVERYONE, Conversation, Message
from bot.conversations.pairing import LOOK_BACK, exchanges, matters
from bot.core.working_hours import WorkingHours

# A customer's messages within this many seconds of each other are parts of one question.
_SAME_QUESTION_WITHIN = 300
# Sooner than this after a reply, a customer is more likely to be saying thanks than asking anew.
_NEW_QUESTION_AFTER = 1800
# So may their first word for this long be, and the rules list only what is certain.
_LATE_THANKS_WITHIN = 4 * 3600
# A message to a colleague that is shorter than this has no room for an answer too.
_SHORTEST_ANSWER = 40
# After this much working time, a message to nobody in particular is no longer taken for a reply.
_WORKING_DAY = 8 * 3600


class WaitingQuestion(NamedTuple):
    """What a customer wrote while waiting for one reply, and that reply (`answer`) if it came outside threads."""

    messages: list[Message]
    answer: Message | None


def first_reply(thread: Conversation) -> Message | None:
    """Return the start of the thread's first reply to a question. A mere word to a colleague does not count."""
    for exchange in exchanges(thread):
        first = exchange.reply[0]
        is_for_colleague = exchange.is_aside and (first.text.startswith("@") or len(first.text) < _SHORTEST_ANSWER)
        if exchange.question and not is_for_colleague:
            return first
    return None


def _split_at_replies(messages: list[Message], replies: list[Message]) -> Iterator[WaitingQuestion]:
    """Group a customer's messages by the reply that they waited for."""
    for previous, reply in zip([None, *replies], [*replies, None], strict=True):
        start = previous.at + _NEW_QUESTION_AFTER if previous else 0
        end = reply.at if reply else float("inf")
        if waiting := [message for message in messages if start <= message.at < end]:
            yield WaitingQuestion(waiting, reply)


def _may_be_thanks(conversation: Conversation) -> set[str]:
    """Return the ids of the messages that are a customer's first word after a reply."""
    written, helped_at = defaultdict[str, list[Message]](list), defaultdict[str, list[float]](list)
    for messages, replies in matters(conversation):
        written[messages[0].author] += messages
        helped_at[messages[0].author] += filter(
            None, [*(r.at for r in replies), *(m.last_thread_reply_at for m in messages)]
        )
    return {
        first.id
        for customer, moments in helped_at.items()
        for moment in moments
        if (first := next((m for m in written[customer] if m.at > moment), None))
        and first.at - moment < _LATE_THANKS_WITHIN
    }


def questions(conversation: Conversation, listed: Collection[str]) -> Iterator[WaitingQuestion]:
    """Yield each question that a customer asked outside threads. Those that are `listed` already stay questions.

    A message that others wrote under is a question of its own, and stands for those written just before or after it.
    """
    doubtful = _may_be_thanks(conversation).difference(listed)
    for messages, replies in matters(conversation):
        if conversation.roles_guessed:
            # Where nobody is known to be a customer, a message to everyone is an announcement.
            messages = [message for message in messages if EVERYONE not in message.addresses]
        threaded = [message for message in messages if message.last_thread_reply_at is not None]
        rest = [m for m in messages if all(abs(m.at - other.at) > _SAME_QUESTION_WITHIN for other in threaded)]
        yield from _split_at_replies([message for message in rest if message.id not in doubtful], replies)
        for message in threaded:
            next_reply = next((reply for reply in replies if reply.at > message.at), None)
            yield WaitingQuestion([message], next_reply)


def next_message_to(
    customer: str, after: float, conversations: Sequence[Conversation], hours: WorkingHours
) -> Message | None:
    """Return the first message outside threads that an agent wrote to this customer after that time.

    It is to them if it mentions them, or if it mentions nobody and follows one from their company within a working day.
    """
    company = next((c.companies[customer] for c in conversations if customer in c.companies), None)
    is_their_turn = False
    for conversation in conversations:
        for message in conversation.messages:
            role = conversation.role_of(message.author)
            is_mentioned = customer in message.addresses
            is_agent = (is_mentioned and message.author != customer) if conversation.roles_guessed else role == "agent"
            is_next = is_their_turn and not message.addresses
            if (
                is_agent
                and message.at > after
                and (is_mentioned or (is_next and hours.between(after, message.at) <= _WORKING_DAY))
            ):
                return message
            if role == "customer" and not is_agent:
                is_of_company = company is not None and conversation.companies.get(message.author) == company
                is_their_turn = (message.author == customer or is_of_company) and message.last_thread_reply_at is None
    return None


def taken_up_after(customer: str, moment: float, conversations: Sequence[Conversation]) -> Message | None:
    """Return the customer's last message in the day before that moment, if someone has since written under it."""
    theirs = (message for c in conversations for message in c.messages if message.author == customer)
    last = max((m for m in theirs if moment - LOOK_BACK < m.at < moment), key=lambda m: m.at, default=None)
    return last if last and (last.last_thread_reply_at or 0) > moment else None
