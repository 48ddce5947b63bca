"""Records of the Slack messages that the bot posted, or may have posted."""

from dataclasses import asdict, dataclass

from bot.core.errors import RemovedError
from bot.core.identifiers import hashed_user
from bot.store import privacy
from bot.store.database import Store


@dataclass(frozen=True)
class Delivery:
    """The record of one post.

    Until `ts` is set, the post's outcome is unknown. `destination` is a channel, or a user for a DM. `grade_id` is the
    grade that a reply's card shows, and None while the card is out of date. `marker` is sent with the message, so that
    the post can be recognised in Slack.
    """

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


def destination_of(store: Store, marker: str | None) -> str | None:
    destination: str | None = store.value("SELECT destination FROM deliveries WHERE marker = ?", [marker])
    return destination


def of_reply(store: Store, reply_id: int) -> list[Delivery]:
    return [Delivery(**row) for row in store.rows("SELECT * FROM deliveries WHERE reply_id = ?", [reply_id])]


def in_doubt(store: Store, job_id: int) -> list[Delivery]:
    """Return a job's posts whose outcome is unknown."""
    return [Delivery(**row) for row in store.rows("SELECT * FROM deliveries WHERE job_id = ? AND ts IS NULL", [job_id])]


def in_channel(store: Store, channel: str) -> list[Delivery]:
    """Return the posts in a channel, newest first."""
    sql = "SELECT * FROM deliveries WHERE destination = ? ORDER BY started_at DESC"
    return [Delivery(**row) for row in store.rows(sql, [channel])]


def has_any_in(store: Store, channel: str) -> bool:
    return bool(store.value("SELECT 1 FROM deliveries WHERE destination = ? LIMIT 1", [channel]))


def channels_posted_in(store: Store) -> list[str]:
    sql = "SELECT DISTINCT destination FROM deliveries WHERE destination NOT GLOB '[UW]*' ORDER BY destination"
    return [row["destination"] for row in store.rows(sql)]


def outdated_in(store: Store, channel: str) -> list[Delivery]:
    sql = "SELECT * FROM deliveries WHERE destination = ? AND reply_id IS NOT NULL AND grade_id IS NULL"
    return [Delivery(**row) for row in store.rows(sql, [channel])]


def digests_after(store: Store, moment: float) -> list[Delivery]:
    sql = "SELECT * FROM deliveries WHERE key > 'digest:' AND key < 'digest;' AND started_at > ?"
    return [Delivery(**row) for row in store.rows(sql, [moment])]


def of_alert(store: Store, alert: int) -> list[Delivery]:
    sql = "SELECT * FROM deliveries WHERE key > ? AND key < ?"
    return [Delivery(**row) for row in store.rows(sql, [f"risk:{alert}:", f"risk:{alert};"])]


def start(store: Store, delivery: Delivery) -> None:
    """Record a post before it is sent.

    Raises RemovedError if the record would bring back someone who was erased while its job ran.
    """
    with store.transaction():
        asked_at = store.value("SELECT created_at FROM jobs WHERE id = ?", [delivery.job_id])
        if delivery.is_direct and asked_at and privacy.is_erased(store, delivery.destination, asked_at):
            raise RemovedError
        if delivery.reply_id:
            privacy.require_linked(store, delivery.reply_id)
        store.insert("deliveries", asdict(delivery), on_conflict="REPLACE")


def save(store: Store, delivery: Delivery) -> Delivery:
    """Update a post's record. Only the fields that change after `start` are written, so that no erasure is undone."""
    sql = """
        UPDATE deliveries SET channel = :channel, ts = :ts, job_id = :job_id, diversion = :diversion,
                              grade_id = iif(reply_id, :grade_id, NULL)
        WHERE marker = :marker
    """
    store.write(sql, asdict(delivery))
    return delivery


def note_found(store: Store, channel: str, ts: str, now: float) -> None:
    """Record a post that was found in a channel, unless it is on record already."""
    key = f"found:{channel}:{ts}"
    with store.transaction():
        if not store.value("SELECT 1 FROM deliveries WHERE destination = ? AND ts = ?", [channel, ts]):
            start(store, Delivery(key, channel, marker=key, started_at=now, channel=channel, ts=ts))


def set_key_aside(store: Store, delivery: Delivery) -> None:
    """Free a post's key for another post, and keep its record."""
    store.write("UPDATE deliveries SET key = marker WHERE marker = ?", [delivery.marker])


def mark_outdated(store: Store, reply_id: int) -> None:
    store.write("UPDATE deliveries SET grade_id = NULL WHERE reply_id = ?", [reply_id])


def forget(store: Store, delivery: Delivery) -> None:
    store.write("DELETE FROM deliveries WHERE marker = ?", [delivery.marker])


def notice_key(job_id: int, user: str) -> str:
    """Return the key for a notice, which is a DM whose record is deleted when its job ends."""
    return f"news:{job_id}:{hashed_user(user)}"


def forget_notices(store: Store, job_id: int) -> None:
    """Delete the records of a job's notices. They name their recipients, and only keep a retry from repeating them."""
    store.write("DELETE FROM deliveries WHERE key > ? AND key < ?", [f"news:{job_id}:", f"news:{job_id};"])
