"""Reading a help desk's export. Its files are read to the end first, and its tickets then come one at a time."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, TextIO, cast

from pydantic import ValidationError

from bot.core.errors import InputError
from bot.files.encoding import Decoder
from bot.files.json_records import json_values
from bot.files.opening import DAMAGE_ERRORS, export_files, seekable
from bot.files.records import RECORD_SUFFIXES, Record, read_records
from bot.files.workbooks import is_workbook
from bot.sources.tickets import desk_json, tables
from bot.sources.tickets.pieces import Comment, Participant, TicketPiece
from bot.sources.tickets.times import Times
from bot.store.ticket_spool import Spool

_MOST_DAMAGE_WARNINGS = 20
_NOTE_COLUMNS = {"public", "private", "kind"}


def _is_wanted(name: str) -> bool:
    return name.lower().endswith((*RECORD_SUFFIXES, ".txt")) and not PurePosixPath(name).name.startswith((".", "~$"))


def _json_records(text: TextIO, name: str) -> Iterator[Record]:
    for line, value in json_values(text, name, desk_json.LISTS):
        for item in desk_json.unwrapped(value):
            is_usable = isinstance(item, dict | InputError)
            yield Record(line, item if is_usable else InputError("it is not a ticket."))  # type: ignore[arg-type]


def _merged(pieces: list[TicketPiece]) -> TicketPiece:
    """Merge one ticket's pieces. A later piece's fields win, and a comment that exports repeat counts once."""
    if len(pieces) == 1:
        return pieces[0]
    fields: dict[str, Any] = {name: value for piece in pieces for name, value in piece if value}
    comments: dict[object, Comment] = {}
    repeats: Counter[object] = Counter()
    for number, piece in enumerate(pieces):
        for comment in piece.comments:
            content = (comment.time, comment.text, comment.author.id, comment.author.name)
            # With no time of day, two rows of one file that say the same are two messages.
            is_timed = ":" in (comment.time or "") or (comment.time or "").replace(".", "", 1).isdecimal()
            batch = piece.file if len(piece.comments) == 1 and not is_timed else number
            repeats[content, batch] += 1
            # The later copy wins, since a comment may have been redacted or made private.
            comments[comment.id or (content, repeats[content, batch])] = comment
    time = next((piece.time for piece in pieces if piece.time), None)
    return TicketPiece.model_validate(fields | {"comments": list(comments.values()), "time": time})


class TicketExport:
    """The tickets of an export. Call `read` for each file or folder, and then iterate.

    `chosen` maps keys to the columns that the operator named. `skipped` counts what is left out, by its cause.
    """

    def __init__(
        self, spool: Spool, decoder: Decoder, chosen: Mapping[str, str], times: Times, skipped: Counter[str]
    ) -> None:
        self._spool = spool
        self._decoder = decoder
        self._columns = tables.columns(chosen)
        self.times = times
        self.skipped = skipped
        self.highest_rating = 0.0
        self.has_zero_rating = False
        # Some table has no column that could mark a row as an internal note.
        self.has_unmarked_rows = False
        self._has_tickets = self._has_messages = False
        self._files_read = 0

    def note_damaged(self, place: str, why: object) -> None:
        """Count a ticket as damaged, and warn of the first few."""
        self.skipped["damaged tickets"] += 1
        if self.skipped["damaged tickets"] <= _MOST_DAMAGE_WARNINGS:
            self._decoder.warn(f"{place} is left out: {str(why).rstrip('.')}.")

    def read(self, location: str) -> None:
        """Read a file, a folder or a zip file. Raises InputError if no messages have been found."""
        path = Path(location)
        holds_files = path.is_dir() or (path.is_file() and zipfile.is_zipfile(path) and not is_workbook(path))
        if holds_files:
            self._read_files_inside(path)
        else:
            with seekable(location) as stream:
                self._read_file(stream, location)
        if not self._has_messages:
            fault = "holds tickets without their messages" if self._has_tickets else "holds no tickets that can be read"
            not_slack = " It is not a Slack export either: it has no channels.json." if holds_files else ""
            raise InputError(f"{location} {fault}. {tables.WHICH_EXPORT}.{not_slack}")
        self.times.require_clear()

    def _read_files_inside(self, path: Path) -> None:
        with export_files(path) as files:
            for member_name in filter(_is_wanted, files):
                name = str(path / member_name) if path.is_dir() else member_name
                try:
                    with files[member_name]() as member:
                        self._read_file(cast(BinaryIO, member), name)
                except (InputError, *DAMAGE_ERRORS) as error:
                    self._decoder.warn(f"Not read: {error}" if isinstance(error, InputError) else f"{name} is damaged.")

    def _read_file(self, stream: BinaryIO, name: str) -> None:
        ticket_id = ""
        has_records = False
        self._files_read += 1
        try:
            for record in read_records(stream, name, self._columns, self._decoder, _json_records):
                has_records = True
                ticket_id = self._read_record(record, f"{name}, {record.place}", ticket_id)
        except InputError as error:
            if not has_records:
                raise
            # The download may have been cut short.
            self.note_damaged("The rest of a file", error)

    def _read_record(self, record: Record, place: str, id_above: str) -> str:
        """Read one record and return its ticket's id, since a table may give that only in a ticket's first row."""
        fields = record.fields
        desk_reader = None
        if isinstance(fields, dict) and not record.from_table:
            desk_reader = desk_json.reader_for(fields)
            if not desk_reader:
                if listed := desk_json.listed_person(fields):
                    self._note_person(*listed)
                    return ""
                # JSON of no known help desk is read like a table's row.
                fields = self._columns.renamed(fields)
                if "text" not in fields:
                    self.skipped["records that are no tickets"] += 1
                    return ""
        cells = self._columns.renamed(record.original) if isinstance(fields, InputError) else fields
        ticket_id = str(cells.get("ticket") or cells.get("ticket_id") or cells.get("id") or "").strip()
        if not (ticket_id or desk_reader) and "ticket" in cells and "transcript" not in cells:
            ticket_id = id_above
        try:
            if isinstance(fields, InputError):
                raise fields
            piece = desk_reader(fields) if desk_reader else tables.row_piece(fields | {"ticket": ticket_id})
            self._add_piece(piece.model_copy(update={"file": str(self._files_read)}))
            if not desk_reader and tables.is_a_message(fields) and _NOTE_COLUMNS.isdisjoint(fields):
                self.has_unmarked_rows = True
        except (InputError, ValueError, KeyError, TypeError, AttributeError) as error:
            is_explained = isinstance(error, InputError | ValueError) and not isinstance(error, ValidationError)
            why = str(error) if is_explained else "a field is missing, or is not what such an export has"
            if ticket_id and not desk_reader:
                self._add_piece(TicketPiece(desk=tables.DESK, id=ticket_id, problem=f"{place}: {why}"))
            else:
                self.note_damaged(f"Ticket {ticket_id} ({place})" if ticket_id else place, why)
        return ticket_id

    def _note_person(self, desk: str, person: Participant | None, **evidence: bool) -> None:
        """Save what a record says of a person besides their id, for `with_known_facts`."""
        if not (person and person.id):
            return
        facts = person.model_dump(exclude_none=True) | evidence
        if facts.keys() - {"id"}:
            self._spool.note(f"{desk}:{person.id}", {key: value for key, value in facts.items() if value})

    def _add_piece(self, piece: TicketPiece) -> None:
        """Spool a piece, and note what it shows of the export's people, dates and scale of ratings."""
        self._has_tickets = True
        self._has_messages |= bool(piece.problem or piece.is_deleted or any(comment.text for comment in piece.comments))
        self._note_person(piece.desk, piece.assignee, is_staff=True)
        for person in [piece.requester, *piece.others]:
            self._note_person(piece.desk, person)
        self.times.notice(piece.time)
        for comment in piece.comments:
            self.times.notice(comment.time)
            if comment.kind == "note" and comment.likely == "agent":
                self._note_person(piece.desk, comment.author, is_staff=True)
        if (piece.rating or "").replace(".", "", 1).isdecimal():
            rating = float(piece.rating or 0)
            self.highest_rating = max(self.highest_rating, rating)
            self.has_zero_rating |= rating == 0
        self._spool.add(f"{piece.desk}:{piece.id}", piece.model_dump_json(exclude_defaults=True))

    def with_known_facts(self, desk: str, person: Participant) -> Participant:
        """Return the person with what the rest of the export says of them filled in."""
        facts = self._spool.facts(f"{desk}:{person.id}") if person.id else {}
        staff = {"kind": "agent"} if facts.pop("is_staff", None) else {}
        return Participant(**staff | facts | person.model_dump(exclude_none=True)) if facts else person

    def __iter__(self) -> Iterator[TicketPiece]:
        for pieces in self._spool.groups():
            ticket = _merged([TicketPiece.model_validate_json(piece) for piece in pieces])
            if ticket.problem:
                self.note_damaged(f"Ticket {ticket.id}", ticket.problem)
            elif ticket.is_deleted or not ticket.comments:
                self.skipped["deleted tickets" if ticket.is_deleted else "tickets without replies"] += 1
            if not ticket.problem and (ticket.comments or ticket.is_deleted):
                yield ticket
