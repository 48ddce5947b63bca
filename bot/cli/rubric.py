"""`grader rubric`."""

import click


@click.group()
def rubric() -> None:
    """List and check rubrics."""


@rubric.command("list")
def list_rubrics() -> None:
    """List the bundled rubrics, and those in ./rubrics."""
    from bot.core.errors import RubricError
    from bot.files.rubrics import available_rubrics, load_rubric

    for name in available_rubrics():
        try:
            click.echo(f"{name:14} {load_rubric(name).description}")
        except RubricError as error:
            click.echo(f"{name:14} {error}")


@rubric.command()
@click.argument("name_or_path", required=False)
def check(name_or_path: str | None) -> None:
    """Validate a rubric, by default GRADER_RUBRIC, and show how it scores."""
    from bot.files.rubrics import load_rubric
    from bot.settings import load_settings

    checked = load_rubric(name_or_path or load_settings().rubric)
    click.echo(f"{checked.name} ({checked.version}) is valid.")
    total = sum(criterion.weight for criterion in checked.criteria.values())
    for name, criterion in checked.criteria.items():
        critical = "" if criterion.critical_at is None else f", critical at {criterion.critical_at:g} or under"
        critical = f", yes or no{critical and ', critical if no'}" if criterion.yes_no else critical
        click.echo(f"  {name}: weight {criterion.weight:g} ({criterion.weight / total:.0%}){critical}")
    if checked.critical_cap is not None:
        click.echo(f"  A critical grade is capped at {checked.critical_cap:g}.")
