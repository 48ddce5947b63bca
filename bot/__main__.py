"""`python -m bot` is the `grader` command."""

from bot.cli.main import main

main(prog_name="grader")
