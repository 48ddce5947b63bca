"""What `grader import` runs and prints."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from bot.bulk import Task
from bot.cli import terminal
from bot.cli.runs import RunOptions, opened_run
from bot.core.brief import Brief
from bot.core.case import Case
from bot.core.errors import InputError, NotGradedError
from bot.core.rubric import Rubric
from bot.core.speech import is_holding
from bot.core.text import counted
from bot.files.rubrics import load_rubric
from bot.files.slack_export import open_export
from bot.history import Choice, Source, past_replies
from bot.judges.llm.prices import estimated_cost
from bot.settings import Settings
from bot.store import channels, state
from bot.store.channels import ChannelSettings
from bot.store.database import Store
from bot.threads.messages import Identity


@contextmanager
def from_export(settings: Settings, path: str, wanted: Sequence[str]) -> Iterator[Source]:
    with open_export(Path(path)) as export:
        names = {name.removeprefix("#") for name in wanted}
        chosen = {key: name for key, name in export.channels.items() if not names or names & {key, name}}
        if unknown := names - {*chosen, *chosen.values()}:
            raise InputError(f"The export has no channel {min(unknown)}; it has {', '.join(export.channels.values())}.")
        with Store.if_present(settings.db) as store:
            served = store and state.get(store, "identity")
        teams = Counter(str(user["team_id"]) for user in export.users.values() if user.get("team_id"))
        # An export names neither the workspace's address nor this bot; `grader serve` notes both.
        me = Identity(**json.loads(served)) if served else Identity(url="https://slack.com")
        me = replace(me, team=max(teams, key=teams.__getitem__, default=me.team))

        def is_staff(user_id: str) -> bool:
            user = export.users.get(user_id, {})
            outsider = any(user.get(flag) for flag in ("is_restricted", "is_ultra_restricted", "is_stranger"))
            return not outsider or user_id in settings.staff_guests

        yield Source(me, chosen, export.threads, is_staff, export.skipped)


@contextmanager
def from_slack(settings: Settings, wanted: Sequence[str], choice: Choice) -> Iterator[Source]:
    from bot.slack.reading import active_threads, fetch_thread
    from bot.slack.services import Bot
    from bot.threads.links import Place
    from bot.threads.text import Json

    with Store(settings.db) as store:
        bot, skipped = Bot(settings, store), Counter[str]()
        found = {name: bot.audience.find_channel(name) for name in wanted}
        if unknown := [name for name, channel in found.items() if channel is None]:
            raise InputError(f"There is no channel {unknown[0]} that the bot can see; invite it, or give the id.")

        def threads(channel: str) -> Iterator[tuple[str, list[Json]]]:
            with terminal.Meter("Reading threads") as meter:
                for root in reversed(list(active_threads(bot.api, channel, choice.since))):
                    try:
                        yield fetch_thread(bot.api, Place(channel, root["ts"]))
                    except NotGradedError:
                        skipped["threads over the length limit"] += 1
                    meter.advance()

        names = {channel: name.removeprefix("#") for name, channel in found.items() if channel}
        yield Source(bot.me, names, threads, lambda user: bot.directory.person(user).is_colleague, skipped)


def _by_channel(
    settings: Settings, source: Source, choice: Choice, options: RunOptions, store: Store | None
) -> Iterator[tuple[Rubric, list[Task]]]:
    for channel_id in source.channels:
        channel = channels.settings_of(store, channel_id) if store else ChannelSettings(channel=channel_id)
        rubric = load_rubric(options.rubric or channel.rubric or settings.rubric)
        yield rubric, list(past_replies(source, channel, choice, store))


def _report_skipped(source: Source, found: int) -> None:
    if skipped := ", ".join(f"{what}: {count:,}" for what, count in source.skipped.items() if count):
        click.echo(f"Left out: {skipped}.", err=True)
    if not found:
        click.echo(
            "There was no new reply to grade. Only answers inside threads count, and apps' only with --agent.", err=True
        )


def estimate(settings: Settings, source: Source, choice: Choice, options: RunOptions) -> int:
    with Store.if_present(settings.db) as store:
        costs = [
            estimated_cost(settings, Brief.of(task.case), rubric) if settings.uses_llm else 0
            for rubric, tasks in _by_channel(settings, source, choice, options, store)
            for task in tasks
            if isinstance(task.case, Case) and not is_holding(task.case.reply)
        ]
    cost = None if None in costs else sum(filter(None, costs))
    if options.as_json:
        click.echo(json.dumps({"count": len(costs), "estimated_cost": cost}))
    else:
        price = "unknown; set GRADER_INPUT_PRICE and GRADER_OUTPUT_PRICE" if cost is None else f"about ${cost:.4f}"
        where = f"with {settings.model}" if settings.uses_llm else "with the local judge"
        click.echo(f"{counted(len(costs), 'reply', 'replies')} would be graded {where}. Estimated cost: {price}.")
    _report_skipped(source, len(costs))
    return 0


def grade(settings: Settings, source: Source, choice: Choice, options: RunOptions) -> int:
    reasons: Counter[str] = Counter()
    with opened_run(options, settings) as run:
        for rubric, tasks in _by_channel(settings, source, choice, options, run.pipeline.store):
            run.rubric = rubric
            for _, result in run.grade(tasks, len(tasks)):
                if result.status == "failed":
                    reasons[str(result.reason)] += 1
                if options.as_json:
                    click.echo(result.model_dump_json())
    click.echo(run.tally, err=options.as_json)
    for reason, count in reasons.items():
        click.echo(f"{count:,} failed: {reason}", err=True)
    _report_skipped(source, run.tally.statuses.total())
    return run.exit_status
