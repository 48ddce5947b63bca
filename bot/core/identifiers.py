"""Making, hashing and telling apart the ids of people, channels and help desks, and sampling replies by their keys."""

import hashlib
import json

_DESK_PREFIX = "desk:"


def desk_channel(desk: str) -> str:
    """Return what a ticket's reply has as its channel in the database."""
    return _DESK_PREFIX + desk


def desk_of(channel: str | None) -> str | None:
    """Return the help desk that a `desk_channel` stands for, or None for any other channel."""
    return channel.removeprefix(_DESK_PREFIX) if channel and channel.startswith(_DESK_PREFIX) else None


def hashed_contact(label: str) -> str:
    """Hash an email address or a name, so that a person can be found again without either being stored."""
    return f"person:{fingerprint(label.strip().casefold())[:20]}"


def fingerprint(*parts: str | None) -> str:
    """Return a stable hash of the parts."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def hashed_user(user: str) -> str:
    """Hash a user's id, for a key or a row that must not name them."""
    return fingerprint(user)[:16]


def is_slack_user(name: str) -> bool:
    """Whether this is a Slack member's id, and not that of a channel, an app or a help desk's agent."""
    return name.startswith(("U", "W"))


def falls_in_sample(reply_key: str, percent: float) -> bool:
    """Whether a reply is sampled. A hash of its key decides, which is repeatable and blind to author and text."""
    return int(fingerprint(reply_key)[:12], 16) < percent / 100 * 16**12


def is_group(agent: str) -> bool:
    """Whether this is the id of a Slack user group."""
    return agent.startswith("S")
