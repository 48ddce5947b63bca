"""Measures how the scores of a ticket's replies relate to its customer's rating."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from bot.core.totals import Sums
from bot.reports.agreement import spearman
from bot.reports.statistics import Estimate

_SATISFIED = 0.7
_FEWEST_FOR_AN_INTERVAL = 10


class Satisfaction(BaseModel):
    """The scores of rated tickets, compared with the customers' ratings.

    A ticket counts once, by the mean score of its replies. `interval` is the 95% interval of `spearman`.
    """

    tickets: int
    spearman: float | None
    interval: tuple[float, float] | None
    satisfied: Estimate
    not_satisfied: Estimate


def _interval(correlation: float | None, count: int) -> tuple[float, float] | None:
    """Return a rank correlation's 95% interval, by Fisher's transformation with the variance of Fieller and others."""
    if correlation is None or abs(correlation) == 1 or count < _FEWEST_FOR_AN_INTERVAL:
        return None
    centre = math.atanh(correlation)
    margin = 1.96 * math.sqrt(1.06 / (count - 3))
    return round(math.tanh(centre - margin), 4), round(math.tanh(centre + margin), 4)


def satisfaction(tickets: Sequence[tuple[float, float]]) -> Satisfaction | None:
    """Compare scores with ratings, or return None with no tickets. Each ticket is a score and a rating from 0 to 1."""
    if not tickets:
        return None
    correlation = spearman(tickets)
    return Satisfaction(
        tickets=len(tickets),
        spearman=correlation,
        interval=_interval(correlation, len(tickets)),
        satisfied=Estimate.of(Sums.of([score for score, rating in tickets if rating >= _SATISFIED])),
        not_satisfied=Estimate.of(Sums.of([score for score, rating in tickets if rating < _SATISFIED])),
    )
