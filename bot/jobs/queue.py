"""Taking a job within Slack's three seconds, even while another process holds the database."""

import json
import secrets
import threading
import time
from typing import Any

from bot.core.errors import InputError, StoreBusyError, StoreError
from bot.files.writing import atomic_write
from bot.store import jobs
from bot.store.database import Store

_PATIENCE_SECONDS = 0.5


class JobInbox:
    """Saves new jobs. If the database is busy, a job waits in a file beside it, as safe from a crash as a row."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._prefix = f"{store.path.name}.job-"
        self._has_files = True
        self.job_added = threading.Event()
        self.last_added = 0.0

    @property
    def patience(self) -> float:
        """How long a listener may wait for the database. Once one has waited in vain, the next do not."""
        return 0 if self._has_files else _PATIENCE_SECONDS

    def add(self, **job: Any) -> None:
        try:
            with self._store.transaction(self.patience):
                jobs.add(self._store, **job)
        except StoreBusyError:
            self._save_as_file(job)
        self.last_added = time.monotonic()
        self.job_added.set()

    def _save_as_file(self, job: dict[str, Any]) -> None:
        try:
            with atomic_write(self._store.path.with_name(self._prefix + secrets.token_hex(8)), private=True) as file:
                file.write(json.dumps(job).encode())
        except (InputError, OSError):
            raise StoreError("The database is busy, and no file can be written beside it; check the disk.") from None
        self._has_files = True

    def move_to_database(self) -> None:
        if not self._has_files:
            return
        try:
            with self._store.transaction():
                self._has_files = False
                paths = [path for path in self._store.path.parent.iterdir() if path.name.startswith(self._prefix)]
                for path in paths:
                    # A power cut can leave an empty file.
                    if content := path.read_bytes():
                        jobs.add(self._store, **json.loads(content))
        except StoreError:
            self._has_files = True
            raise
        for path in paths:
            path.unlink()
