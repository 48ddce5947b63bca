"""Dropping text that was deleted or has expired, and finding or erasing everything about one person."""

import json
from collections import Counter
from collections.abc import Iterator

from bot.store import audit, channels, follow_ups, help_desks
from bot.store import messages as removed_messages
from bot.store.database import Row, Store

_DAY = 86_400
# Pasted text has no known author, so it counts as the requester's.
_THEIR_JUDGEMENTS = """
    SELECT judgement_id FROM judgement_sources WHERE author = :person
    UNION SELECT g.judgement_id FROM grades g JOIN replies r ON r.id = g.reply_id
    WHERE :person IN (r.agent, r.customer) OR (g.origin = 'pasted' AND g.requester = :person)
"""
# An earlier release could store a text without recording its authors.
_UNSOURCED = """
    SELECT judgement_id FROM judgement_texts t
    WHERE judgement_id <= (SELECT CAST(value AS INTEGER) FROM state WHERE name = 'last_unsourced_judgement')
          AND NOT EXISTS (SELECT 1 FROM grades WHERE judgement_id = t.judgement_id)
"""
_THEIR_REPLIES = "SELECT id FROM replies WHERE agent = :person"


def _drop_text(store: Store, judgement_ids: list[int], *, keep_sources: bool = False) -> int:
    """Drop these judgements' texts and return how many there were. Notes go too, since they may quote the thread."""
    chosen = "IN (SELECT value FROM json_each(?))"
    ids = [json.dumps(judgement_ids)]
    with store.transaction():
        for table in ("disputes", "rulings"):
            grades = f"SELECT id FROM grades WHERE judgement_id {chosen}"
            store.write(f"UPDATE {table} SET note = NULL WHERE grade_id IN ({grades})", ids)
        store.write(f"DELETE FROM topics WHERE judgement_id {chosen}", ids)
        if not keep_sources:
            store.write(f"DELETE FROM judgement_sources WHERE judgement_id {chosen}", ids)
        return store.write(f"DELETE FROM judgement_texts WHERE judgement_id {chosen}", ids)


def forget_message(store: Store, channel: str, ts: str) -> list[int]:
    """Drop the text of every case that this message was part of.

    Returns the current grades that lost theirs. The caller must call `Store.scrub` once its own transaction is over.
    """
    sql = "SELECT judgement_id FROM judgement_sources WHERE channel = ? AND ts = ?"
    with store.transaction():
        removed_messages.note_deletion(store, channel, ts)
        follow_ups.forget_message(store, channel, ts)
        judgement_ids = [row["judgement_id"] for row in store.rows(sql, [channel, ts])]
        _drop_text(store, judgement_ids)
    sql = """
        SELECT DISTINCT r.grade_id FROM grades g JOIN replies r ON r.id = g.reply_id
        WHERE g.judgement_id IN (SELECT value FROM json_each(?))
    """
    return [row["grade_id"] for row in store.rows(sql, [json.dumps(judgement_ids)])]


def apply_retention(store: Store, days: float | None, now: float) -> None:
    """Drop the texts and notes that are more than `days` old, and keep the scores. None keeps everything."""
    if days is None:
        return
    cutoff = {"cutoff": now - days * _DAY}
    sql = """
        SELECT judgement_id FROM judgement_texts t CROSS JOIN judgements j ON j.id = t.judgement_id
        WHERE j.judged_at < :cutoff
              AND NOT EXISTS (SELECT 1 FROM grades g WHERE g.judgement_id = j.id AND g.graded_at >= :cutoff)
        LIMIT 2000
    """
    dropped = 0
    # In short transactions, so that requests are still acknowledged meanwhile.
    while expired := [row["judgement_id"] for row in store.rows(sql, cutoff)]:
        # The cards still quote these messages, and must be found if one is deleted.
        dropped += _drop_text(store, expired, keep_sources=True)
    for table, column in (("disputes", "opened_at"), ("rulings", "ruled_at")):
        dropped += store.write(f"UPDATE {table} SET note = NULL WHERE note IS NOT NULL AND {column} < :cutoff", cutoff)
    if dropped:
        store.scrub()


def threads_of(store: Store, person: str) -> Iterator[Row]:
    """Yield the stored cases that hold this person's words, other than their own graded replies."""
    return store.rows(
        f"""
        SELECT DISTINCT r.permalink, r.customer IS :person AS as_customer, t.brief
        FROM judgement_texts t JOIN grades g USING (judgement_id) JOIN replies r ON r.id = g.reply_id
        WHERE judgement_id IN ({_THEIR_JUDGEMENTS}) AND r.agent IS NOT :person
              AND (r.customer IS :person OR g.origin = 'pasted' OR EXISTS (
                  SELECT 1 FROM judgement_sources s
                  WHERE s.judgement_id = g.judgement_id AND s.author = :person AND s.channel = r.channel
                        AND (s.ts BETWEEN r.thread_ts AND r.ts OR (r.ts IS NULL AND r.label IS NOT NULL))))
        """,
        {"person": person},
    )


def notes_of(store: Store, person: str) -> Iterator[Row]:
    """Yield the notes that this person wrote, or that were written about their replies."""
    about = f"grade_id IN (SELECT id FROM grades WHERE reply_id IN ({_THEIR_REPLIES}))"
    return store.rows(
        f"""
        SELECT grade_id, 'dispute' AS kind, reason AS outcome, note FROM disputes WHERE {about}
        UNION ALL SELECT grade_id, 'ruling', outcome, note FROM rulings WHERE reviewer = :person OR {about}
        """,
        {"person": person},
    )


def requests_of(store: Store, person: str) -> Iterator[Row]:
    return store.rows(
        """
        SELECT g.id AS grade_id, strftime('%Y-%m-%dT%H:%M:%SZ', g.graded_at, 'unixepoch') AS at, r.permalink
        FROM grades g JOIN replies r ON r.id = g.reply_id WHERE g.requester = ?
        """,
        [person],
    )


class _DryRunError(Exception):
    """Rolls the erasure back."""


def _erase(store: Store, person: str) -> dict[str, int]:
    """Erase one of a person's ids, and return the counts of what was removed, by description."""

    def write(sql: str) -> int:
        return store.write(sql, {"person": person})

    judgement_ids = [row["judgement_id"] for row in store.rows(_THEIR_JUDGEMENTS, {"person": person})]
    counts = {"stored cases that hold their words": _drop_text(store, judgement_ids)}
    unsourced = [row["judgement_id"] for row in store.rows(_UNSOURCED)]
    counts["old cached answers of the judge, whose authors are unknown"] = _drop_text(store, unsourced)
    about_them = f"reply_id IN ({_THEIR_REPLIES})"
    counts["records of cards"] = write(
        f"DELETE FROM deliveries WHERE destination = :person OR (destination GLOB '[UW]*' AND {about_them})"
    )
    # A card in a channel must still come down if outsiders join, so its place is kept, tied to no score.
    counts["records of cards"] += write(
        f"""
        UPDATE deliveries SET key = marker, reply_id = NULL, grade_id = NULL, job_id = iif(ts IS NULL, job_id, NULL),
                              thread_ts = iif(ts IS NULL, thread_ts, NULL)
        WHERE {about_them}
        """
    )
    counts["follow-ups on their replies"] = write(f"DELETE FROM follow_ups WHERE {about_them}")
    counts["records of when they asked"] = follow_ups.forget_asker(store, person)
    help_desks.note_erased_replies(store, person)
    # A link or an exact time would name them as surely as the id. The scores stay, as nobody's.
    counts["links to them as agent"] = write(
        f"""
        UPDATE replies SET agent = NULL, key = '{removed_messages.ERASED_KEY}' || id, label = NULL, ts = NULL,
                           thread_ts = NULL, permalink = NULL, replied_at = NULL,
                           counted_at = CAST(counted_at / 900 AS INTEGER) * 900
        WHERE agent = :person
        """
    )
    counts["links to them as customer"] = write("UPDATE replies SET customer = NULL WHERE customer = :person")
    counts["links to them as requester"] = write("UPDATE grades SET requester = NULL WHERE requester = :person")
    write("UPDATE rulings SET reviewer = NULL, note = NULL WHERE reviewer = :person")
    write("UPDATE ratings SET reviewer = NULL WHERE reviewer = :person")
    counts["names in the audit trail"] = write("UPDATE audit SET actor = NULL WHERE actor = :person")
    counts["waiting requests"] = write(
        "UPDATE jobs SET state = 'done', payload = NULL, requester = NULL, waits_for = NULL WHERE requester = :person"
    )
    counts["places in a channel's list of agents"] = channels.remove_agent(store, person)
    return counts


def erase(store: Store, person: str, now: float, *, really: bool) -> dict[str, int]:
    """Erase a person under all their ids, and return counts of what was removed. Unless `really`, only count."""
    try:
        with store.transaction():
            ids = help_desks.ids_of(store, person)
            counts = Counter[str]()
            for person_id in ids:
                counts.update(_erase(store, person_id))
            counts["names as a help desk's agent"] = help_desks.forget_agents(store, ids)
            if not really:
                raise _DryRunError
            for person_id in ids:
                removed_messages.note_erasure(store, person_id, now)
            if any(counts.values()):
                audit.note(store, now, None, removed_messages.ERASURE_ACTION, None)
    except _DryRunError:
        pass
    return counts
