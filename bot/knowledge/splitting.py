"""Splitting articles into passages: by heading, then into pieces small enough to embed and to quote."""

import re
from collections.abc import Iterator

from bot.core.brief import Passage
from bot.core.text import CJK, sentences, shorten
from bot.knowledge.articles import Article

PASSAGE_SIZE = 700
_LONGEST_TITLE = 300
_WIDE = re.compile(f"[{CJK}]")


def _size(text: str) -> int:
    """Measure a text, counting a Chinese character as three letters, since it says about as much."""
    return len(text) + 2 * len(_WIDE.findall(text))


def _pieces(paragraph: str) -> Iterator[str]:
    """Yield a paragraph whole, or in pieces if it is long, each with the space that joins it to the one before."""
    if _size(paragraph) <= PASSAGE_SIZE:
        yield "\n" + paragraph
        return
    for number, sentence in enumerate(sentences(paragraph)):
        step = PASSAGE_SIZE * len(sentence) // _size(sentence)
        for part in re.findall(rf".{{1,{step}}}(?:\s|$)|.{{1,{step}}}", sentence):
            yield (" " if number else "\n") + part.strip()


def _passage_texts(paragraphs: list[str]) -> Iterator[str]:
    """Pack paragraphs into texts of up to a passage's size."""
    passage = ""
    for paragraph in filter(None, map(str.strip, paragraphs)):
        for piece in _pieces(paragraph):
            if passage and _size(passage + piece) > PASSAGE_SIZE:
                yield passage.strip()
                passage = ""
            passage += piece
    if passage:
        yield passage.strip()


def _title(headings: list[str]) -> str:
    """Join headings into a title. A long one loses its middle, since the last headings say what a passage is about."""
    trail = list(dict.fromkeys(filter(None, headings)))
    while len(trail) > 3 and len(" › ".join(trail)) > _LONGEST_TITLE:
        del trail[1]
    return shorten(" › ".join(trail), _LONGEST_TITLE)


def split(article: Article) -> list[Passage]:
    return [
        Passage(
            id=article.id,
            url=article.url,
            title=_title([article.title, *section.headings]),
            text=text,
        )
        for section in article.sections
        for text in _passage_texts(section.paragraphs)
    ]
