"""Records out of any table or JSON file. The kind of file is told by its content, not its name."""

import codecs
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TextIO

from bot.core.errors import InputError
from bot.files.columns import Columns
from bot.files.delimited import SEPARATORS, NumberedRow, bounded_lines, declared_separator, delimited_rows
from bot.files.encoding import detect_encoding
from bot.files.json_records import json_values
from bot.files.workbooks import open_sheets

_ROWS_ABOVE_HEADER = 30
_UNDECODABLE = "\udcff"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
codecs.register_error("mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


@dataclass(frozen=True)
class Record:
    """`fields` are under our keys; `original` is the row as it stood, for writing it back."""

    line: int
    fields: dict[str, object] | InputError
    original: dict[str, object] = field(default_factory=dict)
    from_table: bool = False


@contextmanager
def seekable(file: str) -> Iterator[BinaryIO]:
    """`-` is standard input. A pipe is copied to an unnamed file, since input is read more than once."""
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if file == "-" else stack.enter_context(Path(file).open("rb"))
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from None
        if file == "-" or not stream.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            stream = copy
        yield stream


def read_records(stream: BinaryIO, name: str, columns: Columns) -> Iterator[Record]:
    """From the start of the stream. A bad row is a record with an error; a bad file raises InputError."""
    stream.seek(0)
    magic = stream.read(4)
    stream.seek(0)
    if magic == _OLD_EXCEL:
        raise InputError(f"{name} is an old or password-protected Excel file; save it as plain .xlsx or .csv.")
    if magic == b"PK\x03\x04":
        with open_sheets(stream, name) as sheets:
            yield from _table(sheets, name, columns)
        return
    text = io.TextIOWrapper(stream, encoding=detect_encoding(stream, name), errors="mark")
    try:
        start = text.read(4096)
        text.seek(0)
        is_json = re.match(r"\s*(?:(?:#|//|```).*\n\s*)*(?:\{|\[\s*[\[{\]])", start)
        if is_json or name.lower().endswith((".json", ".jsonl", ".ndjson")):
            yield from _objects(text, name, columns)
        else:
            yield from _delimited(text, name, columns)
    finally:
        if not stream.closed:
            text.detach()


def _objects(text: TextIO, name: str, columns: Columns) -> Iterator[Record]:
    for line, value in json_values(text, name):
        for item in _unwrapped(value, columns):
            try:
                if isinstance(item, InputError):
                    raise item
                if not isinstance(item, dict):
                    raise InputError(f"it should be an object with {' and '.join(columns.required)}.")
                yield Record(line, columns.renamed(item), item)
            except InputError as error:
                yield Record(line, error, item if isinstance(item, dict) else {})


def _unwrapped(value: object, columns: Columns) -> list[object]:
    """An export often wraps its list, as in {"articles": [...]}."""
    if isinstance(value, dict) and columns.required[0] not in value and not columns.recognised(list(value))[0]:
        for inner in value.values():
            first = inner[0] if isinstance(inner, list) and inner else None
            if isinstance(first, dict) and columns.recognised(list(first))[0] == len(columns.required):
                return list(inner)
    return [value]


def _delimited(text: TextIO, name: str, columns: Columns) -> Iterator[Record]:
    lines = bounded_lines(text)
    top = list(islice(lines, 3 * _ROWS_ABOVE_HEADER))
    declared = declared_separator(str(top[0])) if top else None
    if declared:
        top[0] = "\n"
    separators = [declared] if declared else SEPARATORS
    separator = max(separators, key=lambda mark: _header(list(delimited_rows(top, mark)), columns)[0])
    yield from _table([delimited_rows(chain(top, lines), separator)], name, columns)


def _header(top: list[NumberedRow], columns: Columns) -> tuple[tuple[int, int, int], int]:
    """How much the likeliest row looks like a header, and where it is. Failing names, it is the first widest row."""
    likeness = [
        (*columns.recognised(cells), sum(bool(cell.strip()) for cell in cells))
        if isinstance(cells, list)
        else (0, 0, 0)
        for _, cells in top
    ]
    known = max((like[:2] for like in likeness), default=(0, 0))
    at = next((at for at, like in enumerate(likeness) if like[:2] == known), 0)
    if known == (0, 0) and top:
        at = max(range(len(top)), key=lambda row: (min(likeness[row][2], 2), -row))
    return (likeness[at], at) if top else ((0, 0, 0), 0)


def _filled(rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    return (row for row in rows if isinstance(row[1], InputError) or any(cell.strip() for cell in row[1]))


def _table(sheets: list[Iterator[NumberedRow]], name: str, columns: Columns) -> Iterator[Record]:
    """The first sheet that has the required columns."""
    tops = [(list(islice(rows, _ROWS_ABOVE_HEADER)), rows) for rows in map(_filled, sheets)]
    top, rest = max(tops, key=lambda sheet: (_header(sheet[0], columns)[0][0], bool(sheet[0])), default=([], iter([])))
    if not top:
        return
    at = _header(top, columns)[1]
    header = top[at][1]
    try:
        if isinstance(header, InputError):
            raise header
        positions = columns.positions(header)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    names = _distinct(header)
    for line, cells in chain(top[at + 1 :], rest):
        if cells == header:
            continue  # Files that were joined end to end.
        if isinstance(cells, InputError):
            yield Record(line, cells)
            continue
        padded = cells + [""] * (len(header) - len(cells))
        original: dict[str, object] = {
            n: cell for n, cell, title in zip(names, padded, header, strict=False) if title or cell
        }
        fields: dict[str, object] | InputError = {key: padded[column] for key, column in positions.items()}
        if isinstance(fields, dict) and "id" in fields:
            # A column of whole numbers that went through a float.
            fields["id"] = re.sub(r"^(\d+)\.0$", r"\1", str(fields["id"]).strip())
        if any(cell.strip() for cell in cells[len(header) :]):
            fields = InputError("it has more cells than the header; put quotes around text that holds the separator.")
        elif any(_UNDECODABLE in cell for cell in cells):
            fields = InputError("it is in another text encoding than the rest of the file.")
        yield Record(line, fields, original, from_table=True)


def _distinct(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, title in enumerate(header, 1):
        name = title.strip() or f"column {number}"
        names[f"{name} {number}" if name in names else name] = None
    return list(names)
