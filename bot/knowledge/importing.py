"""Importing articles into the help centre from a file, a folder, a site or an upload, and syncing them later."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from bot.core.errors import InputError
from bot.core.identifiers import fingerprint
from bot.core.text import shorten
from bot.files.encoding import Decoder
from bot.judges.encoders.models import Models
from bot.knowledge.articles import Article, ArticleOrSkipped, Skipped, article_id_of, read_path
from bot.knowledge.search_terms import terms
from bot.knowledge.splitting import split
from bot.store import article_sources, articles
from bot.store.article_sources import ArticleSource
from bot.store.database import Store

_EMBEDDED_AT_ONCE = 64


@dataclass
class ImportReport:
    """What an import did to the articles.

    `skipped` lists places by the reason for skipping them. `problems` are article sources that could not be read whole.
    """

    outcomes: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def has_read_any(self) -> bool:
        return any(self.outcomes.values())

    def lines(self, shown: int = 3) -> Iterator[str]:
        """Yield the report as text, naming up to `shown` places for each reason for skipping."""
        counts = [f"{self.outcomes[outcome]:,} {outcome}" for outcome in ("added", "updated", "unchanged")]
        counts.append(f"{sum(map(len, self.skipped.values())):,} skipped")
        if self.outcomes["removed"]:
            counts.append(f"{self.outcomes['removed']:,} removed")
        yield ", ".join(counts)
        for why, places in self.skipped.items():
            yield f"  {len(places):,} skipped, {why}: {', '.join(places[:shown])}{', …' if places[shown:] else ''}"
        yield from dict.fromkeys(self.remarks)


def add_article(
    store: Store, article: Article, now: float, source: str | None = None
) -> Literal["added", "updated", "unchanged"]:
    """Store an article with its passages, and return whether it was added, updated or unchanged."""
    passages = split(article)
    # The fingerprint is of the passages and not of the file, so that a fix to a reader updates what it misread.
    current = fingerprint(article.url, *(part for passage in passages for part in (passage.title, passage.text)))
    stored = articles.find(store, article.id)
    if stored and stored["fingerprint"] == current:
        if (stored["source"], stored["origin"]) != (source, article.origin):
            articles.move(store, article.id, source, article.origin)
        return "unchanged"
    row = {"id": article.id, "title": article.title, "url": article.url, "fingerprint": current, "updated_at": now}
    indexed = [(passage, terms(f"{passage.title}\n{passage.text}")) for passage in passages]
    articles.save(store, row | {"source": source, "origin": article.origin}, indexed)
    return "updated" if stored else "added"


class ArticleImport:
    """One command's import of articles, with the `report` of what it did.

    What a person adds replaces any article of the same id, but a sync leaves other article sources' articles alone.
    `step` is called for each item that is read.
    """

    def __init__(self, store: Store, now: float, *, remedy: str, step: Callable[[], object] = lambda: None) -> None:
        self._store = store
        self._now = now
        self._step = step
        self.report = ImportReport()
        self.decoder = Decoder(warn=self.report.remarks.append, remedy=remedy)
        # The origin of each article that this command has added, by id.
        self._added_origins: dict[str, str] = {}

    def add(self, source: ArticleSource) -> None:
        """Import a file, folder or site that a person named, and remember it so that it is synced."""
        if folder := self._enclosing_folder(source):
            # The folder is synced already, so the articles become its own and no new source is remembered.
            items = read_path(Path(source.location), source.name, replace(self.decoder, encoding=source.encoding))
            self._store_all(items, folder.location, is_sync=False)
            return
        already_empty = self._empty_locations()
        self._import_source(source, is_sync=False)
        # Forget this source if it gave no article, and any other whose articles have all moved to this one.
        for location in self._empty_locations():
            if location not in already_empty:
                article_sources.forget(self._store, location)

    def _enclosing_folder(self, source: ArticleSource) -> ArticleSource | None:
        """Return the synced folder that `source` lies inside, if there is one."""
        for other in article_sources.listing(self._store):
            if not other.is_site and Path(other.location) in Path(source.location).parents:
                return other
        return None

    def _empty_locations(self) -> list[str]:
        return [source.location for source in article_sources.listing(self._store) if not source.articles]

    def sync(self, source: ArticleSource) -> None:
        """Read an article source again, storing what has changed and removing what is gone."""
        self._import_source(source, is_sync=True)

    def upload(self, name: str, items: Iterable[ArticleOrSkipped]) -> None:
        """Store the articles of an uploaded file, in place of an earlier upload of the same name."""
        seen, unread = self._store_all(items, None, is_sync=False)
        if seen and name not in unread:
            self._remove(articles.ids_from_origin(self._store, name) - seen - unread)

    def _import_source(self, source: ArticleSource, *, is_sync: bool) -> None:
        """Store an article source's articles, deal with those that it has lost, and record how it went."""
        decoder = replace(self.decoder, encoding=source.encoding)
        problem = None
        if not is_sync:
            article_sources.remember(self._store, source, self._now)
        try:
            if source.is_site:
                seen, unread = self._import_site(source, decoder, is_sync=is_sync)
            else:
                items = read_path(Path(source.location), source.name, decoder)
                seen, unread = self._store_all(items, source.location, is_sync=is_sync)
            self._settle_missing(source, seen, unread, is_sync=is_sync)
        except InputError as error:
            problem = f"{str(error)[0].upper()}{str(error)[1:].rstrip('.')}."
            self.report.problems.append(f"{source.label}: {problem} Nothing was removed.")
        article_sources.record(self._store, source.location, self._now, problem)

    def _settle_missing(self, source: ArticleSource, seen: set[str], unread: set[str], *, is_sync: bool) -> None:
        """Remove or detach the articles that a source no longer has. Raises InputError if it had some and gave none."""
        held = articles.origins_by_id(self._store, source.location)
        gone = {article_id for article_id, origin in held.items() if origin not in unread} - seen - unread
        if held and not seen:
            raise InputError("No article could be read there.")
        if spared := held.keys() - seen - unread - gone:
            named = shorten(", ".join(sorted(spared)), 200)
            self.report.remarks.append(f"Kept, since their list could not be read whole: {named}.")
        if is_sync or not Path(source.location).is_file():
            self._remove(gone)
        elif gone:
            self._detach(gone, source)

    def _import_site(self, source: ArticleSource, decoder: Decoder, *, is_sync: bool) -> tuple[set[str], set[str]]:
        from bot.knowledge.fetching import Fetcher
        from bot.knowledge.sites import Site

        with closing(Fetcher(source.location)) as fetcher:
            site = Site(fetcher, source.method, decoder)
            try:
                return self._store_all(site.articles(), source.location, is_sync=is_sync)
            finally:
                if site.method and not source.method:
                    article_sources.set_method(self._store, source.location, site.method)
                    self.report.remarks.append(f"{source.label} was read by way of: {site.method}.")

    def _store_all(
        self, items: Iterable[ArticleOrSkipped], source: str | None, *, is_sync: bool
    ) -> tuple[set[str], set[str]]:
        """Store the articles, and return the ids that were read and the ids and origins that could not be."""
        seen: set[str] = set()
        unread = set()
        withdrawn = {}
        excluded = article_sources.excluded(self._store, source) if is_sync and source else set()
        for item in items:
            self._step()
            if isinstance(item, Article):
                item = self._store_article(item, source, seen, excluded, is_sync=is_sync) or item
            if isinstance(item, Skipped):
                self.report.skipped[item.why].append(item.place)
                unread.add(item.unread)
                withdrawn[item.withdrawn] = item.title
        for article_id in filter(None, withdrawn.keys() - seen - set(self._added_origins)):
            self._withdraw(article_id, withdrawn[article_id], source, is_sync=is_sync)
        return seen, set(filter(None, unread))

    def _withdraw(self, article_id: str, title: str, source: str | None, *, is_sync: bool) -> None:
        """Remove the stored copy of an article that is no longer published."""
        stored = articles.find(self._store, article_id)
        if not stored:
            return
        is_own = source and stored["source"] == source
        # Two lists may both count from 1, so another source's article goes only if it is the same one.
        is_same = title in ("", stored["title"])
        if is_own or (is_same and not is_sync):
            article_sources.release(self._store, article_id, to=source)
            self._remove([article_id])

    def _store_article(
        self, article: Article, source: str | None, seen: set[str], excluded: set[str], *, is_sync: bool
    ) -> Skipped | None:
        """Store one article and add its id to `seen`. Returns the reason if it had to be skipped."""
        stored = articles.find(self._store, article.id)
        has_other_source = stored is not None and stored["source"] not in (None, source)
        if article.id in seen or self._added_origins.get(article.id, article.origin) != article.origin:
            return Skipped(f"{article.origin}, id {article.id}", "an id that is used twice")
        seen.add(article.id)
        if article.id in excluded or (is_sync and has_other_source):
            return Skipped(article.id, "replaced by another source" if stored else "removed by hand")
        if not is_sync:
            self._added_origins[article.id] = article.origin
            article_sources.release(self._store, article.id, to=source)
        outcome = add_article(self._store, article, self._now, source)
        self.report.outcomes[outcome] += 1
        if stored and has_other_source and outcome == "updated":
            self.report.remarks.append(f"Articles from {stored['source']} were replaced by ones with the same ids.")
        return None

    def _remove(self, ids: Iterable[str]) -> None:
        with self._store.transaction():
            self.report.outcomes["removed"] += sum(articles.remove(self._store, article_id) for article_id in ids)

    def _detach(self, ids: set[str], source: ArticleSource) -> None:
        """Keep articles, but with no source, since people add one batch after another under the same file name."""
        for article_id in ids:
            articles.move(self._store, article_id, None, None)
        self.report.remarks.append(
            f"Kept, though {source.label} no longer holds them: {shorten(', '.join(sorted(ids)), 200)}."
        )


def new_source(location: str, encoding: str | None = None) -> ArticleSource:
    """Return the article source for a path or web address that a person gave."""
    if location.lower().startswith(("http://", "https://")):
        from bot.knowledge.fetching import parse_url

        try:
            url = parse_url(location)
        except InputError as error:
            raise InputError(f"That is {error}.") from None
        return ArticleSource(str(url).rstrip("/"), "", encoding)
    # The path is not resolved, since a link may later be pointed at a newer folder.
    return ArticleSource(
        os.path.abspath(location),  # noqa: PTH100
        article_id_of(Path(location)),
        encoding,
    )


def remove_by_hand(store: Store, article_id: str) -> bool:
    """Remove an article so that no sync brings it back. Returns whether there was one."""
    with store.transaction():
        article_sources.release(store, article_id, to=None)
        return articles.remove(store, article_id)


def embed_passages(store: Store, models: Models, ids: list[int]) -> Iterator[int]:
    """Compute and store the passages' vectors in batches, and yield the size of each batch.

    Each batch is stored before the next begins, so an interrupted import continues where it stopped.
    """
    for start in range(0, len(ids), _EMBEDDED_AT_ONCE):
        if batch := articles.passages(store, ids[start : start + _EMBEDDED_AT_ONCE]):
            vectors = models.embed([f"{passage.title}\n{passage.text}".strip() for passage in batch.values()])
            articles.save_embeddings(store, {id_: vector.tobytes() for id_, vector in zip(batch, vectors, strict=True)})
        yield len(batch)
