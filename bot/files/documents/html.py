"""Reading HTML as a person would see it. Markdown and Word are converted to HTML and read here too."""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import product
from pathlib import PurePosixPath
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from bot.core.errors import InputError
from bot.files.documents.markup import attribute, from_typed, parse, remove
from bot.files.documents.outline import MINOR_HEADING, Outline, Section
from bot.files.documents.tables import Cell, Grid, table_lines
from bot.files.documents.visibility import drop_unseen, is_foldable

MAX_TABLE_CELLS = 100_000

_HEADINGS = {f"h{level}": level for level in range(1, 7)} | {"dt": MINOR_HEADING}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "ol", "p"),
    *("section", "summary", "table", "td", "th", "tr", "ul"),
}
_FORMATTING = {"b", "strong", "i", "em", "u", "mark", "font", "ins"}
_CALLOUTS = {"callout", "admonition", "alert", "note", "notice", "warning"}
_MARKS = dict.fromkeys(["check", "checkmark", "tick"], "✓") | dict.fromkeys(
    ["times", "xmark", "x", "cross", "ban"], "✗"
)
_ICON_CLASS = re.compile(r"\b(?:fa|bi|icon|glyphicon|lucide|octicon|mdi)-(?!solid|regular|fw|lg|sm)([\w-]+)")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))


class _Run(NamedTuple):
    """A piece of a line. A line of nothing but controls (buttons, pictures, links that navigate) is left out."""

    text: str
    is_control: bool


def _tidy(text: str) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.translate(_INVISIBLE).split("\n"))))


def _picture_text(node: LexborNode, *, in_cell: bool) -> str:
    """Return the text that stands for a picture or icon. Even with no name, a tick has to differ from a cross."""
    title = node.css_first("title")
    name = attribute(node, "alt", "aria-label", "title") or (title.text() if title else "")
    if name and (in_cell or not re.search(r"\.(?:png|jpe?g|gif|svg|webp)$", name)):
        return name
    icon = _ICON_CLASS.search(attribute(node, "class"))
    source = attribute(node, "src")
    file_name = "" if "data:" in source else PurePosixPath(source).stem
    name = icon[1] if icon else (attribute(node, "data-icon") or file_name)
    if not in_cell:
        marks = [_MARKS[part] for part in re.split(r"[-_]", name.lower())[:2] if part in _MARKS]
        return marks[0] if marks else ""
    if name:
        return f"[picture: {name[:40]}]"
    return "[picture]" if node.tag in ("img", "svg") else ""


def _int_attribute(node: LexborNode, name: str, default: int = 1) -> int:
    value = attribute(node, name)
    return int(value) if value.isdecimal() and len(value) < 9 else default


def _children(node: LexborNode, *tags: str) -> Iterator[LexborNode]:
    return (child for child in node.iter() if child.tag in tags)


def _is_bold(node: LexborNode) -> bool:
    """Tell whether all of an element's text is bold."""
    bold = node.css("b, strong, h2, h3, h4, [style*='weight:700'], [style*='weight: 700'], [style*=bold]")
    return "".join(node.text().split()) == "".join("".join(dict.fromkeys(part.text() for part in bold)).split())


def _needs_space(before: LexborNode, after: LexborNode, joint: str) -> bool:
    """Guess whether a style sheet sets two neighbours apart, as in <span>$5</span><span>30 days</span>.

    `joint` is the two characters that meet. An editor's formatting may split a word anywhere, so it gets no space.
    """
    is_edited = any(
        node.tag in _FORMATTING or re.match(r"c\d+\b|font-|color", attribute(node, "class", "style"))
        for node in (before, after)
    )
    return not is_edited and bool(re.fullmatch(r"\d[1-9]|[a-z\d][A-Z]", joint))


def _grid(table: LexborNode) -> Grid:
    """Lay a table's cells out in rows and columns, with a merged cell in every place that it covers."""
    rows = [row for group in _children(table, "thead", "tbody", "tfoot") for row in _children(group, "tr")]
    placed: list[dict[int, Cell]] = [{} for _ in rows]
    first_filled = next((index for index, row in enumerate(rows) if row.text().strip()), 0)
    count = 0
    for top, row in enumerate(rows):
        left = 0
        for node in _children(row, "td", "th"):
            while left in placed[top]:
                left += 1
            in_head = row.parent is not None and row.parent.tag == "thead"
            text = line_of(node, in_cell=True)
            cell = Cell(text, is_heading=node.tag == "th" or in_head or (top == first_filled and _is_bold(node)))
            down = range(top, min(len(rows), top + (_int_attribute(node, "rowspan") or len(rows))))
            across = range(left, left + min(100, _int_attribute(node, "colspan") or 1))
            count += len(down) * len(across)
            if count > MAX_TABLE_CELLS:
                raise InputError(f"a table over the limit of {MAX_TABLE_CELLS:,} cells")
            for y, x in product(down, across):
                placed[y].setdefault(x, cell)
    # `colspan="100"` is a way to say "all", so the table is only as wide as the place where a last cell starts.
    last_cells = [(row, row[max(row)]) for row in placed if row]
    width = max((min(x for x in row if row[x] is last) + 1 for row, last in last_cells), default=0)
    return [[row.get(x) or Cell() for x in range(width)] for row in placed]


def line_of(node: LexborNode, *, in_cell: bool = False) -> str:
    """Return all the text of a cell or heading, on one line."""
    reader = _Reader(in_cell=in_cell, is_flat=True)
    reader.read_children(node)
    text = "\n".join(line for section in reader.sections() for line in section.paragraphs)
    return (re.sub(r"(?<![.,:;!?。，：；])\n", "; ", text) if in_cell else text).replace("\n", " ")


class _Reader:
    """Walks through elements and builds an outline of their text. `sections_of` explains its options."""

    def __init__(self, *, in_cell: bool = False, is_flat: bool = False, links_navigate: bool = False) -> None:
        self._in_cell = in_cell
        self._is_flat = is_flat
        self._links_navigate = links_navigate
        self._outline = Outline()
        self._runs: list[_Run] = []
        self._item_number = ""

    def sections(self) -> list[Section]:
        self._end_paragraph()
        return self._outline.sections()

    def _end_paragraph(self) -> None:
        runs, self._runs = self._runs, []
        if not (text := _tidy("".join(run.text for run in runs))):
            return
        if self._is_flat or any(not run.is_control and re.search(r"\w|[✓-✘✅❌]", run.text) for run in runs):
            self._outline.paragraph(self._item_number + text)
        else:
            self._outline.pass_over()
        self._item_number = ""

    def read_children(self, node: LexborNode, *, is_control: bool = False) -> None:
        before = None
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._runs.append(_Run((child.text_content or "").replace("\n", " "), is_control))
            elif child.is_element_node:
                if before and before.is_element_node and self._runs:
                    joint = self._runs[-1].text[-1:] + child.text()[:1]
                    if _needs_space(before, child, joint):
                        self._runs.append(_Run(" ", is_control))
                self.read(child, is_control=is_control)
            before = child

    def read(self, node: LexborNode, *, is_control: bool = False) -> None:
        tag = node.tag or ""
        if tag == "br":
            self._runs.append(_Run("\n", is_control))
        elif tag in ("img", "svg") or (tag in ("i", "span") and not node.first_child):
            if name := _picture_text(node, in_cell=self._in_cell):
                self._runs.append(_Run(f" {name} " if self._in_cell else f"[{name}]", is_control=True))
        elif tag == "input" and attribute(node, "type") == "checkbox" and self._in_cell:
            self._runs.append(_Run("☑" if "checked" in node.attributes else "☐", is_control))
        elif tag == "a":
            self._read_link(node, is_control)
        elif tag in _BLOCKS or tag in _HEADINGS or tag == "pre" or attribute(node, "data-as") == "p":
            self._end_paragraph()
            self._read_block(node, tag, is_control)
            self._end_paragraph()
        else:
            is_raised = tag == "sup" or re.search(r"vertical-align: ?super", attribute(node, "style"))
            if is_raised and node.text().strip()[:1].isdigit():
                self._runs.append(_Run("^", is_control))
            is_button = tag == "button" and not is_foldable(node)
            self.read_children(node, is_control=is_control or is_button or attribute(node, "role") == "tab")

    def _read_link(self, node: LexborNode, is_control: bool) -> None:
        address, label = attribute(node, "href"), _tidy(node.text())
        if address.startswith("#") and label in ("", "#", "¶", "§", "↑", "↩", "↩︎", "🔗"):
            return
        opens_answer = attribute(node, "aria-expanded", "aria-controls", "data-toggle", "data-bs-toggle")
        navigates = address and not opens_answer and (address.startswith("#") or self._links_navigate)
        self.read_children(node, is_control=is_control or bool(navigates))
        if label and address.startswith("http") and address.partition("//")[2].rstrip("/") not in label:
            self._runs.append(_Run(f" ({address})", is_control=True))

    def _read_block(self, node: LexborNode, tag: str, is_control: bool) -> None:
        if tag in _HEADINGS and not self._is_flat:
            self._outline.heading(_HEADINGS[tag], line_of(node))
        elif tag == "pre":
            for line in node.css("br, div, .line"):
                line.insert_after("\n")
            self._outline.paragraph(re.sub(r"\n\s*\n", "\n", node.text().strip()))
        elif tag == "table" and _holds_data(node):
            caption = "".join(line_of(caption) for caption in _children(node, "caption"))
            for row in table_lines(_grid(node), caption):
                self._outline.paragraph(row)
        elif tag == "ol":
            for number, item in enumerate(_children(node, "li"), _int_attribute(node, "start")):
                item.attrs["data-number"] = f"{_int_attribute(item, 'value', number)}. "
            self.read_children(node, is_control=is_control)
        elif tag != "summary" or self._is_flat:
            if tag == "li":
                self._item_number = node.attributes.get("data-number") or ""
            label = " ".join([*attribute(node, "data-box").split(), *map(line_of, _children(node, "summary"))])
            is_callout = _CALLOUTS.intersection(attribute(node, "class", "role").split())
            is_box = (label or is_callout or tag in ("aside", "blockquote", "dl")) and not self._is_flat
            with self._outline.box(label) if is_box else nullcontext():
                self.read_children(node, is_control=is_control or attribute(node, "role") == "tab")
                self._end_paragraph()


def _holds_data(table: LexborNode) -> bool:
    """Tell a table of data from one that only lays out an email or an old page."""
    if any(_children(table, "thead")) or any(_children(table.css_first("tr") or table, "th")):
        return True
    is_frame = any(cell.css_first("table, h1, h2") and not _is_bold(cell) for cell in table.css("td"))
    return len(table.css("td")) > 1 and not is_frame and attribute(table, "role") != "presentation"


def sections_of(nodes: list[LexborNode], *, links_navigate: bool = False, is_flat: bool = False) -> list[Section]:
    """Read elements into sections.

    With `links_navigate`, a line that is only a link is taken for part of a menu and left out. With `is_flat`, every
    line is kept, and a heading is a line like any other.
    """
    reader = _Reader(links_navigate=links_navigate, is_flat=is_flat)
    try:
        for node in nodes:
            reader.read(node)
    except RecursionError:
        raise InputError("elements that are nested too deeply") from None
    return reader.sections()


def read_fragment(html: str) -> list[Section]:
    """Read an article's body that has no site around it, such as a help desk's API gives."""
    page = parse(html)
    drop_unseen(page)
    return sections_of(page.css("body"))


def title_of(html: str, sections: list[Section]) -> str:
    """Return the `h1` that opens the text or is its only one, or else any heading that all of the text stands under."""
    headings = parse(html).css("h1")
    if headings and (len(headings) == 1 or html.lstrip().startswith("<h1")):
        return line_of(headings[0])
    tops = {section.headings[:1] for section in sections}
    return "".join(tops.pop()) if len(tops) == 1 else ""


def text_of_fragment(html: str, leaving_out: str = "") -> str:
    """Return a message's HTML body as plain text, without what the CSS selector `leaving_out` matches."""
    page = parse(from_typed(html))
    remove(page.css(f":is({leaving_out})") if leaving_out else [])
    drop_unseen(page, is_article=False)
    return "\n".join(line for part in sections_of(page.css("body"), is_flat=True) for line in part.paragraphs)
