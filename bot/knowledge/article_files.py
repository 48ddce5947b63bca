"""Reading help-centre articles from files and folders."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from bot.core.errors import InputError
from bot.files.documents.outline import Document, plain_sections
from bot.files.encoding import Decoder
from bot.files.opening import read_bytes
from bot.files.records import RECORD_SUFFIXES
from bot.knowledge.article_lists import read_list
from bot.knowledge.articles import ArticleOrSkipped, Skipped, skipped_for_error, to_article

MAX_DOCUMENT_BYTES = 50_000_000
MAX_TEXT_BYTES = 8_000_000
MAX_LIST_BYTES = 500_000_000

_MARKDOWN = (".md", ".markdown", ".mdx")
_HTML = (".html", ".htm", ".xhtml")
_MOST_BYTES = dict.fromkeys([*_MARKDOWN, *_HTML, ".txt", ".text"], MAX_TEXT_BYTES)
_MOST_BYTES |= dict.fromkeys([".pdf", ".docx"], MAX_DOCUMENT_BYTES) | dict.fromkeys(RECORD_SUFFIXES, MAX_LIST_BYTES)


def size_limit(name: str) -> int:
    """Return the size limit for a file of this name. Raises InputError if its format cannot be read."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in (".doc", ".rtf", ".odt", ".pages"):
        raise InputError("a word processor's format that is not read; save it as .docx")
    if suffix not in _MOST_BYTES:
        raise InputError("not Markdown, HTML, text, PDF, Word or a list of articles")
    return _MOST_BYTES[suffix]


def read_document(data: bytes, name: str, suffix: str, decoder: Decoder) -> Document:
    """Read a file that holds one article, with the reader for its suffix."""

    def warn(remark: str) -> None:
        decoder.warn(f"{name} {remark}.")

    # Each reader is imported when its kind of file turns up.
    if suffix == ".pdf":
        from bot.knowledge.documents.pdf import read_pdf

        return read_pdf(data, warn)
    if suffix == ".docx":
        from bot.knowledge.documents.word import read_word

        return read_word(data, warn)
    text = decoder.decode(data, name)
    if suffix in _MARKDOWN:
        from bot.knowledge.documents.markdown import read_markdown

        return read_markdown(text, decoder.warn)
    if suffix in _HTML:
        from bot.knowledge.documents.pages import read_page

        return read_page(text)
    return Document(plain_sections(text))


def read_file(data: bytes, name: str, decoder: Decoder, *, id_prefix: str = "") -> Iterator[ArticleOrSkipped]:
    """Yield the articles in one file. A document's id is `name`; a list has ids of its own, which get `id_prefix`."""
    path = PurePosixPath(name)
    try:
        if (suffix := path.suffix.lower()) in RECORD_SUFFIXES:
            yield from read_list(data, name, decoder, lambda own_id: id_prefix + own_id)
            return
        document = read_document(data, name, suffix, decoder)
        yield to_article(name, replace(document, title=document.title or path.stem), name)
    except InputError as error:
        yield skipped_for_error(name, error)


def article_id_of(path: Path) -> str:
    """Return an id for a path that is the same however the file was reached, so that adding it again updates it."""
    resolved = path.resolve()
    return (resolved.relative_to(Path.cwd()) if resolved.is_relative_to(Path.cwd()) else resolved).as_posix()


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    # rglob would treat a folder that it may not open as empty.
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in folders if Path(parent, name).is_symlink())
        # Word keeps a lock file beside an open document.
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))


def read_path(path: Path, name: str, decoder: Decoder) -> Iterator[ArticleOrSkipped]:
    """Yield the articles in a file, or in all the files of a folder. `name` is what their ids start with."""
    if not path.exists():
        raise InputError("It is no longer there.")
    files = _files_in(path) if path.is_dir() else [path]
    for file in files:
        inside = file.relative_to(path)
        origin = os.fsencode(PurePosixPath(name, inside.as_posix())).decode(errors="replace")
        try:
            if "_drafts" in inside.parts:
                yield Skipped(origin, "a draft", withdrawn=origin)
            elif file.is_dir():
                yield Skipped(origin, "a link to a folder, which has to be added by itself")
            else:
                yield from read_file(read_bytes(file, size_limit(origin)), origin, decoder)
        except InputError as error:
            yield skipped_for_error(origin, error, str(file))
