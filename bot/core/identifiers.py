"""How the log tells a help desk and its people from Slack's channels and users."""

import hashlib
import json

_PREFIX = "desk:"


def desk_channel(desk: str) -> str:
    """What stands in a ticket's record where a Slack reply has its channel."""
    return _PREFIX + desk


def desk_of(channel: str | None) -> str | None:
    return channel.removeprefix(_PREFIX) if channel and channel.startswith(_PREFIX) else None


def hashed_contact(label: str) -> str:
    """For an address or a name, by which a person can be found again without its being stored."""
    return f"person:{fingerprint(label.strip().casefold())[:20]}"


def fingerprint(*parts: str | None) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def hashed_user(user: str) -> str:
    """Stands for someone in a key or a row that must not name them."""
    return fingerprint(user)[:16]


def is_slack_user(name: str) -> bool:
    """Whether it is a member's id, and not that of a channel, an app or a help desk's agent."""
    return name.startswith(("U", "W"))


def falls_in_sample(reply_key: str, percent: float) -> bool:
    """Whether a sample takes a reply. It goes by a hash of its place: blind to author and text, and repeatable."""
    return int(fingerprint(reply_key)[:12], 16) < percent / 100 * 16**12


def is_group(agent: str) -> bool:
    return agent.startswith("S")
