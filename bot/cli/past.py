"""What `grader import` runs and prints for Slack's history."""

import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from bot.bulk import Task
from bot.cli import terminal
from bot.cli.runs import Run, RunOptions, opened_run
from bot.conversations.cases import FileAccess
from bot.conversations.slack_channel import Account, Identity
from bot.core.brief import Brief
from bot.core.case import Case
from bot.core.errors import InputError, NotGradedError
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.core.text import counted
from bot.files.slack_export import open_export
from bot.history import PastReply, ReplyFilter, SlackHistory, past_replies
from bot.judges.llm.prices import estimated_cost
from bot.knowledge.lessons import nearest_lessons
from bot.rubrics import find_rubric
from bot.settings import Settings
from bot.store import channels, state
from bot.store.channels import ChannelSettings
from bot.store.database import Store
from bot.store.server_lock import is_served

_MOST_SUGGESTED = 5


@contextmanager
def from_export(settings: Settings, path: str, wanted: Sequence[str]) -> Iterator[SlackHistory]:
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

        def account_of(user_id: str) -> Account | None:
            """People from another company are absent from an export's list, if it has one."""
            user = export.users.get(user_id) if export.users else {"id": user_id}
            is_ours = export.is_grid or (user or {}).get("team_id") in (None, me.team)
            return Account.of(user, is_ours=is_ours, staff_guests=settings.staff_guests) if user else None

        no_files = FileAccess(why_no_pictures="an export does not hold screenshots")
        yield SlackHistory(
            me, chosen, export.threads, account_of, partial(_listed, settings), lambda _: no_files, export.skipped
        )


def _listed(settings: Settings, agents: Sequence[str]) -> frozenset[str] | None:
    """An export does not say who is in a user group, so Slack is asked."""
    if not any(agent.startswith("S") for agent in agents):
        return frozenset(agents) or None
    if not settings.slack_bot_token:
        raise InputError("The agents include a user group, which only Slack can list; set SLACK_BOT_TOKEN.")
    from bot.slack.agents import listed_agents
    from bot.slack.bot import Bot

    with Store(settings.db) as store:
        return listed_agents(Bot(settings, store), agents)


@contextmanager
def from_slack(settings: Settings, wanted: Sequence[str], choice: ReplyFilter) -> Iterator[SlackHistory]:
    from bot.conversations.slack_links import Place
    from bot.core import Json
    from bot.slack.agents import listed_agents
    from bot.slack.bot import Bot
    from bot.slack.file_transfer import file_access
    from bot.slack.message_fetching import fetch_thread, has_reply_since, history_pages
    from bot.slack.pacing import Urgency, with_urgency

    # Slack counts this process's calls with the running bot's, whose people come first.
    with Store(settings.db) as store, with_urgency(Urgency.BACKGROUND if is_served(settings.db) else Urgency.PERSON):
        bot, skipped = Bot(settings, store), Counter[str]()
        found = {name: bot.audience.find_channel(name) for name in wanted}
        if unknown := [name for name, channel in found.items() if channel is None]:
            raise InputError(f"There is no channel {unknown[0]} that the bot can see; invite it, or give the id.")

        def threads(channel: str) -> Iterator[tuple[str, list[Json]]]:
            with terminal.ProgressBar("Reading threads") as meter:
                for root in reversed([root for page in history_pages(bot.api, channel, choice.since) for root in page]):
                    if not has_reply_since(root, choice.since):
                        yield root["ts"], [root]
                        continue
                    try:
                        yield fetch_thread(bot.api, Place(channel, root["ts"]))
                    except NotGradedError:
                        skipped["threads over the length limit"] += 1
                    meter.advance()

        names = {channel: name.removeprefix("#") for name, channel in found.items() if channel}
        bot.directory.refresh()
        listed, access = partial(listed_agents, bot), partial(file_access, settings)
        yield SlackHistory(bot.me, names, threads, bot.directory.account, listed, access, skipped)


def _by_channel(
    settings: Settings, source: SlackHistory, choice: ReplyFilter, options: RunOptions, store: Store | None
) -> Iterator[tuple[Rubric, ChannelSettings, list[PastReply]]]:
    for channel_id in source.channels:
        channel = channels.settings_of(store, channel_id) if store else ChannelSettings(channel=channel_id)
        rubric = find_rubric(options.rubric or channel.rubric or settings.rubric, settings.db)
        yield rubric, channel, past_replies(source, channel, choice, store)


def report_left_out(skipped: Counter[str]) -> None:
    if causes := ", ".join(f"{what}: {count:,}" for what, count in skipped.items() if count):
        click.echo(f"Left out: {causes}.", err=True)


def _report_skipped(source: SlackHistory, found: int) -> None:
    report_left_out(source.skipped)
    for channel, answers in source.guessed.items():
        likely = " ".join(f"--agent {agent}" for agent, _ in answers.most_common(_MOST_SUGGESTED))
        click.echo(
            f"In #{source.channels[channel]} no agents are listed, so among colleagues whoever wrote first was taken "
            f"for the customer. Listing the agents makes this right; those who answered most are: {likely}",
            err=True,
        )
    if not found:
        click.echo("There was no new reply to grade. Apps' replies count only with --agent.", err=True)


def show_estimate(settings: Settings, tasks: Iterable[tuple[Task, Rubric]], options: RunOptions) -> int:
    """Returns how many replies would be graded."""
    count = 0
    cost: float | None = 0
    for task, rubric in tasks:
        if isinstance(task.case, Case):
            price = estimated_cost(settings, Brief.of(task.case), rubric) if settings.uses_llm else 0
            count, cost = count + 1, None if price is None or cost is None else cost + price
    if options.as_json:
        click.echo(json.dumps({"count": count, "estimated_cost": cost}))
    else:
        total = "unknown; set GRADER_INPUT_PRICE and GRADER_OUTPUT_PRICE" if cost is None else f"about ${cost:.4f}"
        where = f"with {settings.model}" if settings.uses_llm else "with the local judge"
        click.echo(f"{counted(count, 'reply', 'replies')} would be graded {where}. Estimated cost: {total}.")
    return count


def estimate(settings: Settings, source: SlackHistory, choice: ReplyFilter, options: RunOptions) -> int:
    with Store.if_present(settings.db) as store:
        tasks = (
            (reply.task(channel.context, FileAccess()), rubric)
            for rubric, channel, replies in _by_channel(settings, source, choice, options, store)
            for reply in replies
        )
        _report_skipped(source, show_estimate(settings, tasks, options))
    return 0


def _taught(task: Task, run: Run) -> Task:
    """Only the channel's own lessons, since nobody has checked who can read it."""
    store, case, reply = run.pipeline.store, task.valid_case, task.entry and task.entry.reply
    if not (store and case and reply and run.pipeline.takes_lessons):
        return task
    return replace(
        task, lessons=nearest_lessons(store, run.rubric, case, reply, lambda source: source == reply.channel)
    )


class Outcomes:
    """Grades an import's tasks, and keeps count of why some got no score."""

    def __init__(self, skipped: Counter[str], options: RunOptions) -> None:
        self._skipped, self._as_json = skipped, options.as_json
        self._failures: Counter[str] = Counter()

    def of(self, run: Run, tasks: Iterable[Task], total: int | None) -> Iterator[tuple[Task, Grade]]:
        for task, result in run.grade((_taught(task, run) for task in tasks), total):
            if result.status == "skipped":
                cause = task.case.cause if isinstance(task.case, NotGradedError) else str(result.unscored_cause)
                self._skipped[cause] += 1
            if result.status == "failed":
                self._failures[str(result.reason)] += 1
            if self._as_json:
                click.echo(result.model_dump_json())
            yield task, result

    def report_failures(self) -> None:
        for reason, count in self._failures.items():
            click.echo(f"{count:,} failed: {reason}", err=True)


def grade(settings: Settings, source: SlackHistory, choice: ReplyFilter, options: RunOptions) -> int:
    outcomes = Outcomes(source.skipped, options)
    with opened_run(options, settings) as run:
        for rubric, channel, replies in _by_channel(settings, source, choice, options, run.pipeline.store):
            run.rubric, access = rubric, source.file_access(channel)
            tasks = (reply.task(channel.context, access) for reply in replies)
            deque(outcomes.of(run, tasks, len(replies)), maxlen=0)
    click.echo(run.tally, err=options.as_json)
    outcomes.report_failures()
    _report_skipped(source, run.tally.statuses.total())
    return run.exit_status
