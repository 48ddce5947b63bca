"""`/grade articles`, where reviewers look after the help centre."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from pydantic import BaseModel
from slack_bolt import App

from bot.conversations.cases import UnreadFileError
from bot.conversations.conversation import File
from bot.core import Json
from bot.core.errors import InputError
from bot.judges.selection import search_models
from bot.knowledge.article_files import read_file, size_limit
from bot.knowledge.article_lists import read_body
from bot.knowledge.articles import Article, ArticleOrSkipped, skipped_for_error, to_article
from bot.knowledge.importing import ArticleImport, embed_passages, remove_by_hand
from bot.knowledge.search import ArticleSearch
from bot.slack.bot import AskedJob, Asker, Bot
from bot.slack.client.file_transfer import download
from bot.slack.interaction.forms import FieldError, Form, FormToOpen, on_submit, opens_form
from bot.slack.interaction.listeners import after_ack, for_colleagues, save_request
from bot.slack.setup import article_cards as cards
from bot.sources.slack.text import download_url
from bot.store import article_sources, articles
from bot.store.database import Row

MAX_UPLOAD_BYTES = 10_000_000
_MOST_HITS = 5
_GONE = "That article is no longer in the help centre; `/grade articles` lists those that are."


class Upload(BaseModel):
    name: str
    url: str | None
    size: int | None


class AddArticles(AskedJob):
    kind = "add_articles"
    files: list[Upload]
    title: str
    text: str


def _show_page(bot: Bot, asker: Asker, page: int) -> None:
    rows = list(articles.listing(bot.store))
    bot.tell(asker, cards.listing(rows, article_sources.listing(bot.store), page))


def show(bot: Bot, asker: Asker, body: Json) -> None:
    bot.directory.require_reviewer(asker.user)
    if query := " ".join(body["text"].split()[1:])[:1000]:
        hits = ArticleSearch(bot.store, search_models(bot.settings)).search(query, _MOST_HITS)
        bot.tell(asker, cards.found(query, [hit.passage for hit in hits]))
    else:
        _show_page(bot, asker, 0)


def _clicked_key_and_page(bot: Bot, asker: Asker, body: Json) -> tuple[str, int]:
    bot.directory.require_reviewer(asker.user)
    key, _, page = str(body["actions"][0].get("value")).partition(":")
    return key, int(page) if page.isdecimal() and len(page) < 9 else 0


def _article(bot: Bot, key: str) -> Row:
    for row in articles.listing(bot.store):
        if cards.key_of(row["id"]) == key:
            return row
    raise InputError(_GONE)


def _turn_page(bot: Bot, asker: Asker, body: Json) -> None:
    _show_page(bot, asker, _clicked_key_and_page(bot, asker, body)[1])


def _show_passages(bot: Bot, asker: Asker, body: Json) -> None:
    key, page = _clicked_key_and_page(bot, asker, body)
    article = _article(bot, key)
    bot.tell(asker, cards.passages(article, articles.passages_of(bot.store, article["id"]), page))


def _remove(bot: Bot, asker: Asker, body: Json) -> None:
    article = _article(bot, _clicked_key_and_page(bot, asker, body)[0])
    with bot.store.transaction():
        if not remove_by_hand(bot.store, article["id"]):
            raise InputError(_GONE)
        bot.audit(asker.user, "article_removed", article=article["id"])
    bot.tell(asker, cards.removed(article))


def _upload_form(bot: Bot, asker: Asker, body: Json) -> FormToOpen:
    bot.directory.require_reviewer(asker.user)
    return FormToOpen(cards.upload_form(takes_files=bot.api.has_scope("files:read")))


def _submit(bot: Bot, form: Form) -> None:
    title, text = form.text("title"), form.text("text")
    files = [
        Upload(name=file.get("name") or "file", url=download_url(file), size=file.get("size"))
        for file in form.files("files")
    ]
    for file in files:
        try:
            size_limit(file.name)
        except InputError as error:
            raise FieldError("files", f"{file.name[:100]} is {error}.") from None
    if not (files or text):
        raise FieldError("text", "Give the article's text, or a file.")
    if text and not title:
        raise FieldError("title", "Give the article a title.")
    with form.saving(bot):
        save_request(bot, form.body, AddArticles(asker=form.asker, files=files, title=title, text=text))


def _add_uploads(bot: Bot, job: AddArticles) -> None:
    """Add the files and text of the upload form as articles, and tell the reviewer what was added."""
    asker = job.asker
    bot.directory.require_reviewer(asker.user)
    importer = ArticleImport(bot.store, bot.clock(), remedy="save it as UTF-8 and add it again")
    # Everything is fetched first, so that a download that has to be retried leaves nothing half added.
    uploads: list[tuple[str, list[ArticleOrSkipped]]] = []
    for file in job.files:
        name = f"slack/{PurePosixPath(file.name).name}"
        try:
            data = download(bot.settings, File(name, url=file.url, size=file.size or 0), MAX_UPLOAD_BYTES)
        except UnreadFileError as error:
            uploads.append((name, [skipped_for_error(name, error)]))
        else:
            uploads.append((name, list(read_file(data, name, importer.decoder, id_prefix=f"{name}#"))))
    if job.text:
        name = f"slack/{job.title}"
        document = replace(read_body(job.text, importer.decoder.warn), title=job.title)
        uploads.append((name, [to_article(name, document, name)]))
    names = [name for name, _ in uploads]
    changes_any = any(isinstance(item, Article) or item.withdrawn for _, items in uploads for item in items)
    # Audited before the first change, since a crash may come after any of them.
    if changes_any:
        bot.jobs.once(job, "audited", lambda: bot.audit(asker.user, "articles_added", files=names))
    for name, items in uploads:
        importer.upload(name, items)
    update_embeddings(bot)
    rows = [row for row in articles.listing(bot.store) if row["origin"] in names]
    bot.tell(asker, cards.added(importer.report, rows))


def update_embeddings(bot: Bot, step: Callable[[], object] = lambda: None) -> None:
    articles.drop_unused_embeddings(bot.store)
    if models := search_models(bot.settings):
        for _ in embed_passages(bot.store, models, articles.unembedded(bot.store)):
            step()


def register(app: App, bot: Bot) -> None:
    bot.jobs.handle(AddArticles, partial(_add_uploads, bot))
    app.action(cards.PAGE)(after_ack(bot, for_colleagues(_turn_page)))
    app.action(cards.PASSAGES)(after_ack(bot, for_colleagues(_show_passages)))
    app.action(cards.REMOVE)(after_ack(bot, for_colleagues(_remove)))
    app.action(cards.ADD)(after_ack(bot, opens_form(_upload_form)))
    app.view(cards.UPLOAD_FORM)(on_submit(bot, _submit, for_reviewers=True))
