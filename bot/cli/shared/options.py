"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path

import click

DATE = click.DateTime(["%Y-%m-%d"])


def _parse_columns(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    split = [pair.partition("=") for pair in pairs]
    if not all(key.strip() and name.strip() for key, _, name in split):
        raise click.BadParameter("write KEY=NAME, such as reply='Agent said'.")
    return {key.strip().lower(): name.strip() for key, _, name in split}


def _check_encoding(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name} is no encoding that Python knows; try gb18030 or cp1252.") from None
    return name


column_option = click.option(
    "--column", "columns", metavar="KEY=NAME", multiple=True, callback=_parse_columns, help="Map a column."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", callback=_check_encoding, help="Read text in this encoding, such as gb18030."
)


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of every command that grades a file. Their values become a `RunOptions`."""
    options = [
        click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else."),
        click.option("--rubric", metavar="NAME|PATH", help="Use this rubric instead of GRADER_RUBRIC."),
        column_option,
        encoding_option,
        click.option("--no-log", is_flag=True, help="Neither store results nor reuse stored ones."),
        click.option(
            "--concurrency", type=click.IntRange(1, 256), default=8, show_default=True, help="Model calls at once."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def result_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--output` and `--fail-under`, which are also fields of `RunOptions`."""
    output = click.option(
        "--output",
        "-o",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the rows back with their grades (.csv, .xlsx), the grades alone (.jsonl), or a report (.html).",
    )
    fail_under = click.option(
        "--fail-under", type=click.FloatRange(0, 10), metavar="SCORE", help="Exit with 1 if the mean is under this."
    )
    return output(fail_under(command))
