"""Rows out of XLSX, and the guard that every zip file passes first."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from typing import Any, BinaryIO

from bot.core.errors import InputError
from bot.files.delimited import NumberedRow

MAX_UNPACKED_WORKBOOK_BYTES = 500_000_000
_MOST_SHRINKAGE = 200
_SMALL_BYTES = 20_000_000


def refuse_bombs(archive: zipfile.ZipFile, name: str, max_bytes: int) -> None:
    """zipfile never reads past a member's declared size, so the declared sizes can be trusted."""
    unpacked = sum(member.file_size for member in archive.infolist())
    packed = sum(member.compress_size for member in archive.infolist())
    if unpacked > max_bytes or unpacked > max(_SMALL_BYTES, _MOST_SHRINKAGE * packed):
        raise InputError(
            f"{name} unpacks to {unpacked // 10**6:,} MB, over the limit of {max_bytes // 10**6:,} MB "
            f"or {_MOST_SHRINKAGE} times its size; split it."
        )


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    if isinstance(cell, datetime) and cell.time() == time.min:
        cell = cell.date()
    return "" if cell is None else unescape(str(cell)).replace("\r\n", "\n").replace("\r", "\n")


def _rows(sheet: Any, damaged: InputError) -> Iterator[NumberedRow]:
    # Many programs write a wrong size for the sheet.
    sheet.reset_dimensions()
    try:
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, list(map(_text, cells))
    except Exception:  # The XML and zip layers each raise their own kinds.
        raise damaged from None


@contextmanager
def open_sheets(stream: BinaryIO, name: str) -> Iterator[list[Iterator[NumberedRow]]]:
    """The visible sheets, streamed. A formula reads as its last value."""
    import openpyxl

    damaged = InputError(f"{name} is damaged, or is not an Excel workbook; save it again as .xlsx or .csv.")
    try:
        with zipfile.ZipFile(stream) as archive:
            refuse_bombs(archive, name, MAX_UNPACKED_WORKBOOK_BYTES)
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    except InputError:
        raise
    except Exception:
        raise damaged from None
    try:
        yield [_rows(sheet, damaged) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    finally:
        book.close()
