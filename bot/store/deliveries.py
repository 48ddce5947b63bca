"""Messages that were posted, or may have been."""

from dataclasses import asdict, dataclass

from bot.core.records import fingerprint
from bot.store.database import Store


@dataclass(frozen=True)
class Delivery:
    """`destination` is a channel, or a user for a DM. Until `ts` is set, the post's outcome is unknown."""

    key: str
    destination: str
    thread_ts: str | None = None
    reply_id: int | None = None
    grade_id: int | None = None
    job_id: int | None = None
    diversion: str | None = None
    marker: str = ""
    started_at: float = 0
    channel: str | None = None
    ts: str | None = None

    @property
    def is_direct(self) -> bool:
        return self.destination.startswith(("U", "W"))


def find(store: Store, key: str) -> Delivery | None:
    row = store.row("SELECT * FROM deliveries WHERE key = ?", [key])
    return Delivery(**row) if row else None


def of_reply(store: Store, reply_id: int) -> list[Delivery]:
    return [Delivery(**row) for row in store.rows("SELECT * FROM deliveries WHERE reply_id = ?", [reply_id])]


def in_doubt(store: Store, job_id: int) -> list[Delivery]:
    return [Delivery(**row) for row in store.rows("SELECT * FROM deliveries WHERE job_id = ? AND ts IS NULL", [job_id])]


def save(store: Store, delivery: Delivery) -> Delivery:
    store.insert("deliveries", asdict(delivery), on_conflict="REPLACE")
    return delivery


def forget(store: Store, key: str) -> None:
    store.write("DELETE FROM deliveries WHERE key = ?", [key])


def notice_key(job_id: int, user: str) -> str:
    """For a DM whose record goes when its job ends."""
    return f"news:{job_id}:{fingerprint(user)[:16]}"


def forget_notices(store: Store, job_id: int) -> None:
    """They were kept only so that a retry would not repeat them, and they name their recipients."""
    store.write("DELETE FROM deliveries WHERE key > ? AND key < ?", [f"news:{job_id}:", f"news:{job_id};"])
