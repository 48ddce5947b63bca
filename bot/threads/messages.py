"""Who said what in a thread."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from bot.core.speech import is_courtesy
from bot.threads.text import Json, Reader

CARD_EVENT = "reply_grader_card"
CARD_MARKER = "reply-grader-"
_SPOKEN = {None, "bot_message", "thread_broadcast", "reply_broadcast", "file_share", "me_message"}


@dataclass(frozen=True)
class Identity:
    """This bot, and the workspace it lives in."""

    team: str | None = None
    url: str = ""
    user: str | None = None
    bot: str | None = None
    enterprise: str | None = None

    def wrote(self, message: Json) -> bool:
        event = (message.get("metadata") or {}).get("event_type")
        authors = {message.get("user"), message.get("bot_id")} - {None}
        # An export keeps neither our id nor metadata, but it keeps the blocks.
        marked = str((message.get("blocks") or [{}])[0].get("block_id")).startswith(CARD_MARKER)
        return marked or event == CARD_EVENT or bool(authors & {self.user, self.bot})


@dataclass(frozen=True)
class Message:
    """A help desk posts for many people through one app; `alias` is the name it showed for this one."""

    ts: str
    author: str | None
    alias: str | None
    from_app: bool
    team: str | None
    text: str
    unread_files: int

    @property
    def speaker(self) -> tuple[str | None, str | None]:
        return self.author, self.alias

    @property
    def is_side_talk(self) -> bool:
        """A question put to a colleague, not an answer to the customer."""
        asks = self.text.rstrip().endswith(("?", "？"))
        return asks and self.text.startswith(("@colleague", "@team")) and "@customer" not in self.text

    @property
    def says_something(self) -> bool:
        return not is_courtesy(self.text)


def order(ts: str) -> Decimal:
    return Decimal(ts)


def is_spoken(message: Json) -> bool:
    """Not a join notice, a topic change or what is left of a deleted message."""
    return message.get("subtype") in _SPOKEN and not message.get("hidden")


def read_message(message: Json, customer: str | None = None) -> Message:
    reader = Reader(customer)
    text = reader.message(message)
    from_app = bool(message.get("bot_id")) or message.get("subtype") == "bot_message"
    names = [message.get("username"), *(entry.get("author_name") for entry in message.get("attachments") or [])]
    return Message(
        ts=message["ts"],
        author=message.get("user") or message.get("bot_id"),
        alias=("/".join(filter(None, names)) or None) if from_app else None,
        from_app=from_app,
        team=message.get("user_team") or message.get("team"),
        text=text,
        unread_files=reader.unread,
    )


def is_readable(message: Json) -> bool:
    """Whether each field has the type that Slack gives it. An export may have been through other tools."""
    try:
        read = read_message(message)
        hash((read, is_spoken(message), Identity().wrote(message)))
        read.text.encode()
    except (AttributeError, TypeError, KeyError, ValueError, RecursionError):
        return False
    return isinstance(read.author, str | None)


def read_messages(raw: Iterable[Json], me: Identity) -> list[Message]:
    """In order and once each, without our own cards."""
    by_ts = {message["ts"]: message for message in raw if is_spoken(message) and not me.wrote(message)}
    ordered = [by_ts[ts] for ts in sorted(by_ts, key=order)]
    return [read_message(message, ordered[0].get("user")) for message in ordered]
