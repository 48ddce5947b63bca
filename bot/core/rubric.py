"""Rubrics and their criteria, and the arithmetic on a reply's scores."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

MAX_CRITERIA = 30
NO, YES = 0, 10

Name = Annotated[str, Field(pattern=r"^\w[\w -]*$", max_length=40)]
Wording = Annotated[str, Field(min_length=1, max_length=2000)]
Anchor = Annotated[str, Field(max_length=2000)]
Score = Annotated[float, Field(ge=0, le=10, allow_inf_nan=False)]
Scores = Mapping[str, float | None]


class Criterion(BaseModel):
    """One thing that a reply is scored on.

    `low`, `middle` and `high` describe replies at those points of the scale. A `yes_no` item scores YES or NO; its
    `high` and `low`, if given, say what each looks like.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    weight: Annotated[float, Field(gt=0, le=1000, allow_inf_nan=False)]
    description: Wording
    # Left out of a dump when false, so that the rubrics without it keep their versions.
    yes_no: bool = Field(default=False, exclude_if=lambda yes_no: not yes_no)
    low: Anchor = Field(default="", validate_default=True)
    middle: Anchor = Field(default="", validate_default=True)
    high: Anchor = Field(default="", validate_default=True)
    critical_at: Score | None = None
    checks_facts: bool = False
    optional: bool = False

    @field_validator("low", "middle", "high")
    @classmethod
    def _anchors_fit_the_scale(cls, anchor: str, info: ValidationInfo) -> str:
        if anchor and info.data.get("yes_no") and info.field_name == "middle":
            raise PydanticCustomError("no_middle", "It has no place in a yes/no item; remove it")
        if not (anchor or info.data.get("yes_no", True)):
            raise PydanticCustomError("missing", "It is missing")
        return anchor

    def allows(self, score: float) -> bool:
        return score in (NO, YES) or not self.yes_no


class Rubric(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    description: str = ""
    critical_cap: Score | None = None
    criteria: Annotated[dict[Name, Criterion], Field(min_length=1, max_length=MAX_CRITERIA)]
    text: str = Field(default="", exclude=True, repr=False, description="The file that this was read from.")

    @cached_property
    def version(self) -> str:
        """A short hash that changes with any edit to the rubric's text."""
        return hashlib.sha256((self.text or self.model_dump_json()).encode()).hexdigest()[:10]

    def critical(self, scores: Scores) -> list[str]:
        """Return the criteria that scored at or under their critical threshold."""
        names = []
        for name, criterion in self.criteria.items():
            score = scores.get(name)
            if criterion.critical_at is not None and score is not None and score <= criterion.critical_at:
                names.append(name)
        return names

    def overall(self, scores: Scores) -> float | None:
        """Return the weighted mean of the criteria that have a score, held to `critical_cap` if any is critical."""
        scored = [(score, self.criteria[name].weight) for name, score in scores.items() if score is not None]
        if not scored:
            return None
        mean = round(sum(score * weight for score, weight in scored) / sum(weight for _, weight in scored), 6)
        if self.critical_cap is not None and self.critical(scores):
            return min(mean, self.critical_cap)
        return mean
