"""What Slack's ids, accounts and message objects say, before any is read as part of a conversation."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from bot.conversations.conversation import File
from bot.conversations.roles import Account
from bot.core import Json
from bot.core.errors import NotGradedError
from bot.core.ref import Ref, Trace, checksums_of, desk_of
from bot.sources.slack.names import names_of, profile_of
from bot.sources.slack.text import MessageReader

MAX_THREAD_MESSAGES = 2000
CARD_EVENT = "reply_grader_card"
CARD_MARKER = "reply-grader-"
SLACK_ITSELF = ("USLACKBOT", "USLACK")
_SPOKEN_SUBTYPES = {None, "bot_message", "thread_broadcast", "reply_broadcast", "file_share", "me_message"}


def is_slack_user(name: str) -> bool:
    """Whether this is a Slack member's id, and not that of a channel, an app or a help desk's agent."""
    return name.startswith(("U", "W"))


def is_group(agent: str) -> bool:
    """Whether this is the id of a Slack user group."""
    return agent.startswith("S")


def too_long() -> NotGradedError:
    """Return the error for a thread with too many messages to read."""
    return NotGradedError(
        "too long",
        f"This thread is over the limit of {MAX_THREAD_MESSAGES:,} messages; type `/grade` and paste the reply.",
    )


@dataclass(frozen=True)
class Identity:
    """This bot, and the workspace it lives in."""

    team: str | None = None
    url: str = ""
    user: str | None = None
    bot: str | None = None
    enterprise: str | None = None
    name: str = ""

    def wrote(self, message: Json) -> bool:
        """Whether this bot posted the message."""
        event = (message.get("metadata") or {}).get("event_type")
        authors = {message.get("user"), message.get("bot_id")} - {None}
        # An export keeps neither our id nor metadata, but it keeps the blocks.
        marked = str((message.get("blocks") or [{}])[0].get("block_id")).startswith(CARD_MARKER)
        return marked or event == CARD_EVENT or bool(authors & {self.user, self.bot})


def read_account(user: Json, me: Identity, *, is_ours: bool, staff_guests: Collection[str]) -> Account:
    """Read one of Slack's user objects. `is_ours` says whether the user is of this workspace or organisation."""
    if user.get("is_bot"):
        return Account("app")
    if user.get("is_stranger") or not is_ours:
        return Account("stranger", str(user.get("team_id") or user["id"]), names=names_of(user))
    is_guest = user.get("is_restricted") or user.get("is_ultra_restricted")
    title = str(profile_of(user).get("title") or "")
    return Account(
        "guest" if is_guest and user["id"] not in staff_guests else "colleague",
        is_admin=bool(user.get("is_admin") or user.get("is_owner")),
        has_our_title=bool(me.name and re.search(rf"(?<!\w){re.escape(me.name)}(?!\w)", title, re.IGNORECASE)),
        names=names_of(user),
    )


def is_spoken(message: Json) -> bool:
    """Whether a person or app wrote the message: it is not Slack's own notice, nor what is left of a deleted one."""
    return (
        message.get("subtype") in _SPOKEN_SUBTYPES
        and not message.get("hidden")
        and message.get("user") not in SLACK_ITSELF
    )


def writer_of(message: Json) -> str:
    """Return the id by which `reply_users` would name the message's author."""
    return message.get("user") or message.get("bot_id") or ""


def is_top_level(message: Json) -> bool:
    return message.get("thread_ts") in (None, message.get("ts"))


def is_readable(message: Json) -> bool:
    """Whether each field has the type that Slack gives it. An export may have been through other tools."""
    try:
        # Read every field that is used later. Encoding fails on broken text, and hashing on a list or an object.
        reader = MessageReader()
        reader.message(message).encode()
        hash((*reader.files, *reader.mentions, alias(message), is_spoken(message), Identity().wrote(message)))
        hash(
            (
                last_thread_reply_at(message, Identity()),
                message.get("user_team"),
                message.get("team"),
                edited_at(message),
            )
        )
    except (AttributeError, TypeError, KeyError, ValueError, RecursionError):
        return False
    writers = message.get("reply_users") or []
    ids = [message[field] for field in ("user", "bot_id") if message.get(field) is not None]
    return isinstance(writers, list) and all(isinstance(who, str) for who in [*writers, *ids])


def has_start(ts: str, raw: Iterable[Json]) -> bool:
    """Whether the thread's first message is among these, and has not been deleted."""
    return any(message["ts"] == ts and message.get("subtype") != "tombstone" for message in raw)


def is_in_slack(ref: Ref) -> bool:
    """Whether this is a message in a channel, and not in a ticket, pasted, or erased."""
    return bool(ref.source and ref.conversation) and not desk_of(ref.source)


def ref_of(channel: str, message: Json) -> Ref:
    return Ref(channel, message.get("thread_ts") or message["ts"], message["ts"])


def trace_of(channel: str, message: Json) -> Trace:
    """Describe a message's present words, which needs nothing to be known of its author."""
    reader = MessageReader()
    return Trace(
        ref_of(channel, message),
        float(message["ts"]),
        checksums=checksums_in(reader.message(message), reader.files),
        edited_at=edited_at(message),
    )


def checksums_in(text: str, files: Iterable[File]) -> frozenset[str]:
    """A file counts by its name and size, which change when it is deleted."""
    return checksums_of("\n".join([text, *(f"{file.name} {file.size}" for file in files)]))


def edited_at(message: Json) -> float:
    return float((message.get("edited") or {}).get("ts") or 0)


def alias(message: Json) -> str:
    """Return the name that an app showed for the person it speaks for."""
    names = [message.get("username"), *(entry.get("author_name") for entry in message.get("attachments") or [])]
    return "/".join(filter(None, names))


def last_thread_reply_at(message: Json, me: Identity) -> float | None:
    """Return when the message's thread was last written in, or None if only its author and this bot wrote there."""
    writers = message.get("reply_users")
    if not message.get("reply_count") or (writers and not set(writers) - {message.get("user"), me.user, me.bot}):
        return None
    return float(message.get("latest_reply") or message["ts"])
