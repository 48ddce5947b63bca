"""Choosing which of the reviewers' lessons the judge is shown."""

import math
from collections.abc import Callable
from functools import cache
from itertools import islice

from bot.core.brief import Lesson
from bot.core.case import Case
from bot.core.logged_grade import Reply
from bot.core.masking import without_tag_numbers
from bot.core.rubric import Rubric
from bot.core.text import shorten
from bot.knowledge.search_terms import query_terms
from bot.store import lessons
from bot.store.database import Row, Store

MOST_SHOWN = 3
_LONGEST_PART = 600


def _terms(question: str, reply: str) -> frozenset[str]:
    return frozenset([*query_terms(question), *query_terms(reply)])


def _would_give_it_away(row: Row, reply: Reply) -> bool:
    """The reply's own lesson, or one from later in its thread, which would be hindsight."""
    same_thread = reply.thread_ts and (row["channel"], row["thread_ts"]) == (reply.channel, reply.thread_ts)
    return row["reply_key"] == reply.key or bool(
        same_thread and (not row["ts"] or float(row["ts"]) >= float(reply.ts or 0))
    )


def nearest_lessons(
    store: Store, rubric: Rubric, case: Case, reply: Reply, may_learn_from: Callable[[str], bool]
) -> list[Lesson]:
    """By the words that they share with the case. `may_learn_from` is asked of a channel only if it matters."""
    rows = [row for row in lessons.current(store, rubric.name) if not _would_give_it_away(row, reply)]
    if not rows:
        return []
    wanted = _terms(case.customer_query, case.reply)

    def nearness(row: Row) -> float:
        terms = _terms(row["question"][:_LONGEST_PART], row["reply"][:_LONGEST_PART])
        return len(wanted & terms) / math.sqrt(len(terms) or 1)

    is_open = cache(may_learn_from)
    usable = (row for row in sorted(rows, key=nearness, reverse=True) if is_open(row["channel"]))
    return [_lesson(row, rubric) for row in islice(usable, MOST_SHOWN)]


def _lesson(row: Row, rubric: Rubric) -> Lesson:
    # A tag's number would make it the same value as one in the case being judged.
    parts = ("question", "reply", "context", "note")
    texts = {part: without_tag_numbers(shorten(row[part] or "", _LONGEST_PART)) for part in parts}
    scores = {name: (row["judge_scores"].get(name), score) for name, score in row["scores"].items()}
    return Lesson(**texts, scores={name: pair for name, pair in scores.items() if name in rubric.criteria})
