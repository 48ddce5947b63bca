"""`grader eval`."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import click
from rich.table import Table

from bot.cli.shared import terminal
from bot.cli.shared.options import file_options
from bot.cli.shared.runs import Run, RunOptions, opened_run
from bot.core.case import Case
from bot.core.errors import InputError
from bot.core.grade import Grade
from bot.core.task import Task
from bot.core.text import counted, language, shorten
from bot.files.cases import open_cases
from bot.files.columns import plain_name
from bot.knowledge.lessons import nearest_lessons
from bot.reports.agreement import (
    FEWEST_TO_COMPARE,
    Agreement,
    Comparison,
    Figures,
    LessonEffect,
    lesson_effect,
    measure,
)
from bot.reports.satisfaction import Satisfaction, satisfaction
from bot.reports.self_test import SelfTest, bundled_pairs, bundled_scenarios, score_self_test
from bot.settings import Settings, load_settings
from bot.store import grades, help_desks, judgements, lessons, reviews
from bot.store.database import Store

Report = Agreement | SelfTest


class WithSatisfaction(Agreement):
    satisfaction: Satisfaction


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
        report = on_blind_reviews(run, store, rejudge=rejudge) if store else None
        customers = satisfaction(list(help_desks.rated_tickets(store))) if store else None
    if customers:
        return WithSatisfaction(**dict(report or measure([])), satisfaction=customers)
    if report:
        return report
    click.echo("There are no ratings from `/grade review` yet, so this is the self-test.", err=True)
    return on_bundled_cases(run)


def on_file(run: Run, file: str, options: RunOptions) -> Agreement:
    """Cases without a rating are not graded."""
    with open_cases(
        file,
        columns=options.columns,
        rated=["overall", *run.rubric.criteria],
        decoder=terminal.decoder(options.encoding),
    ) as rows:

        def tasks() -> Iterator[Task]:
            return (row for row in rows if not isinstance(row.case, Case) or _rated(row.case, run))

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
    """None without any. A reply goes to the judge again only if the judge or, with `rejudge`, the rubric is another.

    A reply that has lessons to learn from is judged twice: without them, and with them.
    """
    comparisons: list[Comparison] = []
    tasks, passages, unreadable, judge = [], {}, 0, run.pipeline.judge
    for grade_id, human in reviews.blind_scores_by_grade(store).items():
        logged, brief = grades.load(store, grade_id), grades.brief_of(store, grade_id)
        assert logged
        name, judged = logged.reply.permalink or f"grade {grade_id}", logged.grade
        group = f"{logged.reply.channel}:{logged.reply.thread_ts}"
        is_current = (judged.judge, judged.model, logged.judge_version) == (judge.name, judge.model, judge.version)
        task = None
        if brief:
            labels = {"id": str(grade_id), "group": group, "human": human, "customer_query": brief.question}
            case = Case.model_validate(brief.model_dump() | labels)
            task, passages[str(grade_id)] = Task(case, name), brief.passages
            if run.pipeline.takes_lessons:
                task = replace(task, lessons=nearest_lessons(store, run.rubric, case, logged.reply, lambda _: True))
        if is_current and not (rejudge or (task and task.lessons)):
            comparisons += _compared(name, group, brief.reply if brief else None, human, judged)
        elif task:
            tasks.append(task)
        else:
            unreadable += 1
    if not (comparisons or tasks or unreadable):
        return None
    if unreadable:
        click.echo(f"{unreadable:,} blind reviews are left out, because their text is no longer stored.", err=True)
    # With the passages that the reviewer saw, and unlogged: a second copy of the text would escape erasure.
    count_cost = partial(judgements.count_cost, store, now=time.time()) if run.pipeline.store else None
    run.pipeline = replace(run.pipeline.unlogged(count_cost), find_passages=lambda case: passages[str(case.id)])
    as_now = _judged(run, tasks)
    report = measure([*comparisons, *as_now])
    if run.pipeline.takes_lessons and any(lessons.current(store, run.rubric.name)):
        untaught = _judged(run, [replace(task, lessons=()) for task in tasks if task.lessons])
        report.lessons = lesson_effect(untaught, as_now)
    return report


def _judged(run: Run, tasks: list[Task]) -> list[Comparison]:
    results = run.grade(tasks, len(tasks), logs_grades=False)
    return [item for task, grade in results for item in _comparisons(task, grade, run)]


def on_bundled_cases(run: Run) -> SelfTest:
    if missing := {"accuracy", "relevance", "completeness", "coherence"} - set(run.rubric.criteria):
        raise InputError(f"The self-test needs the criterion {min(missing)}; add `--rubric support`.")
    pairs, scenarios = bundled_pairs(), bundled_scenarios()
    cases = [case for pair in pairs for case in pair.cases()] + [case for one in scenarios for case in one.cases()]
    tasks = [Task(case, str(case.id)) for case in cases]
    # The company's own articles would contradict these made-up policies.
    run.pipeline = replace(run.pipeline, find_passages=None)
    results = {grade.id: grade for _, grade in run.grade(tasks, len(tasks), logs_grades=False)}
    for reason in {grade.reason for grade in results.values() if grade.status == "failed"}:
        click.echo(reason, err=True)
    return score_self_test(scenarios, pairs, results)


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
    if report.lessons:
        click.echo(f"\n{_lessons_line(report.lessons)}")


def _show_satisfaction(found: Satisfaction) -> None:
    click.echo(f"Customers' ratings of {counted(found.tickets, 'imported ticket')}, against the logged scores")
    for label, part in (("satisfied", found.satisfied), ("not satisfied", found.not_satisfied)):
        mean = (
            ""
            if part.mean is None
            else f", mean score {part.mean:.1f}" + (f" ±{part.margin:.1f}" if part.margin else "")
        )
        click.echo(f"  {label:14}{counted(part.count, 'ticket')}{mean}")
    interval = " (95% interval {:.2f} to {:.2f})".format(*found.interval) if found.interval else ""
    click.echo(f"  Spearman      {'cannot be told' if found.spearman is None else f'{found.spearman:.2f}'}{interval}")
    click.echo("A customer rates the outcome as much as the reply, so a weak relation need not mean a poor judge.")


def _lessons_line(effect: LessonEffect) -> str:
    replies = counted(effect.replies, "rated reply", "rated replies")
    errors = f" Mean error: {effect.error_without:.2f} without, {effect.error_with:.2f} with." if effect.replies else ""
    return {
        "too few": f"Lessons: too few to tell, with {replies} of the {FEWEST_TO_COMPARE} needed.",
        "unclear": f"Lessons: no clear effect on {replies}.",
        "closer": f"Lessons bring the judge closer to the reviewers on {replies}.",
        "further": f"Lessons take the judge further from the reviewers on {replies}; see `/grade lessons`.",
    }[effect.verdict] + errors


def _show_self_test(report: SelfTest) -> None:
    real = report.realistic
    click.echo(f"Self-test on realistic replies: {real.told_apart} of {real.pairs} pairs told apart.")
    click.echo(f"  separation    {real.separation:.2f} (0.50 is a coin toss)")
    click.echo(f"  critical      {real.critical_caught} of {real.critical} caught")
    click.echo(f"  good replies  {real.good_called_critical} of {real.pairs} called critical")
    click.echo(f"  unscored      {real.unscored} of {2 * real.pairs}")
    if real.missed:
        click.echo(f"Missed: {', '.join(real.missed)}")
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
        if isinstance(report, WithSatisfaction):
            _show_satisfaction(report.satisfaction)
    else:
        _show_self_test(report)
    click.echo(f"\n{run.tally.stamp}".rstrip() + (f" · model cost ${run.tally.cost:.4f}" if run.tally.cost else ""))


@click.command("eval")
@click.argument("file", required=False)
@file_options
@click.option("--model", metavar="NAME", help="Try this model instead of GRADER_MODEL.")
@click.option("--self-test", is_flag=True, help="Tell bundled good replies from bad ones; needs no ratings.")
def command(file: str | None, model: str | None, self_test: bool, **options: Any) -> None:
    """Measure the judge's agreement with people's ratings.

    FILE holds cases with `human` ratings, or columns such as human_accuracy. Without one, the ratings are those from
    `/grade review` and the customers' of imported tickets. Until there are any, the self-test runs.
    """

    if file and self_test:
        raise click.UsageError("--self-test has its own cases; leave FILE out.")
    settings, run_options = load_settings(), RunOptions(**options)
    if model:
        settings = settings.model_copy(update={"model": model, "judge": "llm"})
    with opened_run(run_options, settings) as run:
        report: Report
        if file:
            report = on_file(run, file, run_options)
        elif self_test:
            report = on_bundled_cases(run)
        else:
            report = without_file(run, settings, rejudge=run_options.rubric is not None)
    show(report, run, as_json=run_options.as_json)
    raise SystemExit(run.exit_status)
