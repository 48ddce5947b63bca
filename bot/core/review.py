"""What people have said about a grade. It stands beside the judge's scores and never overwrites them."""

from dataclasses import dataclass
from typing import Literal

from bot.core.rubric import Scores

Outcome = Literal["upheld", "changed", "voided"]
OUTDATED = "article outdated"
DISPUTE_REASONS = ("judge wrong", OUTDATED, "missing context", "not my reply")


@dataclass(frozen=True)
class Dispute:
    criteria: list[str]
    reason: str
    note: str | None


@dataclass(frozen=True)
class Ruling:
    """`scores` are the final ones, changed or not. The note is for the agent alone, unless `shows_note`."""

    reviewer: str | None
    outcome: Outcome
    scores: Scores
    note: str | None
    shows_note: bool = False


@dataclass(frozen=True)
class Review:
    """`revision` rises with every dispute and ruling, so that a form can tell that it is out of date."""

    open_dispute: Dispute | None = None
    ruling: Ruling | None = None
    revision: int = 0

    @property
    def is_void(self) -> bool:
        return self.ruling is not None and self.ruling.outcome == "voided"

    @property
    def binds(self) -> bool:
        """People have the last word, so the judge may not regrade over them."""
        return self.open_dispute is not None or (self.ruling is not None and not self.is_void)
