"""PDF, whose headings, paragraphs and tables have to be told from where the words stand."""

import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import groupby, pairwise
from typing import Any

from bot.core.errors import InputError
from bot.core.text import CJK, counted
from bot.files.documents.outline import Document, Outline, plain_sections
from bot.files.documents.tables import Cell, Grid, table_lines

MAX_PAGES = 1000
_MARGIN = 0.12
_FOOT_OF_PAGE = 0.7
_BULLET = re.compile(r"[•◦▪●○■\uf000-\uf8ff*–-]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z]|[ivx]+)[.)]|\d+(?:\.\d+)+")


@dataclass
class _Line:
    """`parts` are its pieces between wide gaps, each with where it starts and ends."""

    parts: list[tuple[float, float, str]]
    top: float
    size: float
    is_bold: bool
    in_margin: bool

    @property
    def text(self) -> str:
        return re.sub(r"^(\d{1,2}) \| (?=[^|]*$)", r"\1 ", " | ".join(text for _, _, text in self.parts))


def _unhyphenated(text: str) -> str:
    """In an address, the hyphen belongs."""
    return re.sub(r"(?<![^\s(\"“])([^\W\d]*[a-z]{2})[-\u00ad\u2010]\n(?=[a-z]{2})(?!\S*(?:[@/]|\.\w))", r"\1", text)


def _unwrapped(text: str) -> str:
    text = _unhyphenated(text)
    return re.sub(rf"(?<=\w-)\n|(?<=[{CJK}，。、])\n(?=[{CJK}])", "", text).replace("\n", " ")


def _is_drawn(shape: dict[str, Any]) -> bool:
    """Word processors paint white boxes behind the text, which are no table's frame."""
    is_white = shape.get("non_stroking_color") in (1, (1,), (1, 1, 1))
    return shape["object_type"] != "rect" or shape["stroke"] or not is_white


def _is_bold(table: Any) -> bool:
    """Whether the first row is."""
    left, top, right, bottom = table.rows[0].bbox
    inside = [c for c in table.page.chars if left <= c["x0"] < right and top <= c["top"] < bottom and c["text"].strip()]
    return all("bold" in char["fontname"].lower() for char in inside)


def _ruled(table: Any) -> Grid:
    """Each place takes the cell whose frame covers it, so that a merged cell stands in all of its places."""
    cells: dict[tuple[float, ...], Cell] = {}
    for row, texts in zip(table.rows, table.extract(x_tolerance_ratio=0.15), strict=True):
        is_heading = not cells and _is_bold(table)
        cells |= {
            box: Cell(_unwrapped(text or ""), is_heading) for box, text in zip(row.cells, texts, strict=True) if box
        }
    lefts, tops = (sorted({box[side] for box, cell in cells.items() if cell.text}) for side in (0, 1))
    grid = [[Cell() for _ in lefts] for _ in tops]
    for (left, top, right, bottom), cell in cells.items():
        for y in (y for y, at in enumerate(tops) if top <= at < bottom - 1):
            grid[y] = [cell if left <= at < right - 1 else old for at, old in zip(lefts, grid[y], strict=True)]
    return grid


def _lines(page: Any, words: list[dict[str, Any]]) -> Iterator[_Line]:
    line: _Line | None = None
    for word in words:
        size, text = round(word["chars"][0]["size"], 1), word["text"]
        is_bold = "bold" in word["chars"][0]["fontname"].lower()
        if line and abs(word["top"] - line.top) < 0.6 * max(size, line.size) and word["x0"] > line.parts[-1][0]:
            left, right, before = line.parts[-1]
            if word["x0"] - right > 1.2 * line.size and not _BULLET.fullmatch(before):
                line.parts.append((word["x0"], word["x1"], text))
            else:
                is_raised = size < 0.85 * line.size and text[0].isdigit()
                joint = "^" if is_raised else " " if word["x0"] - right > 0.1 * size else ""
                line.parts[-1] = (left, word["x1"], before + joint + text)
            line.is_bold &= is_bold
            continue
        if line:
            yield line
        in_margin = not _MARGIN < word["top"] / page.height < 1 - _MARGIN
        line = _Line([(word["x0"], word["x1"], text)], word["top"], size, is_bold, in_margin)
    if line:
        yield line


class _Unfinished(list[list[Cell]]):
    """A table that reaches the foot of its page, and so may go on."""


def _page_items(page: Any) -> list[_Line | Grid]:
    """In the order that they were written, which keeps the columns of a page apart."""
    grids = {table.bbox: _ruled(table) for table in page.filter(_is_drawn).find_tables()}
    grids = {
        box: _Unfinished(grid) if box[3] > _FOOT_OF_PAGE * page.height else grid
        for box, grid in grids.items()
        if len(grid) > 1 and len(grid[0]) > 1
    }

    def frame(word: dict[str, Any]) -> Any:
        x, y = (word["x0"] + word["x1"]) / 2, (word["top"] + word["bottom"]) / 2
        return next((box for box in grids if box[0] <= x <= box[2] and box[1] <= y <= box[3]), None)

    words = page.extract_words(use_text_flow=True, x_tolerance_ratio=0.15, extra_attrs=["size"], return_chars=True)
    items: list[_Line | Grid] = []
    for box, group in groupby(words, frame):
        if box is None:
            items += _lines(page, list(group))
        elif not any(item is grids[box] for item in items):
            items.append(grids[box])
    return items


def _body_size(lines: list[_Line]) -> float:
    sizes = Counter(line.size for line in lines for _ in line.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def _joined(pages: Iterable[list[_Line | Grid]]) -> list[_Line | Grid]:
    """With a table that runs over pages made one."""
    items: list[_Line | Grid] = []
    for page in pages:
        last, first = items[-1] if items else None, page[0] if page else None
        if isinstance(last, _Unfinished) and isinstance(first, list) and len(last[0]) == len(first[0]):
            items[-1] = type(first)(last + first)
            del page[0]
        items += page
    return items


def _without_running_heads(pages: list[list[_Line | Grid]]) -> Iterator[_Line | Grid]:
    """What most pages repeat in their margins is kept once, at the start, and a page number not at all."""

    body = _body_size([item for page in pages for item in page if isinstance(item, _Line)])

    def mark(number: int, item: _Line | Grid) -> str | None:
        if isinstance(item, _Line) and item.in_margin and len(item.parts) <= 3:
            # "Tier 2" may well head the second page.
            if (item.size > 1.12 * body or item.is_bold) and not item.text.isdecimal():
                return item.text
            return re.sub(rf"(?<![\d/.,:$]){number}(?=$|\s|/\d+$)", "#", item.text, count=1)
        return None

    counts = Counter(mark(number, item) for number, page in enumerate(pages, 1) for item in page)
    running = {text for text, count in counts.items() if text and count >= max(2, len(pages) / 2)}
    yield from (
        item for page in pages[:1] for item in page if mark(1, item) in running and mark(1, item) == mark(0, item)
    )
    yield from _joined(
        [item for item in page if mark(number, item) not in running] for number, page in enumerate(pages, 1)
    )


def _unruled(lines: list[_Line]) -> Grid | None:
    """Lines whose pieces stand in columns. An empty cell leaves its column out."""
    columns = max(lines, key=lambda line: len(line.parts)).parts
    grid = [[Cell() for _ in columns] for _ in lines]
    for row, line in zip(grid, lines, strict=True):
        places = [
            max(range(len(columns)), key=lambda at: min(right, columns[at][1]) - max(left, columns[at][0]))
            for left, right, _ in line.parts
        ]
        if len(set(places)) < len(places):
            return None
        for at, (_, _, text) in zip(places, line.parts, strict=True):
            row[at] = Cell(text, line.is_bold and line is lines[0])
    return grid if len(lines) > 1 else None


def _blocks(items: list[_Line | Grid]) -> list[_Line | Grid]:
    """With tables that have no rules found."""
    blocks: list[_Line | Grid] = []
    for in_columns, group in groupby(items, lambda item: isinstance(item, _Line) and len(item.parts) > 1):
        run = list(group)
        grid = _unruled([item for item in run if isinstance(item, _Line)]) if in_columns else None
        blocks += [grid] if grid else run
    return blocks


def _goes_on(above: _Line, line: _Line, right_edge: float) -> bool:
    """Whether `line` is the rest of a paragraph that was wrapped."""
    if abs(above.size - line.size) > 0.5 or len(above.parts) + len(line.parts) > 2:
        return False
    if _BULLET.fullmatch(line.text.partition(" ")[0]) or line.top - above.top > 2.2 * line.size:
        return False
    is_full = above.parts[0][1] > right_edge - 6 * above.size
    is_open = not above.text.endswith((".", ":", "!", "?", "。"))
    return line.text[0].islower() or above.text.endswith(("-", ",")) or (is_open and is_full)


def _outline(blocks: list[_Line | Grid]) -> Outline:
    lines = [block for block in blocks if isinstance(block, _Line)]
    body = _body_size(lines)
    larger = sorted({line.size for line in lines if line.size > 1.12 * body}, reverse=True)
    right_edge = max((line.parts[-1][1] for line in lines), default=0)
    outline, text = Outline(), ""
    for block, below in pairwise([*blocks, None]):
        if isinstance(block, list):
            for row in table_lines(block):
                outline.paragraph(row)
        elif block:
            text += f"\n{block.text}" if text else block.text
            if isinstance(below, _Line) and _goes_on(block, below, right_edge):
                continue
            if block.size in larger:
                outline.heading(1 + larger.index(block.size), _unwrapped(text))
            else:
                outline.paragraph(_unwrapped(text))
            text = ""
    return outline


def _limited(pages: Any) -> Any:
    if len(pages) > MAX_PAGES:
        raise InputError(f"over the limit of {MAX_PAGES:,} pages")
    return pages


def _with_layout(data: bytes, warn: Callable[[str], None]) -> Document:
    import pdfplumber

    pages, scanned = [], 0
    with pdfplumber.open(io.BytesIO(data)) as pdf:
        for page in _limited(pdf.pages):
            pages.append(_page_items(page))
            scanned += bool(page.images) and not pages[-1]
            page.close()
        title = str(pdf.metadata.get("Title") or "")
    sections = _outline(_blocks(list(_without_running_heads(pages)))).sections()
    if any("(cid:" in paragraph for section in sections for paragraph in section.paragraphs):
        warn("has letters that its fonts do not name, which are stored as (cid:…)")
    if scanned and sections:
        warn(f"has {counted(scanned, 'page')} with only a picture, such as a scan, which could not be read")
    # The title in a file's properties is often that of its template, or of the program that printed it.
    return Document(sections, next((section.headings[0] for section in sections[:1] if section.headings), title))


def _text_alone(data: bytes, warn: Callable[[str], None]) -> Document:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    text = "\n\n".join(page.extract_text(extraction_mode="layout") for page in _limited(reader.pages))
    warn("was read line by line; for tables and columns, whoever runs the bot can install its `pdf` extra")
    lines = (re.sub(r" {3,}", " | ", line.strip()) for line in text.split("\n"))
    return Document(
        plain_sections(_unhyphenated("\n".join(lines))), str((reader.metadata and reader.metadata.title) or "")
    )


def read_pdf(data: bytes, warn: Callable[[str], None]) -> Document:
    """`warn` gets the rest of a sentence about the file."""
    for library in ("pdfminer", "pypdf"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        document = (_with_layout if find_spec("pdfplumber") else _text_alone)(data, warn)
    except InputError:
        raise
    except Exception:  # Both libraries let many kinds through on a damaged file.
        raise InputError("a damaged or password-protected PDF") from None
    if not document.sections:
        raise InputError("a PDF without text, such as a scan")
    return document
