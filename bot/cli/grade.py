"""`grader grade` grades the replies in a file of cases."""

from typing import Any

import click

from bot.cli.shared.options import file_options, result_options
from bot.cli.shared.runs import RunOptions, grade_file


@click.command("grade")
@click.argument("file")
@file_options
@result_options
def command(file: str, **options: Any) -> None:
    """Grade the replies in FILE: CSV, TSV, XLSX, XLS, ODS, JSON or JSONL, or - for standard input.

    \b
    Example:
      echo '{"customer_query": "Do you ship to Norway?", "reply": "Yes, in 5 days."}' | grader grade -

    Exits with 0 if no case failed, 1 if some did, and 2 if an argument, a setting or the file is wrong.
    """
    raise SystemExit(grade_file(file, RunOptions(**options)))
