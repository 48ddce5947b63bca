"""Loads the individual replies that a report shows as examples."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from bot.core import wording
from bot.store import grades
from bot.store.database import Store


class Example(BaseModel):
    """One graded reply, with its result on one criterion."""

    grade_id: int
    handle: str = Field(default="", exclude=True)
    channel: str | None
    thread: str | None = None
    permalink: str | None
    replied_at: float | None
    overall_score: float | None
    critical: bool
    criterion: str | None
    score: float | None
    feedback: str | None


def examples(store: Store, grade_ids: Iterable[int], criterion: str | None = None) -> list[Example]:
    """Load each grade as an example of `criterion`, or else of the criterion that it should improve first."""
    loaded = []
    for grade_id in grade_ids:
        logged = grades.load(store, grade_id)
        if logged is None:
            continue
        grade = logged.final
        name = criterion or wording.to_improve(grade, logged.rubric)
        result = grade.detailed_scores[name] if name else None
        feedback = None
        # The judge's feedback does not explain a score that a reviewer changed.
        if result and logged.has_text and result == logged.grade.detailed_scores.get(name or ""):
            feedback = result.comment
        loaded.append(
            Example(
                grade_id=logged.id,
                handle=logged.handle,
                channel=logged.reply.source or None,
                thread=logged.reply.ref.conversation or None,
                permalink=logged.reply.permalink,
                replied_at=logged.reply.replied_at,
                overall_score=grade.overall_score,
                critical=bool(grade.critical),
                criterion=name,
                score=result.score if result else None,
                feedback=feedback,
            )
        )
    return loaded
