"""What an import needs of a place where conversations happen."""

from collections.abc import Iterator
from typing import Protocol

from bot.conversations.cases import FoundReply
from bot.conversations.conversation import Conversation
from bot.removal import Removal
from bot.store.database import Store


class Source(Protocol):
    """A Slack channel, live or exported, or a help desk's tickets.

    Each Conversation that it gives knows its messages' links, and how to read their files.
    """

    def changes(self, store: Store, since: float) -> Iterator[Conversation | Removal]:
        """Yield at least the conversations written in since that time, and which of the stored messages are gone."""

    def wants(self, found: FoundReply) -> bool:
        """Say whether this reply is one to import, going by its author."""

    def note_imported(self, store: Store | None, found: FoundReply) -> None:
        """Keep what else the source knows of a reply, whether or not it needs a grade. A dry run gives no store."""

    def remarks(self) -> Iterator[str]:
        """Say afterwards what had to be assumed, and which options would improve the import."""
