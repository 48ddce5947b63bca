"""A judge's answer: scores, and the evidence behind them."""

from typing import Literal

from pydantic import BaseModel

from bot.core.rubric import Score

HOLDING_REPLY = "holding reply"


class CriterionScore(BaseModel):
    """`score` is None when the criterion cannot be assessed; the feedback then says why."""

    score: Score | None
    feedback: str


class Question(BaseModel):
    """Something the customer asked, in their words."""

    text: str
    status: Literal["answered", "deferred", "missed"]


class Claim(BaseModel):
    """A checkable statement quoted from the reply, and the source's words on it."""

    quote: str
    status: Literal["supported", "contradicted", "unverifiable"]
    source_quote: str | None = None
    source_title: str | None = None
    source_url: str | None = None
    source_id: str | None = None


class Evidence(BaseModel):
    questions: list[Question] = []
    claims: list[Claim] = []


class Usage(BaseModel):
    """`cost` is in US dollars, and None when the model's price is unknown."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None


class Verdict(BaseModel):
    scores: dict[str, CriterionScore] = {}
    evidence: Evidence = Evidence()
    holding: bool = False
    facts_checked: bool = False
    suggested_reply: str | None = None
    usage: Usage | None = None
