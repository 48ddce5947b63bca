"""A record of deleted messages and erased people, so that no later write brings them back."""

import json
from collections.abc import Sequence

from bot.core.errors import RemovedError
from bot.core.identifiers import fingerprint
from bot.core.logged_grade import Reply
from bot.core.task import Task
from bot.store.database import Store

ERASED_KEY = "erased:"
ERASURE_ACTION = "erased a person"


def note_deletion(store: Store, channel: str, ts: str) -> None:
    store.insert("deleted_messages", {"channel": channel, "ts": ts}, on_conflict="IGNORE")


def note_erasure(store: Store, person: str, now: float) -> None:
    # This command's clock may be behind the bot's.
    until = max(now, store.value("SELECT max(created_at) FROM jobs") or 0)
    store.insert("erased_people", {"fingerprint": fingerprint(person), "until": until}, on_conflict="REPLACE")


def _erased_until(store: Store, person: str) -> float:
    until: float | None = store.value("SELECT until FROM erased_people WHERE fingerprint = ?", [fingerprint(person)])
    return until or -1


def is_erased(store: Store, person: str, since: float) -> bool:
    """Whether this person's erasure covers something that they did at that moment."""
    return since <= _erased_until(store, person)


def is_deleted(store: Store, channel: str, ts: str) -> bool:
    return bool(store.value("SELECT 1 FROM deleted_messages WHERE channel = ? AND ts = ?", [channel, ts]))


def _erased_by_reply(store: Store, channel: str | None, sources: Sequence[tuple[str, str | None]]) -> dict[str, float]:
    """Return the erasure times of authors whom an earlier release erased by noting their replies, not their ids."""
    if not store.value("SELECT 1 FROM erased_replies LIMIT 1"):
        return {}
    authors = {fingerprint(f"{channel}:{ts}"): author for ts, author in sources if author}
    sql = "SELECT fingerprint FROM erased_replies WHERE fingerprint IN (SELECT value FROM json_each(?))"
    erased = [authors[row["fingerprint"]] for row in store.rows(sql, [json.dumps(list(authors))])]
    sql = "SELECT coalesce(max(at), 9e99) FROM audit WHERE grade_id IS NULL AND action = ?"
    return dict.fromkeys(erased, store.value(sql, [ERASURE_ACTION])) if erased else {}


def removed_sources(store: Store, reply: Reply) -> set[str]:
    """Return the timestamps of the messages in a reply's case that are deleted, or are an erased person's."""
    if not reply.sources:
        return set()
    authors = {author for _, author in reply.sources if author}
    until = {author: _erased_until(store, author) for author in authors}
    for author, moment in _erased_by_reply(store, reply.channel, reply.sources).items():
        if until[author] < 0:
            until[author] = moment
    sql = "SELECT ts FROM deleted_messages WHERE channel = ? AND ts IN (SELECT value FROM json_each(?))"
    deleted = store.rows(sql, [reply.channel, json.dumps([ts for ts, _ in reply.sources])])
    erased = {ts for ts, author in reply.sources if author and float(ts) <= until[author]}
    return erased | {row["ts"] for row in deleted}


def may_store(store: Store, task: Task) -> bool:
    """Whether a task is free of deleted messages and erased people. Call it inside the transaction that writes."""
    requester_erased = task.requester and is_erased(store, task.requester, task.asked_at)
    return not (requester_erased or removed_sources(store, task.reply))


def require_linked(store: Store, reply_id: int) -> None:
    """Raise RemovedError if the reply's agent was erased. The scores stay, but nothing may be tied to them again."""
    if store.value("SELECT 1 FROM replies WHERE id = ? AND key GLOB ?", [reply_id, f"{ERASED_KEY}*"]):
        raise RemovedError


def lost_its_text(store: Store, grade_id: int) -> bool:
    """Whether a grade lost its text by deletion or erasure.

    Retention does not count: it keeps the rows of judgement_sources, and drops each note when that expires.
    """
    sql = """
        SELECT 1 FROM grades g WHERE id = ?
        AND NOT EXISTS (SELECT 1 FROM judgement_texts WHERE judgement_id = g.judgement_id)
        AND NOT EXISTS (SELECT 1 FROM judgement_sources WHERE judgement_id = g.judgement_id)
    """
    return bool(store.value(sql, [grade_id]))
