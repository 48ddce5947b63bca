"""Opening the database, and sharing it safely between threads and processes."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from sqlite_utils import Database

from bot.core.errors import StoreBusyError, StoreError
from bot.store.migrations import migrations

Row = dict[str, Any]
Parameters = Sequence[Any] | dict[str, Any]

_BUSY_SECONDS = 30
_OLDEST_SQLITE = (3, 35)
_CHECKPOINT_PAGES = 1000
_DAMAGED = "is damaged, or is no database; check GRADER_DB, or stop the bot and restore a copy from `grader backup`."


class Store:
    """The open database, which is created if need be. Each thread gets a connection of its own.

    Unless it `migrates`, an older database stays as it is, so that the release which wrote it can still open it.
    """

    def __init__(self, path: Path, *, migrates: bool = True) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and reply-grader needs 3.35 or later; "
                "use a Python that brings its own, such as uv's or conda-forge's."
            )
        self.path = path.absolute()
        self.write_failed_at: float | None = None
        self.owes_scrub = False
        self._local = threading.local()
        self._connections: dict[threading.Thread, Database] = {}
        # Writers of one process queue here, which is quicker and fairer than SQLite's polling.
        self._writing = threading.RLock()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)
        except OSError as error:
            raise StoreError(f"Cannot create {path} ({error.strerror}); check GRADER_DB.") from None
        try:
            with self._explaining_errors():
                self.is_current = self._prepare(migrates)
        except StoreError:
            self.close()
            raise

    @classmethod
    def existing(cls, path: Path, *, migrates: bool = True) -> Self:
        if not path.exists():
            raise StoreError(f"There is no database at {path} yet; grade something first, or check GRADER_DB.")
        return cls(path, migrates=migrates)

    @classmethod
    @contextmanager
    def reading(cls, path: Path, *, must_exist: bool = False) -> Iterator["Store"]:
        """Open the database for a command that changes nothing, and so must neither create nor migrate it.

        A temporary one stands in: a migrated copy of an older database, or an empty one if there is none.
        """
        with ExitStack() as stack:
            store = None
            if must_exist or path.exists():
                store = stack.enter_context(cls.existing(path, migrates=False))
            if not (store and store.is_current):
                stand_in = Path(stack.enter_context(TemporaryDirectory()), path.name)
                if store:
                    store.back_up(stand_in)
                store = stack.enter_context(cls(stand_in))
            yield store

    @property
    def db(self) -> Database:
        """This thread's connection. Opening one also closes those of threads that have ended."""
        if not hasattr(self._local, "db"):
            for thread in list(self._connections):
                if not thread.is_alive() and (abandoned := self._connections.pop(thread, None)):
                    abandoned.close()
            # Another thread touches a connection only to close it.
            connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, check_same_thread=False)
            self._local.db = self._connections[threading.current_thread()] = Database(connection, execute_plugins=False)
            # FULL: a commit is on the disk before anyone is told of it.
            for pragma in ("foreign_keys = ON", "synchronous = FULL", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
        db: Database = self._local.db
        return db

    def _prepare(self, migrates: bool) -> bool:
        """Check that this is our database, and create or migrate its tables. Returns whether they are up to date."""
        known = {migration.name for migration in migrations.pending(Database(memory=True))}
        applied = {migration.name for migration in migrations.applied(self.db)}
        if applied - known:
            raise StoreError(
                f"{self.path} was written by a newer reply-grader and is left untouched; upgrade this one."
            )
        if not applied and set(self.db.table_names()) - {migrations.migrations_table}:
            raise StoreError(f"{self.path} is another program's database; point GRADER_DB at a file of its own.")
        if applied and not migrates:
            return applied == known
        self._enable_wal()
        if known - applied:
            with self.transaction():
                migrations.apply(self.db)
        return True

    def _enable_wal(self) -> None:
        # This one statement does not wait for another process that is creating the same file.
        for tries_left in reversed(range(50)):
            try:
                self.db.execute("PRAGMA journal_mode = WAL").fetchone()
                return
            except sqlite3.OperationalError as error:
                if not tries_left or "locked" not in str(error):
                    raise
                time.sleep(0.1)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Turn the SQLite errors that an operator can act on into StoreErrors."""
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise self._busy_error() from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise StoreError(f"{self.path.name} {_DAMAGED}") from error
            raise StoreError(
                f"The database {self.path.name} cannot be used ({error}); check the disk's free space and GRADER_DB."
            ) from error

    def _busy_error(self) -> StoreBusyError:
        return StoreBusyError(f"The database {self.path.name} is busy with other work; try again in a moment.")

    @contextmanager
    def _write_lock(self, patience: float | None) -> Iterator[None]:
        """Hold this process's write lock. With a `patience`, wait at most those seconds, and skip checkpoints."""
        if not self._writing.acquire(timeout=-1 if patience is None else patience):
            raise self._busy_error()
        try:
            if patience is not None:
                self._set_limits(patience, 0)
            yield
        finally:
            self._writing.release()
            if patience is not None:
                self._set_limits(_BUSY_SECONDS, _CHECKPOINT_PAGES)

    def _set_limits(self, busy_seconds: float, checkpoint_pages: int) -> None:
        self.db.conn.execute(f"PRAGMA busy_timeout = {int(busy_seconds * 1000)}")
        self.db.conn.execute(f"PRAGMA wal_autocheckpoint = {checkpoint_pages}")

    @contextmanager
    def transaction(self, patience: float | None = None) -> Iterator[None]:
        """Run a block as one write transaction, or as part of the one that is already open.

        It takes the write lock at once, since a deferred transaction fails when another writer gets in first. A caller
        with a deadline gives the seconds that it can wait as `patience`, and gets StoreBusyError after them.
        """
        try:
            with self._explaining_errors():
                connection = self.db.conn
                if connection.in_transaction:
                    yield
                    return
                with self._write_lock(patience), connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield
        except StoreError as error:
            if not isinstance(error, StoreBusyError):
                self.write_failed_at = time.monotonic()
            raise

    def rows(self, sql: str, parameters: Parameters = ()) -> Iterator[Row]:
        with self._explaining_errors():
            cursor = self.db.execute(sql, parameters)
            names = [column[0] for column in cursor.description]
            for values in cursor:
                yield dict(zip(names, values, strict=True))

    def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        rows = list(self.rows(sql, parameters))
        return rows[0] if rows else None

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        row = self.row(sql, parameters)
        return next(iter(row.values())) if row else None

    def write(self, sql: str, parameters: Parameters = ()) -> int:
        """Run a statement in a transaction, and return how many rows changed."""
        with self.transaction():
            return self.db.execute(sql, parameters).rowcount

    def insert(self, table: str, row: Mapping[str, Any], *, on_conflict: str = "ABORT") -> int | None:
        """Insert a row and return its id, or None if it was ignored."""
        # Table.insert() of sqlite-utils would inspect the schema on every call.
        sql = f"INSERT OR {on_conflict} INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        with self.transaction():
            cursor = self.db.execute(sql, list(row.values()))
            return cursor.lastrowid if cursor.rowcount else None

    def add(self, table: str, row: Mapping[str, Any]) -> int:
        """Insert a row that must not conflict with another, and return its id."""
        row_id = self.insert(table, row)
        assert row_id is not None
        return row_id

    def id_behind(self, table: str, handle: object) -> int | None:
        """Return the id of the row that a button or form names. A handle is the id and a random part."""
        sql = f"SELECT id FROM {table} WHERE id = CAST(:handle AS INTEGER) AND handle = :handle"
        row_id: int | None = self.value(sql, {"handle": str(handle)})
        return row_id

    def scrub(self, patience: float = 0.1) -> bool:
        """Empty the write-ahead log, which holds old copies of deleted text.

        On failure, set `owes_scrub` and return False.
        """
        self.owes_scrub = True
        with suppress(StoreBusyError), self._explaining_errors():
            # The copying is done first, while others may still write.
            self.db.conn.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            with self._write_lock(patience):
                self.owes_scrub = bool(self.db.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
        return not self.owes_scrub

    def rebuild(self) -> None:
        """Rewrite the file, so that no deleted byte is left in it."""
        with self._writing, self._explaining_errors():
            self.db.vacuum()
        deadline = time.monotonic() + _BUSY_SECONDS
        # SQLite does not wait for a checkpoint that another process has begun.
        while not self.scrub(0.5):
            if time.monotonic() > deadline:
                raise StoreError(
                    f"Another program is reading {self.path.name}, so old bytes remain; close it and repeat."
                )
            time.sleep(0.2)

    def verify(self) -> None:
        """Raise StoreError if the database is damaged or cannot be written."""
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise StoreError(f"{self.path} {_DAMAGED}")
        self.try_writing()

    def try_writing(self, patience: float | None = None) -> None:
        """Make a small write that reaches the disk, and so fails when the disk is full."""
        with self.transaction(patience):
            self.insert("state", {"name": "written_at", "value": str(time.time())}, on_conflict="REPLACE")

    def back_up(self, target: Path) -> None:
        """Copy the database to a new file as one consistent snapshot, even while others write."""
        try:
            target.touch(0o600, exist_ok=False)
        except OSError as error:
            raise StoreError(f"Cannot create {target} ({error.strerror}); name a new file.") from None
        try:
            with self._explaining_errors():
                self.db.conn.execute("VACUUM INTO ?", [str(target)])
                with closing(sqlite3.connect(target)) as copy:
                    copy.execute("PRAGMA user_version = 1")  # See `is_restored`.
        except BaseException:
            target.unlink()
            raise

    @property
    def is_restored(self) -> bool:
        """Whether this file was made as a backup, and so may lack what happened after it was made."""
        return bool(self.value("PRAGMA user_version"))

    def note_caught_up(self) -> None:
        self.write("PRAGMA user_version = 0")

    def close(self) -> None:
        if self.owes_scrub:
            with suppress(StoreError):
                self.scrub()
        with self._writing:
            while self._connections:
                self._connections.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
