"""What reviewers have chosen for each channel."""

from typing import Literal

from pydantic import BaseModel

from bot.core.errors import InputError
from bot.store.database import Store


class ChannelSettings(BaseModel, frozen=True):
    """`auto` delivers in the thread unless another app started it. No choice puts a card before an outsider."""

    channel: str
    rubric: str | None = None
    context: str = ""
    delivery: Literal["auto", "thread", "private"] = "auto"
    revision: int = 0


def settings_of(store: Store, channel: str) -> ChannelSettings:
    return ChannelSettings(**store.row("SELECT * FROM channels WHERE channel = ?", [channel]) or {"channel": channel})


def save(store: Store, edited: ChannelSettings) -> None:
    """`edited.revision` is the one that the reviewer started from."""
    with store.transaction():
        if settings_of(store, edited.channel).revision != edited.revision:
            raise InputError("Someone changed these settings meanwhile; type /grade settings again to see theirs.")
        store.insert("channels", edited.model_dump() | {"revision": edited.revision + 1}, on_conflict="REPLACE")
