"""Reading PDF files, whose headings, paragraphs and tables have to be inferred from where the words stand."""

import io
import logging
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import pdfplumber

from bot.core.errors import InputError
from bot.core.text import CJK, counted
from bot.files.documents.outline import Document, Outline
from bot.files.documents.tables import Cell, Grid, table_lines

MAX_PAGES = 1000
_MARGIN = 0.12
_FOOT_OF_PAGE = 0.7
_BULLET = re.compile(r"[•◦▪●○■\uf000-\uf8ff*–-]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z]|[ivx]+)[.)]|\d+(?:\.\d+)+")


@dataclass
class _Line:
    """A line of text on a page. `parts` are its pieces between wide gaps, each as (left, right, text)."""

    parts: list[tuple[float, float, str]]
    top: float
    size: float
    is_bold: bool
    in_margin: bool

    @property
    def text(self) -> str:
        return re.sub(r"^(\d{1,2}) \| (?=[^|]*$)", r"\1 ", " | ".join(text for _, _, text in self.parts))


def _unwrapped(text: str) -> str:
    """Join a paragraph's lines, and the words that were hyphenated at their ends. An address keeps its hyphen."""
    text = re.sub(r"(?<![^\s(\"“])([^\W\d]*[a-z]{2})[-\u00ad\u2010]\n(?=[a-z]{2})(?!\S*(?:[@/]|\.\w))", r"\1", text)
    return re.sub(rf"(?<=\w-)\n|(?<=[{CJK}，。、])\n(?=[{CJK}])", "", text).replace("\n", " ")


def _is_visible(shape: dict[str, Any]) -> bool:
    """Tell whether a shape shows. Word processors paint white boxes behind the text, which are not a table's frame."""
    is_white = shape.get("non_stroking_color") in (1, (1,), (1, 1, 1))
    return shape["object_type"] != "rect" or shape["stroke"] or not is_white


def _has_bold_first_row(table: Any) -> bool:
    left, top, right, bottom = table.rows[0].bbox
    inside = [c for c in table.page.chars if left <= c["x0"] < right and top <= c["top"] < bottom and c["text"].strip()]
    return all("bold" in char["fontname"].lower() for char in inside)


def _ruled_grid(table: Any) -> Grid:
    """Return the cells of a table that has rules, with a merged cell in every place that its frame covers."""
    cells: dict[tuple[float, ...], Cell] = {}
    for row, texts in zip(table.rows, table.extract(x_tolerance_ratio=0.15), strict=True):
        is_heading = not cells and _has_bold_first_row(table)
        cells |= {
            box: Cell(_unwrapped(text or ""), is_heading) for box, text in zip(row.cells, texts, strict=True) if box
        }
    lefts, tops = (sorted({box[side] for box, cell in cells.items() if cell.text}) for side in (0, 1))
    grid = [[Cell() for _ in lefts] for _ in tops]
    for (left, top, right, bottom), cell in cells.items():
        for row_index, y in enumerate(tops):
            if top <= y < bottom - 1:
                old_row = zip(lefts, grid[row_index], strict=True)
                grid[row_index] = [cell if left <= x < right - 1 else old for x, old in old_row]
    return grid


def _lines(page: Any, words: list[dict[str, Any]]) -> Iterator[_Line]:
    """Group words into lines, starting a new part of a line at each wide gap."""
    line: _Line | None = None
    for word in words:
        size = round(word["chars"][0]["size"], 1)
        text = word["text"]
        is_bold = "bold" in word["chars"][0]["fontname"].lower()
        if line and abs(word["top"] - line.top) < 0.6 * max(size, line.size) and word["x0"] > line.parts[-1][0]:
            left, right, before = line.parts[-1]
            if word["x0"] - right > 1.2 * line.size and not _BULLET.fullmatch(before):
                line.parts.append((word["x0"], word["x1"], text))
            elif size < 0.85 * line.size and text[0].isdigit():
                # A small digit is an exponent or a footnote's mark.
                line.parts[-1] = (left, word["x1"], f"{before}^{text}")
            else:
                joint = " " if word["x0"] - right > 0.1 * size else ""
                line.parts[-1] = (left, word["x1"], before + joint + text)
            line.is_bold = line.is_bold and is_bold
            continue
        if line:
            yield line
        in_margin = not _MARGIN < word["top"] / page.height < 1 - _MARGIN
        line = _Line([(word["x0"], word["x1"], text)], word["top"], size, is_bold, in_margin)
    if line:
        yield line


class _UnfinishedTable(list[list[Cell]]):
    """A table that reaches the foot of its page, and so may continue on the next."""


def _page_items(page: Any) -> list[_Line | Grid]:
    """Return a page's lines and ruled tables in the order that they were written, which keeps its columns apart."""
    grids = {table.bbox: _ruled_grid(table) for table in page.filter(_is_visible).find_tables()}
    grids = {
        box: _UnfinishedTable(grid) if box[3] > _FOOT_OF_PAGE * page.height else grid
        for box, grid in grids.items()
        if len(grid) > 1 and len(grid[0]) > 1
    }

    def table_around(word: dict[str, Any]) -> Any:
        x, y = (word["x0"] + word["x1"]) / 2, (word["top"] + word["bottom"]) / 2
        return next((box for box in grids if box[0] <= x <= box[2] and box[1] <= y <= box[3]), None)

    words = page.extract_words(use_text_flow=True, x_tolerance_ratio=0.15, extra_attrs=["size"], return_chars=True)
    items: list[_Line | Grid] = []
    for box, group in groupby(words, table_around):
        if box is None:
            items += _lines(page, list(group))
        elif not any(item is grids[box] for item in items):
            items.append(grids[box])
    return items


def _body_size(lines: list[_Line]) -> float:
    """Return the font size that most of the text is set in."""
    return statistics.mode([line.size for line in lines for _ in line.text] or [0])


def _join_tables_across_pages(pages: Iterable[list[_Line | Grid]]) -> list[_Line | Grid]:
    """Return the items of all the pages in one list, with a table that runs over several pages made one."""
    items: list[_Line | Grid] = []
    for page in pages:
        last = items[-1] if items else None
        first = page[0] if page else None
        if isinstance(last, _UnfinishedTable) and isinstance(first, list) and len(last[0]) == len(first[0]):
            # The joined table is unfinished only if its latest part is.
            items[-1] = type(first)(last + first)
            del page[0]
        items += page
    return items


def _without_running_heads(pages: list[list[_Line | Grid]]) -> Iterator[list[_Line | Grid]]:
    """Yield each page without the lines that most pages repeat in their margins.

    The first page's running heads come once at the start, as a page of their own, unless they hold the page number.
    """
    body_size = _body_size([item for page in pages for item in page if isinstance(item, _Line)])

    def margin_text(number: int, item: _Line | Grid) -> str | None:
        """Return the text of a line in the margin, with "#" in place of the page's number."""
        if isinstance(item, _Line) and item.in_margin and len(item.parts) <= 3:
            # A heading keeps its number, since "Tier 2" may well head the second page.
            if (item.size > 1.12 * body_size or item.is_bold) and not item.text.isdecimal():
                return item.text
            return re.sub(rf"(?<![\d/.,:$]){number}(?=$|\s|/\d+$)", "#", item.text, count=1)
        return None

    counts = Counter(margin_text(number, item) for number, page in enumerate(pages, 1) for item in page)
    running = {text for text, count in counts.items() if text and count >= max(2, len(pages) / 2)}
    if pages:
        heads = [item for item in pages[0] if margin_text(1, item) in running]
        # A line that holds the page number reads differently when it is taken for another page's.
        yield [item for item in heads if margin_text(1, item) == margin_text(0, item)]
    for number, page in enumerate(pages, 1):
        yield [item for item in page if margin_text(number, item) not in running]


def _unruled_grid(lines: list[_Line]) -> Grid | None:
    """Return lines as a table if their parts stand in columns, or else None. A line has no part for an empty cell."""
    columns = max(lines, key=lambda line: len(line.parts)).parts
    grid = [[Cell() for _ in columns] for _ in lines]
    for row, line in zip(grid, lines, strict=True):
        places = [
            max(range(len(columns)), key=lambda index: min(right, columns[index][1]) - max(left, columns[index][0]))
            for left, right, _ in line.parts
        ]
        if len(set(places)) < len(places):
            return None
        for index, (_, _, text) in zip(places, line.parts, strict=True):
            row[index] = Cell(text, line.is_bold and line is lines[0])
    return grid if len(lines) > 1 else None


def _find_unruled_tables(items: list[_Line | Grid]) -> list[_Line | Grid]:
    """Replace each run of lines that stand in columns with a table."""
    blocks: list[_Line | Grid] = []
    for in_columns, group in groupby(items, lambda item: isinstance(item, _Line) and len(item.parts) > 1):
        run = list(group)
        grid = _unruled_grid([item for item in run if isinstance(item, _Line)]) if in_columns else None
        blocks += [grid] if grid else run
    return blocks


def _continues_paragraph(above: _Line, line: _Line, right_edge: float) -> bool:
    """Tell whether `line` is the rest of a paragraph that was wrapped."""
    if abs(above.size - line.size) > 0.5 or len(above.parts) + len(line.parts) > 2:
        return False
    if _BULLET.fullmatch(line.text.partition(" ")[0]) or line.top - above.top > 2.2 * line.size:
        return False
    is_full = above.parts[0][1] > right_edge - 6 * above.size
    is_open = not above.text.endswith((".", ":", "!", "?", "。"))
    return line.text[0].islower() or above.text.endswith(("-", ",")) or (is_open and is_full)


def _outline(blocks: list[_Line | Grid]) -> Outline:
    """Build an outline in which wrapped lines are joined, and text larger than the body is a heading."""
    lines = [block for block in blocks if isinstance(block, _Line)]
    body_size = _body_size(lines)
    heading_sizes = sorted({line.size for line in lines if line.size > 1.12 * body_size}, reverse=True)
    right_edge = max((line.parts[-1][1] for line in lines), default=0)
    outline = Outline()
    text = ""
    for block, below in pairwise([*blocks, None]):
        if isinstance(block, list):
            for row in table_lines(block):
                outline.paragraph(row)
        elif block:
            text += f"\n{block.text}" if text else block.text
            if isinstance(below, _Line) and _continues_paragraph(block, below, right_edge):
                continue
            if block.size in heading_sizes:
                outline.heading(1 + heading_sizes.index(block.size), _unwrapped(text))
            else:
                outline.paragraph(_unwrapped(text))
            text = ""
    return outline


def read_pdf(data: bytes, warn: Callable[[str], None]) -> Document:
    """Read a PDF file. `warn` gets the rest of a sentence that starts with the file's name."""
    logging.getLogger("pdfminer").setLevel(logging.CRITICAL)
    pages, scanned = [], 0
    try:
        with pdfplumber.open(io.BytesIO(data)) as pdf:
            count, title = len(pdf.pages), str(pdf.metadata.get("Title") or "")
            for page in pdf.pages if count <= MAX_PAGES else []:
                pages.append(_page_items(page))
                scanned += bool(page.images and not pages[-1])
                page.close()
        items = _join_tables_across_pages(_without_running_heads(pages))
        sections = _outline(_find_unruled_tables(items)).sections()
    except Exception:  # pdfminer raises many kinds of error on a damaged file.
        raise InputError("a damaged or password-protected PDF") from None
    if count > MAX_PAGES:
        raise InputError(f"over the limit of {MAX_PAGES:,} pages")
    if not sections:
        raise InputError("a PDF without text, such as a scan")
    if any("(cid:" in paragraph for section in sections for paragraph in section.paragraphs):
        warn("has letters that its fonts do not name, which are stored as (cid:…)")
    if scanned:
        warn(f"has {counted(scanned, 'page')} with only a picture, such as a scan, which could not be read")
    # The title in a file's properties is often that of its template, or of the program that printed it.
    return Document(sections, next(iter(sections[0].headings), title))
