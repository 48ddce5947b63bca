"""Writing output files: replacing a file atomically, and writing a table as CSV or XLSX."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from bot.core.errors import InputError
from bot.core.text import shorten


@contextmanager
def atomic_write(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Open a stream whose content replaces `path` only once it is all on disk. A device or pipe is written as is."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    unfinished = path.with_name(f".{path.name}.unfinished")
    try:
        # A file left by a crash would keep its own permissions.
        unfinished.unlink(missing_ok=True)
        unfinished.touch(0o600 if private else 0o666)
        stream = unfinished.open("wb")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        with stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    # The new name is in the folder, which some file systems cannot open or sync.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


CellValue = str | float | bool | None

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_SHEET_ROWS = 1_048_576
_CELL_CHARS = 32_767


def _escape_formula(cell: CellValue) -> CellValue:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return cell if re.fullmatch(r"[+-]?[\d.,]+", cell) else f"'{cell}"
    return cell


def write_csv(stream: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[CellValue]]) -> None:
    # Without the byte-order mark, Excel reads Chinese as mojibake.
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace", newline="")
    try:
        writer = csv.writer(text)
        writer.writerow(map(_escape_formula, header))
        writer.writerows(map(_escape_formula, row) for row in rows)
    finally:
        text.detach()


def write_xlsx(stream: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[CellValue]]) -> None:
    """Write a table as an Excel workbook. Rows past Excel's limit continue in another sheet."""
    from xlsxwriter import Workbook

    with Workbook(stream, {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True}) as book:
        bold = book.add_format({"bold": True})
        line = _SHEET_ROWS
        remaining = iter(rows)
        # An empty table gets one empty row, so that it still has its header.
        for row in chain([next(remaining, ())], remaining):
            if line == _SHEET_ROWS:
                sheet = book.add_worksheet()
                line = 1
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, len(header), 18)
                for column, name in enumerate(header):
                    sheet.write_string(0, column, name, bold)
            for column, cell in enumerate(row):
                # write() would turn text into formulas and links.
                if isinstance(cell, str):
                    sheet.write_string(line, column, shorten(cell, _CELL_CHARS))
                elif cell is not None:
                    sheet.write(line, column, cell)
            line += 1


WRITERS = {"csv": write_csv, "xlsx": write_xlsx}
