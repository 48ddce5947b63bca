"""A run over many cases, as the terminal sees it."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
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
from bot.settings import Settings, load_settings


@dataclass(frozen=True)
class RunOptions:
    as_json: bool = False
    rubric: str | None = None
    no_log: bool = False
    concurrency: int = 8
    columns: dict[str, str] = field(default_factory=dict)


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


class Run:
    """Grades tasks with progress shown, and keeps the tally."""

    def __init__(self, pipeline: Pipeline, rubric: Rubric, concurrency: int) -> None:
        self.pipeline, self.rubric, self._concurrency = pipeline, rubric, concurrency
        self.tally = Tally()

    def grade(
        self,
        tasks: Iterable[Task],
        total: int,
        *,
        draft: Callable[[Brief], str] | None = None,
        logs_grades: bool = True,
    ) -> Iterator[tuple[Task, Grade]]:
        bulk = BulkRun(self.pipeline, self.rubric, self._concurrency, draft=draft, logs_grades=logs_grades)
        with terminal.Meter("Grading", total) as meter, closing(bulk.grade(tasks)) as results:
            for task, grade in results:
                self.tally.add(grade, self.rubric)
                meter.advance(note=f"· ${self.tally.cost:.4f} so far" if self.tally.cost else "")
                yield task, grade

    @property
    def exit_status(self) -> int:
        return 1 if self.tally.statuses["failed"] else 0


@contextmanager
def opened_run(options: RunOptions, settings: Settings | None = None) -> Iterator[Run]:
    settings = settings or load_settings()
    rubric = load_rubric(options.rubric or settings.rubric)
    with Pipeline.opened(settings, logged=not options.no_log) as pipeline:
        yield Run(pipeline, rubric, options.concurrency)


def grade_file(file: str, options: RunOptions, draft: Callable[[Brief], str] | None = None) -> int:
    """Returns the exit status."""
    screen = terminal.console()
    with open_cases(file, needs_reply=draft is None, columns=options.columns) as rows, opened_run(options) as run:
        tasks = (Task(row.id, row.case) for row in rows)
        for task, grade in run.grade(tasks, rows.count, draft=draft):
            case = task.case if isinstance(task.case, Case) else None
            if options.as_json:
                drafted = {"reply": case.reply if case else None} if draft else {}
                click.echo(json.dumps(grade.model_dump() | drafted, ensure_ascii=False))
            else:
                screen.print(terminal.card(grade, run.rubric, case, whole_reply=draft is not None))
    click.echo(run.tally, err=options.as_json)
    return run.exit_status
