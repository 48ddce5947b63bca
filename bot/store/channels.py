"""The settings that reviewers have chosen for each channel."""

import json
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from bot.core.errors import InputError
from bot.core.working_hours import USUAL_HOURS, WorkingHours
from bot.store.database import Row, Store


class ChannelSettings(BaseModel, frozen=True):
    """One channel's settings, with the defaults for a channel that nobody has configured."""

    channel: str
    rubric: str | None = None
    context: str = ""
    # `auto` delivers in the thread unless another app started it. No choice shows a card to an outsider.
    delivery: Literal["auto", "thread", "private"] = "auto"
    sample_percent: int = 0
    # The ids of people, apps and at most one user group.
    agents: list[str] = []
    sampling_since: float | None = None
    # None while its conversations are not read whole.
    reading_since: float | None = None
    screenshots: bool = False
    hours: str = ""
    # In working hours, and None while reminders are off.
    remind_after: float | None = None
    # If set, colleagues who are not agents cannot ask for a grade.
    agents_only: bool = False
    revision: int = 0

    @property
    def watched_since(self) -> float | None:
        """Since when the bot follows what is written here, or None if it only answers requests."""
        sampling_since = (self.sampling_since or 0) if self.sample_percent else None
        return min((since for since in (sampling_since, self.reading_since) if since is not None), default=None)

    def working_hours(self, zone: ZoneInfo) -> WorkingHours:
        return WorkingHours.parse(self.hours or USUAL_HOURS, zone)


def _from_row(row: Row) -> ChannelSettings:
    return ChannelSettings(**row | {"agents": json.loads(row["agents"])})


def settings_of(store: Store, channel: str) -> ChannelSettings:
    row = store.row("SELECT * FROM channels WHERE channel = ?", [channel])
    return _from_row(row) if row else ChannelSettings(channel=channel)


def configured(store: Store) -> list[ChannelSettings]:
    return list(map(_from_row, store.rows("SELECT * FROM channels")))


def save(store: Store, edited: ChannelSettings) -> None:
    """Save a channel's settings, or raise InputError if they have changed since `edited.revision`."""
    with store.transaction():
        if settings_of(store, edited.channel).revision != edited.revision:
            raise InputError("Someone changed these settings meanwhile; type /grade settings again to see theirs.")
        row = edited.model_dump() | {"revision": edited.revision + 1, "agents": json.dumps(edited.agents)}
        store.insert("channels", row, on_conflict="REPLACE")


def remove_agent(store: Store, agent: str) -> int:
    """Take an agent off every channel's list, and return how many lists had them."""
    with_agent = [channel for channel in configured(store) if agent in channel.agents]
    for channel in with_agent:
        others = [other for other in channel.agents if other != agent]
        # An empty list means everyone, which nobody chose.
        percent = channel.sample_percent if others else 0
        save(store, channel.model_copy(update={"agents": others, "sample_percent": percent}))
    return len(with_agent)


def change_id(store: Store, old: str, new: str) -> None:
    """Move a channel's records to its new id. Slack gives a private channel a new id when it is first shared."""
    ids = {"old": old, "new": new}
    with store.transaction():
        for table in ("messages", "judgement_sources", "follow_ups", "issue_messages", "findings"):
            store.write(f"UPDATE OR IGNORE {table} SET source = :new WHERE source = :old", ids)
        for table in ("replies", "issues"):
            sql = f"UPDATE OR IGNORE {table} SET source = :new, permalink = replace(permalink, :old, :new)"
            store.write(f"{sql} WHERE source = :old", ids)
        store.write("UPDATE OR IGNORE channels SET channel = :new WHERE channel = :old", ids)
        store.write("DELETE FROM channels WHERE channel = :old", ids)
        store.write("UPDATE deliveries SET destination = :new, channel = :new WHERE destination = :old", ids)
        store.write("UPDATE OR IGNORE state SET name = 'scanned:' || :new WHERE name = 'scanned:' || :old", ids)
        payload = "replace(payload, json_quote(:old), json_quote(:new))"
        store.write(f"UPDATE jobs SET payload = {payload} WHERE state = 'queued'", ids)
