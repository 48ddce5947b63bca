"""Grades many cases for a command: shows the progress, prints the results and sums them up."""

import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import click

from bot.cli.shared import output, terminal
from bot.cli.shared.output import Results
from bot.core import wording
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.core.totals import Sums, Totals
from bot.files.cases import open_cases
from bot.files.writing import atomic_write
from bot.grading.bulk import BulkRun
from bot.grading.grader import Assessment, Grader
from bot.judges.protocol import Drafter
from bot.reports.html_report import html_report
from bot.rubrics import find_rubric
from bot.settings import Settings, load_settings
from bot.store.server_lock import is_served


@dataclass(frozen=True)
class RunOptions:
    """The values of the command-line options that control a run."""

    as_json: bool = False
    rubric: str | None = None
    no_log: bool = False
    concurrency: int = 8
    columns: dict[str, str] = field(default_factory=dict)
    encoding: str | None = None
    output: Path | None = None
    fail_under: float | None = None


@dataclass
class Tally:
    """How a run has gone so far. As a string, it is the summary printed at the end."""

    statuses: Counter[str] = field(default_factory=Counter)
    totals: Totals = field(default_factory=Totals)
    # Unlike `totals.unchecked`, this leaves out the replies whose rubric checks no facts.
    unchecked: Sums = field(default_factory=Sums)
    reused: int = 0
    cost: float = 0
    stamp: str = ""
    caveat: str = ""

    def add(self, grade: Grade, rubric: Rubric) -> None:
        self.statuses[grade.status] += 1
        self.totals.add(grade)
        if grade.overall_score is not None and wording.facts_unchecked(grade, rubric):
            self.unchecked += Sums.of([grade.overall_score])
        self.reused += grade.reused
        if grade.usage and grade.usage.cost:
            self.cost += grade.usage.cost
        self.stamp = wording.graded_with(grade)
        self.caveat = wording.caveat(grade) or self.caveat

    def __str__(self) -> str:
        graded = self.totals.overall
        parts = [
            f"{graded.size:,} graded" + (f", mean {graded.mean:.1f}" if graded.size else ""),
            f"{self.totals.critical:,} critical" if self.totals.critical else "",
            *(f"{self.statuses[status]:,} {status}" for status in ("skipped", "failed") if self.statuses[status]),
            f"{self.reused:,} reused from the database" if self.reused else "",
            f"model cost ${self.cost:.4f}" if self.cost else "",
        ]
        lines = [" · ".join(part for part in parts if part), self._facts_line(), self.stamp, self.caveat]
        return "\n".join(line for line in lines if line)

    def _facts_line(self) -> str:
        unchecked, checked = self.unchecked, self.totals.overall - self.unchecked
        if not unchecked.size:
            return ""
        line = f"{unchecked.size:,} with facts not checked"
        if checked.size:
            line += (
                f" (mean {unchecked.mean:.1f}, not comparable with the "
                f"{checked.mean:.1f} of the {checked.size:,} checked)"
            )
        return f"{line}. No claim in them was matched to an article (`grader kb add`) or the case's context."


class Run:
    """Grades tasks with progress shown, and keeps the tally."""

    def __init__(self, grader: Grader, rubric: Rubric, concurrency: int) -> None:
        self.grader = grader
        self.rubric = rubric
        self._concurrency = concurrency
        self.tally = Tally()
        self._under_way = ExitStack()

    def grade(
        self, tasks: Iterable[Task], total: int | None, *, drafter: Drafter | None = None, records: bool = True
    ) -> Iterator[tuple[Task, Grade]]:
        """Return each task with its grade, as the grades arrive. One from no channel gets the run's rubric."""
        bulk = BulkRun(self.grader, self._concurrency, drafter=drafter, records=records)
        tasks = (task if task.channel else replace(task, rubric=self.rubric) for task in tasks)
        return self._under_way.enter_context(closing(self._counted(bulk.grade(tasks), total)))

    def close(self) -> None:
        """Stop any grading that was cut short. Call this while the database is open, to store the calls in flight."""
        self._under_way.close()

    def _counted(self, results: Generator[Assessment], total: int | None) -> Generator[tuple[Task, Grade]]:
        with terminal.ProgressBar("Grading", total) as bar, closing(results):
            for task, rubric, grade, _ in results:
                self.tally.add(grade, rubric)
                bar.advance(note=f"· ${self.tally.cost:.4f} so far" if self.tally.cost else "")
                yield task, grade

    @property
    def exit_status(self) -> int:
        return 1 if self.tally.statuses["failed"] else 0


@contextmanager
def opened_run(options: RunOptions, settings: Settings | None = None) -> Iterator[Run]:
    """Yield a run with the chosen rubric and an open grader."""
    settings = settings or load_settings()
    rubric = find_rubric(options.rubric or settings.rubric, settings.db)
    if is_served(settings.db) and hasattr(os, "nice"):
        os.nice(10)  # Give way to the running bot, since people in Slack are waiting for it.
    with (
        Grader.opened(settings, records=not options.no_log) as grader,
        closing(Run(grader, rubric, options.concurrency)) as run,
    ):
        yield run


def _print_each(results: Results, run: Run, options: RunOptions) -> Iterator[tuple[Task, Grade]]:
    """Print each result as the options ask, and pass it on."""
    screen = terminal.console()
    for task, grade in results:
        if options.as_json:
            print(output.as_json(task, grade), flush=True)  # noqa: T201 (click.echo would write through the bar)
        elif not options.output:
            screen.print(terminal.card(grade, run.rubric, task.valid_case, whole_reply=task.drafted))
        elif grade.status == "failed":
            terminal.console(stderr=True).print(terminal.text(f"{grade.id}: {grade.reason}"), soft_wrap=True)
        yield task, grade


def grade_file(file: str, options: RunOptions, drafter: Drafter | None = None) -> int:
    """Grade the cases in a file, print or write the results, and return the exit status."""
    if options.output:
        output.check_output(options.output, file)
    cases = open_cases(
        file, needs_reply=drafter is None, columns=options.columns, decoder=terminal.decoder(options.encoding)
    )
    with cases as rows, opened_run(options) as run:
        results = _print_each(run.grade(rows, rows.count, drafter=drafter), run, options)
        if options.output is None:
            for _ in results:
                pass  # Each result is printed as it goes by.
        elif options.output.suffix.lower() == ".html":
            with atomic_write(options.output) as stream:
                page = html_report(results, run.rubric, run.tally, by_agent=not run.grader.settings.team_only)
                stream.write(page.encode(errors="replace"))
        else:
            columns = list(rows.column_names)
            output.write_rows(options.output, results, columns, run.rubric, drafting=drafter is not None)
    click.echo(run.tally, err=options.as_json)
    graded, pass_mark = run.tally.totals.overall, options.fail_under
    if pass_mark is not None and (not graded.size or round(graded.mean, 6) < pass_mark):
        shortfall = f"The mean, {graded.mean:.2f}, is too low" if graded.size else "Nothing was scored"
        click.echo(f"{shortfall}: --fail-under asks for {pass_mark:g}.", err=True)
        return 1
    return run.exit_status
