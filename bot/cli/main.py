"""The command group, and how errors leave the program."""

import gc
import io
import sys
from typing import Any

import click

from bot.cli import digest, evaluate, export, grade, importing, kb, person, rubric, serve, setup
from bot.core.errors import GraderError

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


class UserError(click.ClickException):
    exit_code = 2


class Grader(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            # Redirected output on Windows would otherwise use a code page that lacks Chinese.
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        try:
            return super().invoke(ctx)
        except GraderError as error:
            raise UserError(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise UserError(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.") from None


@click.group(cls=Grader, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="reply-grader")
def main() -> None:
    """Grade support replies against a weighted rubric, in Slack or from files.

    Settings come from the environment, then from .env in this folder.
    """


def run() -> None:
    """The program. Its large imports would spend a third of their time, and most of the exit, collecting no garbage."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        main(prog_name="grader")
    finally:
        gc.freeze()


for command in (
    *(setup.init, setup.doctor, setup.backup, serve.serve),
    *(grade.grade, grade.draft, grade.demo, evaluate.evaluate, importing.import_history),
    *(digest.digest, export.export, kb.kb, rubric.rubric, person.person, person.audit),
):
    main.add_command(command)
