"""`grader digest` prints a week's digest, and can post it to Slack."""

import time

import click

from bot.cli.shared import terminal
from bot.core.errors import InputError
from bot.core.periods import Period
from bot.reports.accounts import DAYS_COVERED, rank_accounts
from bot.reports.digest import build_digest
from bot.settings import load_settings
from bot.slack.blocks import sees_all
from bot.slack.bot import Bot
from bot.slack.reports.digest import post_digest
from bot.slack.reports.digest_card import digest_card
from bot.store import channels, known_channels
from bot.store.database import Store


@click.command("digest")
@click.option("--week", "week_name", metavar="2026-W51", help="An ISO week.  [default: the last full week]")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--post", is_flag=True, help="Post it to GRADER_DIGEST_CHANNEL, unless that week is already posted.")
@click.option("--force", is_flag=True, help="With --post, post it again.")
def command(week_name: str | None, as_json: bool, post: bool, force: bool) -> None:
    """Show how a week went, or post that to Slack."""
    if force and not post:
        raise click.UsageError("--force goes with --post.")
    settings = load_settings()
    now = time.time()
    if not settings.db.exists():
        click.echo(f"There is no database at {settings.db} yet; check GRADER_DB if you expected one.", err=True)
    with Store(settings.db) if post else Store.reading(settings.db) as store:
        zone = channels.team_zone(store, settings.chosen_zone)
        week = Period.parse(week_name, zone) if week_name else Period.containing("week", now, zone).shifted(-1)
        if post and week.start > now:
            raise InputError(f"{week.name} has not begun, so there is nothing to post.")
        accounts = rank_accounts(store, Period.last_days(DAYS_COVERED, now, zone), now, settings.chosen_zone)
        figures = build_digest(store, week, now, accounts)
        card = digest_card(figures, sees_all)
        names = {known.channel: f"#{known.name}" for known in known_channels.by_id(store).values()}
        click.echo(figures.model_dump_json() if as_json else terminal.text(card.as_text(names)).plain)
        if post:
            posted = post_digest(Bot(settings, store), week, force=force)
            already_posted = f"{week.name} is already posted; --force posts it again."
            click.echo(f"Posted to {settings.digest_channel}." if posted else already_posted, err=True)
