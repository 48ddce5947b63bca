"""Which messages in a channel ask something new, and when each first got a reply."""

from collections.abc import Iterator

from bot.conversations.conversation import EVERYONE, Conversation, Message
from bot.conversations.pairing import exchanges, matters

_ONE_BREATH = 120


def first_reply(thread: Conversation) -> Message | None:
    """A word to a colleague is none."""
    return next((one.reply[0] for one in exchanges(thread) if one.question and not one.is_aside), None)


def questions(conversation: Conversation) -> Iterator[tuple[Message, Message | None]]:
    """Each with its first reply outside threads.

    A message that others wrote under is a question of its own. The rest of what a customer wrote before their first
    answer is one more, unless it was written in one breath with such a message.
    """
    # A late reply is not surely for anyone, but it is if only one customer waits.
    late = {one.candidates[0].id: one.reply[0] for one in exchanges(conversation)[::-1] if len(one.candidates) == 1}
    for said, answers in matters(conversation):
        answer = answers[0] if answers else late.get(said[0].id)
        threaded = [message for message in said if message.taken_up_at is not None]
        rest = [
            message
            for message in said
            if (answer is None or message.at < answer.at)
            and all(abs(message.at - other.at) > _ONE_BREATH for other in threaded)
        ]
        for message in [*rest[:1], *threaded]:
            # Where nobody is known to be a customer, a word to everyone is an announcement.
            if not (conversation.roles_guessed and EVERYONE in message.addresses):
                yield message, answer if answer and answer.at > message.at else None
