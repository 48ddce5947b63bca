"""Questions that no article covered, and articles that replies contradicted."""

import json
from collections.abc import Iterable

from bot.store.database import Row, Store
from bot.store.score_sums import Scope

_TOPICS_COMPARED = 500
_TOPIC_SECONDS = 14 * 86_400


def recent_topics(store: Store, at: float) -> list[Row]:
    sql = "SELECT id, terms, vector FROM topics WHERE asked_at BETWEEN ? AND ? ORDER BY asked_at DESC LIMIT ?"
    return list(store.rows(sql, [at - _TOPIC_SECONDS, at + _TOPIC_SECONDS, _TOPICS_COMPARED]))


def keep_topic(store: Store, topic: Row) -> int:
    """A new one, or with an `id`, one that was asked about again."""
    if "id" not in topic:
        return store.add("topics", topic)
    store.write("UPDATE topics SET asked_at = max(asked_at, :asked_at) WHERE id = :id", topic)
    return int(topic["id"])


def note(store: Store, grade_id: int, topic_id: int | None, contradicted: Iterable[str]) -> None:
    findings = [("topic_id", topic_id)] if topic_id else []
    for column, value in [*findings, *(("article_id", article) for article in contradicted)]:
        store.add("gaps", {"grade_id": grade_id, column: value})


def is_new(store: Store, grade_id: int, judgement_id: int) -> bool:
    """False if this judgement was noted before, or is not the one that stands."""
    sql = """
        SELECT 1 FROM grades g WHERE id = ? AND judgement_id = ?
        AND NOT EXISTS (SELECT 1 FROM gaps WHERE grade_id = g.id)
    """
    return bool(store.value(sql, [grade_id, judgement_id]))


def largest(store: Store, scope: Scope, fewest: int, limit: int) -> list[Row]:
    """By the number of threads. An article counts only as long as it is there, and was not edited since."""
    sql = f"""
        SELECT f.topic_id, a.id AS article_id, a.title, a.url, count(DISTINCT c.channel || c.thread_ts) AS threads,
               json_group_array(c.grade_id) AS grade_ids
        FROM counted_grades c CROSS JOIN gaps f ON f.grade_id = c.grade_id
        LEFT JOIN articles a ON a.id = f.article_id
        WHERE {scope.sql}
              AND (f.topic_id OR a.updated_at <= (SELECT graded_at FROM grades WHERE id = c.grade_id))
        GROUP BY 1, 2 HAVING threads >= :fewest ORDER BY threads DESC, 1, 2 LIMIT :limit
    """
    rows = store.rows(sql, vars(scope) | {"fewest": fewest, "limit": limit})
    return [row | {"grade_ids": sorted(json.loads(row["grade_ids"]))} for row in rows]
