"""`grader init`, `doctor` and `backup`."""

import time
from pathlib import Path

import click


@click.command()
@click.option("--request-url", metavar="URL", help="Use HTTP, at this public address ending in /slack/events.")
def init(request_url: str | None) -> None:
    """Create the Slack app and write .env.

    Enter keeps what a setting already has.
    """
    from bot.cli.interview import interview
    from bot.files.bundled import create_app_link
    from bot.settings import write_env_file

    click.echo(
        f"Create the Slack app from its manifest with this link, then install it:\n\n{create_app_link(request_url)}\n"
    )
    write_env_file(Path(".env"), interview(Path(".env"), over_http=request_url is not None))
    click.echo("\nWrote .env, which only you can read. Next: `grader doctor`, then `grader serve`.")
    if request_url:
        from bot.slack.transports import VERIFY_REQUEST_URL

        click.echo(VERIFY_REQUEST_URL)


@click.command()
def doctor() -> None:
    """Check the tokens, scopes, digest channel, judge and database.

    Exits with 1 if any check fails. With the LLM judge, it pays for six grades, and warns of a weak model.
    """
    from bot.cli.checks import run_checks
    from bot.settings import load_settings

    findings = []
    for finding in run_checks(load_settings()):
        click.echo(f"{finding.state:5} {finding.name}: {finding.detail}")
        findings.append(finding)
    raise SystemExit(int(any(finding.state == "FAIL" for finding in findings)))


@click.command()
@click.argument("target", required=False, type=click.Path(path_type=Path))
def backup(target: Path | None) -> None:
    """Copy the database to TARGET, a new file or a folder. It is safe while the bot runs."""
    from bot.settings import load_settings
    from bot.store.database import Store

    db = load_settings().db
    if target is None or target.is_dir():
        target = (target or db.parent) / f"{db.stem}-{time.strftime('%Y%m%d-%H%M%S')}.db"
    with Store.existing(db) as store:
        store.back_up(target)
    click.echo(target)
