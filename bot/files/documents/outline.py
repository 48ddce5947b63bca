"""What every reader produces: paragraphs, each under the headings that it belongs to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bot.core.text import CJK

_LONGEST_HEADING = 120
# Below every real heading.
MINOR_HEADING = 7


@dataclass(frozen=True)
class Section:
    headings: tuple[str, ...]
    paragraphs: list[str]


@dataclass(frozen=True)
class Document:
    """`withheld` says why it is not for customers to read, such as "a draft"."""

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
    """Takes headings and paragraphs in reading order."""

    def __init__(self) -> None:
        self._sections: list[Section] = []
        self._open: list[_Heading] = []
        self._floor = 0

    def heading(self, level: int, text: str) -> None:
        if not text:
            return
        self._close(level)
        # A sentence that was set large is something to quote, and a passage's title is cut short.
        if len(text) > _LONGEST_HEADING or text.endswith((".", "!", "。", "！")):
            self.paragraph(text)
        if len(text) <= _LONGEST_HEADING:
            self._open.append(_Heading(level, text, has_text=text.endswith((".", "!", "。", "！"))))

    def paragraph(self, text: str) -> None:
        headings = tuple(heading.text for heading in self._open)
        if not self._sections or self._sections[-1].headings != headings:
            self._sections.append(Section(headings, []))
        self._sections[-1].paragraphs.append(text)
        self.pass_over()

    def pass_over(self) -> None:
        """Something stood here, so the headings above are no statements of their own."""
        for heading in self._open:
            heading.has_text = True

    @contextmanager
    def box(self, label: str) -> Iterator[None]:
        """A tab, callout or folded answer: its label and headings apply only until it ends."""
        outer, self._floor = self._floor, len(self._open)
        self.heading(0, label)
        yield
        self._close(0)
        self._floor = outer

    def _close(self, level: int) -> None:
        while len(self._open) > self._floor and self._open[-1].level >= level:
            if not (heading := self._open.pop()).has_text:
                self.paragraph(heading.text)

    def sections(self) -> list[Section]:
        self._close(0)
        return self._sections


def plain_sections(text: str) -> list[Section]:
    """Text with no markup. A line that goes on in lower case was only wrapped."""
    unwrapped = re.sub(
        rf"(?<=[\w,]) ?\n(?=[a-z])|(?<=[a-z,]) ?\n(?=\d+ [a-z])|(?<=[{CJK}，]{{20}})\n(?=[{CJK}])",
        " ",
        text.replace("\r", ""),
    )
    paragraphs = [paragraph for line in unwrapped.split("\n") if (paragraph := " ".join(line.split()))]
    return [Section((), paragraphs)] if paragraphs else []
