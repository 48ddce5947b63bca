"""What `grader import` runs and prints for a help desk's export."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from bot.cli import past, terminal
from bot.cli.runs import RunOptions, Tally, opened_run
from bot.conversations.tickets.export import TicketExport
from bot.conversations.tickets.times import Times
from bot.core.text import counted
from bot.history import ReplyFilter
from bot.rubrics import find_rubric
from bot.settings import Settings
from bot.store.database import Store
from bot.store.ticket_spool import open_spool
from bot.tickets import DeskOptions, TicketImport

_MOST_NAMED = 8


@contextmanager
def opened(settings: Settings, location: str, options: RunOptions, *, day_first: bool | None) -> Iterator[TicketExport]:
    with open_spool() as spool:
        times = Times(settings.zone, day_first=day_first)
        export = TicketExport(spool, terminal.decoder(options.encoding), options.columns, times)
        export.read(location)
        yield export


def _report(export: TicketExport, work: TicketImport, found: int) -> None:
    past.report_left_out(export.skipped)
    remarks = [f"Note: {what}: {count:,}." for what, count in work.reader.doubts.items() if count]
    if export.has_unmarked_rows:
        remarks.append("No column marks internal notes; if there is one, name it with --column private=NAME.")
    if export.times.has_assumed_zone:
        remarks.append("Times with no zone were read in GRADER_TIMEZONE.")
    if work.unused_agents:
        remarks.append(f"--agent names people who wrote no reply: {', '.join(sorted(work.unused_agents))}.")
    if work.unmatched:
        names = ", ".join(list(work.unmatched.values())[:_MOST_NAMED])
        agents = counted(len(work.unmatched), "agent has", "agents have")
        remarks.append(f"{agents} no Slack account to see their grades with ({names}); add --map NAME=SLACK_ID.")
    if work.unused_labels:
        remarks.append(f"--map names people who wrote none of these replies: {', '.join(sorted(work.unused_labels))}.")
    if work.lacks_links:
        remarks.append("The export has no links; add one as in --link 'https://desk.example.com/tickets/{id}'.")
    for remark in [*remarks, *["There was no new reply to grade."] * (not found)]:
        terminal.remark(remark)


def estimate(
    settings: Settings, export: TicketExport, choice: ReplyFilter, desk: DeskOptions, options: RunOptions
) -> int:
    with Store.if_present(settings.db) as store:
        rubric = find_rubric(options.rubric or settings.rubric, store)
        work = TicketImport(export, choice, desk, store, time.time())
        tasks = work.tasks(rubric, is_dry_run=True, names_agents=not settings.team_only)
        _report(export, work, past.show_estimate(settings, ((task, rubric) for task in tasks), options))
    return 0


def grade(settings: Settings, export: TicketExport, choice: ReplyFilter, desk: DeskOptions, options: RunOptions) -> int:
    people, bots = Tally(), Tally()
    with opened_run(options, settings) as run:
        work = TicketImport(export, choice, desk, run.pipeline.store, time.time())
        tasks = work.tasks(run.rubric, is_dry_run=False, names_agents=not settings.team_only)
        outcomes = past.Outcomes(export.skipped, options)
        for task, result in outcomes.of(run, tasks, None):
            (bots if task.entry and task.entry.origin == "file" else people).add(result, run.rubric)
    click.echo(people, err=options.as_json)
    if bots.statuses:
        click.echo(f"Answer bots, which count in no figure: {str(bots).splitlines()[0]}", err=options.as_json)
    outcomes.report_failures()
    _report(export, work, run.tally.statuses.total())
    return run.exit_status
