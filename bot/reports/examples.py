"""Single replies that a report points to."""

from collections.abc import Iterable

from pydantic import BaseModel

from bot.core import wording
from bot.store import grades
from bot.store.database import Store


class Example(BaseModel):
    """`feedback` may quote the thread, so it is shown only to those who can read `channel`."""

    grade_id: int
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
    """Each with its result on `criterion`, or else on the one it should improve first."""
    found = []
    for logged in filter(None, (grades.load(store, grade_id) for grade_id in grade_ids)):
        grade = logged.final
        # The judge's feedback does not explain a score that a reviewer changed.
        judged = logged.grade.detailed_scores
        name = criterion or wording.to_improve(grade, logged.rubric)
        result = grade.detailed_scores[name] if name else None
        found.append(
            Example(
                grade_id=logged.id,
                channel=logged.reply.channel,
                thread=logged.reply.thread_ts,
                permalink=logged.reply.permalink,
                replied_at=logged.reply.replied_at,
                overall_score=grade.overall_score,
                critical=bool(grade.critical),
                criterion=name,
                score=result.score if result else None,
                feedback=result.feedback if result and logged.has_text and result == judged[name or ""] else None,
            )
        )
    return found


def quoted_in(found: Iterable[Example]) -> set[str | None]:
    """The channels whose words these hold."""
    return {example.channel for example in found if example.feedback}
