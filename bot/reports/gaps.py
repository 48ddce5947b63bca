"""The articles that a week's grades ask for: those to write, and those that may be out of date."""

from typing import Literal

from pydantic import BaseModel

from bot.core import wording
from bot.store import gaps, grades
from bot.store.database import Row, Store
from bot.store.score_sums import Scope

FEWEST_THREADS = 2
_LINKS = 3
_GRADES_LOOKED_AT = 10


class Occurrence(BaseModel):
    """`question` is the customer's words, so it is shown only to those who can read `channel`."""

    channel: str | None
    permalink: str | None
    question: str | None


class Gap(BaseModel):
    kind: Literal["uncovered", "contradicted"]
    threads: int
    article_id: str | None
    title: str | None
    url: str | None
    occurrences: list[Occurrence]


def _gap(store: Store, row: Row) -> Gap:
    found = filter(None, (grades.load(store, grade_id) for grade_id in row["grade_ids"][:_GRADES_LOOKED_AT]))
    by_thread = {(logged.reply.channel, logged.reply.thread_ts): logged for logged in found}
    occurrences = [
        Occurrence(
            channel=logged.reply.channel,
            permalink=logged.reply.permalink,
            question=wording.question_summary(logged.grade, logged.question_start) or None if row["topic_id"] else None,
        )
        for logged in list(by_thread.values())[:_LINKS]
    ]
    return Gap(**row, kind="uncovered" if row["topic_id"] else "contradicted", occurrences=occurrences)


def largest_gaps(store: Store, scope: Scope, limit: int) -> list[Gap]:
    return [_gap(store, row) for row in gaps.largest(store, scope, FEWEST_THREADS, limit)]


def asked_in(found: list[Gap]) -> set[str | None]:
    """The channels whose words these hold."""
    return {one.channel for gap in found for one in gap.occurrences if one.question}
