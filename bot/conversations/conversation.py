"""Who said what, when and to whom. Slack's messages and a help desk's tickets are both read into these classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["customer", "agent", "other"]

# Addressees that are not one person.
GROUP = "a group"
EVERYONE = "everyone"


@dataclass(frozen=True)
class File:
    """A file attached to a message. `text` is what came inline with it: all of the file, unless `is_excerpt`."""

    name: str
    kind: Literal["text", "picture", "other"] = "other"
    url: str | None = None
    size: int = 0
    text: str = ""
    is_excerpt: bool = False


@dataclass(frozen=True)
class Message:
    """One message in a conversation. `author` tells speakers apart, and `at` is a Unix time."""

    id: str
    author: str
    at: float
    text: str
    # Whom the database may name as the writer. It differs from `author` when an app speaks for people.
    account: str | None = None
    files: tuple[File, ...] = ()
    # Whom the message mentions: people, GROUP or EVERYONE.
    addresses: frozenset[str] = frozenset()
    # When others last wrote in a thread under this message. That thread is a conversation of its own.
    last_thread_reply_at: float | None = None


@dataclass(frozen=True)
class Conversation:
    """A thread, a ticket or a stretch of a channel outside threads, with its messages in order."""

    id: str
    messages: Sequence[Message]
    roles: Mapping[str, Role]
    # A thread or ticket is about one subject, more or less, whereas a channel holds many side by side.
    is_thread: bool = True
    # Each author's company, where known. It shows which customers belong together.
    companies: Mapping[str, str] = field(default_factory=dict)
    # Nothing but who wrote first told customers from agents.
    roles_guessed: bool = False

    def role_of(self, author: str) -> Role:
        return self.roles.get(author, "other")
