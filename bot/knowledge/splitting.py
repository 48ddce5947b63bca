"""Articles into passages: by heading, then into pieces small enough to embed and to quote."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.core.brief import Passage
from bot.core.text import CJK, sentences, shorten
from bot.files.articles import Article

PASSAGE_SIZE = 700
_LONGEST_TITLE = 160
_WIDE = re.compile(f"[{CJK}]")


def _size(text: str) -> int:
    """A Chinese character says about as much as three letters."""
    return len(text) + 2 * len(_WIDE.findall(text))


def _inline(token: Token) -> str:
    parts: list[str] = []
    href = ""
    for child in token.children or []:
        if child.type == "link_open":
            href = str(child.attrs.get("href", ""))
        elif child.type == "link_close" and href.startswith("http") and href not in "".join(parts[-1:]):
            parts.append(f" ({href})")
        elif child.type in ("text", "code_inline"):
            parts.append(child.content)
        elif child.type in ("softbreak", "hardbreak"):
            parts.append(" " if child.type == "softbreak" else "\n")
    return "".join(parts).strip()


def _sections(markdown: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each run of paragraphs, with the headings above it."""
    headings: dict[str, str] = {}
    paragraphs: list[str] = []
    header: list[str] = []
    cells: list[str] = []
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    for before, token in zip([None, *tokens], tokens, strict=False):
        opened = before.tag if before and token.type == "inline" else None
        if opened and re.fullmatch(r"h\d", opened):
            yield list(headings.values()), paragraphs
            headings = {level: text for level, text in headings.items() if level < opened} | {opened: _inline(token)}
            paragraphs = []
        elif opened in ("th", "td"):
            cells.append(_inline(token))
        elif token.type == "tr_close":
            # Each cell keeps its column's name, so that a row can be read and quoted alone.
            if header:
                paragraphs.append(
                    ", ".join(f"{name}: {cell}".strip(": ") for name, cell in zip(header, cells, strict=False))
                )
            header, cells = header or cells, []
        elif token.type == "table_close":
            header = []
        elif token.type == "inline":
            paragraphs.append(_inline(token))
        elif token.type in ("fence", "code_block", "html_block"):
            paragraphs.append(re.sub(r"<[^<>]*>", " ", token.content) if token.type == "html_block" else token.content)
    yield list(headings.values()), paragraphs


def _pieces(paragraph: str) -> Iterator[str]:
    """Each with the space that joins it to the one before."""
    if _size(paragraph) <= PASSAGE_SIZE:
        yield "\n" + paragraph
        return
    for number, sentence in enumerate(sentences(paragraph)):
        step = PASSAGE_SIZE * len(sentence) // _size(sentence)
        for part in re.findall(rf".{{1,{step}}}(?:\s|$)|.{{1,{step}}}", sentence):
            yield (" " if number else "\n") + part.strip()


def _packed(paragraphs: list[str]) -> Iterator[str]:
    passage = ""
    for piece in (piece for paragraph in paragraphs if paragraph.strip() for piece in _pieces(paragraph.strip())):
        if passage and _size(passage + piece) > PASSAGE_SIZE:
            yield passage.strip()
            passage = ""
        passage += piece
    if passage:
        yield passage.strip()


def _plain_paragraphs(text: str) -> list[str]:
    # A line that goes on in lower case was only wrapped, as in most PDFs.
    unwrapped = re.sub(rf"(?<=[\w,]) ?\n(?=[a-z\d])|(?<=[{CJK}，]{{20}})\n(?=[{CJK}])", " ", text.replace("\r", ""))
    return [" ".join(line.split()) for line in unwrapped.split("\n")]


def split(article: Article) -> list[Passage]:
    sections = _sections(article.text) if article.is_markdown else [([], _plain_paragraphs(article.text))]
    return [
        Passage(
            id=article.id,
            url=article.url,
            title=shorten(" › ".join(dict.fromkeys(filter(None, [article.title, *headings]))), _LONGEST_TITLE),
            text=text,
        )
        for headings, paragraphs in sections
        for text in _packed(paragraphs)
    ]
