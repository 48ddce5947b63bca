"""The verdict, which is a judge's raw answer: scores, and the evidence behind them."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from bot.core.rubric import Score

Kind = Literal["answer", "details", "holding", "handover", "logistics", "courtesy"]
SCORED_KINDS: tuple[Kind, ...] = ("answer", "details")
HOLDING_REPLY = "holding reply"
# What reports call the kinds of message that get no score.
UNSCORED_KINDS: dict[Kind, str] = {
    "holding": HOLDING_REPLY,
    "handover": "hand-over",
    "logistics": "logistics message",
    "courtesy": "courtesy message",
}
ClaimStatus = Literal["supported", "contradicted", "unsupported", "known true", "known false", "unverifiable"]
# The statuses that rest on a quotation from a source, and those that fault the reply.
CHECKED: tuple[ClaimStatus, ...] = ("supported", "contradicted")
FAULTED: tuple[ClaimStatus, ...] = ("contradicted", "known false", "unsupported")


class CriterionScore(BaseModel):
    """One criterion's result. `feedback` gives the reason, and `advice` what to do differently, if anything.

    `score` is None when the criterion cannot be assessed.
    """

    score: Score | None
    feedback: str
    advice: str = Field(default="", exclude_if=lambda advice: not advice)

    @property
    def comment(self) -> str:
        return f"{self.feedback} {self.advice}".strip()


class Question(BaseModel):
    """Something the customer asked, in their words."""

    text: str
    status: Literal["answered", "deferred", "missed"]


class Claim(BaseModel):
    """A checkable statement quoted from the reply, and the source's words on it."""

    quote: str
    status: ClaimStatus
    source_quote: str | None = None
    source_title: str | None = None
    source_url: str | None = None
    source_id: str | None = None
    # The reply says that this has lately changed, so a source that contradicts it may be the one at fault.
    is_news: bool = Field(default=False, exclude_if=lambda is_news: not is_news)


class Evidence(BaseModel):
    questions: list[Question] = []
    claims: list[Claim] = []

    @property
    def checks_a_claim(self) -> bool:
        return any(claim.status in CHECKED for claim in self.claims)


class Usage(BaseModel):
    """The tokens that calls to a model used. `cost` is in US dollars, and None when the model's price is unknown."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None

    @classmethod
    def total(cls, parts: Iterable["Usage | None"]) -> "Usage | None":
        usages = [part for part in parts if part]
        if not usages:
            return None
        costs = [part.cost for part in usages if part.cost is not None]
        return cls(
            prompt_tokens=sum(part.prompt_tokens for part in usages),
            completion_tokens=sum(part.completion_tokens for part in usages),
            cost=sum(costs) if costs else None,
        )


class Verdict(BaseModel):
    """A judge's raw answer on one case. A message whose `kind` is one of UNSCORED_KINDS gets no score."""

    scores: dict[str, CriterionScore] = {}
    evidence: Evidence = Evidence()
    facts_checked: bool = False
    suggested_reply: str | None = None
    usage: Usage | None = None
    kind: Kind | None = None
    notes: list[str] = []

    @property
    def is_unscored(self) -> bool:
        return self.kind in UNSCORED_KINDS or (self.kind is None and not self.scores)
