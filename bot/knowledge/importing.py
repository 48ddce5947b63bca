"""Bringing the help centre into step with a file, a folder, a site or an upload."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from bot.core.errors import InputError
from bot.core.identifiers import fingerprint
from bot.core.text import shorten
from bot.encoders.models import Models
from bot.files.articles import Article, ArticleOrSkipped, Skipped, article_id_of, read_path
from bot.files.encoding import Decoder
from bot.knowledge.search_terms import terms
from bot.knowledge.splitting import split
from bot.store import article_sources, articles
from bot.store.article_sources import ArticleSource
from bot.store.database import Store

_EMBEDDED_AT_ONCE = 64


@dataclass
class ImportReport:
    """What happened to the articles. `problems` are sources that could not be read whole."""

    outcomes: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def has_read_any(self) -> bool:
        return any(self.outcomes.values())

    def lines(self, shown: int = 3) -> Iterator[str]:
        counts = [f"{self.outcomes[outcome]:,} {outcome}" for outcome in ("added", "updated", "unchanged")]
        counts.append(f"{sum(map(len, self.skipped.values())):,} skipped")
        yield ", ".join(counts + ([f"{self.outcomes['removed']:,} removed"] if self.outcomes["removed"] else []))
        for why, places in self.skipped.items():
            yield f"  {len(places):,} skipped, {why}: {', '.join(places[:shown])}{', …' if places[shown:] else ''}"
        yield from dict.fromkeys(self.remarks)


def add_article(
    store: Store, article: Article, now: float, source: str | None = None
) -> Literal["added", "updated", "unchanged"]:
    passages = split(article)
    # Of the passages, so that a reader that has been mended updates what it once misread.
    current = fingerprint(article.url, *(part for passage in passages for part in (passage.title, passage.text)))
    known = articles.find(store, article.id)
    if known and known["fingerprint"] == current:
        if (known["source"], known["origin"]) != (source, article.origin):
            articles.move(store, article.id, source, article.origin)
        return "unchanged"
    row = {"id": article.id, "title": article.title, "url": article.url, "fingerprint": current, "updated_at": now}
    indexed = [(passage, terms(f"{passage.title}\n{passage.text}")) for passage in passages]
    articles.save(store, row | {"source": source, "origin": article.origin}, indexed)
    return "updated" if known else "added"


class ArticleImport:
    """One command's work. What a person adds replaces any article of the same id; a sync keeps to its own."""

    def __init__(self, store: Store, now: float, *, remedy: str, step: Callable[[], object] = lambda: None) -> None:
        self._store, self._now, self._step = store, now, step
        self.report = ImportReport()
        self.decoder = Decoder(warn=self.report.remarks.append, remedy=remedy)
        self._added: dict[str, str] = {}

    def add(self, source: ArticleSource) -> None:
        folders = (known for known in article_sources.listing(self._store) if not known.is_site)
        if folder := next((one for one in folders if Path(one.location) in Path(source.location).parents), None):
            # It is part of a folder that is kept in step already.
            found = read_path(Path(source.location), source.name, replace(self.decoder, encoding=source.encoding))
            self._store_all(found, folder.location, is_sync=False)
            return
        were_empty = {known.location for known in article_sources.listing(self._store) if not known.articles}
        self._bring(source, is_sync=False)
        # One that gave no article, and those whose articles all come from this one now.
        for known in article_sources.listing(self._store):
            if not known.articles and known.location not in were_empty:
                article_sources.forget(self._store, known.location)

    def sync(self, source: ArticleSource) -> None:
        self._bring(source, is_sync=True)

    def upload(self, name: str, found: Iterable[ArticleOrSkipped]) -> None:
        """It replaces an earlier upload of the same name."""
        seen, unread = self._store_all(found, None, is_sync=False)
        if seen and name not in unread:
            self._remove(articles.ids_from_origin(self._store, name) - seen - unread)

    def _bring(self, source: ArticleSource, *, is_sync: bool) -> None:
        decoder, problem = replace(self.decoder, encoding=source.encoding), None
        if not is_sync:
            article_sources.remember(self._store, source, self._now)
        try:
            if source.is_site:
                seen, unread = self._fetch(source, decoder, is_sync=is_sync)
            else:
                found = read_path(Path(source.location), source.name, decoder)
                seen, unread = self._store_all(found, source.location, is_sync=is_sync)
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
                self._keep_apart(gone, source)
        except InputError as error:
            problem = f"{str(error)[0].upper()}{str(error)[1:].rstrip('.')}."
            self.report.problems.append(f"{source.label}: {problem} Nothing was removed.")
        article_sources.record(self._store, source.location, self._now, problem)

    def _fetch(self, source: ArticleSource, decoder: Decoder, *, is_sync: bool) -> tuple[set[str], set[str]]:
        from bot.knowledge.fetching import Fetcher
        from bot.knowledge.sites import Site

        with Fetcher(source.location) as fetcher:
            site = Site(fetcher, source.method, decoder)
            try:
                return self._store_all(site.articles(), source.location, is_sync=is_sync)
            finally:
                if site.method and not source.method:
                    article_sources.set_method(self._store, source.location, site.method)
                    self.report.remarks.append(f"{source.label} was read by way of: {site.method}.")

    def _store_all(
        self, found: Iterable[ArticleOrSkipped], source: str | None, *, is_sync: bool
    ) -> tuple[set[str], set[str]]:
        """The ids that were read, and the ids and origins that could not be."""
        seen: set[str] = set()
        unread, withdrawn = set(), {}
        excluded = article_sources.excluded(self._store, source) if is_sync and source else set()
        for item in found:
            self._step()
            if isinstance(item, Article):
                item = self._put(item, source, seen, excluded, is_sync=is_sync) or item
            if isinstance(item, Skipped):
                self.report.skipped[item.why].append(item.place)
                unread.add(item.unread)
                withdrawn[item.withdrawn] = item.title
        for article_id in filter(None, withdrawn.keys() - seen - set(self._added)):
            if not (known := articles.find(self._store, article_id)):
                continue
            # Two lists may both count from 1, so another's article goes only if it is the same one.
            is_same = withdrawn[article_id] in ("", known["title"])
            if (source and known["source"] == source) or (is_same and not is_sync):
                article_sources.release(self._store, article_id, to=source)
                self._remove([article_id])
        return seen, set(filter(None, unread))

    def _put(
        self, article: Article, source: str | None, seen: set[str], excluded: set[str], *, is_sync: bool
    ) -> Skipped | None:
        known = articles.find(self._store, article.id)
        is_anothers = known is not None and known["source"] not in (None, source)
        if article.id in seen or self._added.get(article.id, article.origin) != article.origin:
            return Skipped(f"{article.origin}, id {article.id}", "an id that is used twice")
        seen.add(article.id)
        if article.id in excluded or (is_sync and is_anothers):
            return Skipped(article.id, "replaced by another source" if known else "removed by hand")
        if not is_sync:
            self._added[article.id] = article.origin
            article_sources.release(self._store, article.id, to=source)
        outcome = add_article(self._store, article, self._now, source)
        self.report.outcomes[outcome] += 1
        if known and is_anothers and outcome == "updated":
            self.report.remarks.append(f"Articles from {known['source']} were replaced by ones with the same ids.")
        return None

    def _remove(self, ids: Iterable[str]) -> None:
        with self._store.transaction():
            self.report.outcomes["removed"] += sum(articles.remove(self._store, article_id) for article_id in ids)

    def _keep_apart(self, ids: set[str], source: ArticleSource) -> None:
        """People add one batch after another under the same file name."""
        for article_id in ids:
            articles.move(self._store, article_id, None, None)
        self.report.remarks.append(
            f"Kept, though {source.label} no longer holds them: {shorten(', '.join(sorted(ids)), 200)}."
        )


def new_source(location: str, encoding: str | None = None) -> ArticleSource:
    if location.lower().startswith(("http://", "https://")):
        from bot.knowledge.fetching import address

        try:
            url = address(location)
        except InputError as error:
            raise InputError(f"That is {error}.") from None
        return ArticleSource(str(url).rstrip("/"), "", encoding)
    # Not resolved: a link may later be pointed at a newer folder.
    return ArticleSource(
        os.path.abspath(location),  # noqa: PTH100
        article_id_of(Path(location)),
        encoding,
    )


def remove_by_hand(store: Store, article_id: str) -> bool:
    """No sync brings it back."""
    with store.transaction():
        article_sources.release(store, article_id, to=None)
        return articles.remove(store, article_id)


def embed_passages(store: Store, models: Models, ids: list[int]) -> Iterator[int]:
    """Yields how many each step did. Every step is stored, so an interrupted import goes on where it stopped."""
    for start in range(0, len(ids), _EMBEDDED_AT_ONCE):
        if batch := articles.passages(store, ids[start : start + _EMBEDDED_AT_ONCE]):
            vectors = models.embed([f"{passage.title}\n{passage.text}".strip() for passage in batch.values()])
            articles.save_embeddings(store, {id_: vector.tobytes() for id_, vector in zip(batch, vectors, strict=True)})
        yield len(batch)
