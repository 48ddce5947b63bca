"""What `grader eval` runs and prints."""

import json
from collections.abc import Iterator
from dataclasses import replace

import click
from rich.table import Table

from bot.bulk import Task
from bot.cli import terminal
from bot.cli.runs import Run, RunOptions
from bot.core.case import Case
from bot.core.errors import InputError
from bot.core.grade import Grade
from bot.core.text import language, shorten
from bot.files.bundled import bundled
from bot.files.cases import open_cases
from bot.files.columns import plain_name
from bot.reports.agreement import Agreement, Comparison, Figures, measure
from bot.reports.self_test import Scenario, SelfTest, check


def _rated(case: Case, run: Run) -> dict[str, list[float]]:
    """The case's ratings, under the rubric's names for them."""
    names = {plain_name(name): name for name in ["overall", *run.rubric.criteria]}
    return {names[plain_name(key)]: values for key, values in case.human.items() if values and plain_name(key) in names}


def _comparisons(task: Task, grade: Grade, run: Run) -> Iterator[Comparison]:
    if grade.status == "failed":
        click.echo(terminal.text(f"{task.id}: {grade.reason}").plain, err=True)
    if not isinstance(case := task.case, Case):
        return
    for criterion, ratings in _rated(case, run).items():
        result = grade.detailed_scores.get(criterion)
        yield Comparison(
            id=task.id,
            group=case.group or f"case {task.id}",
            criterion=criterion,
            language=language(case.reply),
            ratings=ratings,
            score=({"overall": grade.overall_score} | grade.scores).get(criterion),
            length=len(case.reply),
            feedback=result.feedback if result else "",
        )


def on_file(run: Run, file: str, options: RunOptions) -> Agreement:
    """Cases without a rating are not graded."""
    with open_cases(file, columns=options.columns) as rows:

        def tasks() -> Iterator[Task]:
            return (Task(row.id, row.case) for row in rows if not isinstance(row.case, Case) or _rated(row.case, run))

        usable = [isinstance(task.case, Case) for task in tasks()]
        if not any(usable):
            fault = next((f" {task.case}" for task in tasks()), "")
            raise InputError(
                f"{file} has no ratings for {', '.join(run.rubric.criteria)}; add `human` to its cases, "
                f"or a column such as human_{next(iter(run.rubric.criteria))}.{fault}"
            )
        results = run.grade(tasks(), len(usable), logs_grades=False)
        return measure(item for task, grade in results for item in _comparisons(task, grade, run))


def self_test(run: Run) -> SelfTest:
    if missing := {"accuracy", "relevance", "completeness", "coherence"} - set(run.rubric.criteria):
        raise InputError(f"The self-test needs the criterion {min(missing)}; add `--rubric support`.")
    lines = bundled("examples/self-test.jsonl").read_text("utf-8").splitlines()
    scenarios = list(map(Scenario.model_validate_json, lines))
    tasks = [Task(str(case.id), case) for scenario in scenarios for case in scenario.cases()]
    # The company's own articles would contradict these made-up policies.
    run.pipeline = replace(run.pipeline, library=None)
    grades = {grade.id: grade for _, grade in run.grade(tasks, len(tasks), logs_grades=False)}
    for reason in {grade.reason for grade in grades.values() if grade.status == "failed"}:
        click.echo(reason, err=True)
    return check(scenarios, grades)


def _cells(figures: Figures) -> list[str]:
    def shown(value: float | None, form: str = ".2f") -> str:
        return "–" if value is None else format(value, form)

    interval = "–" if figures.interval is None else "{:.2f} to {:.2f}".format(*figures.interval)
    return [
        f"{figures.count:,}",
        f"{figures.unscored:,}",
        shown(figures.spearman),
        interval,
        shown(figures.one_rater),
        shown(figures.length_baseline),
        shown(figures.mean_error, ".1f"),
        shown(figures.bias, "+.1f"),
        shown(figures.within_one, ".0%"),
    ]


def _show_agreement(report: Agreement) -> None:
    columns = {}
    for name, figures in report.criteria.items():
        several = len(figures.languages) > 1
        columns[name if several else f"{name} ({next(iter(figures.languages))})"] = _cells(figures)
        columns |= {f"{name} ({code})": _cells(part) for code, part in figures.languages.items() if several}
    labels = ["Scored", "Unscored", "Spearman", "  95% interval", "  one rater", "  length only"]
    labels += ["Mean error", "Bias", "Within 1 point"]
    screen, names = terminal.console(), list(columns)
    for start in range(0, len(names), 3):
        table = Table("", *names[start : start + 3], box=None)
        for row, label in enumerate(labels):
            table.add_row(label, *(columns[name][row] for name in names[start : start + 3]))
        screen.print(table, "")
    if report.worst:
        screen.print("Worst disagreements", style="bold")
    for found in report.worst:
        scores = f"{found.criterion}: judge {found.judge:g}, people {found.people:.1f}"
        screen.print(terminal.text(f"{found.id} · {scores}. {shorten(found.feedback, 160)}"))


def _show_self_test(report: SelfTest) -> None:
    click.echo(f"Self-test on planted faults: {report.held} of {report.total} checks held.")
    for name, count in (report.kinds | report.languages).items():
        click.echo(f"  {name.replace('_', ' '):14}{count.held} of {count.total}")
    if report.missed:
        click.echo(f"Missed: {', '.join(report.missed)}")


def show(report: Agreement | SelfTest, run: Run, *, as_json: bool) -> None:
    if as_json:
        setup = run.pipeline.stamp.model_dump() | {"rubric": run.rubric.name, "rubric_version": run.rubric.version}
        click.echo(
            json.dumps(setup | {"failed": run.tally.statuses["failed"]} | report.model_dump(), ensure_ascii=False)
        )
        return
    if isinstance(report, Agreement):
        _show_agreement(report)
    else:
        _show_self_test(report)
    click.echo(f"\n{run.tally.stamp}".rstrip() + (f" · model cost ${run.tally.cost:.4f}" if run.tally.cost else ""))
