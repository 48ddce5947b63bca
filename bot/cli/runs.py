"""A run over many cases, as the terminal sees it."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import click

from bot.bulk import BulkRun, Task
from bot.cli import terminal
from bot.core import summary
from bot.core.brief import Brief
from bot.core.case import Case
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.files.cases import open_cases
from bot.files.rubrics import load_rubric
from bot.pipeline import Pipeline
from bot.settings import load_settings
from bot.store.database import Store


@dataclass(frozen=True)
class RunOptions:
    as_json: bool = False
    rubric: str | None = None
    no_log: bool = False
    concurrency: int = 8


@dataclass
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    total_score: float = 0
    critical: int = 0
    unchecked: int = 0
    reused: int = 0
    cost: float = 0
    stamp: str = ""

    def add(self, grade: Grade, rubric: Rubric) -> None:
        self.statuses[grade.status] += 1
        self.total_score += grade.overall_score or 0
        self.critical += bool(grade.critical)
        self.unchecked += grade.status == "graded" and summary.facts_unchecked(grade, rubric)
        self.reused += grade.reused
        self.cost += (grade.usage and grade.usage.cost) or 0
        self.stamp = summary.stamp(grade)

    @property
    def mean(self) -> float | None:
        return self.total_score / self.statuses["graded"] if self.statuses["graded"] else None

    def __str__(self) -> str:
        parts = [
            f"{self.statuses['graded']:,} graded" + ("" if self.mean is None else f", mean {self.mean:.1f}"),
            self.critical and f"{self.critical:,} critical",
            *(f"{self.statuses[status]:,} {status}" for status in ("skipped", "failed") if self.statuses[status]),
            self.reused and f"{self.reused:,} reused from the log",
            self.cost and f"model cost ${self.cost:.4f}",
        ]
        unchecked = self.unchecked and f"{self.unchecked:,} with facts not checked. {summary.FACTS_REMEDY}"
        lines = [" · ".join(part for part in parts if part), unchecked, self.stamp]
        return "\n".join(line for line in lines if line)


@contextmanager
def opened_pipeline(options: RunOptions) -> Iterator[tuple[Pipeline, Rubric]]:
    settings = load_settings()
    rubric = load_rubric(options.rubric or settings.rubric)
    with ExitStack() as stack:
        store = None if options.no_log else stack.enter_context(Store(settings.db))
        yield Pipeline.configured(settings, store), rubric


def grade_file(file: str, options: RunOptions, draft: Callable[[Brief], str] | None = None) -> int:
    """Returns the exit status."""
    screen, tally = terminal.console(), Tally()
    with open_cases(file, needs_reply=draft is None) as rows, opened_pipeline(options) as (pipeline, rubric):
        tasks = (Task(row.id, row.case) for row in rows)
        for task, grade in BulkRun(pipeline, rubric, options.concurrency, draft).grade(tasks):
            tally.add(grade, rubric)
            case = task.case if isinstance(task.case, Case) else None
            if options.as_json:
                drafted = {"reply": case.reply if case else None} if draft else {}
                click.echo(json.dumps(grade.model_dump() | drafted, ensure_ascii=False))
            else:
                screen.print(terminal.card(grade, rubric, case, whole_reply=draft is not None))
    click.echo(tally, err=options.as_json)
    return 1 if tally.statuses["failed"] else 0
