"""What a customer is still owed after a reply, and whether a later reply gave it. The judge's evidence decides."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from bot.core.grade import Grade
from bot.core.verdict import Claim

FollowUpKind = Literal["unanswered", "critical", "missed", "promise"]
# The kinds in the order that lists show them.
FOLLOW_UP_KINDS: tuple[FollowUpKind, ...] = ("unanswered", "critical", "missed", "promise")
# The first two follow from the grades, and change with them. The last two are chosen by a person, and stay.
Closure = Literal["dealt with", "regraded", "done", "not needed"]

_SHARED_PART = 0.7
_LONGEST_COMPARED = 300


@dataclass(frozen=True)
class FollowUp:
    """Something that a customer is still owed. It holds no message text."""

    id: int
    kind: FollowUpKind
    channel: str
    thread_ts: str
    # The reply's timestamp, or that of the question that got no reply.
    ts: str
    permalink: str | None
    reply_id: int | None
    agent: str | None
    opened_at: float
    closed_as: Closure | None
    # What its buttons name it by.
    handle: str = ""


def _questions(grade: Grade, status: str) -> list[str]:
    return [question.text for question in grade.evidence.questions if question.status == status]


def missed_questions(grade: Grade) -> list[str]:
    return _questions(grade, "missed") if grade.overall_score is not None else []


def owed_after(grade: Grade) -> list[FollowUpKind]:
    """Return the kinds of follow-up that a graded reply leaves owing."""
    # A request for details defers the answer too, but then it is the customer's turn.
    defers = grade.kind in ("answer", "handover") and bool(_questions(grade, "deferred"))
    owed: list[FollowUpKind] = []
    if grade.critical:
        owed.append("critical")
    if missed_questions(grade):
        owed.append("missed")
    if grade.kind == "holding" or defers:
        owed.append("promise")
    return owed


def _is_among(quotation: str, others: list[str]) -> bool:
    """Whether a quotation largely overlaps one of the others. Two verdicts seldom quote exactly the same words."""
    quotation = quotation.casefold()[:_LONGEST_COMPARED]
    for other in others:
        matcher = SequenceMatcher(None, quotation, other.casefold()[:_LONGEST_COMPARED], autojunk=False)
        if matcher.find_longest_match().size >= _SHARED_PART * min(len(quotation), len(other), _LONGEST_COMPARED):
            return True
    return False


def _is_corrected(wrong: Claim, later: Grade) -> bool:
    right = [claim for claim in later.evidence.claims if claim.status == "supported"]
    return _is_among(wrong.source_quote or "", [claim.source_quote for claim in right if claim.source_quote])


def repeats_miss(earlier: Grade, later: Grade) -> bool:
    """Whether every question that the later reply missed was also missed by the earlier one."""
    return all(_is_among(question, missed_questions(earlier)) for question in missed_questions(later))


def deals_with(kind: FollowUpKind, earlier: Grade, later: Grade) -> bool:
    """Whether the later reply settles a follow-up of the earlier one.

    A sound reply does, unless its evidence shows that it is about something else.
    """
    if kind == "promise":
        # A new promise takes the place of the old one.
        return later.overall_score is not None or later.kind == "holding"
    if later.overall_score is None or later.critical or later.kind == "details":
        return False
    answered = _questions(later, "answered")
    if kind == "missed":
        owed = missed_questions(earlier)
        if owed and later.evidence.questions:
            return all(_is_among(question, answered) for question in owed)
        return not missed_questions(later)
    wrong = [claim for claim in earlier.evidence.claims if claim.status == "contradicted" and claim.source_quote]
    if wrong and later.evidence.claims:
        return all(_is_corrected(claim, later) for claim in wrong)
    asked = [question.text for question in earlier.evidence.questions]
    return not (asked and later.evidence.questions) or any(_is_among(question, answered) for question in asked)
