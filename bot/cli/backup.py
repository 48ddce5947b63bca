"""`grader backup` copies the database, even while the bot is running."""

import time
from pathlib import Path

import click

from bot.settings import load_settings
from bot.store.database import Store


@click.command("backup")
@click.argument("target", required=False, type=click.Path(path_type=Path))
def command(target: Path | None) -> None:
    """Copy the database to TARGET, a new file or a folder. It is safe while the bot runs."""
    db = load_settings().db
    if target is None or target.is_dir():
        target = (target or db.parent) / f"{db.stem}-{time.strftime('%Y%m%d-%H%M%S')}.db"
    with Store.existing(db, migrates=False) as store:
        store.back_up(target)
    click.echo(target)
