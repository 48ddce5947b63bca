"""Opening the file, and sharing it safely between threads and processes."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

from sqlite_utils import Database

from bot.core.errors import StoreError
from bot.store.migrations import migrations

Row = dict[str, Any]
Parameters = Sequence[Any] | dict[str, Any]

_BUSY_SECONDS = 30


class Store:
    """Each thread gets a connection of its own."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._local = threading.local()
        self._connections: list[Database] = []
        # Writers of one process queue here, which is quicker and fairer than SQLite's polling.
        self._writing = threading.RLock()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)
        except OSError as error:
            raise StoreError(f"Cannot create {path} ({error.strerror}); check GRADER_DB.") from None
        try:
            with self._explained():
                self._migrate()
        except StoreError:
            self.close()
            raise

    @classmethod
    def existing(cls, path: Path) -> Self:
        if not path.exists():
            raise StoreError(f"There is no log at {path} yet; grade something first, or check GRADER_DB.")
        return cls(path)

    @classmethod
    def if_present(cls, path: Path) -> "Self | nullcontext[None]":
        """For reading, without leaving a new file behind."""
        return cls(path) if path.is_file() else nullcontext()

    @property
    def db(self) -> Database:
        if not hasattr(self._local, "db"):
            # Only close() touches a connection from another thread.
            connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, check_same_thread=False)
            self._local.db = Database(connection, execute_plugins=False)
            self._connections.append(self._local.db)
            for pragma in ("foreign_keys = ON", "synchronous = NORMAL", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
        db: Database = self._local.db
        return db

    def _migrate(self) -> None:
        known = {migration.name for migration in migrations.pending(Database(memory=True))}
        applied = {migration.name for migration in migrations.applied(self.db)}
        if applied - known:
            raise StoreError(
                f"{self.path} was written by a newer reply-grader and is left untouched; upgrade this one."
            )
        if not applied and set(self.db.table_names()) - {migrations.migrations_table}:
            raise StoreError(f"{self.path} is another program's database; point GRADER_DB at a file of its own.")
        self._enable_wal()
        if known - applied:
            with self.transaction():
                migrations.apply(self.db)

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
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"The database {self.path.name} cannot be used ({error}); check the disk's free space and GRADER_DB."
            ) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes the write lock at once: a deferred transaction fails when another writer gets in first."""
        with self._writing, self._explained():
            connection = self.db.conn
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN IMMEDIATE")
            try:
                yield
                connection.commit()
            except BaseException:
                connection.rollback()
                raise

    def rows(self, sql: str, parameters: Parameters = ()) -> Iterator[Row]:
        with self._explained():
            cursor = self.db.execute(sql, parameters)
            names = [column[0] for column in cursor.description]
            for values in cursor:
                yield dict(zip(names, values, strict=True))

    def row(self, sql: str, parameters: Parameters = ()) -> Row | None:
        return next(iter(list(self.rows(sql, parameters))), None)

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        row = self.row(sql, parameters)
        return next(iter(row.values())) if row else None

    def write(self, sql: str, parameters: Parameters = ()) -> int:
        """Returns how many rows changed."""
        with self.transaction():
            return self.db.execute(sql, parameters).rowcount

    def insert(self, table: str, row: Mapping[str, Any], *, on_conflict: str = "ABORT") -> int | None:
        """The new row's id, or None if it was ignored. Table.insert() would inspect the schema on every call."""
        sql = f"INSERT OR {on_conflict} INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        with self.transaction():
            cursor = self.db.execute(sql, list(row.values()))
            return cursor.lastrowid if cursor.rowcount else None

    def add(self, table: str, row: Mapping[str, Any]) -> int:
        row_id = self.insert(table, row)
        assert row_id is not None
        return row_id

    def scrub(self, patience: float = 0.1) -> bool:
        """Empty the write-ahead log, which holds old copies of deleted text. False if a reader is in the way."""
        with self._writing, self._explained():
            self.db.execute(f"PRAGMA busy_timeout = {int(patience * 1000)}")
            try:
                return not self.db.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                self.db.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def rebuild(self) -> None:
        """Rewrite the file, so that no deleted byte is left in it."""
        with self._writing, self._explained():
            self.db.vacuum()
        if not self.scrub(_BUSY_SECONDS):
            raise StoreError(f"Another program is reading {self.path.name}, so old bytes remain; close it and repeat.")

    def verify(self) -> None:
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise StoreError(f"{self.path} is damaged; stop the bot, and put a copy from `grader backup` in its place.")
        with self.transaction():
            self.db.execute("DELETE FROM state WHERE 0")

    def back_up(self, target: Path) -> None:
        """One consistent snapshot, whoever is writing."""
        try:
            target.touch(0o600, exist_ok=False)
        except OSError as error:
            raise StoreError(f"Cannot create {target} ({error.strerror}); name a new file.") from None
        try:
            with self._explained():
                self.db.conn.execute("VACUUM INTO ?", [str(target)])
        except BaseException:
            target.unlink()
            raise

    def close(self) -> None:
        with self._writing:
            while self._connections:
                self._connections.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
