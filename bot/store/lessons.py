"""Lessons: rulings that are shown to the judge. A lesson has no text of its own, so it goes with its case or note."""

import json
from collections.abc import Iterator

from bot.core.errors import InputError
from bot.store import audit
from bot.store.database import Row, Store
from bot.store.grades import rubric_of

MOST_LESSONS = 500
TAUGHT = "taught the judge"


def current(store: Store, rubric_name: str | None = None) -> Iterator[Row]:
    """Yield the lessons in force, newest first. A later ruling on the same grade replaces its lesson."""
    sql = f"""
        SELECT u.id, u.handle, u.scores, u.note, u.workspace_rule, u.reviewer, g.judgement_id,
               g.scores AS judge_scores, b.name AS rubric, b.definition,
               r.source, r.conversation, r.message, r.replied_at, r.permalink,
               json_extract(t.brief, '$.question') AS question, json_extract(t.brief, '$.reply') AS reply,
               json_extract(t.brief, '$.context') AS context
        FROM rulings u INDEXED BY rulings_that_teach
        JOIN grades g ON g.id = u.grade_id
        JOIN replies r ON r.id = g.reply_id
        JOIN setups s ON s.id = g.setup_id
        JOIN rubrics b ON b.version = s.rubric_version
        JOIN judgement_texts t ON t.judgement_id = g.judgement_id
        WHERE u.teaches AND u.note IS NOT NULL AND b.name = coalesce(?, b.name)
              AND u.id = (SELECT max(id) FROM rulings WHERE grade_id = g.id)
        ORDER BY u.id DESC LIMIT {MOST_LESSONS}
    """
    for row in list(store.rows(sql, [rubric_name])):
        row["criteria"] = rubric_of(row.pop("definition"), "").criteria
        yield row | {name: json.loads(row[name]) for name in ("scores", "judge_scores")}


def teach(store: Store, grade_id: int, reviewer: str, now: float, workspace_rule: str | None = None) -> None:
    """Make the grade's latest ruling a lesson. Channels that may not be shown its case get only the rule."""
    with store.transaction():
        latest = "SELECT max(id) FROM rulings WHERE grade_id = ?"
        sql = f"UPDATE rulings SET teaches = 1, workspace_rule = iif(note NOT NULL, ?, NULL) WHERE id = ({latest})"
        store.write(sql, [workspace_rule, grade_id])
        audit.note(store, now, reviewer, TAUGHT, grade_id)


def remove(store: Store, lesson_id: int, reviewer: str, now: float) -> None:
    """Stop showing a lesson to the judge. The ruling itself stands."""
    with store.transaction():
        removed = store.row("UPDATE rulings SET teaches = 0 WHERE id = ? AND teaches RETURNING grade_id", [lesson_id])
        if removed is None:
            raise InputError("That lesson is already gone.")
        audit.note(store, now, reviewer, "removed a lesson", removed["grade_id"])


def count_taught(store: Store, since: float, before: float) -> int:
    count: int = store.value(
        "SELECT count(*) FROM audit WHERE action = ? AND at >= ? AND at < ?", [TAUGHT, since, before]
    )
    return count
