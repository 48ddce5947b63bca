"""`grader eval`."""

from typing import Any

import click

from bot.cli.grade import file_options


@click.command("eval")
@click.argument("file", required=False)
@file_options
@click.option("--model", metavar="NAME", help="Try this model instead of GRADER_MODEL.")
@click.option("--self-test", is_flag=True, help="Tell bundled good replies from bad ones; needs no ratings.")
def evaluate(file: str | None, model: str | None, self_test: bool, **options: Any) -> None:
    """Measure the judge's agreement with people's ratings.

    FILE holds cases with `human` ratings, or columns such as human_accuracy. Without one, the ratings are those from
    `/grade review` and the customers' of imported tickets. Until there are any, the self-test runs.
    """
    from bot.cli import measuring
    from bot.cli.runs import RunOptions, opened_run
    from bot.settings import load_settings

    if file and self_test:
        raise click.UsageError("--self-test has its own cases; leave FILE out.")
    settings, run_options = load_settings(), RunOptions(**options)
    if model:
        settings = settings.model_copy(update={"model": model, "judge": "llm"})
    with opened_run(run_options, settings) as run:
        report: measuring.Report
        if file:
            report = measuring.on_file(run, file, run_options)
        elif self_test:
            report = measuring.self_test(run)
        else:
            report = measuring.without_file(run, settings, rejudge=run_options.rubric is not None)
    measuring.show(report, run, as_json=run_options.as_json)
    raise SystemExit(run.exit_status)
