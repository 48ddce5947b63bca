"""Who said what, when and to whom. Every source is read into these values, which know nothing of any source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["customer", "agent", "other"]

# Addressees that are not one person.
GROUP = "a group"
EVERYONE = "everyone"


@dataclass(frozen=True)
class File:
    """`text` is what the source gave inline: all of the file, unless `is_excerpt`."""

    name: str
    kind: Literal["text", "picture", "other"] = "other"
    url: str | None = None
    size: int = 0
    text: str = ""
    is_excerpt: bool = False


@dataclass(frozen=True)
class Message:
    """`author` tells speakers apart. `account` is whom the log may name, which differs when an app speaks for people.

    `last_thread_reply_at` is when others last wrote under this message, in a conversation of its own.
    """

    id: str
    author: str
    at: float
    text: str
    account: str | None = None
    files: tuple[File, ...] = ()
    addresses: frozenset[str] = frozenset()
    last_thread_reply_at: float | None = None


@dataclass(frozen=True)
class Conversation:
    """Messages in order. A thread or ticket is about one matter, more or less; a channel holds many side by side.

    `companies` says which customers belong together. `roles_guessed` means that only who spoke first told them apart.
    """

    id: str
    messages: Sequence[Message]
    roles: Mapping[str, Role]
    is_thread: bool = True
    companies: Mapping[str, str] = field(default_factory=dict)
    roles_guessed: bool = False

    def role_of(self, author: str) -> Role:
        return self.roles.get(author, "other")
