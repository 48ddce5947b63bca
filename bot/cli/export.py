"""`grader export`."""

import json

import click


@click.command()
@click.option("--format", "file_format", type=click.Choice(["jsonl"]), default="jsonl")
@click.option("--with-text", is_flag=True, help="Include messages, feedback and evidence.")
def export(file_format: str, with_text: bool) -> None:
    """Write out the logged grades."""
    from bot.reports.export import records
    from bot.settings import load_settings
    from bot.store.database import Store
    from bot.store.export import Filters

    with Store(load_settings().db) as store:
        for record in records(store, Filters(), with_text=with_text):
            click.echo(json.dumps(record, ensure_ascii=False))
