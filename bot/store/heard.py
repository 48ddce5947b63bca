"""Messages in sampled channels whose events came. A run is one author's messages in one thread or channel."""

from bot.store.database import Store


def note(store: Store, channel: str, ts: str) -> None:
    store.insert("heard_messages", {"channel": channel, "ts": ts}, on_conflict="IGNORE")


def note_drawn_run(store: Store, channel: str, ts: str, run: str) -> None:
    store.insert("heard_messages", {"channel": channel, "ts": ts, "drawn_run": run}, on_conflict="REPLACE")


def since(store: Store, channel: str, moment: float) -> set[str]:
    sql = "SELECT ts FROM heard_messages WHERE channel = ? AND ts >= ?"
    return {row["ts"] for row in store.rows(sql, [channel, f"{moment:017.6f}"])}


def has_drawn_run(store: Store, channel: str, run: str, moment: float) -> bool:
    sql = "SELECT 1 FROM heard_messages WHERE channel = ? AND ts >= ? AND drawn_run = ?"
    return bool(store.value(sql, [channel, f"{moment:017.6f}", run]))


def prune(store: Store, before: float) -> None:
    store.write("DELETE FROM heard_messages WHERE ts < ?", [f"{before:017.6f}"])
