"""Reviewers' blind scores."""

import json
import math
from collections import defaultdict
from collections.abc import Collection

from bot.core.errors import InputError
from bot.core.rubric import Scores
from bot.store import audit
from bot.store.database import Row, Store

_DEALT_FROM = 5000


def deal(store: Store, reviewer: str, closed_channels: Collection[str]) -> Row | None:
    """A random recent grade for this reviewer to score. One that they asked for, and so have seen, comes last."""
    return store.row(
        f"""
        SELECT c.grade_id, c.channel
        FROM (
            SELECT grade_id, channel, agent FROM counted_grades
            WHERE channel NOT IN (SELECT value FROM json_each(:closed)) ORDER BY counted_at DESC LIMIT {_DEALT_FROM}
        ) c
        JOIN grades g ON g.id = c.grade_id
        JOIN judgement_texts USING (judgement_id)
        WHERE c.agent IS NOT :reviewer
              AND g.id NOT IN (SELECT grade_id FROM disputes UNION SELECT grade_id FROM rulings)
              AND g.id NOT IN (SELECT grade_id FROM ratings WHERE reviewer = :reviewer)
        ORDER BY g.requester IS :reviewer, random() LIMIT 1
        """,
        {"reviewer": reviewer, "closed": json.dumps(list(closed_channels))},
    )


def save(store: Store, grade_id: int, reviewer: str, scores: Scores, now: float) -> None:
    row = {"grade_id": grade_id, "reviewer": reviewer, "scores": json.dumps(scores), "rated_at": now}
    with store.transaction():
        if not store.insert("ratings", row, on_conflict="IGNORE"):
            raise InputError("You have already scored this reply, and seen the judge's scores; the first ones stand.")
        audit.note(store, now, reviewer, "scored blind", grade_id, scores=scores)


def by_grade(store: Store, since: float = 0, before: float = math.inf) -> dict[int, dict[str, list[float]]]:
    """Disputed grades are no random sample, so they are left out."""
    sql = """
        SELECT grade_id, scores FROM ratings
        WHERE rated_at >= ? AND rated_at < ? AND grade_id NOT IN (SELECT grade_id FROM disputes) ORDER BY id
    """
    rated: dict[int, dict[str, list[float]]] = defaultdict(dict)
    for row in store.rows(sql, [since, before]):
        for criterion, score in json.loads(row["scores"]).items():
            if score is not None:
                rated[row["grade_id"]].setdefault(criterion, []).append(score)
    return rated
