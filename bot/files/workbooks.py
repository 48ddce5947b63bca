"""Reading Excel and OpenDocument workbooks as rows of text."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from bot.core.errors import InputError
from bot.files.delimited import NumberedRow
from bot.files.opening import refuse_zip_bomb

MAX_UNPACKED_WORKBOOK_BYTES = 500_000_000
_MEANINGFUL_FORMAT = re.compile(r'numFmtId="(?:[5-9]|10|42|44)"|formatCode="(?:00+"|[^"]*(?:[%$€£¥₹₩]|&#))')


def is_workbook(path: Path) -> bool:
    """Tell whether a zip file is an Office or OpenDocument file, rather than an archive of other files."""
    with zipfile.ZipFile(path) as archive:
        return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    if isinstance(cell, datetime) and cell.time() == time.min:
        cell = cell.date()
    return str(cell).replace("\r\n", "\n").replace("\r", "\n")


def _format_number(value: float, number_format: str) -> str | None:
    """Return a number as its cell shows it, or None unless the format adds a percent sign, zeros or a currency."""
    if "%" in number_format and '%"' not in number_format:
        return f"{value * 100:g}%"
    if re.fullmatch("00+", number_format):
        return f"{value:0{len(number_format)}.0f}"
    # In "[$€-407]", the dollar sign only opens a currency and a language.
    if sign := re.search("[$€£¥₹₩]", number_format.replace("[$", "[")):
        return f"{sign[0]}{value:.2f}" if ".00" in number_format else f"{sign[0]}{_cell_text(value)}"
    return None


def _formatted_numbers(stream: BinaryIO, sheet: str) -> Iterator[tuple[int, int, str]]:
    """Yield the row, column and shown text of each number whose format adds to its meaning.

    A cell that shows 15% holds 0.15. Only openpyxl tells how a cell is shown, and it reads only XLSX.
    """
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(stream) as archive:
            # A second reading is slow, and most workbooks have no such format.
            if not _MEANINGFUL_FORMAT.search(archive.read("xl/styles.xml").decode()):
                return
        import openpyxl

        cells: Any = openpyxl.load_workbook(stream, read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        for cell in chain.from_iterable(cells.iter_rows()):
            if isinstance(cell.value, int | float) and (shown := _format_number(cell.value, cell.number_format)):
                yield cell.row - 1, cell.column - 1, shown


def _sheet_rows(sheet: Any, stream: BinaryIO) -> list[NumberedRow]:
    rows = sheet.to_python(skip_empty_area=False)
    for y, x, shown in _formatted_numbers(stream, sheet.name):
        rows[y][x] = shown
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        # A merged cell is copied downwards only, since a title that is merged across the columns is still one cell.
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    return [(number, list(map(_cell_text, row))) for number, row in enumerate(rows, 1)]


def read_sheets(stream: BinaryIO, name: str) -> dict[str, list[NumberedRow] | None]:
    """Return each sheet's rows by the sheet's name, with None for a hidden sheet.

    A formula reads as its last value, and an error such as #N/A as empty.
    """
    import python_calamine as calamine

    try:
        if zipfile.is_zipfile(stream):
            with zipfile.ZipFile(stream) as archive:
                refuse_zip_bomb(archive, name, MAX_UNPACKED_WORKBOOK_BYTES)
        stream.seek(0)
        with calamine.load_workbook(stream) as book:
            sheets: dict[str, list[NumberedRow] | None] = {}
            for sheet in book.sheets_metadata:
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                    is_visible = sheet.visible == calamine.SheetVisibleEnum.Visible
                    sheets[sheet.name] = _sheet_rows(book.get_sheet_by_name(sheet.name), stream) if is_visible else None
            return sheets
    except (calamine.CalamineError, zipfile.BadZipFile, OSError) as error:
        raise InputError(
            f"{name} is damaged, has a password, or is no workbook ({error}); save it again as .xlsx or .csv."
        ) from None
