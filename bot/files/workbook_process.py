"""The program that `workbooks.py` runs: a workbook on standard input, and its sheets as JSON on standard output.

Its argument is the bytes of memory that it may take. It imports nothing from `bot`, so that it starts quickly.
"""

import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from itertools import chain
from typing import Any, BinaryIO

import python_calamine as calamine

_MEANINGFUL_FORMAT = re.compile(r'numFmtId="(?:[5-9]|10|42|44)"|formatCode="(?:00+"|[^"]*(?:[%$€£¥₹₩]|&#))')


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
    try:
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
    except MemoryError:
        raise
    except Exception:  # Another format, or styles that openpyxl cannot read.
        return


def _sheet_rows(book: calamine.CalamineWorkbook, name: str, stream: BinaryIO) -> list[tuple[int, list[str]]]:
    try:
        sheet: Any = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # In ODS.
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False)
    for y, x, shown in _formatted_numbers(stream, name):
        rows[y][x] = shown
    for (top, left), (bottom, _) in merged:
        # A merged cell is copied downwards only, since a title that is merged across the columns is still one cell.
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    return [(number, list(map(_cell_text, row))) for number, row in enumerate(rows, 1) if row.count("") < len(row)]


def _sheets(stream: BinaryIO) -> dict[str, object]:
    with calamine.load_workbook(stream) as book:
        return {
            sheet.name: _sheet_rows(book, sheet.name, stream)
            if sheet.visible == calamine.SheetVisibleEnum.Visible
            else None
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Not every system has these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
    # openpyxl would import NumPy, which reserves memory for every core.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    try:
        sys.stdout.write(json.dumps(_sheets(io.BytesIO(sys.stdin.buffer.read()))))
    except calamine.CalamineError as error:
        if "Cell limit" in str(error):
            raise  # This is a lack of memory too, and no damage.
        sys.stdout.write(json.dumps(str(error)))
