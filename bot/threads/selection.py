"""Which of a thread's replies are graded without anyone asking."""

from collections.abc import Callable, Collection

from bot.core.records import fingerprint
from bot.threads.messages import Message
from bot.threads.thread import Thread


def is_drawn(reply_key: str, percent: float) -> bool:
    """By a hash of where the reply is: blind to its author and text, and the same every time."""
    return int(fingerprint(reply_key)[:12], 16) < percent / 100 * 16**12


def agents_replies(thread: Thread, agents: Collection[str], is_staff: Callable[[str], bool]) -> list[list[Message]]:
    """By the listed agents or, with no list, by any person on the staff."""
    # Unasked, a thread with one author is a customer who is still waiting.
    if thread.has_one_author or not thread.has_start:
        return []

    def by_agent(message: Message) -> bool:
        if agents or message.author is None:
            return message.author in agents
        return not message.from_app and is_staff(message.author)

    def has_content(reply: list[Message]) -> bool:
        # Where an app started the thread, the person addressed may well be the customer.
        to_customer = [message for message in reply if thread.started_by_app or not message.addresses_colleague]
        return any(m.says_something or m.unread_files for m in to_customer) and not thread.is_afterword(reply)

    return [reply for reply in thread.replies() if by_agent(reply[0]) and has_content(reply)]
