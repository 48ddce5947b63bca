"""Reading records from any table or JSON file. The kind of file is told mainly by its content."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import BinaryIO, TextIO

from bot.core.errors import InputError
from bot.files.columns import Columns
from bot.files.delimited import SEPARATORS, Cells, NumberedRow, bounded_lines, declared_separator, delimited_rows
from bot.files.encoding import SAMPLE_BYTES, Decoder
from bot.files.json_records import json_values
from bot.files.workbooks import read_sheets

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
RECORD_SUFFIXES = (*_JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_ROWS_ABOVE_HEADER = 30
_UNDECODABLE = re.compile("[\udc80-\udcff]")
_OTHER_ENCODING = "it is in another text encoding than the rest of the file."
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Record:
    """One row of a table, or one JSON object.

    `fields` are under the keys of `Columns`. `original` is the row as it stood, for writing it back.
    """

    line: int
    fields: dict[str, object] | InputError
    original: dict[str, object] = field(default_factory=dict)
    from_table: bool = False
    sheet: str = ""

    @property
    def place(self) -> str:
        return f"line {self.line}" + (f" of the sheet {self.sheet}" if self.sheet else "")


def read_records(
    stream: BinaryIO,
    name: str,
    columns: Columns,
    decoder: Decoder,
    read_json: Callable[[TextIO, str], Iterator[Record]] | None = None,
) -> Iterator[Record]:
    """Yield a file's records, from the start of the stream.

    A bad row is a record with an error; a bad file raises InputError. `read_json` replaces the reader for JSON, where
    that holds more than plain rows.
    """
    stream.seek(0)
    if stream.read(4) in _WORKBOOK_STARTS:
        yield from _workbook_records(stream, name, columns, decoder)
        return
    stream.seek(0)
    encoding = decoder.encoding_of(stream.read(SAMPLE_BYTES + 1), name)
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape")
    try:
        start = text.read(4096)
        text.seek(0)
        is_json = re.match(r"\ufeff?\s*(?:(?:#|//|```).*\n\s*)*(?:\{|\[\s*[\[{\]])", start)
        if is_json or name.lower().endswith(_JSON_SUFFIXES):
            yield from read_json(text, name) if read_json else _json_records(text, name, columns)
        else:
            yield from _delimited_records(text, name, columns)
    except UnicodeError:
        raise InputError(f"{name} is not text, or not all in {encoding}; {decoder.remedy}.") from None
    finally:
        if not stream.closed:
            text.detach()


def _workbook_records(stream: BinaryIO, name: str, columns: Columns, decoder: Decoder) -> Iterator[Record]:
    """Yield the records of every sheet that has the required columns, and warn of the other sheets."""
    sheets = read_sheets(stream, name)
    filled = {sheet: rows for sheet, all_rows in sheets.items() if (rows := list(_filled_rows(all_rows or [])))}
    required_found = {sheet: _find_header(rows[:_ROWS_ABOVE_HEADER], columns)[0][0] for sheet, rows in filled.items()}
    usable = [sheet for sheet in filled if required_found[sheet] == len(columns.required)]
    # If no sheet is usable, reading the likeliest one raises an error that says what it lacks.
    for sheet in usable or sorted(filled, key=lambda sheet: -required_found[sheet])[:1]:
        label = sheet if len(usable) > 1 else ""
        records = _table_records(iter(filled[sheet]), f"{name}, sheet {sheet}" if label else name, columns)
        yield from (replace(record, sheet=label) for record in records)
    for sheet in sheets:
        is_hidden = sheets[sheet] is None
        if is_hidden or (sheet in filled and sheet not in usable):
            why = "it is hidden" if is_hidden else f"it has no columns for {' and '.join(columns.required)}"
            decoder.warn(f"The sheet {sheet} of {name} was not read: {why}.")


def _json_records(text: TextIO, name: str, columns: Columns) -> Iterator[Record]:
    for line, value in json_values(text, name):
        for item in _unwrap(value, columns):
            try:
                if isinstance(item, InputError):
                    raise item
                if not isinstance(item, dict):
                    raise InputError(f"it should be an object with {' and '.join(columns.required)}.")
                if any(isinstance(part, str) and _UNDECODABLE.search(part) for part in item.values()):
                    raise InputError(_OTHER_ENCODING)
                yield Record(line, columns.renamed(item), item)
            except InputError as error:
                yield Record(line, error, item if isinstance(item, dict) else {})


def _wrapped_items(value: object, columns: Columns) -> list[object]:
    """Return the items under a wrapper key at any depth, since Freshdesk keeps articles in folders in categories."""
    if isinstance(value, dict):
        if wrapper := next((key for key in columns.wrappers if isinstance(value.get(key), list | dict)), None):
            inherited = {key: value[key] for key in columns.inherited if key in value}
            items = value[wrapper] if isinstance(value[wrapper], list) else [value[wrapper]]
            return [inherited | item if isinstance(item, dict) else item for item in items]
        value = list(value.values())
    return [item for inner in value for item in _wrapped_items(inner, columns)] if isinstance(value, list) else []


def _unwrap(value: object, columns: Columns) -> list[object]:
    """Return the records in a JSON value: the value itself, or the list that it wraps, as in {"articles": [...]}."""
    if not isinstance(value, dict) or columns.required[0] in value:
        return [value]
    if wrapped := _wrapped_items(value, columns):
        return wrapped
    if not columns.count_recognised(list(value))[0]:
        for inner in value.values():
            first = inner[0] if isinstance(inner, list) and inner else None
            if isinstance(first, dict) and columns.count_recognised(list(first))[0] == len(columns.required):
                return list(inner)
    return [value]


def _delimited_records(text: TextIO, name: str, columns: Columns) -> Iterator[Record]:
    """Yield the records of a text table, split at its declared separator or else the one that gives the best header."""
    lines = bounded_lines(text)
    top = list(islice(lines, 3 * _ROWS_ABOVE_HEADER))
    declared = declared_separator(str(top[0])) if top else None
    if declared:
        top[0] = "\n"
    separators = [declared] if declared else SEPARATORS
    separator = max(separators, key=lambda mark: _find_header(list(delimited_rows(top, mark)), columns)[0])
    yield from _table_records(_filled_rows(delimited_rows(chain(top, lines), separator)), name, columns)


def _header_likeness(cells: Cells, columns: Columns) -> tuple[int, int, int]:
    """Count a row's required column names, all its recognised names, and its filled cells."""
    if isinstance(cells, InputError):
        return 0, 0, 0
    return *columns.count_recognised(cells), sum(bool(cell.strip()) for cell in cells)


def _find_header(top: list[NumberedRow], columns: Columns) -> tuple[tuple[int, int, int], int]:
    """Return the likeness and the index of the row that looks most like a header."""
    if not top:
        return (0, 0, 0), 0
    likeness = [_header_likeness(cells, columns) for _, cells in top]
    index = max(range(len(top)), key=lambda row: likeness[row][:2])
    if likeness[index][:2] == (0, 0):
        # No name is recognised, so take the first row with two filled cells or, failing that, with one.
        index = max(range(len(top)), key=lambda row: (min(likeness[row][2], 2), -row))
    return likeness[index], index


def _filled_rows(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    return (row for row in rows if isinstance(row[1], InputError) or any(cell.strip() for cell in row[1]))


def _table_records(rest: Iterator[NumberedRow], name: str, columns: Columns) -> Iterator[Record]:
    """Find the header among the first rows, and yield a record for each row below it."""
    top = list(islice(rest, _ROWS_ABOVE_HEADER))
    if not top:
        return
    header_index = _find_header(top, columns)[1]
    header = top[header_index][1]
    if isinstance(header, InputError):
        raise InputError(f"{name}: {header}")
    positions = columns.positions(header, name)
    names = _distinct_names(header)
    for line, cells in chain(top[header_index + 1 :], rest):
        if cells == header:
            continue  # Files that were joined end to end repeat their header.
        if isinstance(cells, InputError):
            yield Record(line, cells)
            continue
        padded = cells + [""] * (len(header) - len(cells))
        original: dict[str, object] = {
            column_name: cell for column_name, cell, title in zip(names, padded, header, strict=False) if title or cell
        }
        fields: dict[str, object] | InputError = {key: padded[column] for key, column in positions.items()}
        if isinstance(fields, dict) and "id" in fields:
            # Whole numbers that went through a float end in ".0".
            fields["id"] = re.sub(r"^(\d+)\.0$", r"\1", str(fields["id"]).strip())
        if any(cell.strip() for cell in cells[len(header) :]):
            fields = InputError("it has more cells than the header; put quotes around text that holds the separator.")
        elif any(map(_UNDECODABLE.search, cells)):
            fields = InputError(_OTHER_ENCODING)
        yield Record(line, fields, original, from_table=True)


def _distinct_names(header: list[str]) -> list[str]:
    """Give each column a name of its own, adding the column's number where its title is blank or repeated."""
    names: dict[str, None] = {}
    for number, title in enumerate(header, 1):
        name = title.strip() or f"column {number}"
        names[f"{name} {number}" if name in names else name] = None
    return list(names)
