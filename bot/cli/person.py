"""`grader person` exports or erases what the database holds about one person, for a privacy request."""

import json
import time

import click

from bot import removal
from bot.reports.person_export import OUT_OF_REACH, everything_about
from bot.settings import load_settings
from bot.store.database import Store

_everyone_option = click.option("--everyone", is_flag=True, help="Take everyone who has this name.")


@click.group("person")
def command() -> None:
    """Export or erase what is stored about an agent or a customer.

    USER_ID is a Slack id or, for imported tickets, an email address, an id such as zendesk:123, or a name.
    """


@command.command("export")
@click.argument("user_id")
@_everyone_option
def _export(user_id: str, everyone: bool) -> None:
    """Print, as JSON, everything stored about USER_ID."""
    with Store.reading(load_settings().db, must_exist=True) as store:
        ids = removal.ids_of(store, user_id, everyone=everyone)
        click.echo(json.dumps(everything_about(store, user_id, ids), ensure_ascii=False))


@command.command("erase")
@click.argument("user_id")
@_everyone_option
@click.option("--yes", is_flag=True, help="Really erase. Without this, it is a dry run.")
def _erase(user_id: str, everyone: bool, yes: bool) -> None:
    """Erase USER_ID's words and identity. Their scores stay in the team's figures, with no name."""
    with Store.existing(load_settings().db) as store:
        counts = removal.erase(store, removal.ids_of(store, user_id, everyone=everyone), time.time(), really=yes)
        if yes:
            store.rebuild()
    if not any(counts.values()):
        click.echo(f"Nothing is stored under {user_id}.")
    else:
        click.echo("Erased:" if yes else "Dry run. With --yes, this would erase:")
        click.echo("\n".join(f"  {what}: {count:,}" for what, count in counts.items() if count))
    click.echo("\n  ".join(["This cannot reach:", *OUT_OF_REACH]))
