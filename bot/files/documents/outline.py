"""The outline that every reader produces: paragraphs, each under the headings that it belongs to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bot.core.text import CJK

_LONGEST_HEADING = 120
# A level below that of every real heading.
MINOR_HEADING = 7


@dataclass(frozen=True)
class Section:
    """Consecutive paragraphs, with the headings that they stand under, outermost first."""

    headings: tuple[str, ...]
    paragraphs: list[str]


@dataclass(frozen=True)
class Document:
    """The content of one file or page. `withheld` says why customers may not read it, such as "a draft"."""

    sections: list[Section] = field(default_factory=list)
    title: str = ""
    url: str | None = None
    withheld: str = ""


@dataclass
class _Heading:
    level: int
    text: str
    has_text: bool = False


class Outline:
    """Builds sections from the headings and paragraphs that it is given in reading order."""

    def __init__(self) -> None:
        self._sections: list[Section] = []
        self._open: list[_Heading] = []
        # How many of the open headings are outside the current box, and so cannot be closed from inside it.
        self._floor = 0

    def heading(self, level: int, text: str) -> None:
        if not text:
            return
        self._close(level)
        is_sentence = text.endswith((".", "!", "。", "！"))
        # A long heading or a sentence is kept as text, since it may be quoted and a passage's title is cut short.
        if len(text) > _LONGEST_HEADING or is_sentence:
            self.paragraph(text)
        if len(text) <= _LONGEST_HEADING:
            self._open.append(_Heading(level, text, has_text=is_sentence))

    def paragraph(self, text: str) -> None:
        headings = tuple(heading.text for heading in self._open)
        if not self._sections or self._sections[-1].headings != headings:
            self._sections.append(Section(headings, []))
        self._sections[-1].paragraphs.append(text)
        self.pass_over()

    def pass_over(self) -> None:
        """Note that something stood under the open headings, so that they are not kept as paragraphs themselves."""
        for heading in self._open:
            heading.has_text = True

    @contextmanager
    def box(self, label: str) -> Iterator[None]:
        """Enclose a tab, callout or folded answer, whose label and headings apply only until it ends."""
        outer = self._floor
        self._floor = len(self._open)
        self.heading(0, label)
        yield
        self._close(0)
        self._floor = outer

    def _close(self, level: int) -> None:
        """Close the headings of this level or deeper. One with nothing under it becomes a paragraph."""
        while len(self._open) > self._floor and self._open[-1].level >= level:
            heading = self._open.pop()
            if not heading.has_text:
                self.paragraph(heading.text)

    def sections(self) -> list[Section]:
        self._close(0)
        return self._sections


def plain_sections(text: str) -> list[Section]:
    """Read text that has no markup as one section. A line that continues in lower case joins the one before."""
    unwrapped = re.sub(
        rf"(?<=[\w,]) ?\n(?=[a-z])|(?<=[a-z,]) ?\n(?=\d+ [a-z])|(?<=[{CJK}，]{{20}})\n(?=[{CJK}])",
        " ",
        text.replace("\r", ""),
    )
    paragraphs = [paragraph for line in unwrapped.split("\n") if (paragraph := " ".join(line.split()))]
    return [Section((), paragraphs)] if paragraphs else []
