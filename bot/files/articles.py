"""Help-centre articles out of files and folders."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bot.core.errors import InputError
from bot.files.columns import Columns
from bot.files.encoding import read_text
from bot.files.records import read_records, seekable

MAX_DOCUMENT_BYTES = 50_000_000
MAX_ARTICLE_CHARS = 2_000_000

_MARKDOWN, _HTML, _TEXT = {".md", ".markdown", ".mdx"}, {".html", ".htm"}, {".txt", ".text"}
_LISTS = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx"}
_COLUMNS = Columns(
    {
        "id": ("article id", "编号"),
        "text": ("body", "content", "正文", "内容"),
        "title": ("subject", "标题"),
        "url": ("link", "html url", "链接"),
    },
    required=["text"],
)
_HTML_TAG = re.compile(r"</(?:p|div|li|h[1-6]|td)>", re.IGNORECASE)
_MARKDOWN_HEADING = re.compile(r"^#{1,6} +(\S.*)$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)


@dataclass(frozen=True)
class Article:
    id: str
    title: str
    text: str
    url: str | None = None
    is_markdown: bool = False


@dataclass(frozen=True)
class Skipped:
    place: str
    why: str


def _from_html(article_id: str, html: str, title: str = "", url: str | None = None) -> Article:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser")
    named = page.h1 or page.title
    title = title or (named.get_text(" ", strip=True) if named else "")
    canonical = page.select_one("link[rel=canonical][href]")
    for furniture in page.select("head, title, script, style, nav, footer, aside, noscript, svg, [role=navigation]"):
        furniture.extract()
    body = page.select_one("main, [role=main]") or page
    try:
        text = MarkdownConverter(heading_style="ATX", table_infer_header=True, strip=["img"]).convert_soup(body)
    except RecursionError:
        text = body.get_text("\n")
    return Article(article_id, title, text, url or (str(canonical["href"]) if canonical else None), is_markdown=True)


def _from_markdown(article_id: str, text: str) -> Article:
    front = _FRONT_MATTER.match(text)
    fields = dict(re.findall(r"""^(title|url): *["']?(.*?)["']? *$""", front[1], re.MULTILINE)) if front else {}
    text = text[front.end() :] if front else text
    heading = _MARKDOWN_HEADING.search(text)
    title = fields.get("title") or (heading[1].strip(" #") if heading else "")
    return Article(article_id, title, text, fields.get("url"), is_markdown=True)


def _from_pdf(article_id: str, path: Path) -> Article:
    from pypdf import PdfReader

    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"over the limit of {MAX_DOCUMENT_BYTES:,} bytes")
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = PdfReader(path)
        text = "\n\n".join(page.extract_text() for page in reader.pages)
        title = str((reader.metadata and reader.metadata.title) or "")
    except Exception:  # pypdf lets many kinds through on a damaged file.
        raise InputError("a damaged or password-protected PDF") from None
    if not text.strip():
        raise InputError("a PDF without text, such as a scan")
    return Article(article_id, title, text)


def _from_list(path: Path, name: str) -> Iterator[Article | Skipped]:
    with seekable(str(path)) as stream:
        for number, record in enumerate(read_records(stream, str(path), _COLUMNS), 1):
            if isinstance(record.fields, InputError):
                yield Skipped(f"{path}, line {record.line}", str(record.fields).rstrip("."))
                continue
            fields = {key: str(v).strip() for key, v in record.fields.items() if isinstance(v, str | int | float)}
            article_id, text = fields.get("id") or f"{name}#{number}", fields.get("text", "")
            title, url = fields.get("title", ""), fields.get("url") or None
            if _HTML_TAG.search(text) and len(text) <= MAX_ARTICLE_CHARS:
                yield _from_html(article_id, text, title, url)
            else:
                yield Article(article_id, title, text, url, is_markdown=bool(_MARKDOWN_HEADING.search(text)))


def _from_file(path: Path, name: str) -> Iterator[Article | Skipped]:
    suffix = path.suffix.lower()
    if suffix in _LISTS:
        yield from _from_list(path, name)
        return
    if suffix == ".pdf":
        article = _from_pdf(name, path)
    elif suffix in _MARKDOWN:
        article = _from_markdown(name, read_text(path, 4 * MAX_ARTICLE_CHARS))
    elif suffix in _HTML:
        article = _from_html(name, read_text(path, 4 * MAX_ARTICLE_CHARS))
    elif suffix in _TEXT:
        article = Article(name, "", read_text(path, 4 * MAX_ARTICLE_CHARS))
    else:
        raise InputError("not Markdown, HTML, text, PDF or a list of articles")
    yield Article(name, article.title or path.stem, article.text, article.url, article.is_markdown)


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        inside = sorted(path.rglob("*")) if path.is_dir() else []
        yield from (f for f in inside if f.is_file() and not any(p.startswith(".") for p in f.relative_to(path).parts))
        if not path.is_dir():
            yield path


def article_id_of(path: Path) -> str:
    """The same however the file was reached, so that adding it again updates it."""
    whole = path.resolve()
    return (whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole).as_posix()


def read_articles(paths: Iterable[Path]) -> Iterator[Article | Skipped]:
    seen = set()
    for path in dict.fromkeys(_files(paths)):
        try:
            for found in _from_file(path, article_id_of(path)):
                if isinstance(found, Skipped):
                    yield found
                elif not found.text.strip():
                    yield Skipped(found.id, "no text")
                elif len(found.text) > MAX_ARTICLE_CHARS:
                    yield Skipped(found.id, f"over the limit of {MAX_ARTICLE_CHARS:,} characters")
                elif any("\ud800" <= mark <= "\udfff" for mark in set(found.id + found.title + found.text)):
                    yield Skipped(str(path), "not in a known text encoding")
                elif found.id in seen:
                    yield Skipped(f"{path}, id {found.id}", "an id that is used twice")
                else:
                    seen.add(found.id)
                    yield found
        except InputError as error:
            yield Skipped(str(path), str(error).replace(str(path), "").strip(" :,."))
