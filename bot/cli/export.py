"""`grader export` writes the recorded grades as JSON lines, CSV or a workbook."""

import json
import sys
from contextlib import nullcontext
from datetime import datetime, timedelta
from pathlib import Path

import click

from bot.cli.shared.options import DATE
from bot.core.errors import GraderError
from bot.core.periods import start_of
from bot.files.writing import WRITERS, atomic_write
from bot.reports.grade_export import records, table
from bot.settings import Settings, load_settings
from bot.slack.client.api import SlackApi
from bot.slack.client.directory import Directory
from bot.slack.source import names_of
from bot.store import channels, help_desks
from bot.store.database import Store
from bot.store.export import people_in
from bot.store.scope import Scope

_FORMATS = ("jsonl", "csv", "xlsx")


@click.command("export")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="[default: by --output, or jsonl]",
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]")
@click.option("--since", type=DATE, metavar="DATE", help="From this day, in the team's time zone.")
@click.option("--until", type=DATE, metavar="DATE", help="Up to and including this day.")
@click.option("--agent", metavar="ID", help="Only this agent's replies.")
@click.option("--channel", metavar="ID", help="Only this channel's replies.")
@click.option("--with-text", is_flag=True, help="Include the messages, feedback and evidence.")
def command(
    file_format: str | None,
    output: Path | None,
    since: datetime | None,
    until: datetime | None,
    agent: str | None,
    channel: str | None,
    with_text: bool,
) -> None:
    """Write out the recorded grades, one in each row.

    \b
    Example:
      grader export --since 2026-10-01 --output quarter.xlsx
    """
    suffix = output.suffix[1:].lower() if output else None
    file_format = file_format or (suffix if suffix in _FORMATS else "jsonl")
    if file_format == "xlsx" and not output and sys.stdout.isatty():
        raise click.UsageError("A workbook needs a file: add --output grades.xlsx.")
    if channel and channel.startswith("#"):
        raise click.UsageError("--channel takes the id, such as C012AB3CD, shown at the end of the channel's details.")
    settings = load_settings()
    if output and output.resolve() == settings.db.resolve():
        raise click.UsageError("--output is the database itself; name another file.")
    with (
        Store.reading(settings.db, must_exist=True) as store,
        atomic_write(output) if output else nullcontext(sys.stdout.buffer) as stream,
    ):
        zone = channels.team_zone(store, settings.chosen_zone)
        scope = Scope(
            since=start_of(since.date(), zone) if since else None,
            until=start_of(until.date() + timedelta(1), zone) if until else None,
            agent=agent,
            channels=None if channel is None else [channel],
        )
        people = {} if settings.team_only else _names(settings, store, scope)
        if file_format in WRITERS:
            WRITERS[file_format](stream, *table(store, scope, with_text=with_text, people=people))
        else:
            for record in records(store, scope, with_text=with_text, people=people):
                stream.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")


def _names(settings: Settings, store: Store, scope: Scope) -> dict[str, str]:
    """Return people's names by id. Those in Slack are not stored, so it is asked if there is a token."""
    if settings.slack_bot_token:
        try:
            api = SlackApi(settings)
            return names_of(Directory(api, api.identity(), settings), store, people_in(store, scope))
        except GraderError as error:
            click.echo(f"People in Slack are not named. {error}", err=True)
    return help_desks.names(store)
