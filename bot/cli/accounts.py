"""`grader accounts` ranks the customers, the worst first."""

import time
from datetime import datetime

import click

from bot.cli.shared import terminal
from bot.cli.shared.options import DATE
from bot.core.periods import Period
from bot.reports.accounts import DAYS_COVERED, rank_accounts
from bot.settings import load_settings
from bot.store import channels
from bot.store.database import Store


@click.command("accounts")
@click.option("--since", type=DATE, metavar="DATE", help=f"From this day on.  [default: the last {DAYS_COVERED} days]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each account, and nothing else.")
def command(since: datetime | None, as_json: bool) -> None:
    """List the accounts, the worst first, and say why each stands there."""
    settings, now = load_settings(), time.time()
    with Store.reading(settings.db, must_exist=True) as store:
        zone = channels.team_zone(store, settings.chosen_zone)
        days = (datetime.fromtimestamp(now, zone).date() - since.date()).days + 1 if since else DAYS_COVERED
        if days < 1:
            raise click.UsageError("--since is in the future.")
        accounts = rank_accounts(store, Period.last_days(days, now, zone), now, settings.chosen_zone)
    for account in accounts:
        lines = [f"{account.account}: {'; '.join(account.why)}", " · ".join(account.figures())]
        click.echo(account.model_dump_json() if as_json else terminal.text("\n  ".join(filter(None, lines))).plain)
    if not accounts:
        click.echo("No channel is watched, or has anything from that time; --since looks further back.", err=True)
