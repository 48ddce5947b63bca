"""`grader grade`, `draft` and `demo`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

SLACK_STEPS = """
To connect Slack:
  1. Run `grader init` (in a checkout, `scripts/run init`). It gives you a link that creates the Slack app,
     and asks for the app's two tokens.
  2. Start the bot with `grader serve` (in a checkout, `scripts/run`). The tokens are SLACK_BOT_TOKEN and
     SLACK_APP_TOKEN in .env, and the app is described in manifest.yml.
  3. In a support channel type /invite @Reply Grader, then pick "Grade reply" on an agent's reply."""


def _column_map(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    split = [pair.partition("=") for pair in pairs]
    if not all(key.strip() and name.strip() for key, _, name in split):
        raise click.BadParameter("write KEY=NAME, such as reply='Agent said'.")
    return {key.strip().lower(): name.strip() for key, _, name in split}


def _known_encoding(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name} is no encoding that Python knows; try gb18030 or cp1252.") from None
    return name


column_option = click.option(
    "--column", "columns", metavar="KEY=NAME", multiple=True, callback=_column_map, help="Map a column."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", callback=_known_encoding, help="Read text in this encoding, such as gb18030."
)


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of every command that grades a file; they become a `RunOptions`."""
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
    output = click.option(
        "--output",
        "-o",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the rows back with their grades (.csv, .xlsx), the grades alone (.jsonl), or a report (.html).",
    )
    gate = click.option(
        "--fail-under", type=click.FloatRange(0, 10), metavar="SCORE", help="Exit with 1 if the mean is under this."
    )
    return output(gate(command))


@click.command()
@click.argument("file")
@file_options
@result_options
def grade(file: str, **options: Any) -> None:
    """Grade the replies in FILE: CSV, TSV, XLSX, JSON or JSONL, or - for standard input.

    \b
    Example:
      echo '{"customer_query": "Do you ship to Norway?", "reply": "Yes, in 5 days."}' | grader grade -

    Exits with 0 if no case failed, 1 if some did, and 2 if the call, a setting or the file is wrong.
    """
    from bot.cli.runs import RunOptions, grade_file

    raise SystemExit(grade_file(file, RunOptions(**options)))


@click.command()
@click.argument("file")
@file_options
@result_options
@click.option("--temperature", type=click.FloatRange(0, 2), default=0, show_default=True, help="For the draft.")
@click.option("--max-tokens", type=click.IntRange(1), default=500, show_default=True, help="The longest draft.")
def draft(file: str, temperature: float, max_tokens: int, **options: Any) -> None:
    """Write a reply to each case in FILE with the LLM, then grade it."""
    from bot.cli.runs import RunOptions, grade_file
    from bot.judges.llm.drafter import LlmDrafter
    from bot.settings import load_settings

    drafter = LlmDrafter(load_settings(), temperature, max_tokens)
    raise SystemExit(grade_file(file, RunOptions(**options), drafter))


@click.command()
def demo() -> None:
    """Grade a few bundled support threads, and show how to connect Slack."""
    from bot.cli.runs import RunOptions, grade_file
    from bot.files.bundled import bundled

    status = grade_file(str(bundled("examples/threads.jsonl")), RunOptions(no_log=True))
    click.echo(SLACK_STEPS)
    raise SystemExit(status)
