"""What customers are still owed, and how long their questions waited."""

import json
from collections.abc import Iterator

from bot.core.identifiers import hashed_user
from bot.core.logged_grade import LoggedGrade, Reply
from bot.issues.owed import Closure, FollowUp, FollowUpKind
from bot.store import grades
from bot.store import messages as removed_messages
from bot.store.database import Parameters, Row, Store

_BY_A_PERSON = "('done', 'not needed')"
_DAY = 86_400


def _where(store: Store, condition: str, parameters: Parameters = ()) -> list[FollowUp]:
    sql = f"""
        SELECT f.id, f.handle, f.kind, f.channel, f.thread_ts, f.ts, f.permalink, f.reply_id, r.agent, f.opened_at,
               f.closed_as
        FROM follow_ups f LEFT JOIN replies r ON r.id = f.reply_id WHERE {condition}
    """
    return sorted((FollowUp(**row) for row in store.rows(sql, parameters)), key=lambda item: float(item.ts))


def load(store: Store, item_id: int) -> FollowUp | None:
    return next(iter(_where(store, "f.id = ?", [item_id])), None)


def still_open(store: Store) -> list[FollowUp]:
    """Return all open follow-ups, oldest first."""
    return _where(store, "f.closed_as IS NULL")


def open_counts(store: Store) -> list[Row]:
    sql = "SELECT kind, count(*) AS items, min(ts) AS oldest FROM follow_ups WHERE closed_as IS NULL GROUP BY kind"
    return list(store.rows(sql))


def open_in(store: Store, channel: str) -> list[FollowUp]:
    return _where(store, "f.closed_as IS NULL AND f.channel = ?", [channel])


def open_promises(store: Store, channel: str, threads: list[str]) -> list[FollowUp]:
    within = "f.channel = ? AND f.thread_ts IN (SELECT value FROM json_each(?))"
    return _where(store, f"f.kind = 'promise' AND f.closed_as IS NULL AND {within}", [channel, json.dumps(threads)])


def unreminded(store: Store, channel: str) -> list[FollowUp]:
    return _where(store, "f.closed_as IS NULL AND f.channel = ? AND NOT f.reminded", [channel])


def set_reminded(store: Store, ids: list[int], *, is_reminded: bool) -> None:
    sql = "UPDATE follow_ups SET reminded = ? WHERE id IN (SELECT value FROM json_each(?))"
    store.write(sql, [is_reminded, json.dumps(ids)])


def close(store: Store, item_id: int, closure: Closure, now: float) -> bool:
    """Close a follow-up. Returns False if it was closed already."""
    sql = "UPDATE follow_ups SET closed_as = ?, closed_at = ? WHERE id = ? AND closed_as IS NULL"
    return bool(store.write(sql, [closure, now, item_id]))


def of_reply(store: Store, reply_id: int) -> dict[FollowUpKind, Row]:
    rows = store.rows("SELECT kind, closed_as, later_replies FROM follow_ups WHERE reply_id = ?", [reply_id])
    return {row["kind"]: row | {"later_replies": json.loads(row["later_replies"])} for row in rows}


def put(
    store: Store, logged: LoggedGrade, kind: FollowUpKind, closure: Closure | None, later_replies: list[str], now: float
) -> None:
    """Add or update a reply's follow-up of this kind. One that a person closed stays closed."""
    place = {name: getattr(logged.reply, name) for name in ("channel", "thread_ts", "ts", "permalink")}
    store.write(
        f"""
        INSERT INTO follow_ups (reply_id, kind, channel, thread_ts, ts, permalink, closed_as, later_replies, opened_at)
        VALUES (:reply, :kind, :channel, :thread_ts, :ts, :permalink, :closure, :later, :now)
        ON CONFLICT (reply_id, kind) DO UPDATE
        SET thread_ts = :thread_ts, ts = :ts, permalink = :permalink, closed_as = :closure, later_replies = :later
        WHERE coalesce(closed_as, '') NOT IN {_BY_A_PERSON}
        """,
        place
        | {"reply": logged.reply_id, "kind": kind, "closure": closure, "later": json.dumps(later_replies), "now": now},
    )


def related_grades(store: Store, reply: Reply) -> list[LoggedGrade]:
    """Return the grades of the other replies to this reply's customer, oldest first.

    They are those in its thread and, outside threads, those within a day of it.
    """
    replied_at = float(reply.ts or 0)
    bounds = {
        "thread": f"{reply.channel}:{reply.thread_ts}",
        "before": f"{reply.channel}:{replied_at - _DAY:017.6f}",
        "after": f"{reply.channel}:{replied_at + _DAY:017.6f}",
        "end": f"{reply.channel};",
    }
    in_thread = "r.key >= :thread AND r.key < :end AND r.thread_ts = :thread_ts AND coalesce(r.customer = :customer, 1)"
    in_channel = "r.key BETWEEN :before AND :after AND r.customer = :customer AND r.thread_ts != :thread_ts"
    if reply.thread_ts != reply.ts:
        in_channel += " AND r.thread_ts = r.ts"
    parameters = bounds | {"thread_ts": reply.thread_ts, "customer": reply.customer, "key": reply.key}
    related = [
        logged
        for sql in (in_thread, in_channel)
        for logged in grades.where(store, f"g.id = r.grade_id AND r.key != :key AND {sql}", parameters)
    ]
    return sorted(related, key=lambda logged: logged.reply.replied_at or 0)


def note_question(store: Store, channel: str, ts: str, asker: str, permalink: str) -> None:
    """Record a question and open an `unanswered` follow-up for it, unless it is already known, deleted or erased."""
    with store.transaction():
        if removed_messages.is_deleted(store, channel, ts) or removed_messages.is_erased(store, asker, float(ts)):
            return
        if has_question(store, channel, ts):
            return
        store.insert("questions", {"channel": channel, "ts": ts, "asked_at": float(ts), "asker": hashed_user(asker)})
        place = {"channel": channel, "thread_ts": ts, "ts": ts, "permalink": permalink}
        store.add("follow_ups", place | {"kind": "unanswered", "opened_at": float(ts)})


def note_first_reply(store: Store, channel: str, ts: str, waited: float | None) -> None:
    """Record how long a question waited, and delete its `unanswered` follow-up.

    `waited` is in working seconds, and None if the reply's time is not known.
    """
    place = {"channel": channel, "ts": ts, "waited": waited}
    with store.transaction():
        store.write(
            """
            UPDATE questions SET waited = min(coalesce(waited, :waited), coalesce(:waited, waited))
            WHERE channel = :channel AND ts = :ts
            """,
            place,
        )
        store.write("DELETE FROM follow_ups WHERE channel = :channel AND thread_ts = :ts AND reply_id IS NULL", place)


def has_question(store: Store, channel: str, ts: str) -> bool:
    return bool(store.value("SELECT 1 FROM questions WHERE channel = ? AND ts = ?", [channel, ts]))


def is_waiting(store: Store, channel: str, ts: str) -> bool:
    """Whether the time of this question's first reply is still unknown."""
    return bool(store.value("SELECT 1 FROM questions WHERE channel = ? AND ts = ? AND waited IS NULL", [channel, ts]))


def question_closed_at(store: Store, channel: str, ts: str) -> float | None:
    sql = "SELECT closed_at FROM follow_ups WHERE channel = ? AND thread_ts = ? AND reply_id IS NULL"
    closed_at: float | None = store.value(sql, [channel, ts])
    return closed_at


def forget_asker(store: Store, person: str) -> int:
    rows = list(store.rows("SELECT channel, ts FROM questions WHERE asker = ?", [hashed_user(person)]))
    for row in rows:
        forget_question(store, **row)
    return len(rows)


def forget_question(store: Store, channel: str, ts: str) -> None:
    with store.transaction():
        store.write("DELETE FROM questions WHERE channel = ? AND ts = ?", [channel, ts])
        store.write("DELETE FROM follow_ups WHERE channel = ? AND thread_ts = ? AND reply_id IS NULL", [channel, ts])


def forget_message(store: Store, channel: str, ts: str) -> None:
    """Delete the question and follow-ups of a deleted message, and those of the thread that it started."""
    with store.transaction():
        forget_question(store, channel, ts)
        store.write("DELETE FROM follow_ups WHERE channel = ? AND ? IN (ts, thread_ts)", [channel, ts])


def waits(store: Store, start: float, end: float) -> Iterator[tuple[str, list[float]]]:
    """Yield each channel with the working seconds that its questions from this period waited for a first reply."""
    sql = """
        SELECT channel, json_group_array(waited) AS waits FROM questions
        WHERE asked_at >= ? AND asked_at < ? AND waited IS NOT NULL GROUP BY channel
    """
    return ((row["channel"], json.loads(row["waits"])) for row in store.rows(sql, [start, end]))
