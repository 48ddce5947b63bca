"""The files, folders and sites that the help centre's articles are synced from."""

from dataclasses import dataclass

from bot.store.database import Store


@dataclass(frozen=True)
class ArticleSource:
    """A file, folder or site that articles are synced from.

    `location` is a web address or a full path. A path's `name` is what its articles' ids start with; a site has none.
    """

    location: str
    name: str
    encoding: str | None = None
    method: str | None = None
    checked_at: float = 0
    synced_at: float | None = None
    problem: str | None = None
    articles: int = 0

    @property
    def is_site(self) -> bool:
        return not self.name

    @property
    def label(self) -> str:
        return self.name or self.location


def listing(store: Store) -> list[ArticleSource]:
    sql = "SELECT *, (SELECT count(*) FROM articles WHERE source = location) AS articles FROM article_sources"
    return [ArticleSource(**row) for row in store.rows(f"{sql} ORDER BY location")]


def due(store: Store, now: float, every: float) -> list[ArticleSource]:
    """Return the article sources last checked at least `every` seconds from now, even if the clock was set back."""
    if store.value("SELECT 1 FROM article_sources WHERE abs(? - checked_at) >= ?", [now, every]) is None:
        return []
    return [source for source in listing(store) if abs(now - source.checked_at) >= every]


def remember(store: Store, source: ArticleSource, now: float) -> None:
    store.write(
        """
        INSERT INTO article_sources (location, name, encoding, checked_at) VALUES (?, ?, ?, ?)
        ON CONFLICT (location) DO UPDATE SET name = excluded.name, encoding = excluded.encoding
        """,
        [source.location, source.name, source.encoding, now],
    )


def set_method(store: Store, location: str, method: str) -> None:
    store.write("UPDATE article_sources SET method = ? WHERE location = ?", [method, location])


def record(store: Store, location: str, now: float, problem: str | None) -> None:
    """Record the outcome of a sync. It counts as synced only if there was no `problem`."""
    store.write(
        """
        UPDATE article_sources
        SET checked_at = :now, problem = :problem, synced_at = iif(:problem IS NULL, :now, synced_at)
        WHERE location = :location
        """,
        {"now": now, "problem": problem, "location": location},
    )


def forget(store: Store, location: str) -> None:
    """Stop syncing an article source. Its articles stay as they are."""
    with store.transaction():
        store.write("UPDATE articles SET source = NULL WHERE source = ?", [location])
        store.write("DELETE FROM excluded_articles WHERE source = ?", [location])
        store.write("DELETE FROM article_sources WHERE location = ?", [location])


def release(store: Store, article_id: str, *, to: str | None) -> None:
    """Stop the article's present source from bringing it in again, and allow the source `to` to do so."""
    with store.transaction():
        sql = "INSERT OR IGNORE INTO excluded_articles SELECT source, id FROM articles WHERE id = ? AND source NOT NULL"
        store.write(sql, [article_id])
        store.write("DELETE FROM excluded_articles WHERE source = ? AND id = ?", [to, article_id])


def excluded(store: Store, location: str) -> set[str]:
    """Return the ids of the articles that a sync of this source must not bring back."""
    return {row["id"] for row in store.rows("SELECT id FROM excluded_articles WHERE source = ?", [location])}
