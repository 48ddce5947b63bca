"""`grader import`."""

from datetime import datetime
from typing import Any

import click

from bot.cli.export import DATE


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
def import_history(
    export: str | None,
    channels: tuple[str, ...],
    since: datetime | None,
    percent: float,
    agents: tuple[str, ...],
    dry_run: bool,
    **options: Any,
) -> None:
    """Grade past replies from a Slack EXPORT (zip or folder), or from a channel's history.

    Nothing is posted, and each grade is dated by its reply.

    \b
    Examples:
      grader import export.zip --dry-run
      grader import --channel '#support' --since 2026-10-01 --sample 20%
    """
    from bot.cli import past
    from bot.cli.runs import RunOptions
    from bot.core.weeks import start_of
    from bot.history import Choice
    from bot.settings import load_settings

    if not export and not (channels and since):
        raise click.UsageError("Give an EXPORT, or --channel with --since.")
    settings = load_settings()
    choice = Choice(start_of(since.date(), settings.zone) if since else 0, percent, agents)
    with (
        past.from_export(settings, export, channels)
        if export
        else past.from_slack(settings, channels, choice) as source
    ):
        raise SystemExit((past.estimate if dry_run else past.grade)(settings, source, choice, RunOptions(**options)))
