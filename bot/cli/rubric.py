"""`grader rubric` lists the available rubrics, and validates one."""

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
def _list() -> None:
    """List the bundled rubrics, those in ./rubrics, and those saved in Slack."""
    with Store.reading(load_settings().db) as store:
        for name in rubric_names(store):
            try:
                click.echo(f"{name:14} {find_rubric(name, store).description}")
            except RubricError as error:
                click.echo(f"{name:14} {error}")


@command.command("check")
@click.argument("name_or_path", required=False)
def _check(name_or_path: str | None) -> None:
    """Validate a rubric, by default GRADER_RUBRIC, and show how it scores."""
    settings = load_settings()
    rubric = find_rubric(name_or_path or settings.rubric, settings.db)
    click.echo(f"{rubric.name} ({rubric.version}) is valid.")
    total_weight = sum(criterion.weight for criterion in rubric.criteria.values())
    for name, criterion in rubric.criteria.items():
        remarks = ", yes or no" if criterion.yes_no else ""
        if criterion.critical_at is not None:
            remarks += ", critical if no" if criterion.yes_no else f", critical at {criterion.critical_at:g} or under"
        click.echo(f"  {name}: weight {criterion.weight:g} ({criterion.weight / total_weight:.0%}){remarks}")
    if rubric.critical_cap is not None:
        click.echo(f"  A critical grade is capped at {rubric.critical_cap:g}.")
    if warning := unscorable_warning(settings, rubric):
        click.echo(f"Warning: {warning}")
