"""Reports the knowledge gaps of a period: articles to write, and articles that may be out of date."""

from typing import Literal

from pydantic import BaseModel

from bot.core import wording
from bot.store import gaps, grades
from bot.store.database import Row, Store
from bot.store.scope import Scope

FEWEST_THREADS = 2
_MOST_OCCURRENCES = 3
_GRADES_LOOKED_AT = 10


class Occurrence(BaseModel):
    """One conversation in which a gap showed.

    `question` is the customer's words, so it is shown only to those who can read `channel`.
    """

    channel: str | None
    permalink: str | None
    question: str | None


class Gap(BaseModel):
    """A question that no article covers, or an article that replies contradict."""

    kind: Literal["uncovered", "contradicted"]
    threads: int
    article_id: str | None
    title: str | None
    url: str | None
    occurrences: list[Occurrence]


def _gap(store: Store, row: Row) -> Gap:
    loaded = filter(None, (grades.load(store, grade_id) for grade_id in row["grade_ids"][:_GRADES_LOOKED_AT]))
    by_thread = {logged.reply.ref[:2]: logged for logged in loaded}
    occurrences = []
    for logged in list(by_thread.values())[:_MOST_OCCURRENCES]:
        question = wording.question_summary(logged.grade, logged.question_start) if row["topic_id"] else None
        reply = logged.reply
        occurrences.append(Occurrence(channel=reply.source, permalink=reply.permalink, question=question or None))
    return Gap(**row, kind="uncovered" if row["topic_id"] else "contradicted", occurrences=occurrences)


def largest_gaps(store: Store, scope: Scope, limit: int) -> list[Gap]:
    return [_gap(store, row) for row in gaps.largest(store, scope, FEWEST_THREADS, limit)]
