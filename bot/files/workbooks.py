"""Rows out of Excel and OpenDocument workbooks, and the guard that every zip file passes first."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from pathlib import Path
from typing import Any, BinaryIO

from bot.core.errors import InputError
from bot.files.delimited import NumberedRow
from bot.files.opening import refuse_zip_bomb

MAX_UNPACKED_WORKBOOK_BYTES = 500_000_000
_TELLING_FORMAT = re.compile(r'numFmtId="(?:[5-9]|10|42|44)"|formatCode="(?:00+"|[^"]*(?:[%$€£¥₹₩]|&#))')


def is_workbook(path: Path) -> bool:
    """Of a zip file."""
    with zipfile.ZipFile(path) as archive:
        return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    if isinstance(cell, datetime) and cell.time() == time.min:
        cell = cell.date()
    return str(cell).replace("\r\n", "\n").replace("\r", "\n")


def _shown(value: float, number_format: str) -> str | None:
    """Only where the format adds to what the number says."""
    if "%" in number_format and '%"' not in number_format:
        return f"{value * 100:g}%"
    if re.fullmatch("00+", number_format):
        return f"{value:0{len(number_format)}.0f}"
    # In "[$€-407]", the dollar sign only opens a currency and a language.
    if sign := re.search("[$€£¥₹₩]", number_format.replace("[$", "[")):
        return f"{sign[0]}{value:.2f}" if ".00" in number_format else f"{sign[0]}{_text(value)}"
    return None


def _formatted(stream: BinaryIO, sheet: str) -> Iterator[tuple[int, int, str]]:
    """A cell that shows 15% holds 0.15, and only openpyxl tells how a cell is shown. It reads XLSX alone."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(stream) as archive:
            # A second reading is slow, and most workbooks have no such format.
            if not _TELLING_FORMAT.search(archive.read("xl/styles.xml").decode()):
                return
        import openpyxl

        cells: Any = openpyxl.load_workbook(stream, read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        for cell in (cell for row in cells.iter_rows() for cell in row):
            if isinstance(cell.value, int | float) and (shown := _shown(cell.value, cell.number_format)):
                yield cell.row - 1, cell.column - 1, shown


def _rows(sheet: Any, stream: BinaryIO) -> list[NumberedRow]:
    rows = sheet.to_python(skip_empty_area=False)
    for y, x, shown in _formatted(stream, sheet.name):
        rows[y][x] = shown
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        # Downwards only: a title that is merged across the columns is still one cell.
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    return [(number, list(map(_text, row))) for number, row in enumerate(rows, 1)]


def read_sheets(stream: BinaryIO, name: str) -> dict[str, list[NumberedRow] | None]:
    """By name; a hidden sheet is None. A formula reads as its last value, and an error such as #N/A as empty."""
    import python_calamine as calamine

    try:
        if zipfile.is_zipfile(stream):
            with zipfile.ZipFile(stream) as archive:
                refuse_zip_bomb(archive, name, MAX_UNPACKED_WORKBOOK_BYTES)
        stream.seek(0)
        with calamine.load_workbook(stream) as book:
            return {
                sheet.name: _rows(book.get_sheet_by_name(sheet.name), stream)
                if sheet.visible == calamine.SheetVisibleEnum.Visible
                else None
                for sheet in book.sheets_metadata
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            }
    except (calamine.CalamineError, zipfile.BadZipFile, OSError) as error:
        raise InputError(
            f"{name} is damaged, has a password, or is no workbook ({error}); save it again as .xlsx or .csv."
        ) from None
