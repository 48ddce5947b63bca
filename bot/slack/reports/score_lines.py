"""Formats means, trends and examples for the cards that report on many grades."""

from collections.abc import Mapping
from datetime import date

from bot.core import wording
from bot.reports.examples import Example
from bot.reports.statistics import FEWEST_FOR_AN_AVERAGE, Estimate
from bot.reports.trend import TrendPoint
from bot.slack.blocks import link, place, safe

SETUP_CHANGED = "† rubric or judge changed"
_MOST_CRITERIA = 30


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b}"


def with_count(estimate: Estimate) -> str:
    """Format a mean with its margin and its number of replies, as in `8.1 ±0.3 (12)`."""
    return f"{estimate} ({estimate.count:,})"


def facts_line(checked: Estimate, unchecked: Estimate, *, averages_of_few: bool) -> str | None:
    """Return a caution for a mean that includes replies whose facts were not checked, or else None.

    A wrong reply loses no points unless it is checked, so checked and unchecked scores are not alike.
    """
    if not unchecked.count:
        return None
    if not checked.count:
        return "No facts were checked, so this mean does not say whether the answers were right."
    shown = [
        with_count(part)
        if averages_of_few or part.count >= FEWEST_FOR_AN_AVERAGE
        else f"too few to average ({part.count})"
        for part in (checked, unchecked)
    ]
    return f"This mean mixes unlike scores. Facts checked: {shown[0]} · Not checked: {shown[1]}"


def criterion_lines(criteria: Mapping[str, Estimate]) -> list[str]:
    return [
        f"{wording.score_bar(estimate.mean or 0)}  {estimate.mean:.1f}  "
        f"{safe(wording.title(name))} ({estimate.count:,})"
        for name, estimate in list(criteria.items())[:_MOST_CRITERIA]
    ]


def _week_label(point: TrendPoint) -> str:
    return f"{day(point.monday)} †" if point.setup_changed else day(point.monday)


def trend_lines(trend: list[TrendPoint]) -> list[str]:
    """Return a line for each week. A week with few grades lists them instead of their mean."""
    lines = []
    for point in trend:
        label = _week_label(point)
        if point.scores:
            lines.append(f"{label}: {', '.join(f'{score:.1f}' for score in point.scores)} (too few to average)")
        elif point.mean is not None:
            lines.append(f"{wording.score_bar(point.mean)}  {point.mean:.1f}  {label} ({point.count:,})")
        elif lines:
            lines.append(f"{label}: no grades")
    if any(point.setup_changed for point in trend):
        lines.append(SETUP_CHANGED)
    return lines


def linked(example: Example, label: str) -> str:
    """Link a label, which must already be safe, to the reply, and say where that was written."""
    return f"{link(example.permalink, label)} in {place(example.channel, example.thread)}"


def example_line(example: Example, longest: int = 160) -> str:
    label = f"{example.criterion} {wording.points(example.score)}" if example.score is not None else "the reply"
    line = f"• {linked(example, safe(label))}"
    return f"{line}: {safe(example.feedback, longest)}" if example.feedback else line
