"""Who wrote each message, when and in what role, and whether it was edited or removed. No text is kept here."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.identifiers import fingerprint
from bot.core.ref import Ref, Role, Trace
from bot.store.database import Parameters, Store

_THIS = "source = :source AND message = :message"


@dataclass(frozen=True)
class Known:
    """A recorded message. `checksums` is None if its words were never read, and `cut` has those edited out since."""

    ref: Ref
    at: float
    author: str | None
    aliases: frozenset[str]
    role: Role | None
    checksums: frozenset[str] | None
    cut: frozenset[str]
    edited_at: float
    removed: bool
    reply_id: int | None
    is_read: bool

    def outdates(self, trace: Trace) -> bool:
        """Whether the trace is of an earlier version of the message, with words that have since been edited out."""
        extra = trace.checksums - (self.checksums or frozenset())
        return bool(
            extra & self.cut if trace.edited_at == self.edited_at else trace.edited_at < self.edited_at and extra
        )


def _where(store: Store, condition: str, parameters: Parameters) -> list[Known]:
    return [
        Known(
            Ref(row["source"], row["conversation"], row["message"]),
            row["at"],
            row["author"],
            frozenset(row["aliases"].split()),
            row["role"],
            None if row["checksums"] is None else frozenset(row["checksums"].split()),
            frozenset(row["cut"].split()),
            row["edited_at"],
            bool(row["removed"]),
            row["reply_id"],
            bool(row["is_read"]),
        )
        for row in store.rows(f"SELECT * FROM messages m WHERE {condition} ORDER BY +at, message", parameters)
    ]


def find(store: Store, refs: Sequence[Ref]) -> dict[str, Known]:
    """Return the recorded ones among these messages of one source, by their ids."""
    wanted = [refs[0].source if refs else "", json.dumps([ref.message for ref in refs])]
    found = _where(store, "source = ? AND message IN (SELECT value FROM json_each(?))", wanted)
    return {known.ref.message: known for known in found}


def in_conversation(store: Store, conversation: str) -> list[Known]:
    """Return the messages of the conversations with this id, in any source."""
    return _where(store, "conversation = ?", [conversation])


def between(store: Store, source: str, start: float, end: float) -> list[Known]:
    return _where(store, "source = ? AND at > ? AND at < ?", [source, start, end])


def of_reply(store: Store, reply_id: int) -> list[Known]:
    return _where(store, "reply_id = ?", [reply_id])


def quoted(store: Store, source: str, conversation: str | None = None) -> list[Known]:
    """Return the messages of a source, or of one of its conversations, that a case, a reading or a card may quote."""
    within = "source = :source" if conversation is None else "conversation = :conversation AND source = :source"
    is_quoted = """(
        EXISTS (SELECT 1 FROM judgement_sources s WHERE s.source = m.source AND s.message = m.message) OR EXISTS
        (SELECT 1 FROM findings f WHERE f.source = m.source AND f.message = m.message AND (quote NOT NULL OR alert))
    )"""
    return _where(store, f"{within} AND {is_quoted}", {"source": source, "conversation": conversation})


def is_removed(store: Store, ref: Ref) -> bool:
    return bool(store.value(f"SELECT removed FROM messages WHERE {_THIS}", ref._asdict()))


def note(store: Store, trace: Trace, cut: frozenset[str] = frozenset()) -> None:
    """Record a message, or its new version."""
    words = {"checksums": " ".join(sorted(trace.checksums)), "cut": " ".join(sorted(cut))}
    store.write(
        """
        INSERT INTO messages (source, conversation, message, at, author, aliases, role, checksums, cut, edited_at)
        VALUES (:source, :conversation, :message, :at, :author, :aliases, :role, :checksums, :cut, :edited_at)
        ON CONFLICT DO UPDATE SET conversation = :conversation, author = coalesce(:author, author),
            aliases = :aliases, role = coalesce(:role, role), checksums = :checksums, cut = :cut,
            edited_at = :edited_at, is_read = is_read AND checksums = :checksums
        """,
        vars(trace) | trace.ref._asdict() | words | {"aliases": " ".join(sorted(trace.aliases))},
    )


def mark_read(store: Store, refs: Sequence[Ref]) -> None:
    for ref in refs:
        store.write(f"UPDATE messages SET is_read = 1 WHERE {_THIS}", ref._asdict())


def mark_removed(store: Store, ref: Ref) -> None:
    """Keep nothing of a message but its place and time, so that it is recognised and never stored again.

    A ticket's message keeps its checksums too, since another export may give it another id and time.
    """
    store.write(
        f"""
        INSERT OR REPLACE INTO messages (source, conversation, message, at, role, checksums, removed)
        SELECT :source, coalesce(max(conversation), :conversation), :message, total(at), max(role),
               iif(:source GLOB 'desk:*', max(checksums), NULL), 1
        FROM messages WHERE {_THIS}
        """,
        ref._asdict(),
    )


def assign_to_reply(store: Store, reply_id: int, refs: Sequence[Ref]) -> None:
    """Record which messages were graded as this reply."""
    store.write("UPDATE messages SET reply_id = NULL WHERE reply_id = ?", [reply_id])
    for ref in refs:
        store.write(f"UPDATE messages SET reply_id = :id WHERE {_THIS}", ref._asdict() | {"id": reply_id})


def unchecked(store: Store, before: float, limit: int) -> list[Ref]:
    """Return the channels' quoted conversations that were last read before that time: lessons, then the newest."""
    sql = """
        SELECT source, conversation FROM messages INDEXED BY messages_to_check
        WHERE checked_at < ? AND source != '' AND source NOT GLOB 'desk:*' GROUP BY 1, 2
        ORDER BY max(reply_id IN (SELECT reply_id FROM rulings JOIN grades g ON g.id = grade_id WHERE teaches)) DESC,
                 max(at) DESC
        LIMIT ?
    """
    return [Ref(row["source"], row["conversation"], row["conversation"]) for row in store.rows(sql, [before, limit])]


def note_checked(store: Store, ref: Ref, now: float) -> None:
    """Record that a conversation was read again or, for a Ref without one, that nothing in its source can be."""
    within = "conversation = :conversation AND source = :source" if ref.conversation else "source = :source"
    store.write(
        f"UPDATE messages SET checked_at = :now WHERE {within} AND checked_at NOT NULL", ref._asdict() | {"now": now}
    )


def _run_of(ref: Ref, author: str | None) -> str:
    """Hash one author in one thread, or outside threads: enough to tell writers apart, and too little to name one."""
    return fingerprint(None if ref.is_first else ref.conversation, author)[:4]


def note_heard(store: Store, trace: Trace, writer: str | None, *, mentions: bool) -> None:
    """Record that the source announced a message, so that catching up need not read it."""
    store.write(
        """
        INSERT INTO messages (source, conversation, message, at, author, run, mentions, is_heard)
        VALUES (:source, :conversation, :message, :at, :author, :run, :mentions, 1)
        ON CONFLICT DO UPDATE SET run = :run, mentions = :mentions, is_heard = 1 WHERE NOT removed
        """,
        vars(trace) | trace.ref._asdict() | {"run": _run_of(trace.ref, writer), "mentions": mentions},
    )


def heard_since(store: Store, source: str, moment: float) -> set[str]:
    sql = "SELECT message FROM messages WHERE source = ? AND at >= ? AND is_heard"
    return {row["message"] for row in store.rows(sql, [source, moment])}


def has_mention_under(store: Store, first: Ref) -> bool:
    sql = "SELECT 1 FROM messages WHERE conversation = ? AND source = ? AND message != conversation AND mentions"
    return bool(store.value(sql, [first.conversation, first.source]))


def first_heard_under(store: Store, first: Ref, writer: str) -> str | None:
    """Return the id of the writer's first message in this conversation, apart from the one that starts it."""
    sql = "SELECT message FROM messages WHERE conversation = ? AND source = ? AND is_heard AND run = ? ORDER BY +at"
    found: str | None = store.value(
        sql, [first.conversation, first.source, _run_of(first._replace(message=""), writer)]
    )
    return found


def note_drawn(store: Store, trace: Trace) -> None:
    """Mark a message as the end, so far, of a sampled reply, so that its author's next one is looked at too."""
    store.write(
        """
        INSERT INTO messages (source, conversation, message, at, run, is_drawn)
        VALUES (:source, :conversation, :message, :at, :run, 1)
        ON CONFLICT DO UPDATE SET run = :run, is_drawn = 1 WHERE NOT removed
        """,
        trace.ref._asdict() | {"at": trace.at, "run": _run_of(trace.ref, trace.author)},
    )


def follows_drawn(store: Store, ref: Ref, writer: str | None, since: float) -> bool:
    """Whether this writer has had a message of a sampled reply in the same place since that time."""
    sql = "SELECT 1 FROM messages WHERE source = ? AND at >= ? AND run = ? AND is_drawn"
    return bool(store.value(sql, [ref.source, since, _run_of(ref, writer)]))
