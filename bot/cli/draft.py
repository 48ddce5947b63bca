"""`grader draft` has the LLM write a reply to each case in a file, and grades those replies."""

from typing import Any

import click

from bot.cli.shared.options import file_options, result_options
from bot.cli.shared.runs import RunOptions, grade_file
from bot.judges.llm.drafter import LlmDrafter
from bot.settings import load_settings


@click.command("draft")
@click.argument("file")
@file_options
@result_options
@click.option("--temperature", type=click.FloatRange(0, 2), default=0, show_default=True, help="For the draft.")
@click.option("--max-tokens", type=click.IntRange(1), default=500, show_default=True, help="The longest draft.")
def command(file: str, temperature: float, max_tokens: int, **options: Any) -> None:
    """Write a reply to each case in FILE with the LLM, then grade it."""
    drafter = LlmDrafter(load_settings(), temperature, max_tokens)
    raise SystemExit(grade_file(file, RunOptions(**options), drafter))
