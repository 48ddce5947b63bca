"""What commands draw in the terminal: grades, warnings and progress bars."""

import re
import time
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from bot.core import wording
from bot.core.case import Case
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.core.text import shorten
from bot.files.encoding import Decoder

ENCODING_REMEDY = "name the right encoding with --encoding, or save it as UTF-8"
_SECONDS_BETWEEN_REPORTS = 10
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def text(words: str, style: str = "") -> Text:
    """Return styled text without control characters, so that users' words cannot control the terminal."""
    return Text(_CONTROL.sub("", words), style=style)


def remark(words: str) -> None:
    """Print a warning on standard error, where it does not mix with the results."""
    console(stderr=True).print(text(words, "yellow"), soft_wrap=True)


def decoder(encoding: str | None) -> Decoder:
    """Return a decoder for input files that prints its warnings in the terminal."""
    return Decoder(encoding, remark, ENCODING_REMEDY)


class ProgressBar:
    """Progress on standard error: a bar on a terminal, and elsewhere a line now and then."""

    def __init__(self, label: str, total: int | None = None) -> None:
        self._label = label
        self._screen = console(stderr=True)
        self._bar = Progress(
            TextColumn(label),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("left {task.description}" if total else ""),
            console=self._screen,
            transient=True,
            speed_estimate_period=900,
            disable=not self._screen.is_terminal,
            # Results that share the screen go above the bar; redirected ones must stay on standard output.
            redirect_stdout=console().is_terminal,
        )
        self._task = self._bar.add_task("", total=total)
        self._reported_at = time.monotonic()

    def advance(self, steps: int = 1, note: str = "") -> None:
        self._bar.update(self._task, advance=steps, description=note)
        if self._bar.disable and time.monotonic() - self._reported_at > _SECONDS_BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            task = self._bar.tasks[0]
            remaining = f" of {task.total:,.0f}" if task.total else ""
            remaining += f", {task.time_remaining:,.0f} s left" if task.time_remaining else ""
            self._screen.print(f"{self._label}: {task.completed:,.0f}{remaining} {note}".rstrip())

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()


def _colour(score: float) -> str:
    if score >= 7.5:
        return "green"
    return "yellow" if score > 4 else "red"


def _criteria_table(grade: Grade, rubric: Rubric) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True, style="bold")
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, justify="right")
    table.add_column(overflow="fold")
    for name, result in grade.detailed_scores.items():
        if result.score is None:
            bar = Text("unassessed")
            score = ""
        else:
            bar = Text(wording.score_bar(result.score), _colour(result.score))
            score = wording.score_label(result.score, rubric.criteria[name])
        table.add_row(text(wording.title(name)), bar, score, text(result.comment))
    return table


def card(grade: Grade, rubric: Rubric, case: Case | None, *, whole_reply: bool = False) -> Panel:
    """Draw one grade as a panel. The reply is shortened unless `whole_reply` is set."""
    parts: list[RenderableType] = []
    if warning := wording.critical_warning(grade, rubric):
        parts.append(text(warning, "bold red"))
    parts.append(text("Not graded" if grade.status == "failed" else wording.headline(grade, rubric), "bold"))
    if case:
        parts.append(text("Customer: " + shorten(" ".join(case.customer_query.split()), 240), "dim"))
        reply = case.reply if whole_reply else shorten(" ".join(case.reply.split()), 240)
        parts.append(text(f"Reply: {reply}", "dim"))
    if grade.reason:
        parts.append(text(grade.reason))
    else:
        parts.append(_criteria_table(grade, rubric))
    for claim in grade.evidence.claims:
        if claim.status == "contradicted":
            source = " ".join(filter(None, [claim.source_title, claim.source_url]))
            parts.append(text(f"“{claim.quote}” contradicts {source}: “{claim.source_quote}”", "red"))
    if weakest := wording.to_improve(grade, rubric):
        parts.append(text(f"Improve first: {weakest}", "bold"))
    parts += [text(note, "dim") for note in [*grade.notes, wording.caveat(grade)] if note]
    return Panel(Group(*parts), title=text(grade.id or ""), title_align="left")
