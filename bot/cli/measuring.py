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
from bot.core.grade import Grade, JudgeStamp
from bot.core.text import language, shorten
from bot.files.bundled import bundled
from bot.files.cases import open_cases
from bot.files.columns import plain_name
from bot.reports.agreement import Agreement, Comparison, Figures, measure
from bot.reports.self_test import Scenario, SelfTest, check
from bot.settings import Settings
from bot.store import grades, ratings
from bot.store.database import Store

Report = Agreement | SelfTest


def _rated(case: Case, run: Run) -> dict[str, list[float]]:
    """The case's ratings, under the rubric's names for them."""
    names = {plain_name(name): name for name in ["overall", *run.rubric.criteria]}
    return {names[plain_name(key)]: values for key, values in case.human.items() if values and plain_name(key) in names}


def _compared(
    name: str, group: str, reply: str | None, human: dict[str, list[float]], grade: Grade
) -> list[Comparison]:
    scores = {"overall": grade.overall_score} | grade.scores
    return [
        Comparison(
            id=name,
            group=group,
            criterion=criterion,
            language="unknown" if reply is None else language(reply),
            ratings=given,
            score=scores.get(criterion),
            length=None if reply is None else len(reply),
            feedback=result.feedback if (result := grade.detailed_scores.get(criterion)) else "",
        )
        for criterion, given in human.items()
    ]


def _comparisons(task: Task, grade: Grade, run: Run) -> list[Comparison]:
    if grade.status == "failed":
        click.echo(terminal.text(f"{task.id}: {grade.reason}").plain, err=True)
    if not (case := task.valid_case):
        return []
    return _compared(task.id, case.group or f"case {task.id}", case.reply, _rated(case, run), grade)


def without_file(run: Run, settings: Settings, *, rejudge: bool) -> Report:
    with Store.if_present(settings.db) as store:
        if store and (report := on_blind_reviews(run, store, rejudge=rejudge)):
            return report
    click.echo("There are no ratings from `/grade review` yet, so this is the self-test.", err=True)
    return self_test(run)


def on_file(run: Run, file: str, options: RunOptions) -> Agreement:
    """Cases without a rating are not graded."""
    with open_cases(file, columns=options.columns, rated=["overall", *run.rubric.criteria]) as rows:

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


def on_blind_reviews(run: Run, store: Store, *, rejudge: bool) -> Agreement | None:
    """None without any. A reply goes to the judge again only if the judge or, with `rejudge`, the rubric is another."""
    comparisons: list[Comparison] = []
    tasks, passages, unreadable = [], {}, 0
    for grade_id, human in ratings.by_grade(store).items():
        logged, brief = grades.load(store, grade_id), grades.brief_of(store, grade_id)
        assert logged
        name, judged = logged.reply.permalink or f"grade {grade_id}", logged.grade
        group = f"{logged.reply.channel}:{logged.reply.thread_ts}"
        same_judge = JudgeStamp(judge=judged.judge, model=judged.model) == run.pipeline.stamp
        if same_judge and not rejudge:
            comparisons += _compared(name, group, brief.reply if brief else None, human, judged)
        elif brief:
            labels = {"id": str(grade_id), "group": group, "human": human}
            tasks.append(
                Task(name, Case.model_validate(brief.model_dump() | labels | {"customer_query": brief.question}))
            )
            passages[str(grade_id)] = brief.passages
        else:
            unreadable += 1
    if unreadable:
        click.echo(f"{unreadable:,} blind reviews are left out, because their text is no longer stored.", err=True)
    # With the passages that the reviewer saw, and unlogged: a second copy of the text would escape erasure.
    run.pipeline = replace(run.pipeline.unlogged(), find_passages=lambda case: passages[str(case.id)])
    for task, grade in run.grade(tasks, len(tasks), logs_grades=False):
        comparisons += _comparisons(task, grade, run)
    return measure(comparisons) if comparisons or tasks or unreadable else None


def self_test(run: Run) -> SelfTest:
    if missing := {"accuracy", "relevance", "completeness", "coherence"} - set(run.rubric.criteria):
        raise InputError(f"The self-test needs the criterion {min(missing)}; add `--rubric support`.")
    lines = bundled("examples/self-test.jsonl").read_text("utf-8").splitlines()
    scenarios = list(map(Scenario.model_validate_json, lines))
    tasks = [Task(str(case.id), case) for scenario in scenarios for case in scenario.cases()]
    # The company's own articles would contradict these made-up policies.
    run.pipeline = replace(run.pipeline, find_passages=None)
    results = {grade.id: grade for _, grade in run.grade(tasks, len(tasks), logs_grades=False)}
    for reason in {grade.reason for grade in results.values() if grade.status == "failed"}:
        click.echo(reason, err=True)
    return check(scenarios, results)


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


def show(report: Report, run: Run, *, as_json: bool) -> None:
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
