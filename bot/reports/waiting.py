"""How customers were kept waiting: what they are still owed, and the time to a first reply."""

import math
import statistics

from pydantic import BaseModel

from bot.core.owed import OWED, Owed
from bot.store import follow_ups
from bot.store.database import Store


class Backlog(BaseModel):
    open: dict[Owed, int]
    oldest_days: int | None


class FirstReplies(BaseModel):
    """In working seconds. The slowest tenth waited `slowest_tenth` or longer."""

    count: int
    median: float
    slowest_tenth: float


def backlog(store: Store, now: float) -> Backlog:
    rows = {row["kind"]: row for row in follow_ups.open_counts(store)}
    oldest = min((float(row["oldest"]) for row in rows.values()), default=None)
    return Backlog(
        open={kind: rows[kind]["items"] for kind in OWED if kind in rows},
        oldest_days=None if oldest is None else int(max(0, now - oldest) // 86_400),
    )


def first_replies(store: Store, start: float, end: float) -> dict[str, FirstReplies]:
    """By channel, the busiest first."""
    return {
        channel: FirstReplies(
            count=len(waits),
            median=statistics.median(waits),
            slowest_tenth=sorted(waits)[-math.ceil(len(waits) / 10)],
        )
        for channel, waits in sorted(follow_ups.waits(store, start, end), key=lambda pair: -len(pair[1]))
    }
