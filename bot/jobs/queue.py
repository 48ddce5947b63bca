"""Saving jobs and their progress. A new one is taken at once, even while another process holds the database."""

import json
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from bot.core import Json
from bot.core.errors import InputError, StoreBusyError, StoreError
from bot.files.writing import atomic_write
from bot.jobs.job import Job
from bot.store import jobs
from bot.store.database import Store

_PATIENCE_SECONDS = 0.5
AnyJob = TypeVar("AnyJob", bound=Job)


def _as_row(job: Job, key: str | None, now: float, delay: float) -> Json:
    what = {"key": f"{job.kind}:{key or secrets.token_hex(8)}", "kind": job.kind, "payload": job.payload}
    return what | {"now": now, "requester": job.requester, "queue": job.queue, "delay": delay}


def add_job(store: Store, job: Job, now: float, key: str | None = None, delay: float = 0) -> None:
    """Queue a job as part of the caller's transaction, unless one of its kind with this `key` was queued before."""
    jobs.add(store, **_as_row(job, key, now, delay))


class JobQueue:
    """Saves new jobs. If the database is busy, a job waits in a file beside it, as safe from a crash as a row."""

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self.store = store
        self.clock = clock
        self.handlers: dict[str, tuple[type[Job], Callable[[Any], object]]] = {}
        self._prefix = f"{store.path.name}.job-"
        self._has_files = True
        self.job_added = threading.Event()
        self.last_added = 0.0

    @property
    def patience(self) -> float:
        """How long a listener may wait for the database. Once one has waited in vain, the next do not."""
        return 0 if self._has_files else _PATIENCE_SECONDS

    def handle(self, job_type: type[AnyJob], handler: Callable[[AnyJob], object]) -> None:
        self.handlers[job_type.kind] = (job_type, handler)

    def add(self, job: Job, key: str | None = None, delay: float = 0) -> None:
        """Queue a job, unless one of its kind with this `key` was queued before."""
        try:
            with self.store.transaction(self.patience):
                add_job(self.store, job, self.clock(), key, delay)
        except StoreBusyError:
            self._save_as_file(_as_row(job, key, self.clock(), delay))
        self.last_added = time.monotonic()
        self.job_added.set()

    def add_unless_waiting(self, job: Job, subject: str, delay: float = 0) -> None:
        """Queue a job, unless one of its kind about this subject has yet to begin."""
        if not jobs.is_queued(self.store, f"{job.kind}:{subject}:"):
            self.add(job, f"{subject}:{secrets.token_hex(8)}", delay)

    def save(self, job: Job) -> None:
        """Save a running job's payload, so that the next attempt starts from here."""
        jobs.save_payload(self.store, job.id, job.payload)

    def once(self, job: Job, step: str, write: Callable[[], object]) -> None:
        """Make a change to the database, unless an earlier attempt at the job has."""
        if step not in job.done:
            with self.store.transaction():
                write()
                job.done.append(step)
                self.save(job)

    def _save_as_file(self, job: dict[str, Any]) -> None:
        try:
            with atomic_write(self.store.path.with_name(self._prefix + secrets.token_hex(8)), private=True) as file:
                file.write(json.dumps(job).encode())
        except (InputError, OSError):
            raise StoreError("The database is busy, and no file can be written beside it; check the disk.") from None
        self._has_files = True

    def move_to_database(self) -> None:
        if not self._has_files:
            return
        try:
            with self.store.transaction():
                self._has_files = False
                paths = [path for path in self.store.path.parent.iterdir() if path.name.startswith(self._prefix)]
                for path in paths:
                    # A power cut can leave an empty file.
                    if content := path.read_bytes():
                        jobs.add(self.store, **json.loads(content))
        except StoreError:
            self._has_files = True
            raise
        for path in paths:
            path.unlink()
