"""The files, folders and sites that the help centre's articles are synced from."""

from dataclasses import dataclass

from bot.store.database import Store


def is_web_address(location: str | None) -> bool:
    return (location or "").lower().startswith(("http://", "https://"))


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
    # It was added from Slack, and so may not be at a private address.
    public_only: bool = False
    # Its last sync looked so wrong that nothing was changed. `problem` says how.
    is_held: bool = False
    # The reviewers know that it is not syncing.
    is_told: bool = False
    # The reviewer who is waiting for its next sync, and the problem that they have said is none.
    asked_by: str | None = None
    accepted: str | None = None

    @property
    def is_site(self) -> bool:
        return not self.name

    @property
    def label(self) -> str:
        return self.name or self.location


def listing(store: Store) -> list[ArticleSource]:
    sql = "SELECT *, (SELECT count(*) FROM articles WHERE source = location) AS articles FROM article_sources"
    return [ArticleSource(**row) for row in store.rows(f"{sql} ORDER BY location")]


def find(store: Store, location: str) -> ArticleSource | None:
    """Return a source, without its count of articles."""
    row = store.row("SELECT * FROM article_sources WHERE location = ?", [location])
    return ArticleSource(**row) if row else None


def next_due(store: Store, now: float, every: float) -> ArticleSource | None:
    """Return a source last checked at least `every` seconds from now, even if the clock was set back."""
    sql = "SELECT * FROM article_sources WHERE abs(? - checked_at) >= ? ORDER BY asked_by IS NULL, checked_at"
    row = store.row(sql, [now, every])
    return ArticleSource(**row) if row else None


def untold(store: Store, failing_since: float) -> list[ArticleSource]:
    """Return the sources that the reviewers should hear of: those held, and those last synced well before then."""
    sql = "SELECT * FROM article_sources WHERE NOT is_told AND (is_held OR (problem NOT NULL AND synced_at < ?))"
    return [ArticleSource(**row) for row in store.rows(sql, [failing_since])]


def remember(store: Store, source: ArticleSource, now: float) -> None:
    store.write(
        """
        INSERT INTO article_sources (location, name, encoding, public_only, checked_at)
        VALUES (:location, :name, :encoding, :public_only, :now)
        ON CONFLICT (location) DO UPDATE SET name = :name, encoding = :encoding, public_only = :public_only
        """,
        vars(source) | {"now": now},
    )


def update(store: Store, location: str, **values: object) -> None:
    columns = ", ".join(f"{name} = :{name}" for name in values)
    store.write(f"UPDATE article_sources SET {columns} WHERE location = :location", values | {"location": location})


def record(store: Store, location: str, now: float, problem: str | None, *, is_held: bool) -> None:
    """Record the outcome of a sync. It counts as synced only if there was no `problem`."""
    store.write(
        """
        UPDATE article_sources
        SET checked_at = :now, problem = :problem, synced_at = iif(:problem IS NULL, :now, synced_at),
            is_told = is_told AND :problem NOT NULL AND is_held >= :is_held, is_held = :is_held, accepted = NULL
        WHERE location = :location
        """,
        {"now": now, "problem": problem, "is_held": is_held, "location": location},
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
