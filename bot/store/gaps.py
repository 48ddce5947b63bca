"""Knowledge gaps: questions that no article covered, grouped into topics, and articles that replies contradicted."""

import json
from collections.abc import Iterable

from bot.store.database import Row, Store
from bot.store.scope import Scope

_TOPICS_COMPARED = 500
_TOPIC_SECONDS = 14 * 86_400


def recent_topics(store: Store, at: float) -> list[Row]:
    sql = "SELECT id, terms, vector FROM topics WHERE asked_at BETWEEN ? AND ? ORDER BY asked_at DESC LIMIT ?"
    return list(store.rows(sql, [at - _TOPIC_SECONDS, at + _TOPIC_SECONDS, _TOPICS_COMPARED]))


def save_topic(store: Store, topic: Row) -> int:
    """Add a topic or, if it has an `id`, note that it was asked about again. Returns its id."""
    if "id" not in topic:
        return store.add("topics", topic)
    store.write("UPDATE topics SET asked_at = max(asked_at, :asked_at) WHERE id = :id", topic)
    return int(topic["id"])


def note(store: Store, grade_id: int, topic_id: int | None, contradicted: Iterable[str]) -> None:
    if topic_id:
        store.add("gaps", {"grade_id": grade_id, "topic_id": topic_id})
    for article_id in contradicted:
        store.add("gaps", {"grade_id": grade_id, "article_id": article_id})


def is_new(store: Store, grade_id: int, judgement_id: int) -> bool:
    """Whether the grade rests on this judgement and has no gaps noted yet."""
    sql = """
        SELECT 1 FROM grades g WHERE id = ? AND judgement_id = ?
        AND NOT EXISTS (SELECT 1 FROM gaps WHERE grade_id = g.id)
    """
    return bool(store.value(sql, [grade_id, judgement_id]))


def largest(store: Store, scope: Scope, fewest: int, limit: int) -> list[Row]:
    """Return the gaps that came up in the most threads, and in at least `fewest`.

    An article counts only while it exists and has not been edited since the grade.
    """
    sql = f"""
        SELECT f.topic_id, a.id AS article_id, a.title, a.url,
               count(DISTINCT r.source || nullif(r.conversation, '')) AS threads,
               json_group_array(r.grade_id) AS grade_ids
        FROM counted_grades r CROSS JOIN gaps f ON f.grade_id = r.grade_id
        LEFT JOIN articles a ON a.id = f.article_id
        WHERE {scope.sql}
              AND (f.topic_id OR a.updated_at <= (SELECT graded_at FROM grades WHERE id = r.grade_id))
        GROUP BY 1, 2 HAVING threads >= :fewest ORDER BY threads DESC, 1, 2 LIMIT :limit
    """
    rows = store.rows(sql, scope.parameters | {"fewest": fewest, "limit": limit})
    return [row | {"grade_ids": sorted(json.loads(row["grade_ids"]))} for row in rows]
