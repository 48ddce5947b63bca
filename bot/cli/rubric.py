"""`grader rubric`."""

import click

from bot.core.errors import RubricError
from bot.judges.selection import unscorable_warning
from bot.rubrics import find_rubric, rubric_names
from bot.settings import load_settings
from bot.store.database import Store


@click.group("rubric")
def command() -> None:
    """List and check rubrics."""


@command.command("list")
def list_rubrics() -> None:
    """List the bundled rubrics, those in ./rubrics, and those saved in Slack."""

    with Store.if_present(load_settings().db) as store:
        for name in rubric_names(store):
            try:
                click.echo(f"{name:14} {find_rubric(name, store).description}")
            except RubricError as error:
                click.echo(f"{name:14} {error}")


@command.command()
@click.argument("name_or_path", required=False)
def check(name_or_path: str | None) -> None:
    """Validate a rubric, by default GRADER_RUBRIC, and show how it scores."""

    settings = load_settings()
    checked = find_rubric(name_or_path or settings.rubric, settings.db)
    click.echo(f"{checked.name} ({checked.version}) is valid.")
    total = sum(criterion.weight for criterion in checked.criteria.values())
    for name, criterion in checked.criteria.items():
        critical = "" if criterion.critical_at is None else f", critical at {criterion.critical_at:g} or under"
        critical = f", yes or no{critical and ', critical if no'}" if criterion.yes_no else critical
        click.echo(f"  {name}: weight {criterion.weight:g} ({criterion.weight / total:.0%}){critical}")
    if checked.critical_cap is not None:
        click.echo(f"  A critical grade is capped at {checked.critical_cap:g}.")
    if warning := unscorable_warning(settings, checked):
        click.echo(f"Warning: {warning}")
