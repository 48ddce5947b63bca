"""`grader init`."""

import sys
from pathlib import Path
from typing import NamedTuple

import click

from bot.core.errors import SettingsError
from bot.files.bundled import create_app_link
from bot.settings import parse_settings, read_env_file, write_env_file
from bot.slack.transports import VERIFY_REQUEST_URL


class Question(NamedTuple):
    variable: str
    prompt: str
    is_secret: bool = False
    prefix: str = ""


_BOT_TOKEN = Question("SLACK_BOT_TOKEN", "Bot token, from OAuth & Permissions (xoxb-…)", True, "xoxb-")
_APP_TOKEN = Question("SLACK_APP_TOKEN", "App-level token with connections:write (xapp-…)", True, "xapp-")
_SIGNING_SECRET = Question("SLACK_SIGNING_SECRET", "Signing secret, from Basic Information", True)
_THE_REST = (
    Question("GRADER_REVIEWERS", "Reviewers' user ids, separated by commas (empty: the workspace admins)"),
    Question("GRADER_DIGEST_CHANNEL", "Digest channel, as #name or id (empty: no digest)"),
    Question("OPENAI_API_KEY", "OpenAI API key (empty: the local judge)", True),
)


def _ask(question: Question, is_set: bool) -> str:
    at_keyboard = sys.stdin.isatty()
    while True:
        prompt = question.prompt + " [already set]" * is_set
        try:
            hidden = question.is_secret and at_keyboard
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


def interview(env_file: Path, *, over_http: bool) -> dict[str, str]:
    """The settings that were given a new value."""
    current = read_env_file(env_file)
    questions = (_BOT_TOKEN, _SIGNING_SECRET if over_http else _APP_TOKEN, *_THE_REST)
    return {asked.variable: answer for asked in questions if (answer := _ask(asked, asked.variable in current))}


@click.command("init")
@click.option("--request-url", metavar="URL", help="Use HTTP, at this public address ending in /slack/events.")
def command(request_url: str | None) -> None:
    """Create the Slack app and write .env.

    Enter keeps what a setting already has.
    """

    click.echo(
        f"Create the Slack app from its manifest with this link, then install it:\n\n{create_app_link(request_url)}\n"
    )
    write_env_file(Path(".env"), interview(Path(".env"), over_http=request_url is not None))
    click.echo("\nWrote .env, which only you can read. Next: `grader doctor`, then `grader serve`.")
    if request_url:
        click.echo(VERIFY_REQUEST_URL)
