"""`grader import` grades past replies, from Slack's history or from a help desk's tickets.

After the command come the part for Slack, the part for tickets, and what the two share.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from bot.cli.shared import terminal
from bot.cli.shared.options import DATE, column_option, encoding_option
from bot.cli.shared.runs import Run, RunOptions, Tally, opened_run
from bot.conversations.cases import FileAccess
from bot.core.brief import Brief
from bot.core.case import Case
from bot.core.errors import NotGradedError
from bot.core.grade import Grade
from bot.core.periods import start_of
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.core.text import counted
from bot.grading.imports import ReplyFilter
from bot.grading.lessons import nearest_lessons
from bot.judges.llm.prices import Prices
from bot.rubrics import find_rubric
from bot.settings import Settings, load_settings
from bot.sources.slack.channel import FoundReply
from bot.sources.slack.export import is_slack_export
from bot.sources.slack.history import SlackHistory, from_export, from_slack, past_replies, task_for
from bot.sources.tickets.export import TicketExport
from bot.sources.tickets.source import DeskOptions, TicketImport, read_accounts
from bot.sources.tickets.times import Times
from bot.store import channels
from bot.store.channels import ChannelSettings
from bot.store.database import Store
from bot.store.ticket_spool import open_spool

_MOST_SUGGESTED_AGENTS = 5
_MOST_NAMED_AGENTS = 8


def _parse_percent(context: click.Context, option: click.Parameter, text: str) -> float:
    """Read a share such as 10%, 10 or 0.1 as a percentage. A bare 1 is refused, since it could mean 1% or 100%."""
    try:
        number = float(text.strip().removesuffix("%").replace(",", "."))
    except ValueError:
        number = 0
    if text.strip() == "1":
        raise click.BadParameter("write 1% or 100%.")
    percent = number if "%" in text or number > 1 else number * 100
    if not 0 < percent <= 100:
        raise click.BadParameter("give a share such as 10% or 0.1.")
    return percent


def _parse_desk_name(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"\w[\w -]{0,29}", name):
        raise click.BadParameter("give a short name of letters and digits, such as zendesk-eu.")
    return None if name is None else name.lower()


def _check_link(context: click.Context, option: click.Parameter, pattern: str | None) -> str | None:
    if pattern is not None and not (pattern.startswith(("http://", "https://")) and "{id}" in pattern):
        raise click.BadParameter("give a web address with {id} in it, such as https://desk.example.com/tickets/{id}.")
    return pattern


@click.command("import")
@click.argument("export", required=False)
@click.option("--channel", "channels", metavar="ID|#NAME", multiple=True, help="Without EXPORT, read from Slack.")
@click.option("--since", type=DATE, metavar="DATE", help="Only replies from this day on.")
@click.option(
    "--sample", "percent", metavar="SHARE", default="100%", callback=_parse_percent, help="Such as 10% or 0.1."
)
@click.option("--agent", "agents", metavar="ID", multiple=True, help="An agent to grade: a person, app or user group.")
@click.option("--dry-run", is_flag=True, help="Only count the replies and estimate the cost.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
@click.option("--rubric", metavar="NAME|PATH", help="Use this rubric instead of each channel's.")
@click.option("--concurrency", type=click.IntRange(1, 256), default=8, show_default=True, help="Model calls at once.")
@column_option
@encoding_option
@click.option("--map", "accounts", metavar="AGENT=SLACK_ID|FILE", multiple=True, help="Match a desk's agent to Slack.")
@click.option("--link", metavar="URL", callback=_check_link, help="A ticket's address, with {id} for its id.")
@click.option("--desk", metavar="NAME", callback=_parse_desk_name, help="What the digest calls this help desk.")
@click.option("--bots", "with_bots", is_flag=True, help="Also grade answer bots, apart from people.")
@click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2026.")
def command(
    export: str | None,
    channels: tuple[str, ...],
    since: datetime | None,
    percent: float,
    agents: tuple[str, ...],
    dry_run: bool,
    accounts: tuple[str, ...],
    link: str | None,
    desk: str | None,
    with_bots: bool,
    day_first: bool | None,
    **options: Any,
) -> None:
    """Grade past replies from an EXPORT, or from a channel's history.

    An EXPORT is Slack's, the JSON of Zendesk, Intercom or Freshdesk, or a table of tickets; it may be a zip or folder.
    Nothing is posted, and each grade is dated by its reply.

    \b
    Examples:
      grader import export.zip --dry-run
      grader import --channel '#support' --since 2026-10-01 --sample 20%
      grader import tickets.json --map tom@example.com=U012AB3CD
    """
    if not export and not (channels and since):
        raise click.UsageError("Give an EXPORT, or --channel with --since.")
    settings = load_settings()
    wanted = ReplyFilter(start_of(since.date(), settings.zone) if since else 0, percent, agents)
    run_options = RunOptions(**options)

    # An export that is not Slack's holds a help desk's tickets.
    if export and not is_slack_export(Path(export)):
        if channels:
            raise click.UsageError(f"--channel is for Slack, and {export} is not a Slack export.")
        desk_options = DeskOptions(desk, link, read_accounts(accounts, terminal.decoder(None)), with_bots)
        with open_spool() as spool:
            times = Times(settings.zone, day_first=day_first)
            tickets = TicketExport(spool, terminal.decoder(run_options.encoding), run_options.columns, times)
            tickets.read(export)
            import_tickets = _estimate_tickets if dry_run else _grade_tickets
            raise SystemExit(import_tickets(settings, tickets, wanted, desk_options, run_options))

    # Otherwise the replies are Slack's, from an export or from its API.
    if any((accounts, link, desk, with_bots, run_options.columns)):
        raise click.UsageError("--map, --link, --desk, --bots and --column are for a help desk's export.")
    opened = from_export(settings, export, channels) if export else from_slack(settings, channels, wanted.since)
    with opened as history:
        import_slack = _estimate_slack if dry_run else _grade_slack
        raise SystemExit(import_slack(settings, history, wanted, run_options))


# Slack's history


def _estimate_slack(settings: Settings, history: SlackHistory, wanted: ReplyFilter, options: RunOptions) -> int:
    with Store.reading(settings.db) as store:
        tasks = (
            (task_for(reply, channel.context, FileAccess()), rubric)
            for rubric, channel, replies in _replies_by_channel(settings, history, wanted, options, store)
            for reply in replies
        )
        reply_count = _show_estimate(settings, tasks, options)
        _report_on_slack(history, reply_count)
    return 0


def _grade_slack(settings: Settings, history: SlackHistory, wanted: ReplyFilter, options: RunOptions) -> int:
    grader = _ImportGrader(history.skipped, options)
    with opened_run(options, settings) as run:
        for rubric, channel, replies in _replies_by_channel(settings, history, wanted, options, run.pipeline.store):
            run.rubric = rubric
            access = history.file_access(channel)
            tasks = (task_for(reply, channel.context, access) for reply in replies)
            for _ in grader.grade(run, tasks, len(replies)):
                pass  # The run keeps the tally.
    click.echo(run.tally, err=options.as_json)
    grader.report_failures()
    _report_on_slack(history, run.tally.statuses.total())
    return run.exit_status


def _replies_by_channel(
    settings: Settings, history: SlackHistory, wanted: ReplyFilter, options: RunOptions, store: Store | None
) -> Iterator[tuple[Rubric, ChannelSettings, list[FoundReply]]]:
    """Yield each channel's rubric, its settings and its replies to grade."""
    for channel_id in history.channels:
        channel = channels.settings_of(store, channel_id) if store else ChannelSettings(channel=channel_id)
        rubric = find_rubric(options.rubric or channel.rubric or settings.rubric, store or settings.db)
        with terminal.ProgressBar("Reading threads") as bar:
            replies = past_replies(history, channel, wanted, store, on_thread_read=bar.advance)
        yield rubric, channel, replies


def _report_on_slack(history: SlackHistory, reply_count: int) -> None:
    """Tell the operator what was left out, and in which channels the agents had to be guessed."""
    _report_left_out(history.skipped)
    for channel, reply_counts in history.guessed.items():
        likely = " ".join(f"--agent {agent}" for agent, _ in reply_counts.most_common(_MOST_SUGGESTED_AGENTS))
        click.echo(
            f"In #{history.channels[channel]} no agents are listed, so among colleagues whoever wrote first was taken "
            f"for the customer. Listing the agents makes this right; those who answered most are: {likely}",
            err=True,
        )
    if not reply_count:
        click.echo("There was no new reply to grade. Apps' replies count only with --agent.", err=True)


# A help desk's tickets


def _estimate_tickets(
    settings: Settings, export: TicketExport, wanted: ReplyFilter, desk: DeskOptions, options: RunOptions
) -> int:
    with Store.reading(settings.db) as store:
        rubric = find_rubric(options.rubric or settings.rubric, store)
        importer = TicketImport(export, wanted, desk, store, time.time())
        tasks = importer.tasks(rubric, is_dry_run=True, names_agents=not settings.team_only)
        reply_count = _show_estimate(settings, ((task, rubric) for task in tasks), options)
        _report_on_tickets(export, importer, reply_count)
    return 0


def _grade_tickets(
    settings: Settings, export: TicketExport, wanted: ReplyFilter, desk: DeskOptions, options: RunOptions
) -> int:
    people, bots = Tally(), Tally()
    with opened_run(options, settings) as run:
        importer = TicketImport(export, wanted, desk, run.pipeline.store, time.time())
        tasks = importer.tasks(run.rubric, is_dry_run=False, names_agents=not settings.team_only)
        grader = _ImportGrader(export.skipped, options)
        for task, grade in grader.grade(run, tasks, None):
            # An answer bot's reply has the origin "file", which keeps it out of the reports.
            tally = bots if task.origin == "file" else people
            tally.add(grade, run.rubric)
    click.echo(people, err=options.as_json)
    if bots.statuses:
        click.echo(f"Answer bots, which count in no figure: {str(bots).splitlines()[0]}", err=options.as_json)
    grader.report_failures()
    _report_on_tickets(export, importer, run.tally.statuses.total())
    return run.exit_status


def _report_on_tickets(export: TicketExport, importer: TicketImport, reply_count: int) -> None:
    """Tell the operator what was left out or assumed, and which options would improve the import."""
    _report_left_out(export.skipped)
    remarks = [f"Note: {what}: {count:,}." for what, count in importer.reader.doubts.items() if count]
    if export.has_unmarked_rows:
        remarks.append("No column marks internal notes; if there is one, name it with --column private=NAME.")
    if export.times.has_assumed_zone:
        remarks.append("Times with no zone were read in GRADER_TIMEZONE.")
    if importer.unused_agents:
        remarks.append(f"--agent names people who wrote no reply: {', '.join(sorted(importer.unused_agents))}.")
    if importer.unmatched:
        names = ", ".join(list(importer.unmatched.values())[:_MOST_NAMED_AGENTS])
        agents = counted(len(importer.unmatched), "agent has", "agents have")
        remarks.append(f"{agents} no Slack account to see their grades with ({names}); add --map NAME=SLACK_ID.")
    if importer.unused_labels:
        remarks.append(
            f"--map names people who wrote none of these replies: {', '.join(sorted(importer.unused_labels))}."
        )
    if importer.lacks_links:
        remarks.append("The export has no links; add one as in --link 'https://desk.example.com/tickets/{id}'.")
    if not reply_count:
        remarks.append("There was no new reply to grade.")
    for remark in remarks:
        terminal.remark(remark)


# Shared by both kinds of import


class _ImportGrader:
    """Grades an import's tasks, and keeps count of why some got no score."""

    def __init__(self, skipped: Counter[str], options: RunOptions) -> None:
        self._skipped = skipped
        self._as_json = options.as_json
        self._failures: Counter[str] = Counter()

    def grade(self, run: Run, tasks: Iterable[Task], total: int | None) -> Iterator[tuple[Task, Grade]]:
        for task, grade in run.grade((_with_lessons(task, run) for task in tasks), total):
            if grade.status == "skipped":
                cause = task.case.cause if isinstance(task.case, NotGradedError) else str(grade.unscored_cause)
                self._skipped[cause] += 1
            if grade.status == "failed":
                self._failures[str(grade.reason)] += 1
            if self._as_json:
                click.echo(grade.model_dump_json())
            yield task, grade

    def report_failures(self) -> None:
        for reason, count in self._failures.items():
            click.echo(f"{count:,} failed: {reason}", err=True)


def _with_lessons(task: Task, run: Run) -> Task:
    """Add lessons to a task, only from its own channel, since nobody has checked who can read that channel."""
    store = run.pipeline.store
    case = task.valid_case
    reply = task.reply
    if not (store and case and run.pipeline.takes_lessons):
        return task
    return replace(
        task, lessons=nearest_lessons(store, run.rubric, case, reply, lambda channel: channel == reply.channel)
    )


def _show_estimate(settings: Settings, tasks: Iterable[tuple[Task, Rubric]], options: RunOptions) -> int:
    """Print how many replies would be graded and at what cost, and return that number of replies."""
    count = 0
    cost: float | None = 0
    prices = Prices(settings)
    for task, rubric in tasks:
        if isinstance(task.case, Case):
            price = prices.of_grading(Brief.of(task.case), rubric) if settings.uses_llm else 0
            count += 1
            cost = None if price is None or cost is None else cost + price
    if options.as_json:
        click.echo(json.dumps({"count": count, "estimated_cost": cost}))
    else:
        total = "unknown; set GRADER_INPUT_PRICE and GRADER_OUTPUT_PRICE" if cost is None else f"about ${cost:.4f}"
        where = f"with {settings.model}" if settings.uses_llm else f"with the {settings.judge_name} judge"
        click.echo(f"{counted(count, 'reply', 'replies')} would be graded {where}. Estimated cost: {total}.")
    return count


def _report_left_out(skipped: Counter[str]) -> None:
    if causes := ", ".join(f"{what}: {count:,}" for what, count in skipped.items() if count):
        click.echo(f"Left out: {causes}.", err=True)
