"""Reading files that hold many articles: FAQ tables, and the JSON of Zendesk, Intercom and Freshdesk."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from bot.core.errors import InputError
from bot.core.text import shorten
from bot.files.columns import Columns, plain_name
from bot.files.documents.outline import Document, plain_sections
from bot.files.encoding import Decoder
from bot.files.records import read_records
from bot.knowledge.articles import ArticleOrSkipped, Skipped, to_article

# Where a list has two of a key's names, the earlier one is read.
COLUMNS = Columns(
    {
        "id": ("article id", "编号"),
        "text": (
            *("body", "content", "html body", "body html", "body markdown", "article body", "answer", "a", "response"),
            *("reply", "solution", "description", "description text", "正文", "内容", "答案", "回答", "回复"),
        ),
        "title": ("question", "q", "subject", "article title", "name", "topic", "标题", "问题"),
        "url": ("link", "链接"),
        "html_url": (),
        "status": ("state", "状态"),
        "draft": ("is draft",),
        "published": ("is published",),
        "locale": (),
        "source_locale": ("default locale",),
        "translated_content": (),
        "user_segment_id": (),
        "user_segment_ids": (),
        "help_center_audience": (),
        "visibility": ("folder visibility",),
    },
    required=["text"],
    first_wins=True,
    wrappers=("articles", "article"),
    inherited=("visibility",),
)
_HTML_TAG = re.compile(r"</(?:p|div|li|h[1-6]|td|a|b|strong|em|span|sup)>|<br ?/?>", re.IGNORECASE)
_MARKDOWN_BLOCK = re.compile(r"^#{1,6} +\S|^\|[ :|-]+\|\s*$|^```", re.MULTILINE)
_UNPUBLISHED = ("draft", "unpublished", "notpublished", "inreview", "review", "archived", "deleted", "retired", "草稿")
_PRIVATE = ("internal", "private", "hidden", "restricted", "内部")
_PUBLISHED = ("", "published", "live", "active", "public", "approved", "2", "已发布")
# Freshdesk's folders for signed-in users, agents, companies and segments.
_PRIVATE_FOLDERS = ("2", "3", "4", "6", "7")


def _why_withheld(fields: Mapping[str, object], texts: Mapping[str, str]) -> str:
    """Return why customers may not read an article, or an empty string if they may."""
    draft, published, status = (plain_name(texts.get(key, "")) for key in ("draft", "published", "status"))
    if draft in ("true", "yes", "1") or published in ("false", "no", "0") or status.startswith(_UNPUBLISHED):
        return "a draft"
    visibility = plain_name(texts.get("visibility", ""))
    if status.startswith(_PRIVATE) or visibility in (*_PRIVATE, *_PRIVATE_FOLDERS):
        return "not public"
    has_segment = texts.get("user_segment_id") or fields.get("user_segment_ids") not in (None, "", [], "[]")
    return "not public" if has_segment or texts.get("help_center_audience") == "restricted" else ""


def read_body(text: str, warn: Callable[[str], None]) -> Document:
    """Read an article's body, which may be HTML, Markdown or plain text."""
    from bot.files.documents.html import read_fragment
    from bot.files.documents.markup import from_typed
    from bot.knowledge.documents.markdown import read_markdown

    if _MARKDOWN_BLOCK.search(text) and not (text.startswith("<") and _HTML_TAG.search(text)):
        return Document(read_markdown(text, warn).sections)
    return Document(read_fragment(from_typed(text)) if _HTML_TAG.search(text) else plain_sections(text))


def _text_fields(fields: Mapping[str, object]) -> dict[str, str]:
    return {key: str(value).strip() for key, value in fields.items() if isinstance(value, str | int | float)}


def _document(fields: Mapping[str, object], warn: Callable[[str], None]) -> Document | InputError:
    texts = _text_fields(fields)
    title = " ".join(texts.get("title", "").split())
    if withheld := _why_withheld(fields, texts):
        return Document(title=title, withheld=withheld)
    status = texts.get("status", "")
    if plain_name(status) not in _PUBLISHED:
        warn(f"Articles with the status {shorten(status, 40)} were taken to be published.")
    try:
        body = read_body(texts.get("text", ""), warn)
    except InputError as error:
        return error
    return replace(body, title=title, url=texts.get("html_url") or texts.get("url") or None)


def _editions(
    fields: Mapping[str, object], first_locales: dict[str, str], warn: Callable[[str], None]
) -> Iterator[tuple[str, Document | InputError]]:
    """Yield the id and document of an article and its translations. All but the original add a language to the id."""
    texts = _text_fields(fields)
    article_id = texts.get("id", "")
    locale = texts.get("locale")
    source_locale = texts.get("source_locale")
    is_original = True
    if article_id and locale:
        # If the list does not say which language is the original, it is the first that came with this id.
        is_original = locale == (source_locale or first_locales.setdefault(article_id, locale))
    yield article_id if is_original else f"{article_id}/{locale}", _document(fields, warn)
    translations = fields.get("translated_content")
    if not (article_id and isinstance(translations, dict)):
        return
    for language, translation in translations.items():
        translated = COLUMNS.renamed(translation) if isinstance(translation, dict) else {}
        if translated.get("text") and language != source_locale and translated["text"] != fields.get("text"):
            yield f"{article_id}/{language}", _document({**fields, "url": None, **translated}, warn)


def read_list(data: bytes, name: str, decoder: Decoder, id_for: Callable[[str], str]) -> Iterator[ArticleOrSkipped]:
    """Yield the articles of a table or JSON file, and warn of any columns that were not read.

    An article's id is `id_for` its own, or else the file's `name` with its question or number.
    """
    first_locales: dict[str, str] = {}
    unread_columns: dict[str, None] = {}
    asked: Counter[str] = Counter()
    number = 0
    for number, record in enumerate(read_records(io.BytesIO(data), name, COLUMNS, decoder), 1):
        if isinstance(record.fields, InputError):
            yield Skipped(f"{name}, {record.place}", str(record.fields).rstrip("."), name)
            continue
        fields = record.fields
        names = set(map(plain_name, record.original))
        # Freshdesk gives a draft the status 1. In other tables, 1 may as well mean "on".
        is_freshdesk = not record.from_table or "description" in names
        if is_freshdesk and str(fields.get("status")) == "1":
            fields = fields | {"status": "draft"}
        key = str(number)
        # An FAQ's key is its question, which stays the same when a row is put in above it.
        if names & {"question", "q", "问题"} and not names & {"text", "body", "content", "正文", "内容"}:
            question = shorten(" ".join(str(fields.get("title") or number).split()), 80)
            asked[question] += 1
            key = question if asked[question] == 1 else f"{question} ({asked[question]})"
        shares_id = "locale" in fields or ("description" in names and "status" in names)
        for own_id, document in _editions(fields, first_locales, decoder.warn):
            article_id = id_for(own_id) if own_id else f"{name}#{key}"
            place = f"{name}, {f'id {own_id}' if own_id else record.place}"
            if isinstance(document, InputError):
                yield Skipped(place, str(document).rstrip("."), article_id if own_id else name)
            else:
                yield to_article(article_id, document, name, place, shares_id=shares_id and bool(own_id))
        if record.from_table:
            used = set(record.fields.values())
            unread_columns |= {column: None for column, cell in record.original.items() if cell and cell not in used}
    if not number:
        raise InputError("a list with no articles")
    if unread_columns:
        decoder.warn(f"{name} has columns that were not read: {', '.join(list(unread_columns)[:20])}.")
