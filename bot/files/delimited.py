"""Rows out of CSV, TSV and Excel's Unicode text."""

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
    """An overlong line is passed over without being held in memory. So is the code fence around a pasted file."""
    fenced = None
    while line := text.readline(MAX_LINE_CHARS):
        line = line.removeprefix("\ufeff")
        fenced = line.startswith("```") if fenced is None else fenced
        if fenced and line.startswith("```"):
            line = "\n"
        if len(line) < MAX_LINE_CHARS or line.endswith("\n"):
            yield line
            continue
        while (rest := text.readline(MAX_LINE_CHARS)) and not rest.endswith("\n"):
            pass
        yield InputError(f"the line is over the limit of {MAX_LINE_CHARS:,} characters.")


def declared_separator(first_line: str) -> str | None:
    """Excel's `sep=;`."""
    declared = re.fullmatch(r'"?sep=(\\t|.)"?[,;\t]*\n?', first_line, re.IGNORECASE)
    return declared[1].replace("\\t", "\t") if declared and declared[1] != '"' else None


def _unquoted(line: str, separator: str) -> list[str] | None:
    """Google Sheets quotes no cell of a TSV file, so quotation marks that pair up within a cell are its text."""
    cells = line.rstrip("\n").split(separator)
    return None if any(cell.count('"') % 2 for cell in cells) else cells


def delimited_rows(lines: Iterable[str | InputError], separator: str) -> Iterator[NumberedRow]:
    """A stray quotation mark spoils only its own line: the lines that it swallowed are read again."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
    source = enumerate(lines, 1)
    again: deque[tuple[int, str | InputError]] = deque()
    taken: list[tuple[int, str | InputError]] = []

    def feed(forgiving: bool) -> Iterator[str]:
        while numbered := (again.popleft() if again else next(source, None)):
            taken.append(numbered)
            if isinstance(line := numbered[1], InputError):
                raise line
            # Spaces around a quoted cell are common in files typed by hand, and csv allows only leading ones.
            yield re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) if forgiving else line

    def read(forgiving: bool) -> list[str] | None:
        again.extendleft(reversed(taken))
        taken.clear()
        return next(csv.reader(feed(forgiving), delimiter=separator, skipinitialspace=True, strict=True), None)

    while True:
        taken.clear()
        cells: Cells | None
        try:
            try:
                cells = read(forgiving=False)
            except csv.Error:
                cells = read(forgiving=True)
        except (csv.Error, InputError) as error:
            again.extendleft(reversed(list(islice(taken, 1, None))))
            unclosed = InputError('a quotation mark is not closed; inside a quoted cell, write it twice ("").')
            cells = error if isinstance(error, InputError) else _unquoted(str(taken[0][1]), separator) or unclosed
        if cells is None:
            return
        yield taken[0][0], cells
