"""Reading rows from CSV, TSV and Excel's Unicode text."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from bot.core.errors import InputError

MAX_LINE_CHARS = 2_000_000
SEPARATORS = (",", "\t", ";", "|", "，", "；")

Cells = list[str] | InputError
NumberedRow = tuple[int, Cells]


def bounded_lines(text: TextIO) -> Iterator[str | InputError]:
    """Yield each line, or an error in place of an overlong one, which is never held in memory.

    The code fence around a pasted file becomes blank lines.
    """
    fenced = None
    while line := text.readline(MAX_LINE_CHARS):
        line = line.removeprefix("\ufeff")
        if fenced is None:
            fenced = line.startswith("```")
        if fenced and line.startswith("```"):
            line = "\n"
        if len(line) < MAX_LINE_CHARS or line.endswith("\n"):
            yield line
            continue
        while (rest := text.readline(MAX_LINE_CHARS)) and not rest.endswith("\n"):
            pass
        yield InputError(f"the line is over the limit of {MAX_LINE_CHARS:,} characters.")


def declared_separator(first_line: str) -> str | None:
    """Return the separator that a first line such as Excel's `sep=;` declares."""
    declared = re.fullmatch(r'"?sep=(\\t|.)"?[,;\t]*\n?', first_line, re.IGNORECASE)
    return declared[1].replace("\\t", "\t") if declared and declared[1] != '"' else None


def _split_unquoted(line: str, separator: str) -> list[str] | None:
    """Split a line whose quotation marks are plain text, or return None if they do not pair up in each cell."""
    # Google Sheets quotes no cell of a TSV file.
    cells = line.rstrip("\n").split(separator)
    return None if any(cell.count('"') % 2 for cell in cells) else cells


def delimited_rows(lines: Iterable[str | InputError], separator: str) -> Iterator[NumberedRow]:
    """Yield each row's line number with its cells, or with an error in their place.

    A stray quotation mark spoils only its own line, since the lines that it swallowed are read again.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
    source = enumerate(lines, 1)
    to_reread: deque[tuple[int, str | InputError]] = deque()
    row_lines: list[tuple[int, str | InputError]] = []

    def feed(forgiving: bool) -> Iterator[str]:
        while numbered := (to_reread.popleft() if to_reread else next(source, None)):
            row_lines.append(numbered)
            line = numbered[1]
            if isinstance(line, InputError):
                raise line
            # Spaces around a quoted cell are common in files typed by hand, and csv allows only leading ones.
            yield re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) if forgiving else line

    def read_row(forgiving: bool) -> list[str] | None:
        to_reread.extendleft(reversed(row_lines))
        row_lines.clear()
        return next(csv.reader(feed(forgiving), delimiter=separator, skipinitialspace=True, strict=True), None)

    while True:
        row_lines.clear()
        cells: Cells | None
        try:
            try:
                cells = read_row(forgiving=False)
            except csv.Error:
                cells = read_row(forgiving=True)
        except (csv.Error, InputError) as error:
            to_reread.extendleft(reversed(list(islice(row_lines, 1, None))))
            unclosed = InputError('a quotation mark is not closed; inside a quoted cell, write it twice ("").')
            if isinstance(error, InputError):
                cells = error
            else:
                cells = _split_unquoted(str(row_lines[0][1]), separator) or unclosed
        if cells is None:
            return
        yield row_lines[0][0], cells
