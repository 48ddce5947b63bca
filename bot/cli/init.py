"""`grader init` gives a link that creates the Slack app, asks for the main settings, and writes them to .env."""

import sys
from pathlib import Path
from typing import NamedTuple

import click

from bot.core.errors import SettingsError
from bot.files.bundled import create_app_link
from bot.settings import parse_settings, read_env_file, write_env_file
from bot.slack.operations.transports import VERIFY_REQUEST_URL


class _Question(NamedTuple):
    """A setting to ask for. A valid value starts with `prefix`."""

    variable: str
    prompt: str
    is_secret: bool = False
    prefix: str = ""


_BOT_TOKEN = _Question("SLACK_BOT_TOKEN", "Bot token, from OAuth & Permissions (xoxb-…)", True, "xoxb-")
_APP_TOKEN = _Question("SLACK_APP_TOKEN", "App-level token with connections:write (xapp-…)", True, "xapp-")
_SIGNING_SECRET = _Question("SLACK_SIGNING_SECRET", "Signing secret, from Basic Information", True)
_OPTIONAL_SETTINGS = (
    _Question("GRADER_REVIEWERS", "Reviewers' user ids, separated by commas (empty: the workspace admins)"),
    _Question("GRADER_DIGEST_CHANNEL", "Digest channel, as #name or id (empty: no digest)"),
    _Question("OPENAI_API_KEY", "OpenAI API key (empty: the local judge)", True),
)


def _ask(question: _Question, is_set: bool) -> str:
    """Ask for one setting until the value is valid. An empty value leaves the setting as it is."""
    at_keyboard = sys.stdin.isatty()
    prompt = f"{question.prompt} [already set]" if is_set else question.prompt
    hidden = question.is_secret and at_keyboard
    while True:
        try:
            answer: str = click.prompt(prompt, default="", show_default=False, hide_input=hidden).strip().strip("'\"")
        except click.Abort:
            if at_keyboard:
                raise
            return ""  # Piped answers may stop early.
        try:
            if answer and not answer.startswith(question.prefix):
                raise SettingsError(f"{question.variable} should start with {question.prefix}.")
            parse_settings({question.variable: answer} if answer else {}, remedy="try again")
            return answer
        except SettingsError as error:
            click.echo(error, err=True)


@click.command("init")
@click.option("--request-url", metavar="URL", help="Use HTTP, at this public address ending in /slack/events.")
def command(request_url: str | None) -> None:
    """Create the Slack app and write .env.

    Press Enter to keep a setting's current value.
    """
    click.echo(
        f"Create the Slack app from its manifest with this link, then install it:\n\n{create_app_link(request_url)}\n"
    )
    current = read_env_file(Path(".env"))
    questions = (_BOT_TOKEN, _APP_TOKEN if request_url is None else _SIGNING_SECRET, *_OPTIONAL_SETTINGS)
    answers = {question.variable: _ask(question, question.variable in current) for question in questions}
    write_env_file(Path(".env"), {variable: answer for variable, answer in answers.items() if answer})
    click.echo("\nWrote .env, which only you can read. Next: `grader doctor`, then `grader serve`.")
    if request_url:
        click.echo(VERIFY_REQUEST_URL)
