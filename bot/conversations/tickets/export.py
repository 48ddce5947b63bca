"""A whole export: its files are read to the end first, and its tickets then come one at a time."""

import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO, TextIO, cast

from pydantic import ValidationError

from bot.conversations.tickets import desk_json, tables
from bot.conversations.tickets.pieces import Comment, Participant, TicketPiece
from bot.conversations.tickets.times import Times
from bot.core.errors import InputError
from bot.files.encoding import Decoder
from bot.files.json_records import json_values
from bot.files.opening import refuse_zip_bomb, seekable
from bot.files.records import Record, read_records
from bot.files.slack_export import MAX_UNPACKED_BYTES
from bot.files.workbooks import is_workbook
from bot.store.ticket_spool import Spool

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_MOST_NAMED = 20
_NOTE_COLUMNS = {"public", "private", "kind"}


def _is_wanted(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not PurePosixPath(name).name.startswith((".", "~$"))


@contextmanager
def _files(location: str) -> Iterator[dict[str, Callable[[], IO[bytes]]] | None]:
    """Those in a folder or zip file, and None for anything else."""
    path = Path(location)
    if path.is_dir():
        yield {str(file): partial(io.FileIO, file) for file in sorted(path.rglob("*")) if _is_wanted(file.name)}
    elif path.is_file() and zipfile.is_zipfile(path) and not is_workbook(path):
        with zipfile.ZipFile(path) as archive:
            refuse_zip_bomb(archive, location, MAX_UNPACKED_BYTES)
            yield {name: partial(archive.open, name) for name in sorted(archive.namelist()) if _is_wanted(name)}
    else:
        yield None


def _objects(text: TextIO, name: str) -> Iterator[Record]:
    for line, value in json_values(text, name, desk_json.LISTS):
        for item in desk_json.unwrapped(value):
            is_usable = isinstance(item, dict | InputError)
            yield Record(line, item if is_usable else InputError("it is not a ticket."))  # type: ignore[arg-type]


def _merged(pieces: list[TicketPiece]) -> TicketPiece:
    """A later piece's fields win. Overlapping exports repeat comments, and each counts once."""
    if len(pieces) == 1:
        return pieces[0]
    fields: dict[str, Any] = {name: value for piece in pieces for name, value in piece if value}
    comments: dict[object, Comment] = {}
    repeats: Counter[object] = Counter()
    for number, piece in enumerate(pieces):
        for one in piece.comments:
            said = (one.time, one.text, one.author.id, one.author.name)
            # With no time, two rows of one file that say the same are two messages.
            repeats[batch := (said, piece.file if len(piece.comments) == 1 and not one.time else number)] += 1
            # A comment may have been redacted or made private since.
            comments[one.id or (said, repeats[batch])] = one
    time = next((piece.time for piece in pieces if piece.time), None)
    return TicketPiece.model_validate(fields | {"comments": list(comments.values()), "time": time})


class TicketExport:
    """`skipped` counts what is left out, by its cause."""

    def __init__(self, spool: Spool, decoder: Decoder, chosen: Mapping[str, str], times: Times) -> None:
        self._spool, self._decoder, self._columns, self.times = spool, decoder, tables.columns(chosen), times
        self.skipped: Counter[str] = Counter()
        self.highest_rating = 0.0
        self._has_tickets = self._has_messages = self.has_unmarked_rows = self.has_zero_rating = False
        self._files_read = 0

    def damaged(self, place: str, why: object) -> None:
        self.skipped["damaged tickets"] += 1
        if self.skipped["damaged tickets"] <= _MOST_NAMED:
            self._decoder.warn(f"{place} is left out: {str(why).rstrip('.')}.")

    def read(self, location: str) -> None:
        with _files(location) as files:
            if files is None:
                with seekable(location) as stream:
                    self._read_file(stream, location)
            for name, opened in (files or {}).items():
                try:
                    with opened() as member:
                        self._read_file(cast(BinaryIO, member), name)
                except (InputError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
                    self._decoder.warn(f"Not read: {error}" if isinstance(error, InputError) else f"{name} is damaged.")
        if not self._has_messages:
            found = "holds tickets without their messages" if self._has_tickets else "holds no tickets that can be read"
            slack = "" if files is None else " It is not a Slack export either: it has no channels.json."
            raise InputError(f"{location} {found}. {tables.WHICH_EXPORT}.{slack}")
        self.times.require_clear()

    def _read_file(self, stream: BinaryIO, name: str) -> None:
        ticket, count = "", 0
        self._files_read += 1
        try:
            for count, record in enumerate(read_records(stream, name, self._columns, self._decoder, _objects), 1):  # noqa: B007
                ticket = self._read_record(record, f"{name}, {record.place}", ticket)
        except InputError as error:
            if not count:
                raise
            # A download that was cut short.
            self.damaged("The rest of a file", error)

    def _read_record(self, record: Record, place: str, ticket_above: str) -> str:
        """Returns the ticket's id. A table may give that only in a ticket's first row."""
        fields, desk = record.fields, None
        if isinstance(fields, dict) and not record.from_table:
            if not (desk := desk_json.reader_for(fields)) and (listed := desk_json.listed_person(fields)):
                self._note(*listed)
                return ""
            fields = fields if desk else self._columns.renamed(fields)
            if not desk and "text" not in fields:
                self.skipped["records that are no tickets"] += 1
                return ""
        known = self._columns.renamed(record.original) if isinstance(fields, InputError) else fields
        ticket = str(known.get("ticket") or known.get("ticket_id") or known.get("id") or "").strip()
        if not (ticket or desk) and "ticket" in known and "transcript" not in known:
            ticket = ticket_above
        try:
            if isinstance(fields, InputError):
                raise fields
            piece = desk(fields) if desk else tables.row_piece(fields | {"ticket": ticket})
            self._keep(piece.model_copy(update={"file": str(self._files_read)}))
            self.has_unmarked_rows |= not desk and tables.is_a_message(fields) and not fields.keys() & _NOTE_COLUMNS
        except (InputError, ValueError, KeyError, TypeError, AttributeError) as error:
            is_explained = isinstance(error, InputError | ValueError) and not isinstance(error, ValidationError)
            why = str(error) if is_explained else "a field is missing, or is not what such an export has"
            if ticket and not desk:
                self._keep(TicketPiece(desk=tables.DESK, id=ticket, problem=f"{place}: {why}"))
            else:
                self.damaged(f"Ticket {ticket} ({place})" if ticket else place, why)
        return ticket

    def _note(self, desk: str, person: Participant | None, **evidence: bool) -> None:
        if person and person.id and (facts := person.model_dump(exclude_none=True) | evidence).keys() - {"id"}:
            self._spool.note(f"{desk}:{person.id}", {key: value for key, value in facts.items() if value})

    def _keep(self, piece: TicketPiece) -> None:
        self._has_tickets = True
        self._has_messages |= bool(piece.problem or any(comment.text for comment in piece.comments))
        self._note(piece.desk, piece.assignee, is_staff=True)
        for person in [piece.requester, *piece.others]:
            self._note(piece.desk, person)
        self.times.notice(piece.time)
        for comment in piece.comments:
            self.times.notice(comment.time)
            if comment.kind == "note" and comment.likely == "agent":
                self._note(piece.desk, comment.author, is_staff=True)
        if (piece.rating or "").replace(".", "", 1).isdecimal():
            self.highest_rating = max(self.highest_rating, float(piece.rating or 0))
            self.has_zero_rating |= not float(piece.rating or 0)
        self._spool.add(f"{piece.desk}:{piece.id}", piece.model_dump_json(exclude_defaults=True))

    def described(self, desk: str, person: Participant) -> Participant:
        """With what the rest of the export says of them."""
        facts = self._spool.facts(f"{desk}:{person.id}") if person.id else {}
        staff = {"kind": "agent"} if facts.pop("is_staff", None) else {}
        return Participant(**staff | facts | person.model_dump(exclude_none=True)) if facts else person

    def __iter__(self) -> Iterator[TicketPiece]:
        for pieces in self._spool.groups():
            ticket = _merged([TicketPiece.model_validate_json(piece) for piece in pieces])
            if ticket.problem:
                self.damaged(f"Ticket {ticket.id}", ticket.problem)
            elif ticket.is_deleted or not ticket.comments:
                self.skipped["deleted tickets" if ticket.is_deleted else "tickets without replies"] += 1
            else:
                yield ticket
