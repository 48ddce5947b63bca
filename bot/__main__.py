"""`python -m bot` is the `grader` command."""

from bot.cli.main import run

run()
