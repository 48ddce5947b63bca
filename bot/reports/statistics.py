"""Computes means with their uncertainty, and tests whether two means differ."""

import math
from typing import Self

from pydantic import BaseModel

from bot.core.totals import Sums

FEWEST_FOR_AN_AVERAGE = 5
_Z = 1.959964
_T_FOR_FEW = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764}


def t_critical(degrees: float) -> float:
    """Return Student's t at 97.5%, to about 0.001, by the Cornish-Fisher series or, where that is rough, a table."""
    if degrees < 5:
        return _T_FOR_FEW[max(1, int(degrees + 1e-9))]
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return _Z + sum(term / degrees**power for power, term in enumerate(terms, 1))


def _variance_of_mean(sums: Sums) -> float:
    return max(0, sums.squares - sums.total**2 / sums.size) / (sums.size - 1) / sums.size


class Estimate(BaseModel):
    """A mean with its uncertainty. `interval` is Student's 95% interval, and `margin` is half its width."""

    count: int
    mean: float | None = None
    margin: float | None = None
    interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, sums: Sums) -> Self:
        if not sums.size:
            return cls(count=0)
        mean = round(sums.mean, 6)
        if sums.size == 1:
            return cls(count=1, mean=mean)
        margin = round(t_critical(sums.size - 1) * math.sqrt(_variance_of_mean(sums)), 6)
        interval = round(mean - margin, 6), round(mean + margin, 6)
        return cls(count=sums.size, mean=mean, margin=margin, interval=interval)

    def __str__(self) -> str:
        """The mean with its margin, as in `8.1 ±0.3`. A few scores get none, and no interval runs off the scale."""
        if self.mean is None:
            return "no grades"
        if self.margin is None or self.count < FEWEST_FOR_AN_AVERAGE:
            return f"{self.mean:.1f}"
        low, high = self.mean - self.margin, self.mean + self.margin
        if low < 0 or high > 10:
            return f"{self.mean:.1f} [{max(0, low):.1f}–{min(10, high):.1f}]"
        return f"{self.mean:.1f} ±{self.margin:.{2 if 0 < self.margin < 0.05 else 1}f}"


def differ(first: Sums, second: Sums) -> bool:
    """Say whether two means differ, by Welch's t-test at 5%.

    With under five grades on a side they never do, since a few equal scores can fake certainty.
    """
    if min(first.size, second.size) < FEWEST_FOR_AN_AVERAGE:
        return False
    gap = abs(first.mean - second.mean)
    first_variance = _variance_of_mean(first)
    second_variance = _variance_of_mean(second)
    variance = first_variance + second_variance
    if variance < 1e-12:
        return gap > 1e-6
    degrees = variance**2 / (first_variance**2 / (first.size - 1) + second_variance**2 / (second.size - 1))
    return gap > t_critical(degrees) * math.sqrt(variance)
