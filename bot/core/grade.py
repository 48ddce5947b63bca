"""The grade, which is the result that users see and scripts read, and how it is made from a verdict."""

from typing import Literal

from pydantic import BaseModel

from bot.core.brief import Passage
from bot.core.rubric import Rubric
from bot.core.verdict import HOLDING_REPLY, UNSCORED_KINDS, CriterionScore, Evidence, Kind, Usage, Verdict

Status = Literal["graded", "skipped", "failed"]

_WHY_UNSCORED: dict[Kind | None, str] = {
    "holding": "This is a holding reply, so there is nothing to score yet; grade the answer when it comes.",
    "handover": "This is a hand-over or a word to a colleague, so it gets no score; grade the answer when it comes.",
    "logistics": "This only arranges something or checks in, so it gets no score; grade the answer instead.",
    "courtesy": "This is only a courtesy, so it gets no score; grade the answer instead.",
}


class JudgeStamp(BaseModel, frozen=True):
    """Which judge gave a grade. `server` is the model server's host, for a judge that has one."""

    judge: str
    model: str
    server: str | None = None


class Grade(BaseModel):
    """The scores, feedback and evidence of one reply.

    A skipped or failed grade has a `reason`, and its `overall_score` is None, never 0.
    """

    id: str | None = None
    status: Status
    overall_score: float | None = None
    detailed_scores: dict[str, CriterionScore] = {}
    reason: str | None = None
    critical: list[str] = []
    facts_checked: bool = False
    evidence: Evidence = Evidence()
    suggested_reply: str | None = None
    passages: list[Passage] = []
    notes: list[str] = []
    judge: str
    model: str
    rubric: str
    rubric_version: str
    usage: Usage | None = None
    reused: bool = False
    kind: Kind | None = None
    server: str | None = None

    @property
    def scores(self) -> dict[str, float | None]:
        return {name: result.score for name, result in self.detailed_scores.items()}

    @property
    def unscored_cause(self) -> str | None:
        """A few words that reports can count skipped grades by."""
        if self.overall_score is not None:
            return None
        if self.detailed_scores:
            return "nothing could be assessed"
        return UNSCORED_KINDS.get(self.kind or "holding", HOLDING_REPLY)


def failed_grade(reason: str, rubric: Rubric, stamp: JudgeStamp, case_id: str | None = None) -> Grade:
    return Grade(
        id=case_id,
        status="failed",
        reason=reason,
        rubric=rubric.name,
        rubric_version=rubric.version,
        **stamp.model_dump(),
    )


def grade_from(verdict: Verdict, rubric: Rubric, stamp: JudgeStamp) -> Grade:
    """Turn a judge's verdict into a grade. The overall score is worked out here, never by a judge."""
    results = {} if verdict.is_unscored else verdict.scores
    scores = {name: result.score for name, result in results.items()}
    overall = rubric.overall(scores)
    reason = None
    if verdict.is_unscored:
        reason = _WHY_UNSCORED.get(verdict.kind, _WHY_UNSCORED["holding"])
    elif overall is None:
        distinct_feedback = dict.fromkeys(result.feedback for result in results.values())
        reason = " ".join(["No criterion could be assessed.", *distinct_feedback])
    return Grade(
        status="skipped" if overall is None else "graded",
        overall_score=overall,
        detailed_scores=results,
        reason=reason,
        critical=rubric.critical(scores),
        facts_checked=verdict.facts_checked and overall is not None,
        evidence=verdict.evidence,
        suggested_reply=verdict.suggested_reply,
        rubric=rubric.name,
        rubric_version=rubric.version,
        usage=verdict.usage,
        kind=verdict.kind,
        notes=verdict.notes,
        **stamp.model_dump(),
    )
