"""What people say about grades: agents' disputes, reviewers' rulings, and the scores from blind reviews."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from bot.core.errors import InputError
from bot.core.logged_grade import OUTDATED, Dispute, LoggedGrade, Review, Ruling
from bot.core.rubric import Scores
from bot.store import audit, privacy
from bot.store.database import Row, Store
from bot.store.scope import Scope

# A blind review is picked from this many of the latest grades.
_BLIND_POOL = 5000


def review_of(store: Store, grade_id: int) -> Review:
    disputes = list(store.rows("SELECT * FROM disputes WHERE grade_id = ?", [grade_id]))
    rulings = list(store.rows("SELECT * FROM rulings WHERE grade_id = ? ORDER BY id DESC", [grade_id]))
    dispute = ruling = None
    if row := next((row for row in disputes if not row["closed_at"]), None):
        dispute = Dispute(json.loads(row["criteria"]), row["reason"], row["note"])
    if row := next(iter(rulings), None):
        scores = json.loads(row["scores"])
        ruling = Ruling(row["reviewer"], row["outcome"], scores, row["note"], bool(row["shows_note"]))
    return Review(dispute, ruling, len(disputes) + len(rulings))


def _require_unchanged(store: Store, grade_id: int, revision: int) -> None:
    # A later grade than the current one stands beside it, and a ruling can make it count.
    sql = "SELECT 1 FROM grades g JOIN replies r ON r.id = g.reply_id WHERE g.id = ? AND r.grade_id <= g.id"
    if not store.value(sql, [grade_id]) or review_of(store, grade_id).revision != revision:
        raise InputError("This grade changed while your form was open, so nothing was saved; look at its card again.")


def _storable_note(store: Store, grade_id: int, note: str | None) -> str | None:
    """Return the note, or None if the grade's text was deleted or erased, since a note may quote it."""
    return None if privacy.lost_its_text(store, grade_id) else note


def open_dispute(
    store: Store, grade_id: int, revision: int, dispute: Dispute, articles: Sequence[str], agent: str | None, now: float
) -> int:
    """Record a dispute, and return its audit entry's id. Raises InputError if `revision` is out of date."""
    with store.transaction():
        _require_unchanged(store, grade_id, revision)
        lists = {"criteria": json.dumps(dispute.criteria), "articles": json.dumps(list(articles))}
        privacy.require_linked(store, store.value("SELECT reply_id FROM grades WHERE id = ?", [grade_id]))
        note = _storable_note(store, grade_id, dispute.note)
        row = {"grade_id": grade_id, "reason": dispute.reason, "note": note, "opened_at": now}
        store.add("disputes", row | lists)
        return audit.note(store, now, agent, "disputed", grade_id, criteria=dispute.criteria, reason=dispute.reason)


def rule(store: Store, logged: LoggedGrade, revision: int, ruling: Ruling, now: float) -> int:
    """Record a ruling, make its scores the ones that count and close any dispute. Returns the audit entry's id."""
    grade_id, rubric = logged.id, logged.rubric
    void = ruling.outcome == "voided"
    final = {
        "grade_id": grade_id,
        "scores": json.dumps(ruling.scores, ensure_ascii=False),
        "overall": None if void else rubric.overall(ruling.scores),
        "critical": not void and bool(rubric.critical(ruling.scores)),
    }
    unscored = logged.grade.unscored_cause if final["overall"] is None else None
    with store.transaction():
        _require_unchanged(store, grade_id, revision)
        note = _storable_note(store, grade_id, ruling.note)
        decision = {"reviewer": ruling.reviewer, "outcome": ruling.outcome, "note": note, "ruled_at": now}
        store.add("rulings", final | decision | {"shows_note": ruling.shows_note})
        close_disputes(store, logged.reply_id, now)
        store.write("UPDATE grades SET counts = 1 WHERE id = ?", [grade_id])
        store.write(
            """
            UPDATE replies SET scores = :scores, overall = :overall, critical = :critical, not_graded = :not_graded,
                (grade_id, setup_id, facts_checked) =
                    (SELECT id, setup_id, facts_checked FROM grades WHERE id = :grade_id)
            WHERE id = (SELECT reply_id FROM grades WHERE id = :grade_id)
            """,
            final | {"not_graded": "voided by a reviewer" if void else unscored},
        )
        return audit.note(store, now, ruling.reviewer, ruling.outcome, grade_id, scores=ruling.scores)


def close_disputes(store: Store, reply_id: int, now: float) -> None:
    sql = "UPDATE disputes SET closed_at = ? WHERE closed_at IS NULL"
    store.write(f"{sql} AND grade_id IN (SELECT id FROM grades WHERE reply_id = ?)", [now, reply_id])


def open_disputes(store: Store) -> list[int]:
    """Return the ids of the grades in dispute, oldest dispute first."""
    sql = "SELECT grade_id FROM disputes WHERE closed_at IS NULL ORDER BY opened_at"
    return [row["grade_id"] for row in store.rows(sql)]


def outdated_articles(store: Store, since: float) -> list[Row]:
    """Return the articles that agents reported as outdated, and that have not been edited after the report.

    A report counts if it was made at or after `since`, or if its dispute is still open.
    """
    sql = """
        SELECT a.id, a.title, a.url, count(*) AS reports
        FROM disputes d, json_each(d.articles) j JOIN articles a ON a.id = j.value
        WHERE d.reason = ? AND a.updated_at < d.opened_at AND (d.opened_at >= ? OR d.closed_at IS NULL)
        GROUP BY a.id ORDER BY reports DESC, a.id
    """
    return list(store.rows(sql, [OUTDATED, since]))


def next_to_score_blind(store: Store, reviewer: str, scope: Scope, closed_sources: Collection[str]) -> Row | None:
    """Pick a random recent grade for a blind review. One that the reviewer requested, and so has seen, comes last."""
    return store.row(
        f"""
        SELECT c.grade_id, c.source
        FROM (
            SELECT grade_id, source, agent FROM counted_grades r
            WHERE {scope.sql} AND source NOT IN (SELECT value FROM json_each(:closed))
            ORDER BY counted_at DESC LIMIT {_BLIND_POOL}
        ) c
        JOIN grades g ON g.id = c.grade_id
        JOIN judgement_texts USING (judgement_id)
        WHERE c.agent IS NOT :reviewer
              AND g.id NOT IN (SELECT grade_id FROM disputes UNION SELECT grade_id FROM rulings)
              AND g.id NOT IN (SELECT grade_id FROM ratings WHERE reviewer = :reviewer)
        ORDER BY g.requester IS :reviewer, random() LIMIT 1
        """,
        scope.parameters | {"reviewer": reviewer, "closed": json.dumps(list(closed_sources))},
    )


def save_blind_scores(store: Store, grade_id: int, reviewer: str, scores: Scores, now: float) -> None:
    row = {"grade_id": grade_id, "reviewer": reviewer, "scores": json.dumps(scores), "rated_at": now}
    with store.transaction():
        if not store.insert("ratings", row, on_conflict="IGNORE"):
            raise InputError("You have already scored this reply, and seen the judge's scores; the first ones stand.")
        audit.note(store, now, reviewer, "scored blind", grade_id, scores=scores)


def blind_scores_by_grade(
    store: Store, since: float = 0, before: float = math.inf
) -> dict[int, dict[str, list[float]]]:
    """Return the blind scores by grade id and criterion. A later dispute changes nothing: the pick was random."""
    sql = "SELECT grade_id, scores FROM ratings WHERE rated_at >= ? AND rated_at < ? ORDER BY id"
    rated: dict[int, dict[str, list[float]]] = defaultdict(dict)
    for row in store.rows(sql, [since, before]):
        for criterion, score in json.loads(row["scores"]).items():
            if score is not None:
                rated[row["grade_id"]].setdefault(criterion, []).append(score)
    return rated
