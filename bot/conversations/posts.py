"""Messages from several threads of one channel, side by side."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from bot.conversations.conversation import Conversation, Message
from bot.core.ref import Role, Trace


class Post(NamedTuple):
    """A message, in the conversation that gives its author's role."""

    conversation: Conversation
    message: Message

    @property
    def id(self) -> str:
        return self.message.id

    @property
    def trace(self) -> Trace:
        return self.conversation.traces[self.message.id]

    @property
    def role(self) -> Role:
        return self.conversation.sure_role_of(self.message.author)

    @property
    def is_loose(self) -> bool:
        """Whether it is outside threads, and starts none."""
        return not self.conversation.is_thread


# Gives the messages of the threads, or the loose messages, with these ids.
Fetch = Callable[[Collection[str]], list[Post]]


def by_thread(conversations: Sequence[Conversation]) -> dict[str, list[Post]]:
    """Return each thread's messages by its id, oldest thread first. A loose message is a thread of one."""
    threads: dict[str, list[Post]] = {}
    for conversation in conversations:
        if conversation.is_thread and conversation.messages:
            threads[conversation.id] = [Post(conversation, message) for message in conversation.messages]
    for conversation in (c for c in conversations if not c.is_thread):
        # The start of a thread that is not at hand would look unanswered.
        for message in (m for m in conversation.messages if m.last_thread_reply_at is None):
            if len(threads.get(message.id, ())) < 2:
                threads[message.id] = [Post(conversation, message)]
    return dict(sorted(threads.items(), key=lambda item: item[1][0].message.at))
