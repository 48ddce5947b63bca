"""Which messages in a channel ask something new, and when each first got a reply."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.conversations.conversation import EVERYONE, Conversation, Message
from bot.conversations.pairing import LOOK_BACK, exchanges, matters

_ONE_BREATH = 300
# Sooner than this after an answer, a customer is more likely to be saying thanks than asking anew.
_NEW_QUESTION_AFTER = 1800


class WaitingQuestion(NamedTuple):
    """What a customer wrote while waiting for one answer, and that answer if it came outside threads."""

    messages: list[Message]
    answer: Message | None


def first_reply(thread: Conversation) -> Message | None:
    """A message that opens by naming a colleague is none."""
    replies = (one for one in exchanges(thread) if one.question)
    return next((one.reply[0] for one in replies if not (one.is_aside and one.reply[0].text.startswith("@"))), None)


def _by_answer(said: list[Message], answers: list[Message]) -> Iterator[WaitingQuestion]:
    for before, answer in zip([None, *answers], [*answers, None], strict=True):
        start, end = before.at + _NEW_QUESTION_AFTER if before else 0, answer.at if answer else float("inf")
        if waiting := [message for message in said if start <= message.at < end]:
            yield WaitingQuestion(waiting, answer)


def questions(conversation: Conversation) -> Iterator[WaitingQuestion]:
    """A message that others wrote under is a question of its own, with what was written in one breath with it."""
    for said, answers in matters(conversation):
        # Where nobody is known to be a customer, a word to everyone is an announcement.
        said = [message for message in said if not (conversation.roles_guessed and EVERYONE in message.addresses)]
        threaded = [message for message in said if message.last_thread_reply_at is not None]
        rest = [message for message in said if all(abs(message.at - other.at) > _ONE_BREATH for other in threaded)]
        yield from _by_answer(rest, answers)
        yield from (WaitingQuestion([one], next((a for a in answers if a.at > one.at), None)) for one in threaded)


def next_word_to(customer: str, after: float, conversations: Sequence[Conversation]) -> Message | None:
    """However late: the first agent's message outside threads that names this customer, or follows their company's."""
    company = next((one.companies[customer] for one in conversations if customer in one.companies), None)
    is_their_turn = False
    for conversation in conversations:
        for message in conversation.messages:
            role, is_named = conversation.role_of(message.author), customer in message.addresses
            is_agent = is_named and message.author != customer if conversation.roles_guessed else role == "agent"
            if is_agent and message.at > after and (is_named or (is_their_turn and not message.addresses)):
                return message
            if role == "customer" and not is_agent:
                is_of_company = company is not None and conversation.companies.get(message.author) == company
                is_their_turn = (message.author == customer or is_of_company) and message.last_thread_reply_at is None
    return None


def taken_up_after(customer: str, moment: float, conversations: Sequence[Conversation]) -> Message | None:
    """The customer's last message before that moment, if someone has since written under it."""
    theirs = (message for one in conversations for message in one.messages if message.author == customer)
    last = max((one for one in theirs if moment - LOOK_BACK < one.at < moment), key=lambda one: one.at, default=None)
    return last if last and (last.last_thread_reply_at or 0) > moment else None
