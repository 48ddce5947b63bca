"""Work that is owed. A finished job keeps only its key, by which a repeated request is recognised."""

import json
from dataclasses import dataclass
from typing import Any

from bot.store import deliveries
from bot.store.database import Store


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    payload: dict[str, Any]
    background: bool
    attempts: int
    warned: bool
    created_at: float


def add(
    store: Store,
    key: str,
    kind: str,
    payload: dict[str, Any],
    now: float,
    *,
    requester: str | None = None,
    background: bool = False,
    delay: float = 0,
) -> bool:
    """False if a job with this key was added before."""
    row = {
        "key": key,
        "kind": kind,
        "payload": json.dumps(payload, ensure_ascii=False),
        "requester": requester,
        "background": background,
        "state": "queued",
        "created_at": now,
        "run_at": now + delay,
    }
    return store.insert("jobs", row, on_conflict="IGNORE") is not None


def claim(store: Store, now: float, *, background: bool) -> Job | None:
    with store.transaction():
        row = store.row(
            """
            UPDATE jobs SET state = 'running', attempts = attempts + 1
            WHERE id = (
                SELECT id FROM jobs WHERE state = 'queued' AND background = ? AND run_at <= ? ORDER BY run_at LIMIT 1
            )
            RETURNING id, kind, payload, background, attempts, warned, created_at
            """,
            [background, now],
        )
    return Job(**row | {"payload": json.loads(row["payload"])}) if row else None


def finish(store: Store, job: Job) -> None:
    with store.transaction():
        store.write("UPDATE jobs SET state = 'done', payload = NULL, requester = NULL WHERE id = ?", [job.id])
        deliveries.forget_notices(store, job.id)
    if "extras" in job.payload:
        store.scrub()  # What was typed into a form is not masked.


def postpone(store: Store, job_id: int, until: float) -> None:
    store.write("UPDATE jobs SET state = 'queued', run_at = ? WHERE id = ? AND state = 'running'", [until, job_id])


def mark_warned(store: Store, job_id: int) -> None:
    store.write("UPDATE jobs SET warned = 1 WHERE id = ?", [job_id])


def resume_all(store: Store, now: float) -> None:
    """At start-up, whatever was running or waiting to retry is due at once."""
    store.write(
        """
        UPDATE jobs SET state = 'queued', run_at = min(run_at, ?)
        WHERE state = 'running' OR (state = 'queued' AND attempts > 0)
        """,
        [now],
    )


def open_count(store: Store, requester: str) -> int:
    count: int = store.value("SELECT count(*) FROM jobs WHERE requester = ? AND state != 'done'", [requester])
    return count


def prune(store: Store, before: float) -> None:
    store.write("DELETE FROM jobs WHERE state = 'done' AND created_at < ?", [before])


def backlog(store: Store, now: float) -> tuple[int, float]:
    """How many jobs are owed, and for how many seconds the oldest has been."""
    sql = """
        SELECT count(*) AS waiting, max(:now - iif(attempts > 1, created_at, run_at)) AS oldest
        FROM jobs WHERE state IN ('queued', 'running') AND (attempts OR run_at <= :now)
    """
    row = store.row(sql, {"now": now}) or {}
    return row["waiting"], max(0, row["oldest"] or 0)
