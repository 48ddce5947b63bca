"""Messages in sampled channels whose events came. A run is one author's messages in one thread or channel."""

from bot.core.identifiers import fingerprint
from bot.store.database import Store


def run_of(thread_ts: str | None, author: str | None) -> str:
    """Long enough to tell a channel's recent writers apart, and too short to name one."""
    return fingerprint(thread_ts, author)[:4]


def note(store: Store, channel: str, ts: str, thread_ts: str | None, author: str | None, *, mentions: bool) -> None:
    """In a thread, `writer` tells its writers apart, or marks a message that `mentions` someone."""
    sql = """
        INSERT INTO heard_messages (channel, ts, writer) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET writer = excluded.writer
    """
    store.write(sql, [channel, ts, thread_ts and f"{thread_ts} {'@' if mentions else run_of(thread_ts, author)}"])


def has_mention(store: Store, channel: str, thread_ts: str) -> bool:
    sql = "SELECT 1 FROM heard_messages WHERE channel = ? AND ts > ? AND writer = ?"
    return bool(store.value(sql, [channel, thread_ts, f"{thread_ts} @"]))


def note_drawn_run(store: Store, channel: str, ts: str, run: str) -> None:
    sql = "INSERT INTO heard_messages (channel, ts, drawn_run) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET drawn_run = ?"
    store.write(sql, [channel, ts, run, run])


def first_by(store: Store, channel: str, thread_ts: str, author: str) -> str | None:
    sql = "SELECT min(ts) FROM heard_messages WHERE channel = ? AND ts > ? AND writer = ?"
    first: str | None = store.value(sql, [channel, thread_ts, f"{thread_ts} {run_of(thread_ts, author)}"])
    return first


def since(store: Store, channel: str, moment: float) -> set[str]:
    sql = "SELECT ts FROM heard_messages WHERE channel = ? AND ts >= ?"
    return {row["ts"] for row in store.rows(sql, [channel, f"{moment:017.6f}"])}


def has_drawn_run(store: Store, channel: str, run: str, moment: float) -> bool:
    sql = "SELECT 1 FROM heard_messages WHERE channel = ? AND ts >= ? AND drawn_run = ?"
    return bool(store.value(sql, [channel, f"{moment:017.6f}", run]))


def prune(store: Store, before: float) -> None:
    store.write("DELETE FROM heard_messages WHERE ts < ?", [f"{before:017.6f}"])
