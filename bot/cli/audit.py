"""`grader audit` prints the audit trail: who did what, and when."""

import json

import click

from bot.settings import load_settings
from bot.store.audit import trail
from bot.store.database import Store


@click.command("audit")
@click.option("--grade", "grade_id", type=int, metavar="ID", help="Only this grade's steps.")
def command(grade_id: int | None) -> None:
    """Print the audit trail as JSON lines."""
    with Store.reading(load_settings().db, must_exist=True) as store:
        for step in trail(store, grade_id=grade_id):
            click.echo(json.dumps(step, ensure_ascii=False))
