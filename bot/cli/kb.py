"""`grader kb` adds, syncs, lists, searches and removes the help-centre articles that facts are checked against."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path

import click

from bot.cli.shared import terminal
from bot.cli.shared.options import encoding_option
from bot.core.errors import InputError
from bot.core.text import counted
from bot.judges.selection import search_models
from bot.knowledge.importing import ArticleImport, embed_passages, new_source, remove_by_hand, remove_source
from bot.knowledge.search import ArticleSearch
from bot.settings import load_settings
from bot.store import article_sources, articles
from bot.store.channels import team_zone
from bot.store.database import Store

_verbose_option = click.option("--verbose", "-v", is_flag=True, help="Name everything that was skipped.")
_accept_option = click.option(
    "--accept", "accepts", is_flag=True, help="Apply even a large loss, or many pages that are now the same."
)


def _store_if_any() -> AbstractContextManager[Store]:
    """Open the database for changes, without leaving an empty one in the wrong folder."""
    db = load_settings().db
    return Store(db) if db.exists() else Store.reading(db)


@click.group("kb")
def command() -> None:
    """Manage the help centre that facts are checked against."""


@command.command("add")
@click.argument("locations", metavar="PATH|URL...", nargs=-1, required=True)
@encoding_option
@_verbose_option
@_accept_option
def _add(locations: tuple[str, ...], encoding: str | None, verbose: bool, accepts: bool) -> None:
    """Add or update articles, and remember where they came from.

    A PATH is a file or folder of Markdown, HTML, text, PDF and Word, tables of questions and answers, or a help
    desk's JSON. A URL is a public help site, by the address in a browser's bar.
    """
    sources = [new_source(location, encoding) for location in dict.fromkeys(locations)]
    for source in sources:
        if not (source.is_site or Path(source.location).exists()):
            raise click.UsageError(f"{source.label} does not exist. A site's address starts with https://.")
    with Store(load_settings().db) as store, _importing(store, verbose) as importer:
        for source in sources:
            importer.add(source, accepts=accepts)
    if not importer.report.has_read_any:
        raise click.UsageError("No article could be read there.")
    if importer.report.problems:
        raise SystemExit(1)


@command.command("sync")
@_verbose_option
@_accept_option
def _sync(verbose: bool, accepts: bool) -> None:
    """Read every source again: bring in what changed, and remove what is gone.

    Exits with 1 if a source could not be read whole, or its changes looked like a fault and were held back.
    """
    with _store_if_any() as store:
        sources = article_sources.listing(store)
        if not sources:
            click.echo("There are no sources yet; add one with `grader kb add`.", err=True)
            return
        with _importing(store, verbose) as importer:
            for source in sources:
                importer.sync(source, accepts=accepts)
    if importer.report.problems:
        raise SystemExit(1)


@command.command("remove")
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Remove every article.")
@click.option("--keep-articles", is_flag=True, help="Only stop syncing a source.")
def _remove(ids: tuple[str, ...], everything: bool, keep_articles: bool) -> None:
    """Remove articles by their IDS, or sources with all their articles.

    No sync brings them back. Past grades keep the passages that they used.
    """
    if bool(ids) == everything:
        raise click.UsageError("Give ids from `grader kb list` or `grader kb sources`, or --all.")
    with _store_if_any() as store, store.transaction():
        locations = {source.location for source in article_sources.listing(store)}
        article_ids = {row["id"] for row in articles.listing(store)} if everything else set()
        dropped_locations = locations if everything else set()
        for given in ids:
            source = new_source(given)
            if source.location in locations:
                dropped_locations.add(source.location)
            elif article := articles.find(store, given) or articles.find(store, source.name):
                article_ids.add(article["id"])
            else:
                raise InputError(f"There is no article {given}, so nothing was removed; see `grader kb list`.")
        removed = 0 if keep_articles else sum(remove_by_hand(store, article_id) for article_id in article_ids)
        removed += sum(remove_source(store, place, keeps_articles=keep_articles) for place in dropped_locations)
        articles.drop_unused_embeddings(store)
    click.echo(f"Removed {counted(removed, 'article')}.")
    if dropped_locations:
        click.echo(f"No longer synced: {counted(len(dropped_locations), 'source')}.")


@command.command("sources")
def _list_sources() -> None:
    """List the files, folders and sites that articles are synced from."""
    settings = load_settings()
    with Store.reading(settings.db) as store:
        sources, zone = article_sources.listing(store), team_zone(store, settings.chosen_zone)
    for source in sources:
        synced = None
        if source.synced_at:
            synced = f"as of {datetime.fromtimestamp(source.synced_at, zone):%Y-%m-%d %H:%M}"
        parts = [source.location, counted(source.articles, "article"), source.method, synced, source.problem]
        click.echo(terminal.text("\t".join(str(part) for part in parts if part)).plain)
    if not sources:
        click.echo("There are no sources yet; add one with `grader kb add`.", err=True)


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")
def _list_articles(as_json: bool) -> None:
    """List the articles."""
    with Store.reading(load_settings().db) as store:
        rows = list(articles.listing(store))
    for row in rows:
        line = terminal.text(f"{row['id']}\t{row['title']}\t{counted(row['passages'], 'passage')}").plain
        click.echo(json.dumps(row, ensure_ascii=False) if as_json else line)
    if not rows:
        click.echo("There are no articles yet; add some with `grader kb add PATH`.", err=True)


@command.command("show")
@click.argument("article_id", metavar="ID")
@click.option("--history", is_flag=True, help="Print its earlier versions first.")
def _show(article_id: str, history: bool) -> None:
    """Print an article's passages, as the judge will see them."""
    settings = load_settings()
    with Store.reading(settings.db) as store:
        zone = team_zone(store, settings.chosen_zone)
        earlier = articles.versions(store, article_id) if history else []
        current = articles.passages_of(store, article_id)
    if not (current or earlier):
        raise click.UsageError(f"There is no article {article_id}; see `grader kb list`.")
    versions = [(f"Until {datetime.fromtimestamp(v['until'], zone):%Y-%m-%d %H:%M}:", v["passages"]) for v in earlier]
    for when, passages in [*versions, ("Now:" if current else "It has been removed.", current)]:
        if history:
            click.echo(when)
        for passage in passages:
            terminal.console().print(
                terminal.text(passage.title, "bold"), terminal.text(passage.text + "\n"), sep="\n", soft_wrap=True
            )


@command.command("search")
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=5, show_default=True, help="How many articles.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines with id, text, title, url and score.")
def _search(query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show the best passage of each article that matches QUERY."""
    settings = load_settings()
    with Store.reading(settings.db) as store:
        hits = ArticleSearch(store, search_models(settings)).search(" ".join(query), limit)
    for hit in hits:
        passage = hit.passage
        if as_json:
            click.echo(json.dumps(passage.model_dump() | {"score": round(hit.score, 4)}, ensure_ascii=False))
        else:
            heading = "  ".join(filter(None, [passage.id, passage.title, passage.url]))
            terminal.console().print(terminal.text(heading, "bold"), terminal.text(passage.text + "\n"), sep="\n")
    if not hits:
        click.echo("Nothing was found.", err=True)


@contextmanager
def _importing(store: Store, verbose: bool) -> Iterator[ArticleImport]:
    """Yield an import with a progress bar. Afterwards, print its report and embed the new passages."""
    with terminal.ProgressBar("Reading") as bar:
        importer = ArticleImport(store, time.time(), remedy=terminal.ENCODING_REMEDY, step=bar.advance)
        yield importer
    articles.drop_unused_embeddings(store)
    click.echo(terminal.text("\n".join(importer.report.lines(sys.maxsize if verbose else 3))).plain)
    for problem in importer.report.problems:
        terminal.remark(problem)
    if importer.report.is_held:
        terminal.remark("If that change is meant, run the command again with --accept.")
    models = search_models(load_settings())
    if models and (unembedded := articles.unembedded(store)):
        with terminal.ProgressBar("Embedding", len(unembedded)) as bar:
            for done in embed_passages(store, models, unembedded):
                bar.advance(done)
