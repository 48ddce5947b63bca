"""Draws `/grade articles`, where reviewers list, search, add and remove help-centre articles."""

from collections.abc import Sequence

from bot.core import Json
from bot.core.brief import Passage
from bot.core.identifiers import fingerprint
from bot.core.text import counted
from bot.knowledge.importing import ImportReport
from bot.slack.blocks import Card, actions, button, context, link, plain, quoted, safe, section
from bot.slack.interaction.inputs import file_input, modal, text_input
from bot.store.article_sources import ArticleSource
from bot.store.database import Row

# Action ids, then a callback id.
PAGE = "articles_page"
PASSAGES = "article_passages"
REMOVE = "remove_article"
ADD = "add_articles"
ADD_SITE = "add_site"
SOURCES = "show_sources"
UPLOAD_FORM = "upload_articles"
_ARTICLES_A_PAGE = 15
_PASSAGES_A_PAGE = 6


def key_of(article_id: str) -> str:
    """Return a short key for an article, since its id may be too long for a button's value."""
    return fingerprint(article_id)[:24]


def _linked_title(article: Row) -> str:
    return link(article["url"], safe(article["title"] or article["id"], 150))


def _entry(article: Row) -> Json:
    return section(
        f"*{_linked_title(article)}*",
        f"{counted(article['passages'], 'passage')} · {safe(article['id'], 100)}",
        accessory=button("Passages", PASSAGES, key_of(article["id"])),
    )


def listing(rows: Sequence[Row], sources: Sequence[ArticleSource], page: int) -> Card:
    """Draw one page of the articles, with a word on their sources. Pages count from 0."""
    page = min(page, max(0, len(rows) - 1) // _ARTICLES_A_PAGE)
    by_title = sorted(rows, key=lambda row: (row["title"] or row["id"]).casefold())
    start, end = page * _ARTICLES_A_PAGE, (page + 1) * _ARTICLES_A_PAGE
    title = f"The help centre has {counted(len(rows), 'article')}."
    troubled = sum(bool(source.problem) for source in sources)
    next_page = [button("Next page", PAGE, f":{page + 1}")] if rows[end:] else []
    small_print = context(
        f"These are {start + 1:,} to {min(end, len(rows)):,}." if len(rows) > _ARTICLES_A_PAGE else None,
        "`/grade articles WORDS` searches them.",
        f":warning: {troubled:,} of {counted(len(sources), 'source')} did not sync well." if troubled else None,
    )
    entries = map(_entry, by_title[start:end])
    buttons = [button("Add articles", ADD, "add"), button("Add a site", ADD_SITE, "add"), button("Sources", SOURCES, 1)]
    return Card(title, [section(f"*{title}*"), *entries, actions(*buttons, *next_page), small_print])


def _passage(passage: Passage, accessory: Json | None = None) -> Json:
    title = link(passage.url, safe(passage.title or passage.id or "", 300))
    return section(f"*{title}*", quoted(passage.text, 2100), accessory=accessory)


def found(query: str, hits: Sequence[Passage]) -> Card:
    """Draw the results of a search."""
    if not hits:
        text = f"No article matches “{safe(query, 200)}”."
        return Card(text, [section(text), actions(button("Add articles", ADD, "add"))])
    text = f"The best passage of each article that matches “{safe(query, 200)}”:"
    return Card(
        text, [section(text), *(_passage(hit, button("Passages", PASSAGES, key_of(hit.id or ""))) for hit in hits)]
    )


def passages(article: Row, stored: Sequence[Passage], page: int) -> Card:
    """Draw one page of an article's passages. Pages count from 0."""
    key = key_of(article["id"])
    start, end = page * _PASSAGES_A_PAGE, (page + 1) * _PASSAGES_A_PAGE
    title = _linked_title(article)
    text = f"*{title}* has {counted(len(stored), 'passage')}. The judge is shown those that bear on a reply."
    confirmation = {
        "title": plain("Remove this article?"),
        "text": plain("Replies will no longer be checked against it. Past grades stay as they are.", 300),
        "confirm": plain("Remove"),
        "deny": plain("Keep"),
    }
    buttons = [button("Next passages", PASSAGES, f"{key}:{page + 1}")] if stored[end:] else []
    buttons.append(button("Remove article", REMOVE, key) | {"style": "danger", "confirm": confirmation})
    return Card(text, [section(text), *map(_passage, stored[start:end]), actions(*buttons)])


def removed(article: Row) -> Card:
    """Draw the confirmation that an article was removed."""
    text = f"{_linked_title(article)} is removed. Past grades keep the passages that they used."
    return Card(f"{text} The daily sync will not bring it back." if article["source"] else text)


def upload_form(*, takes_files: bool) -> Json:
    kinds = "Markdown, HTML, text, PDF, Word, a table of questions and answers, or a help desk's JSON; 10 MB each."
    files = (
        file_input("files", "Files", f"{kinds} A file replaces an earlier one of the same name.")
        if takes_files
        else context("To take files, the app needs Slack's `files:read` scope, which whoever runs the bot can add.")
    )
    typed = [
        text_input("title", "Or write one: title" if takes_files else "Title", optional=True, lines=False),
        text_input("text", "Text", optional=True, hint="It replaces an earlier one with the same title."),
    ]
    warning = context("Cards quote articles, so any colleague may come to read what you add.")
    return modal("Add articles", [files, *typed, warning], callback_id=UPLOAD_FORM, submit="Add")


def added(report: ImportReport, rows: Sequence[Row]) -> Card:
    """Draw the result of an upload, with the articles that it brought in."""
    counts, *rest = (safe(line, 400) for line in report.lines())
    more = len(rows) - _ARTICLES_A_PAGE
    hint = "*Passages* shows an article as the judge will see it."
    if more > 0:
        hint += f" {more:,} more are not listed."
    blocks = [section(f"*Articles: {counts}*", *rest), *map(_entry, rows[:_ARTICLES_A_PAGE])]
    return Card(f"Articles: {counts}", [*blocks, context(hint)] if rows else blocks)
