"""The messages in sampled channels for which Slack sent an event, so that catching up need not read them again.

A run is one author's messages in one thread or channel.
"""

from bot.core.identifiers import fingerprint
from bot.store.database import Store


def run_of(thread_ts: str | None, author: str | None) -> str:
    """Return a run's id: a hash long enough to tell a channel's recent writers apart, and too short to name one."""
    return fingerprint(thread_ts, author)[:4]


def note(store: Store, channel: str, ts: str, thread_ts: str | None, author: str | None, *, mentions: bool) -> None:
    """Record a message. In a thread, its `writer` column holds its run, or "@" if it `mentions` someone."""
    sql = """
        INSERT INTO heard_messages (channel, ts, writer) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET writer = excluded.writer
    """
    mark = "@" if mentions else run_of(thread_ts, author)
    writer = f"{thread_ts} {mark}" if thread_ts else thread_ts
    store.write(sql, [channel, ts, writer])


def has_mention(store: Store, channel: str, thread_ts: str) -> bool:
    sql = "SELECT 1 FROM heard_messages WHERE channel = ? AND ts > ? AND writer = ?"
    return bool(store.value(sql, [channel, thread_ts, f"{thread_ts} @"]))


def note_sampled_run(store: Store, channel: str, ts: str, run: str) -> None:
    """Mark a message as the end, so far, of a sampled reply, so that the next message of its run is looked at too."""
    sql = "INSERT INTO heard_messages (channel, ts, drawn_run) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET drawn_run = ?"
    store.write(sql, [channel, ts, run, run])


def first_by(store: Store, channel: str, thread_ts: str, author: str) -> str | None:
    """Return the timestamp of the author's first message in a thread, leaving out those that mention someone."""
    sql = "SELECT min(ts) FROM heard_messages WHERE channel = ? AND ts > ? AND writer = ?"
    first: str | None = store.value(sql, [channel, thread_ts, f"{thread_ts} {run_of(thread_ts, author)}"])
    return first


def since(store: Store, channel: str, moment: float) -> set[str]:
    sql = "SELECT ts FROM heard_messages WHERE channel = ? AND ts >= ?"
    return {row["ts"] for row in store.rows(sql, [channel, f"{moment:017.6f}"])}


def has_sampled_run(store: Store, channel: str, run: str, moment: float) -> bool:
    """Whether this run has had a message of a sampled reply since `moment`."""
    sql = "SELECT 1 FROM heard_messages WHERE channel = ? AND ts >= ? AND drawn_run = ?"
    return bool(store.value(sql, [channel, f"{moment:017.6f}", run]))


def prune(store: Store, before: float) -> None:
    store.write("DELETE FROM heard_messages WHERE ts < ?", [f"{before:017.6f}"])
