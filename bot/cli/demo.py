"""`grader demo` grades a few bundled conversations, so that a newcomer can see grades before setting up Slack."""

import click

from bot.cli.shared.runs import RunOptions, grade_file
from bot.files.bundled import bundled

_SLACK_STEPS = """
To connect Slack:
  1. Run `grader init` (in a checkout, `scripts/run init`). It gives you a link that creates the Slack app,
     and asks for the app's two tokens.
  2. Start the bot with `grader serve` (in a checkout, `scripts/run`). The tokens are SLACK_BOT_TOKEN and
     SLACK_APP_TOKEN in .env, and the app is described in manifest.yml.
  3. In a support channel type /invite @Reply Grader, then pick "Grade reply" on an agent's reply."""


@click.command("demo")
def command() -> None:
    """Grade a few bundled support threads, and show how to connect Slack."""
    status = grade_file(str(bundled("examples/threads.jsonl")), RunOptions(no_log=True))
    click.echo(_SLACK_STEPS)
    raise SystemExit(status)
