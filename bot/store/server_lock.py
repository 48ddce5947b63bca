"""The lock that shows that `grader serve` is running on a database. The system frees it however the process ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bot.core.errors import StoreError


def _lock_path(db: Path) -> Path:
    return Path(f"{db.resolve()}.lock")


@contextmanager
def only_server(db: Path) -> Iterator[None]:
    """Hold the lock, or raise StoreError if another server has it."""
    # The timeout outlasts the moment for which is_served holds the lock.
    lock = FileLock(_lock_path(db), timeout=0.5)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(f"Another `grader serve` is already running on {db}; stop it first.") from None
    except OSError as error:
        raise StoreError(f"Cannot write beside {db} ({error.strerror}); check GRADER_DB.") from None
    try:
        yield
    finally:
        lock.release()


def is_served(db: Path) -> bool:
    if not _lock_path(db).exists():
        return False
    try:
        with FileLock(_lock_path(db), timeout=0):
            return False
    except OSError:
        return True
