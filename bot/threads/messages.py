"""Who said what in a thread."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from bot.core.speech import is_courtesy, only_asks
from bot.threads.text import Json, Reader

CARD_EVENT = "reply_grader_card"
CARD_MARKER = "reply-grader-"
_RECEIPT = re.compile(
    r"(?:ticket|request|case)\b[^.]{0,40}\b(?:created|received|logged|opened)|(?:received|created) (?:your|a) "
    r"(?:ticket|request|case)|工单.{0,20}已(?:创建|收到|受理)",
    re.IGNORECASE,
)
_NO_NEWS = re.compile(
    r"\b(?:you(?:['’]re| are) (?:very |most )?welcome|(?:happy|glad) (?:to help|it helped|i could help)|my pleasure"
    r"|any ?time|no worries|have a (?:great|good|nice) \w+|that (?:worked|helps)|any (?:updates?|news)(?: on this)?"
    r"|anyone there|bump)\b|不客气|不用谢|祝您[^，。！]{0,8}|有进展了?吗|在吗",
    re.IGNORECASE,
)
# How a workflow or form says whose request it is posting.
_ON_BEHALF = re.compile(
    r"(?:\bfrom|(?:submitted|requested|reported) by|requester)[*: ]{1,4}<@(\w+)"
    r"|<@(\w+)[^>]{0,80}> (?:has )?(?:asked|asks|submitted|reported)",
    re.IGNORECASE,
)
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
        return self.addresses_colleague and only_asks(self.text)

    @property
    def addresses_colleague(self) -> bool:
        return self.text.startswith(("@colleague", "@team")) and "@customer" not in self.text

    @property
    def is_receipt(self) -> bool:
        """A help desk's "Your ticket has been created"."""
        return self.from_app and _RECEIPT.search(self.text[:200]) is not None

    @property
    def says_something(self) -> bool:
        """More than a greeting, thanks, a sign-off or "Any update?"."""
        return not is_courtesy(_NO_NEWS.sub("", self.text))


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


def _customer_account(first: Json) -> str | None:
    if first.get("bot_id") and (named := _ON_BEHALF.search(str([first.get("text"), first.get("blocks")]))):
        return named[1] or named[2]
    return first.get("user")


def read_messages(raw: Iterable[Json], me: Identity) -> tuple[list[Message], str | None]:
    """In order and once each, without our own cards; and the customer's Slack account."""
    by_ts = {message["ts"]: message for message in raw if is_spoken(message) and not me.wrote(message)}
    ordered = [by_ts[ts] for ts in sorted(by_ts, key=order)]
    customer = _customer_account(ordered[0]) if ordered else None
    return [read_message(message, customer) for message in ordered], customer
