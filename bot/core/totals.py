"""What every report adds up about a set of grades, whether they come from the database or from a run over a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from bot.core.grade import Grade


@dataclass(frozen=True)
class Sums:
    """The count, sum and sum of squares of some scores, which give their mean and variance."""

    size: int = 0
    total: float = 0
    squares: float = 0

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        return cls(len(values), sum(values), sum(value * value for value in values))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.size + other.size, self.total + other.total, self.squares + other.squares)

    def __sub__(self, part: "Sums") -> "Sums":
        return Sums(self.size - part.size, self.total - part.total, self.squares - part.squares)

    @property
    def mean(self) -> float:
        return self.total / self.size


@dataclass
class Totals:
    """The sums of some grades. `checked` covers the overall scores of those whose facts were checked."""

    overall: Sums = Sums()
    checked: Sums = Sums()
    criteria: dict[str, Sums] = field(default_factory=dict)
    critical: int = 0
    # Known only of recorded grades: how many were requested, and the ids of their rubric versions with their judges.
    hand_picked: int = 0
    setups: frozenset[int] = frozenset()

    def add(self, grade: Grade) -> None:
        self.critical += bool(grade.critical)
        if grade.overall_score is not None:
            self.overall += Sums.of([grade.overall_score])
            if grade.facts_checked:
                self.checked += Sums.of([grade.overall_score])
        for name, score in grade.scores.items():
            if score is not None:
                self.criteria[name] = self.criteria.get(name, Sums()) + Sums.of([score])

    @property
    def unchecked(self) -> Sums:
        return self.overall - self.checked
