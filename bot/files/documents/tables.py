"""Turning a table into lines in which each cell stands with its headings, so that a row can be quoted alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_LONGEST_ROW = 600
_LONGEST_COLUMN_NAME = 80
_MOST_HEADER_ROWS = 4


@dataclass(frozen=True, eq=False)
class Cell:
    """A cell of a table. A merged cell is the same object in each place that it covers."""

    text: str = ""
    is_heading: bool = False


Grid = list[list[Cell]]


def _texts(cells: list[Cell]) -> list[str]:
    return [cell.text for cell in dict.fromkeys(cells) if cell.text]


def _is_banner(row: list[Cell]) -> bool:
    """Tell whether a row is one cell across the whole table, which names the rows below it."""
    return len(row) > 1 and all(cell is row[0] for cell in row)


def _is_marked_header(row: list[Cell]) -> bool:
    # The corner above the row headings is often a plain cell.
    return any(cell.text for cell in row[1:]) and all(cell.is_heading or not cell.text for cell in row[1:])


def _is_unmarked_header(first: list[Cell], rest: Grid) -> bool:
    """Guess whether a first row of plain cells is a header.

    When in doubt it is not, since leaving rows as they are loses less than naming their cells wrongly.
    """

    def shape(cell: Cell) -> str:
        return re.sub(r"\d+(?:[.,]\d+)*", "0", cell.text)

    if not rest or any(len(cell.text) > _LONGEST_COLUMN_NAME for cell in first) or first[0].is_heading:
        return False
    if len(first) == 2:
        return "0" not in shape(first[1]) and len(rest) > 1 and all("0" in shape(row[1]) for row in rest)
    # Headings with numbers come as a series, such as "Up to 1 kg" and "Up to 5 kg".
    numbered = [shape(cell) for cell in first[1:] if "0" in shape(cell)]
    if 2 * len(numbered) >= len(first) - 1 and len(set(numbered)) == len(numbered):
        return False
    return not any(
        cell.text and cell is not below and shape(cell) == shape(below)
        for row in rest[:20]
        for cell, below in zip(first, row, strict=True)
    )


def _count_header_rows(rows: Grid, *, may_be_unmarked: bool) -> int:
    top = rows[: _MOST_HEADER_ROWS + 1]
    count = next((index for index, row in enumerate(top) if not _is_marked_header(row)), min(1, len(rows) - 1))
    if count == 0 and may_be_unmarked and _is_unmarked_header(rows[0], rows[1:]):
        count = 1
    # A heading across several columns has those columns' own headings in the row below it.
    if count == 1 and len(rows) > 2 and len(set(rows[0])) < len(rows[0]):
        is_wordy = not any(re.search(r"\d", cell.text) for cell in rows[1])
        if rows[1][0] is rows[0][0] or not rows[1][0].text or (not rows[0][0].text and is_wordy):
            return 2
    return count


def _split_at_headers(rows: Grid) -> Iterator[Grid]:
    """Split a table wherever a further header stands in the middle of it."""
    start = 0
    for index in range(2, len(rows) - 1):
        above, row, below = rows[index - 1 : index + 2]
        is_header = _is_marked_header(row) and not _is_banner(row) and len(_texts(row)) > 1
        if is_header and not (_is_marked_header(above) or _is_marked_header(below)):
            yield rows[start:index]
            start = index
    yield rows[start:]


def _row_lines(row: list[Cell], columns: list[str]) -> Iterator[str]:
    """Yield a row as one line of named cells or, if that is too long, as lines that each repeat its first cell."""
    if not columns:
        yield (": " if len(row) == 2 else " | ").join(_texts(row))
        return
    names: dict[Cell, dict[str, None]] = {}
    for column, cell in zip(columns, row, strict=True):
        names.setdefault(cell, {})[column] = None
    named = [(" and ".join(filter(None, name)).rstrip(":："), cell.text) for cell, name in names.items()]
    first, *rest = [f"{name}: {text or '–'}" if name else text for name, text in named if name or text]
    line = ", ".join([first, *rest])
    if len(line) <= _LONGEST_ROW or len(first) > _LONGEST_ROW / 3 or not rest:
        yield line
    else:
        yield from (f"{first}, {part}" for part in rest)


def _part_lines(rows: Grid, caption: str, *, may_be_unmarked: bool) -> Iterator[str]:
    plain = [row for row in rows if not _is_banner(row)]
    header = plain[: _count_header_rows(plain, may_be_unmarked=may_be_unmarked)] if plain else []
    columns = [" ".join(_texts(list(column))).replace("; ", " ") for column in zip(*header, strict=True)]
    banner = ""
    for row in rows:
        if _is_banner(row):
            yield row[0].text
            banner = row[0].text if len(row[0].text) <= _LONGEST_COLUMN_NAME else ""
        elif not any(_texts(row) == _texts(heading) for heading in header):
            yield from (" › ".join(filter(None, [caption, banner, line])) for line in _row_lines(row, columns))


def table_lines(grid: Grid, caption: str = "") -> Iterator[str]:
    """Yield a table's rows as lines of text, with the caption and each cell's column heading."""
    width = max(map(len, grid), default=0)
    rows = [row + [Cell() for _ in range(width - len(row))] for row in grid if _texts(row)]
    # Markdown demands a header, so a table without one has it blank.
    has_blank_header = bool(grid) and all(cell.is_heading and not cell.text for cell in grid[0])
    for part in _split_at_headers(rows):
        yield from _part_lines(part, caption, may_be_unmarked=not has_blank_header)
