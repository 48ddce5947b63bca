"""`grader kb`."""

import json
from pathlib import Path

import click

_SKIPPED_SHOWN = 3


@click.group()
def kb() -> None:
    """Manage the help centre that facts are checked against."""


@kb.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def add(paths: tuple[Path, ...]) -> None:
    """Add or update articles.

    PATHS are files and folders of Markdown, HTML, text and PDF, or JSONL, CSV or XLSX lists with the columns id and
    text, and optionally title and url.
    """
    import time
    from collections import Counter, defaultdict

    from bot.cli import terminal
    from bot.files.articles import Skipped, read_articles
    from bot.judges.choice import search_models
    from bot.knowledge.importing import add_article, embed_passages
    from bot.settings import load_settings
    from bot.store import articles
    from bot.store.database import Store

    settings = load_settings()
    outcomes: Counter[str] = Counter()
    skipped = defaultdict(list)
    with Store(settings.db) as store:
        with terminal.Meter("Reading") as meter:
            for found in read_articles(paths):
                if isinstance(found, Skipped):
                    skipped[found.why].append(found.place)
                else:
                    outcomes[add_article(store, found, time.time())] += 1
                meter.advance()
        articles.drop_unused_embeddings(store)
        counts = [f"{outcomes[outcome]:,} {outcome}" for outcome in ("added", "updated", "unchanged")]
        click.echo(f"{', '.join(counts)}, {sum(map(len, skipped.values())):,} skipped")
        for why, places in skipped.items():
            more = ", …" * (len(places) > _SKIPPED_SHOWN)
            click.echo(
                terminal.text(f"  {len(places):,} skipped, {why}: {', '.join(places[:_SKIPPED_SHOWN])}{more}").plain
            )
        if (models := search_models(settings)) and (owed := articles.unembedded(store)):
            with terminal.Meter("Embedding", len(owed)) as meter:
                for done in embed_passages(store, models, owed):
                    meter.advance(done)
    if not outcomes:
        raise click.UsageError("No article could be read there.")


@kb.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")
def list_articles(as_json: bool) -> None:
    """List the articles."""
    from bot.cli import terminal
    from bot.core.text import counted
    from bot.settings import load_settings
    from bot.store import articles
    from bot.store.database import Store

    with Store.existing_or_empty(load_settings().db) as store:
        rows = list(articles.listing(store))
    for row in rows:
        line = terminal.text(f"{row['id']}\t{row['title']}\t{counted(row['passages'], 'passage')}").plain
        click.echo(json.dumps(row, ensure_ascii=False) if as_json else line)
    if not rows:
        click.echo("There are no articles yet; add some with `grader kb add PATH`.", err=True)


@kb.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Remove every article.")
def remove(ids: tuple[str, ...], everything: bool) -> None:
    """Remove the articles with these IDS. Past grades keep the passages that they used."""
    from bot.core.errors import InputError
    from bot.core.text import counted
    from bot.files.articles import article_id_of
    from bot.settings import load_settings
    from bot.store import articles
    from bot.store.database import Store

    if bool(ids) == everything:
        raise click.UsageError("Give ids from `grader kb list`, or --all.")
    with Store.existing_or_empty(load_settings().db) as store, store.transaction():
        chosen = list(dict.fromkeys(ids)) or [row["id"] for row in articles.listing(store)]
        for article_id in chosen:
            if not (articles.remove(store, article_id) or articles.remove(store, article_id_of(Path(article_id)))):
                raise InputError(f"There is no article {article_id}, so nothing was removed; see `grader kb list`.")
        articles.drop_unused_embeddings(store)
    click.echo(f"Removed {counted(len(chosen), 'article')}.")


@kb.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=5, show_default=True, help="How many articles.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines with id, text, title, url and score.")
def search(query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show the best passage of each article that matches QUERY."""
    from bot.cli import terminal
    from bot.judges.choice import search_models
    from bot.knowledge.library import Library
    from bot.settings import load_settings
    from bot.store.database import Store

    settings = load_settings()
    with Store.existing_or_empty(settings.db) as store:
        hits = Library(store, search_models(settings)).search(" ".join(query), limit)
    for hit in hits:
        found = hit.passage
        if as_json:
            click.echo(json.dumps(found.model_dump() | {"score": round(hit.score, 4)}, ensure_ascii=False))
        else:
            heading = "  ".join(filter(None, [found.id, found.title, found.url]))
            terminal.console().print(terminal.text(heading, "bold"), terminal.text(found.text + "\n"), sep="\n")
    if not hits:
        click.echo("Nothing was found.", err=True)
