"""`grader import`."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from bot.cli.export import DATE
from bot.cli.grade import column_option, encoding_option


def _percent(context: click.Context, option: click.Parameter, text: str) -> float:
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


def _desk_name(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"\w[\w -]{0,29}", name):
        raise click.BadParameter("give a short name of letters and digits, such as zendesk-eu.")
    return name and name.lower()


def _link(context: click.Context, option: click.Parameter, pattern: str | None) -> str | None:
    if pattern is not None and not (pattern.startswith(("http://", "https://")) and "{id}" in pattern):
        raise click.BadParameter("give a web address with {id} in it, such as https://desk.example.com/tickets/{id}.")
    return pattern


@click.command("import")
@click.argument("export", required=False)
@click.option("--channel", "channels", metavar="ID|#NAME", multiple=True, help="Without EXPORT, read from Slack.")
@click.option("--since", type=DATE, metavar="DATE", help="Only replies from this day on.")
@click.option("--sample", "percent", metavar="SHARE", default="100%", callback=_percent, help="Such as 10% or 0.1.")
@click.option("--agent", "agents", metavar="ID", multiple=True, help="An agent to grade: a person, app or user group.")
@click.option("--dry-run", is_flag=True, help="Only count the replies and estimate the cost.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
@click.option("--rubric", metavar="NAME|PATH", help="Use this rubric instead of each channel's.")
@click.option("--concurrency", type=click.IntRange(1, 256), default=8, show_default=True, help="Model calls at once.")
@column_option
@encoding_option
@click.option("--map", "accounts", metavar="AGENT=SLACK_ID|FILE", multiple=True, help="Match a desk's agent to Slack.")
@click.option("--link", metavar="URL", callback=_link, help="A ticket's address, with {id} for its id.")
@click.option("--desk", metavar="NAME", callback=_desk_name, help="What the digest calls this help desk.")
@click.option("--bots", "with_bots", is_flag=True, help="Also grade answer bots, apart from people.")
@click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2026.")
def import_history(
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
    from bot.cli import past
    from bot.cli.runs import RunOptions
    from bot.core.periods import start_of
    from bot.files.slack_export import is_slack_export
    from bot.history import ReplyFilter
    from bot.settings import load_settings

    if not export and not (channels and since):
        raise click.UsageError("Give an EXPORT, or --channel with --since.")
    settings = load_settings()
    choice = ReplyFilter(start_of(since.date(), settings.zone) if since else 0, percent, agents)
    run_options = RunOptions(**options)
    if export and not is_slack_export(Path(export)):
        from bot.cli import terminal, tickets
        from bot.tickets import DeskOptions, read_accounts

        if channels:
            raise click.UsageError(f"--channel is for Slack, and {export} is not a Slack export.")
        chosen = DeskOptions(desk, link, read_accounts(accounts, terminal.decoder(None)), with_bots)
        with tickets.opened(settings, export, run_options, day_first=day_first) as read:
            raise SystemExit(
                (tickets.estimate if dry_run else tickets.grade)(settings, read, choice, chosen, run_options)
            )
    if accounts or link or desk or with_bots or run_options.columns:
        raise click.UsageError("--map, --link, --desk, --bots and --column are for a help desk's export.")
    with (
        past.from_export(settings, export, channels)
        if export
        else past.from_slack(settings, channels, choice) as source
    ):
        raise SystemExit((past.estimate if dry_run else past.grade)(settings, source, choice, run_options))
