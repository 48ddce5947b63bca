"""How the log tells a help desk and its people from Slack's channels and users."""

from bot.core.records import fingerprint

_PREFIX = "desk:"


def desk_channel(desk: str) -> str:
    """What stands in a ticket's record where a Slack reply has its channel."""
    return _PREFIX + desk


def desk_of(channel: str | None) -> str | None:
    return channel.removeprefix(_PREFIX) if channel and channel.startswith(_PREFIX) else None


def hidden_id(label: str) -> str:
    """For an address or a name, by which a person can be found again without its being stored."""
    return f"person:{fingerprint(label.strip().casefold())[:20]}"
