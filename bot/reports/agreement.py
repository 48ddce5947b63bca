"""Measures how well a judge's scores agree with people's ratings: those of reviewers, and those of customers."""

import math
import random
import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from bot.core.totals import Sums
from bot.reports.statistics import Estimate

_RESAMPLES = 1000
_FEWEST_RESAMPLES = 200
_RESAMPLED_PAIRS = 1_000_000
_FEWEST_GROUPS = 5
_MOST_DISAGREEMENTS = 10
FEWEST_TO_COMPARE = 20
_SATISFIED = 0.7
_FEWEST_TICKETS_FOR_AN_INTERVAL = 10


@dataclass(frozen=True)
class Comparison:
    """The judge's score and people's ratings for one criterion of one case. `score` is None if the judge gave none."""

    id: str
    group: str
    criterion: str
    language: str
    ratings: Sequence[float]
    score: float | None
    length: int | None = None
    feedback: str = ""

    @property
    def rating(self) -> float:
        # Rounded, so that equal means tie whatever order they were added in.
        return round(statistics.fmean(self.ratings), 9)


class Figures(BaseModel):
    """Measures of agreement over a set of comparisons.

    `spearman`, `one_rater` and `length_baseline` are the rank correlations of the raters' mean with the judge's score,
    with a rater left out of that mean, and with the reply's length.
    """

    count: int
    unscored: int
    spearman: float | None
    interval: tuple[float, float] | None
    mean_error: float | None
    bias: float | None
    within_one: float | None
    one_rater: float | None
    length_baseline: float | None


class CriterionFigures(Figures):
    languages: dict[str, Figures]


class Disagreement(BaseModel):
    id: str
    criterion: str
    judge: float
    people: float
    feedback: str


class LessonEffect(BaseModel):
    """How lessons change the judge's error, which is its distance from the raters' mean.

    `interval` is Student's 95% interval for that change.
    """

    replies: int
    error_without: float | None
    error_with: float | None
    interval: tuple[float, float] | None
    verdict: Literal["closer", "further", "unclear", "too few"]


class Agreement(BaseModel):
    """The figures for each criterion, with the worst disagreements."""

    criteria: dict[str, CriterionFigures]
    worst: list[Disagreement]
    lessons: LessonEffect | None = None


class Satisfaction(BaseModel):
    """The scores of rated tickets, compared with the customers' ratings.

    A ticket counts once, by the mean score of its replies. `interval` is the 95% interval of `spearman`.
    """

    tickets: int
    spearman: float | None
    interval: tuple[float, float] | None
    satisfied: Estimate
    not_satisfied: Estimate


def _ranks(values: Sequence[float]) -> list[float]:
    """Return each value's rank, counting from 1. Ties share their mean rank."""
    ordered = sorted(values)
    rank_of = {value: (bisect_left(ordered, value) + 1 + bisect_right(ordered, value)) / 2 for value in set(values)}
    return [rank_of[value] for value in values]


def spearman(pairs: Sequence[tuple[float, float]]) -> float | None:
    """Return Spearman's rank correlation, or None with under three pairs or when either side never varies."""
    if len(pairs) < 3:
        return None
    first, second = zip(*pairs, strict=True)
    try:
        return round(statistics.correlation(_ranks(first), _ranks(second)), 4)
    except statistics.StatisticsError:
        return None


def _bootstrap_interval(groups: list[list[tuple[float, float]]]) -> tuple[float, float] | None:
    """Return a 95% percentile bootstrap interval for the rank correlation.

    Whole groups are resampled, since replies to one question are not independent.
    """
    if len(groups) < _FEWEST_GROUPS:
        return None
    generator = random.Random(0)
    resamples = max(_FEWEST_RESAMPLES, min(_RESAMPLES, _RESAMPLED_PAIRS // sum(map(len, groups))))
    samples = ([pair for group in generator.choices(groups, k=len(groups)) for pair in group] for _ in range(resamples))
    values = [value for sample in samples if (value := spearman(sample)) is not None]
    if len(values) < resamples / 2:
        return None
    cuts = statistics.quantiles(values, n=40, method="inclusive")
    return round(cuts[0], 4), round(cuts[-1], 4)


def _mean(values: Sequence[float]) -> float | None:
    return round(statistics.fmean(values), 4) if values else None


def _figures(comparisons: list[Comparison]) -> Figures:
    groups = defaultdict(list)
    each_against_the_rest = []
    for item in comparisons:
        if item.score is not None:
            groups[item.group].append((item.score, item.rating))
        if others := len(item.ratings) - 1:
            each_against_the_rest += [(own, round((sum(item.ratings) - own) / others, 9)) for own in item.ratings]
    pairs = [pair for group in groups.values() for pair in group]
    errors = [score - rating for score, rating in pairs]
    return Figures(
        count=len(pairs),
        unscored=len(comparisons) - len(pairs),
        spearman=spearman(pairs),
        interval=_bootstrap_interval(list(groups.values())),
        mean_error=_mean([abs(error) for error in errors]),
        bias=_mean(errors),
        within_one=_mean([abs(error) <= 1 + 1e-9 for error in errors]),
        one_rater=spearman(each_against_the_rest),
        length_baseline=spearman([(item.length, item.rating) for item in comparisons if item.length is not None]),
    )


def _criterion_figures(comparisons: list[Comparison]) -> CriterionFigures:
    overall = _figures(comparisons)
    names = sorted({item.language for item in comparisons})
    languages = {
        name: _figures([item for item in comparisons if item.language == name]) if len(names) > 1 else overall
        for name in names
    }
    return CriterionFigures(**overall.model_dump(), languages=languages)


def measure(comparisons: Iterable[Comparison]) -> Agreement:
    """Measure the agreement on each criterion, and list the worst disagreements."""
    by_criterion = defaultdict(list)
    disagreements = []
    for item in comparisons:
        by_criterion[item.criterion].append(item)
        if item.score is not None and abs(item.score - item.rating) > 1:
            disagreements.append(
                Disagreement(
                    id=item.id, criterion=item.criterion, judge=item.score, people=item.rating, feedback=item.feedback
                )
            )
    return Agreement(
        criteria={name: _criterion_figures(items) for name, items in by_criterion.items()},
        worst=sorted(disagreements, key=lambda item: -abs(item.judge - item.people))[:_MOST_DISAGREEMENTS],
    )


def lesson_effect(without: Iterable[Comparison], taught: Iterable[Comparison]) -> LessonEffect:
    """Compare the judge's errors without lessons and with them, over the scores that both runs gave.

    Each reply counts once, however many of its criteria were rated.
    """
    errors_without = {
        (item.id, item.criterion): abs(item.score - item.rating) for item in without if item.score is not None
    }
    by_reply = defaultdict(list)
    for item in taught:
        if item.score is not None and (item.id, item.criterion) in errors_without:
            by_reply[item.id].append((errors_without[item.id, item.criterion], abs(item.score - item.rating)))
    errors = [tuple(map(statistics.fmean, zip(*pairs, strict=True))) for pairs in by_reply.values()]
    changes = [after - before for before, after in errors]
    interval = Estimate.of(Sums.of(changes)).interval
    effect = LessonEffect(
        replies=len(errors),
        error_without=_mean([before for before, _ in errors]),
        error_with=_mean([after for _, after in errors]),
        interval=interval,
        verdict="too few",
    )
    if interval and len(errors) >= FEWEST_TO_COMPARE:
        low, high = interval
        if high < 0:
            effect.verdict = "closer"
        elif low > 0:
            effect.verdict = "further"
        else:
            effect.verdict = "unclear"
    return effect


def _fisher_interval(correlation: float | None, count: int) -> tuple[float, float] | None:
    """Return a rank correlation's 95% interval, by Fisher's transformation with the variance of Fieller and others."""
    if correlation is None or abs(correlation) == 1 or count < _FEWEST_TICKETS_FOR_AN_INTERVAL:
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
        interval=_fisher_interval(correlation, len(tickets)),
        satisfied=Estimate.of(Sums.of([score for score, rating in tickets if rating >= _SATISFIED])),
        not_satisfied=Estimate.of(Sums.of([score for score, rating in tickets if rating < _SATISFIED])),
    )
