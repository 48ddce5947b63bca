"""An article, or the reason why there is none, as every reader gives it."""

from dataclasses import dataclass

from bot.files.documents.outline import Document, Section

MAX_ARTICLE_CHARS = 2_000_000


@dataclass(frozen=True)
class Article:
    """A help-centre article. `origin` is the file or address that it was read from."""

    id: str
    title: str
    sections: list[Section]
    url: str | None = None
    origin: str = ""
    # Its help desk may give its translations the same id.
    shares_id: bool = False

    @property
    def text(self) -> str:
        return "\n".join(paragraph for section in self.sections for paragraph in section.paragraphs)


@dataclass(frozen=True)
class Skipped:
    """A file, page or article that was left out, with the reason."""

    place: str
    why: str
    # The id or origin that could not be read. Articles that are already stored under it stay.
    unread: str | None = None
    # The id of an article that is not published. Its stored copy is removed, and `title` helps to identify that.
    withdrawn: str | None = None
    title: str = ""
    # The `unread` page looks withdrawn, and is taken to be if it still does at the next sync.
    is_doubted: bool = False


ArticleOrSkipped = Article | Skipped


def to_article(
    article_id: str, document: Document, origin: str, place: str | None = None, *, shares_id: bool = False
) -> ArticleOrSkipped:
    """Return the document as an article, or as Skipped if it is withheld, empty, too long or badly encoded."""
    place = place or article_id
    if document.withheld:
        return Skipped(place, document.withheld, withdrawn=article_id, title=document.title)
    article = Article(article_id, document.title, document.sections, document.url, origin, shares_id)
    text = "".join([article_id, document.title, document.url or "", article.text])
    if not article.sections:
        return Skipped(place, "no text", article_id)
    if len(article.text) > MAX_ARTICLE_CHARS:
        return Skipped(place, f"over the limit of {MAX_ARTICLE_CHARS:,} characters", article_id)
    if text.encode(errors="replace").decode() != text:
        return Skipped(place, "not in a known text encoding", article_id)
    return article


def skipped_for_error(origin: str, error: Exception, *names: str) -> Skipped:
    """Turn an error into a Skipped whose reason leaves out the file's names, so that like reasons can be grouped."""
    why = str(error)
    for name in (*names, origin):
        why = why.replace(f" {name}:", ":").replace(name, "")
    return Skipped(origin, why.strip(" :,.").removeprefix("is "), origin)
