"""Importing articles into the help centre from a file, a folder, a site or an upload, and syncing them later."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from bot.core.errors import InputError
from bot.core.text import shorten
from bot.files.encoding import Decoder
from bot.judges.encoders.models import Models
from bot.knowledge.article_files import article_id_of, read_path
from bot.knowledge.articles import Article, ArticleOrSkipped, Skipped
from bot.knowledge.changes import Changes, UnreadPagesError, fingerprint_of
from bot.knowledge.search_terms import terms
from bot.knowledge.splitting import split
from bot.store import article_sources, articles
from bot.store.article_sources import ArticleSource, is_web_address
from bot.store.database import Store

_EMBEDDED_AT_ONCE = 64
_STORED_AT_ONCE = 50
# Two editions with this share of their words in common are in one language.
_SAME_LANGUAGE = 0.4


@dataclass
class ImportReport:
    """What an import did to the articles.

    `skipped` lists places by the reason for skipping them. `problems` are article sources that could not be read whole.
    """

    outcomes: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # A source's changes were held back.
    is_held: bool = False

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


class _RemovedError(Exception):
    """The source was removed while it was being read."""


def add_article(
    store: Store, article: Article, now: float, source: str | None = None
) -> Literal["added", "updated", "unchanged"]:
    """Store an article with its passages, and return whether it was added, updated or unchanged."""
    passages = split(article)
    current = fingerprint_of(article.url, passages)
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

    def add(self, source: ArticleSource, *, accepts: bool = False) -> None:
        """Import a file, folder or site that a person named, and remember it so that it is synced."""
        if folder := self._enclosing_folder(source):
            # The folder is synced already, so the articles become its own and no new source is remembered.
            items = read_path(Path(source.location), source.name, replace(self.decoder, encoding=source.encoding))
            self.upload(source.name, items, folder.location)
            return
        already_empty = self._empty_locations()
        article_sources.remember(self._store, source, self._now)
        # A person has their own files before them, but not what a site will answer.
        self._import_source(source, is_sync=False, accepts=accepts or not source.is_site)
        # Forget this source if it gave no article, and any other whose articles have all moved to this one.
        for location in self._empty_locations() - already_empty:
            article_sources.forget(self._store, location)

    def _enclosing_folder(self, source: ArticleSource) -> ArticleSource | None:
        """Return the synced folder that `source` lies inside, if there is one."""
        for other in article_sources.listing(self._store):
            if not other.is_site and Path(other.location) in Path(source.location).parents:
                return other
        return None

    def _empty_locations(self) -> set[str]:
        return {source.location for source in article_sources.listing(self._store) if not source.articles}

    def sync(self, source: ArticleSource, *, accepts: bool = False) -> None:
        """Read an article source again. Unless it `accepts` them, changes that look like a fault are held back."""
        self._import_source(source, is_sync=True, accepts=accepts)

    def upload(self, name: str, items: Iterable[ArticleOrSkipped], source: str | None = None) -> None:
        """Store the articles of one file, in place of those that a file of that name had before."""
        read = self._with_own_ids(items)
        changes = Changes.between(articles.from_origin(self._store, name, source), read)
        self._apply(changes, read, source, is_sync=False, removes=any(isinstance(item, Article) for item in read))

    def _import_source(self, source: ArticleSource, *, is_sync: bool, accepts: bool) -> None:
        """Read a source whole, compare that with what is stored, apply it if it looks sound, and record how it went."""
        items: list[ArticleOrSkipped] = []
        problem, is_whole = None, True
        try:
            for item in self._read(source):
                self._step()
                items.append(item)
        except InputError as error:
            problem = f"{str(error)[0].upper()}{str(error)[1:].rstrip('.')}."
            is_whole = isinstance(error, UnreadPagesError)
        items = self._with_own_ids(items)
        changes = Changes.between(articles.of_source(self._store, source.location), items)
        is_empty = not any(isinstance(item, Article) for item in items)
        if is_empty and (changes.held or source.is_site) and not problem:
            problem = "No article could be read there."
        drafts = {item.withdrawn for item in items if isinstance(item, Skipped)}
        if not is_whole:
            changes = replace(changes, gone=set(), doubted=set())
        elif is_empty:
            changes = changes.doubting(drafts)
        why_held = changes.why_held(self._text_of, is_site=source.is_site)
        is_accepted = why_held is not None and (accepts or why_held == source.accepted)
        is_held = bool(why_held and not is_accepted)
        if is_held:
            problem = why_held
        else:
            with suppress(_RemovedError):
                if is_accepted and is_sync:
                    changes = replace(changes, gone=changes.gone | changes.doubted)
                # An empty folder is more likely a disk that is not mounted.
                is_believed = not is_empty or source.is_site or is_accepted or changes.held.keys() <= drafts
                removes = is_whole and is_believed and (is_sync or not is_empty)
                self._apply(changes, items, source.location, is_sync=is_sync, removes=removes)
        if problem:
            self.report.problems.append(f"{source.label}: {problem}{' Nothing was changed.' * is_held}")
        self.report.is_held |= is_held
        article_sources.record(self._store, source.location, self._now, problem, is_held=is_held)

    def _text_of(self, article_id: str) -> str:
        return " ".join(passage.text for passage in articles.passages_of(self._store, article_id))

    def _read(self, source: ArticleSource) -> Iterator[ArticleOrSkipped]:
        decoder = replace(self.decoder, encoding=source.encoding)
        if not source.is_site:
            yield from read_path(Path(source.location), source.name, decoder)
            return
        from bot.knowledge.fetching import Fetcher
        from bot.knowledge.sites import Site

        held = articles.of_source(self._store, source.location)
        pages = {key: row["title"] for key, row in held.items() if key == row["url"]}
        with closing(Fetcher(source.location, public_only=source.public_only)) as fetcher:
            site = Site(fetcher, source.method, decoder, pages)
            try:
                yield from site.articles()
            finally:
                if site.method and not source.method:
                    article_sources.update(self._store, source.location, method=site.method)
                    self.report.remarks.append(f"{source.label} was read by way of: {site.method}.")

    def _with_own_ids(self, items: Iterable[ArticleOrSkipped]) -> list[ArticleOrSkipped]:
        """Give each translation an id of its own, and skip any other article whose id is taken."""
        taken: dict[str, Article] = {}
        result: list[ArticleOrSkipped] = []
        for item in items:
            if isinstance(item, Article):
                own_id, number = item.id, 1
                while item.shares_id and self._is_another_edition(item, taken):
                    item = replace(item, id=f"{own_id}/{(number := number + 1)}")
                if item.id in taken or self._added_origins.get(item.id, item.origin) != item.origin:
                    item = Skipped(f"{item.origin}, id {item.id}", "an id that is used twice")
                else:
                    taken[item.id] = item
            result.append(item)
        return result

    def _is_another_edition(self, article: Article, taken: dict[str, Article]) -> bool:
        """Tell whether an article's id is taken by one in another language, and not by an earlier export of it."""
        if article.id in taken:
            title, text = taken[article.id].title, taken[article.id].text
        elif (stored := articles.find(self._store, article.id)) and stored["origin"] != article.origin:
            title, text = stored["title"], self._text_of(article.id)
        else:
            return False
        own, other = set(terms(f"{article.title} {article.text}")), set(terms(f"{title} {text}"))
        return len(own & other) < _SAME_LANGUAGE * min(len(own), len(other))

    @contextmanager
    def _writing(self, source: str | None) -> Iterator[None]:
        with self._store.transaction():
            if source and not article_sources.find(self._store, source):
                raise _RemovedError
            yield

    def _apply(
        self, changes: Changes, items: list[ArticleOrSkipped], source: str | None, *, is_sync: bool, removes: bool
    ) -> None:
        skipped = [item for item in items if isinstance(item, Skipped)]
        found = [*changes.new, *changes.edited, *([] if is_sync else changes.unchanged)]
        self.report.outcomes["unchanged"] += len(changes.unchanged) * is_sync
        # In short transactions, so that requests are still acknowledged, and a removal meanwhile is seen.
        for start in range(0, len(found), _STORED_AT_ONCE):
            with self._writing(source):
                excluded = article_sources.excluded(self._store, source) if is_sync and source else set()
                batch = found[start : start + _STORED_AT_ONCE]
                skipped += filter(None, [self._store_article(one, source, excluded, is_sync=is_sync) for one in batch])
        for item in skipped:
            self.report.skipped[item.why].append(item.place)
        kept = {item.id for item in items if isinstance(item, Article)} | self._added_origins.keys()
        with self._writing(source):
            gone = changes.gone if removes else set()
            for item in [] if is_sync else skipped:
                # Two lists may both count from 1, so another source's article goes only if it is the same one.
                stored = articles.find(self._store, item.withdrawn or "")
                if stored and stored["id"] not in kept and item.title in ("", stored["title"]):
                    article_sources.release(self._store, stored["id"], to=source)
                    gone = gone | {stored["id"]}
            if source and removes:
                articles.set_doubted(self._store, source, changes.doubted)
            self.report.outcomes["removed"] += sum(articles.remove(self._store, key, self._now) for key in gone)
        if changes.spared:
            named = shorten(", ".join(sorted(changes.spared)), 200)
            self.report.remarks.append(f"Kept, since their list could not be read whole: {named}.")

    def _store_article(
        self, article: Article, source: str | None, excluded: set[str], *, is_sync: bool
    ) -> Skipped | None:
        """Store one article, or return the reason why it had to be skipped."""
        stored = articles.find(self._store, article.id)
        has_other_source = stored is not None and stored["source"] not in (None, source)
        if article.id in excluded or (is_sync and has_other_source):
            return Skipped(article.id, "replaced by another source" if stored else "removed by hand")
        if not is_sync:
            self._added_origins[article.id] = article.origin
            # Sites that overlap hold the same article, so the first may bring it back should the second lose it.
            if is_web_address(source) and stored and is_web_address(stored["source"]):
                articles.move(self._store, article.id, None, stored["origin"])
            article_sources.release(self._store, article.id, to=source)
        outcome = add_article(self._store, article, self._now, source)
        self.report.outcomes[outcome] += 1
        if stored and has_other_source and outcome == "updated":
            self.report.remarks.append(f"Articles from {stored['source']} were replaced by ones with the same ids.")
        return None


def new_source(location: str, encoding: str | None = None) -> ArticleSource:
    """Return the article source for a path or web address that a person gave."""
    if is_web_address(location):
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
        return articles.remove(store, article_id, None)


def remove_source(store: Store, location: str, *, keeps_articles: bool = False) -> int:
    """Stop syncing a source, and return how many articles went with it."""
    with store.transaction():
        ids = () if keeps_articles else articles.of_source(store, location)
        article_sources.forget(store, location)
        for other in article_sources.listing(store) if ids else []:
            if is_web_address(location) and other.location.split("/")[:3] == location.split("/")[:3]:
                # It may cover some of the same articles.
                article_sources.update(store, other.location, checked_at=0)
        return sum(remove_by_hand(store, article_id) for article_id in ids)


def embed_passages(store: Store, models: Models, ids: list[int]) -> Iterator[int]:
    """Compute and store the passages' vectors in batches, and yield the size of each batch.

    Each batch is stored before the next begins, so an interrupted import continues where it stopped.
    """
    for start in range(0, len(ids), _EMBEDDED_AT_ONCE):
        if batch := articles.passages(store, ids[start : start + _EMBEDDED_AT_ONCE]):
            vectors = models.embed([f"{passage.title}\n{passage.text}".strip() for passage in batch.values()])
            articles.save_embeddings(store, {id_: vector.tobytes() for id_, vector in zip(batch, vectors, strict=True)})
        yield len(batch)
