"""What roles are decided by: who has written to whom, with no text, and reviewers' corrections."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from bot.core.errors import StoreError
from bot.store import privacy
from bot.store.database import Row, Store

Correction = Literal["staff", "unscored", "customer"]

# Only a person's latest contacts count, so that a role follows a change of job.
_LATEST = 100
_AT_A_TIME = 1000
# A click does not wait long to save a few contacts, whereas an import does wait to save many.
_PATIENCE = 0.1


class Contact(NamedTuple):
    """The writer wrote in the addressee's `thread` or, if that is empty, named them outside threads."""

    writer: str
    addressee: str
    thread: str
    # The directory showed the addressee as a guest, or as someone from another company.
    to_outsider: bool
    at: float


class Contacts:
    """The workspace's contacts. Unless it `saves`, what it learns lasts only as long as the process."""

    def __init__(self, store: Store, *, saves: bool) -> None:
        self.store = store
        # The channels whose history this process has learnt from.
        self.studied: set[str] = set()
        self._saves = saves
        self._unsaved: dict[str, set[Contact]] = defaultdict(set)
        self._lock = threading.Lock()

    def add(self, contacts: Collection[Contact]) -> list[Contact]:
        """Learn these, and return the new ones. What the database cannot take just now is kept in memory."""
        sql = "SELECT 1 FROM contacts WHERE (writer, addressee, thread) = (?, ?, ?) AND to_outsider >= ? AND at >= ?"
        unseen = (contact for contact in contacts if contact not in self._unsaved.get(contact.writer, ()))
        new = self._unerased([contact for contact in unseen if not self.store.value(sql, contact)])
        if self._saves:
            with suppress(StoreError):
                # In short transactions, so that requests are still acknowledged meanwhile.
                for start in range(0, len(new), _AT_A_TIME):
                    self._save(new[start : start + _AT_A_TIME])
                return new
        with self._lock:
            for contact in new:
                self._unsaved[contact.writer].add(contact)
                self._unsaved[contact.addressee].add(contact)
        return new

    def _save(self, contacts: list[Contact]) -> None:
        sql = """
            INSERT INTO contacts VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET to_outsider = max(to_outsider, excluded.to_outsider), at = max(at, excluded.at)
        """
        with self.store.transaction(_PATIENCE if len(contacts) < _LATEST else None):
            for contact in self._unerased(contacts):
                self.store.write(sql, contact)

    def _unerased(self, contacts: list[Contact]) -> list[Contact]:
        if not self.store.value("SELECT 1 FROM erased_people LIMIT 1"):
            return contacts
        return [
            contact
            for contact in contacts
            if not any(privacy.is_erased(self.store, who, contact.at) for who in (contact.writer, contact.addressee))
        ]

    def of(self, person: str) -> list[Contact]:
        """Return the latest contacts from and to a person."""
        latest = "SELECT * FROM (SELECT * FROM contacts WHERE {} = :person ORDER BY at DESC LIMIT :latest)"
        sql = " UNION ALL ".join(map(latest.format, ("writer", "addressee")))
        found = [Contact(**row) for row in self.store.rows(sql, {"person": person, "latest": _LATEST})]
        with self._lock:
            unsaved = list(self._unsaved.get(person, ()))
        found = sorted([*found, *self._unerased(unsaved)], key=lambda c: (c.at, c.to_outsider, c))
        return list({(c.writer, c.addressee, c.thread): c for c in found}.values())[-_LATEST:]

    def people(self) -> set[str]:
        rows = self.store.rows("SELECT writer FROM contacts UNION SELECT addressee FROM contacts")
        with self._lock:
            unsaved = list(self._unsaved)
        return {row["writer"] for row in rows} | set(filter(self.of, unsaved))


def contacts_naming(store: Store, person: str) -> Iterator[Row]:
    """Yield a person's stored contacts, without naming the other side."""
    sql = """
        SELECT iif(writer = :person, 'they wrote', 'written to them') AS direction, nullif(thread, '') AS thread,
               strftime('%Y-%m-%dT%H:%M:%SZ', at, 'unixepoch') AS at
        FROM contacts WHERE writer = :person OR addressee = :person ORDER BY at
    """
    return store.rows(sql, {"person": person})


def writers_since(store: Store, source: str, moment: float) -> list[str | None]:
    """Return who has written outside threads since then, with None for anyone whose name is not stored."""
    sql = "SELECT DISTINCT author FROM messages WHERE source = ? AND at >= ? AND message = conversation"
    return [row["author"] for row in store.rows(sql, [source, moment])]


def corrections(store: Store) -> dict[str, Correction]:
    return {row["person"]: row["role"] for row in store.rows("SELECT * FROM role_corrections")}


def correct(store: Store, person: str, role: str | None) -> None:
    """Set a person's role or, given None, leave it to the rules again."""
    if role:
        store.insert("role_corrections", {"person": person, "role": role}, on_conflict="REPLACE")
    else:
        store.write("DELETE FROM role_corrections WHERE person = ?", [person])
