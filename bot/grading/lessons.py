"""Choosing which of the reviewers' lessons the judge is shown."""

import math
import re
from collections.abc import Callable
from functools import cache
from itertools import islice

from bot.core.brief import Brief, Lesson
from bot.core.case import Case
from bot.core.credentials import everyday_words
from bot.core.logged_grade import Reply
from bot.core.masking import without_tag_numbers
from bot.core.rubric import Rubric
from bot.core.text import HAN, shorten
from bot.core.verdict import Verdict
from bot.knowledge.search_terms import query_terms
from bot.store import lessons
from bot.store.database import Row, Store

MOST_SHOWN = 3
LONGEST_PART = 600
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
_DIGITS = re.compile(r"\d{4}")
_RUN = 4


def _terms(question: str, reply: str) -> frozenset[str]:
    return frozenset([*query_terms(question), *query_terms(reply)])


def _is_hindsight(row: Row, reply: Reply) -> bool:
    """Tell whether a lesson would give the grade away, being from the reply itself or from later in its thread."""
    is_same_conversation = (row["source"], row["conversation"]) == reply.ref[:2]
    return is_same_conversation and (row["replied_at"] or 0) >= (reply.replied_at or 0)


def nearest_lessons(
    store: Store, rubric: Rubric, case: Case, reply: Reply, may_learn_from: Callable[[str], bool]
) -> list[Lesson]:
    """Return the lessons that share the most words with the case.

    `may_learn_from` is asked about a source only when one of its lessons would be shown.
    """
    rows = [row for row in lessons.current(store, rubric.name) if not _is_hindsight(row, reply)]
    if not rows:
        return []
    case_terms = _terms(case.customer_query, case.reply)

    def nearness(row: Row) -> float:
        terms = _terms(row["question"][:LONGEST_PART], row["reply"][:LONGEST_PART])
        return len(case_terms & terms) / math.sqrt(len(terms) or 1)

    is_allowed = cache(may_learn_from)
    ranked = sorted(rows, key=nearness, reverse=True)
    usable = (row for row in ranked if row["workspace_rule"] or is_allowed(row["source"]))
    return [_lesson(row, rubric) if is_allowed(row["source"]) else _rule(row) for row in islice(usable, MOST_SHOWN)]


def _rule(row: Row) -> Lesson:
    """Return a lesson with nothing of the customer whom it came from."""
    return Lesson(question="", reply="", context="", scores={}, note=without_tag_numbers(row["workspace_rule"]))


def _lesson(row: Row, rubric: Rubric) -> Lesson:
    # A tag's number would make it the same value as one in the case being judged.
    parts = ("question", "reply", "context", "note")
    texts = {part: without_tag_numbers(shorten(row[part] or "", LONGEST_PART)) for part in parts}
    if row["workspace_rule"]:
        texts["note"] += f"\n{_rule(row).note}"
    scores = {name: (row["judge_scores"].get(name), score) for name, score in row["scores"].items()}
    scores = {name: pair for name, pair in scores.items() if name in rubric.criteria}
    return Lesson(**texts, scores=scores, judgement_id=row["judgement_id"])


def _phrases(text: str) -> set[str]:
    """Return what would show that a text is repeated: each uncommon word, and each run of several words."""
    words = _WORD.findall(text.casefold())
    uncommon = {word for word in words if len(word) > 2 and word not in everyday_words()}
    return uncommon | {" ".join(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1)}


def _codes(text: str) -> set[str]:
    """Return the long numbers in a text, however they are grouped, and the words that have an underscore."""
    words = re.findall(r"\w+", re.sub(r"(?<=\d)[,.' ](?=\d{3}\b)", "", text.casefold()))
    return {word for word in words if _DIGITS.search(word) or "_" in word.strip("_")}


def borrowed_words(rule: str, brief: Brief, names: str) -> str | None:
    """Return what a rule repeats of one customer: a run of words, a number or code, a mention or their `names`."""
    said = "\n".join([brief.question, brief.reply, brief.context, *(turn.text for turn in brief.history)])
    theirs = {phrase for phrase in _phrases(said) if " " in phrase} | _phrases(names)
    found = (_phrases(rule) & theirs) | (_codes(rule) & _codes(said)) | set(re.findall(r"<[#@]\w+", rule))
    # A name may be an everyday word too.
    found |= {word for word in _WORD.findall(names) if word.istitle() and word in _WORD.findall(rule)}
    return max(sorted(found), key=len, default=None)


def repeated_lessons(verdict: Verdict, brief: Brief) -> list[Lesson]:
    """Return the lessons whose conversations the verdict quotes, so that it can go when their words do."""
    if not brief.lessons:
        return []
    said = [result.comment for result in verdict.scores.values()]
    own = [brief.question, brief.reply, *(turn.text for turn in brief.history)]
    own += [source.text for source in brief.sources]
    borrowed = _phrases("\n".join([*said, verdict.suggested_reply or ""])) - _phrases("\n".join(own))
    return [lesson for lesson in brief.lessons if borrowed & _phrases(f"{lesson.question}\n{lesson.reply}")]
