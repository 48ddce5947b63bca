"""How a week went."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import date
from typing import TypeVar

from pydantic import BaseModel

from bot.core.summary import GOOD
from bot.core.weeks import Week
from bot.reports.calibration import Calibration, calibration
from bot.reports.examples import Example, examples, quoted_in
from bot.reports.gaps import Gap, asked_in, largest_gaps
from bot.reports.statistics import Estimate, total
from bot.reports.trend import Change, Point, change, points, weekly_totals
from bot.reports.waiting import Backlog, FirstReplies, backlog, first_replies
from bot.store import figures, lessons, reviews
from bot.store.database import Store
from bot.store.figures import Scope, Setup, Slice

Key = TypeVar("Key", bound=Hashable)

_EXAMPLES = 3
_CRITICAL_EXAMPLES = 5


class SetupFigures(Estimate):
    rubric: str
    rubric_version: str
    judge: str
    model: str
    server: str | None = None


class OutdatedArticle(BaseModel):
    id: str
    title: str
    url: str | None
    reports: int


class Digest(Estimate):
    week: str
    monday: date
    timezone: str
    finished: bool
    change: Change | None
    criteria: dict[str, Estimate]
    weakest: str | None
    weakest_examples: list[Example]
    critical_count: int
    critical_examples: list[Example]
    praise: Example | None
    trend: list[Point]
    channels: dict[str, Estimate]
    origins: dict[str, Estimate]
    setups: list[SetupFigures]
    facts_checked: int
    checked: Estimate
    unchecked: Estimate
    not_graded: dict[str, int]
    open_disputes: int
    oldest_disputes: list[Example]
    outdated_articles: list[OutdatedArticle]
    calibration: Calibration
    lessons_added: int
    follow_ups: Backlog
    first_replies: dict[str, FirstReplies]
    gaps: list[Gap]

    @property
    def quoted_channels(self) -> set[str | None]:
        return quoted_in([*self.critical_examples, *self.weakest_examples]) | asked_in(self.gaps)


def _estimates(slices: list[Slice], key: Callable[[Slice], Key]) -> dict[Key, Estimate]:
    """Largest first."""
    groups = defaultdict(list)
    for part in slices:
        groups[key(part)].append(part.sums)
    estimates = {name: Estimate.of(total(parts)) for name, parts in groups.items()}
    return dict(sorted(estimates.items(), key=lambda item: -item[1].count))


def criterion_estimates(store: Store, scope: Scope, setups: Iterable[Setup]) -> dict[str, Estimate]:
    names = list(dict.fromkeys(name for setup in setups for name in setup.criteria))
    return {name: Estimate.of(sums) for name, sums in figures.criterion_sums(store, scope, names).items()}


def by_mean(criteria: dict[str, Estimate]) -> list[str]:
    """Weakest first."""
    return sorted(criteria, key=lambda name: criteria[name].mean or 0)


def build_digest(store: Store, week: Week, now: float) -> Digest:
    scope = Scope(week.start, week.end)
    weekly = weekly_totals(store, week)
    slices = figures.slices(store, scope)
    setups = figures.setups(store, frozenset(part.setup_id for part in slices))
    criteria = criterion_estimates(store, scope, setups.values())
    weakest = next(iter(by_mean(criteria)), None)
    lowest = figures.lowest_on(store, scope, weakest, GOOD, _EXAMPLES) if weakest else []
    # What needs doing is as of now, not as of the end of the week.
    disputed = reviews.open_disputes(store)
    since = next(iter(weekly)).start
    return Digest(
        **Estimate.of(total(part.sums for part in slices)).model_dump(),
        week=week.name,
        monday=week.monday,
        timezone=week.zone.key,
        finished=now >= week.end,
        change=change(weekly[week.shifted(-1)], weekly[week]),
        criteria=criteria,
        weakest=weakest,
        weakest_examples=examples(store, lowest, weakest),
        critical_count=sum(part.critical for part in slices),
        critical_examples=examples(store, figures.critical(store, scope, _CRITICAL_EXAMPLES)),
        praise=next(iter(examples(store, figures.best(store, scope, GOOD))), None),
        trend=points(store, weekly),
        channels=_estimates(slices, lambda part: part.channel),
        origins=_estimates(slices, lambda part: part.origin),
        setups=[
            SetupFigures.model_validate(estimate.model_dump() | vars(setups[setup_id]))
            for setup_id, estimate in _estimates(slices, lambda part: part.setup_id).items()
        ],
        facts_checked=weekly[week].checked.size,
        checked=Estimate.of(weekly[week].checked),
        unchecked=Estimate.of(weekly[week].unchecked),
        not_graded=figures.not_graded(store, scope),
        open_disputes=len(disputed),
        oldest_disputes=examples(store, disputed[:_CRITICAL_EXAMPLES]),
        outdated_articles=[OutdatedArticle(**row) for row in reviews.outdated_articles(store, since)],
        calibration=calibration(store, since, week.end),
        lessons_added=lessons.count_taught(store, week.start, week.end),
        follow_ups=backlog(store, now),
        first_replies=first_replies(store, week.start, week.end),
        gaps=largest_gaps(store, scope, _EXAMPLES),
    )
