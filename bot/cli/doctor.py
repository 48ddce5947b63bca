"""`grader doctor`."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

import click

from bot.core.case import Case
from bot.core.errors import GraderError, JudgeError, SettingsError, StoreError
from bot.core.grade import failed_grade
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.core.text import counted
from bot.core.verdict import Usage
from bot.core.wording import judge_name
from bot.files.bundled import manifest
from bot.judges.llm.prices import price_for
from bot.judges.selection import unscorable_warning
from bot.pipeline import Pipeline
from bot.reports.self_test import bundled_pairs, separation
from bot.rubrics import find_rubric, load_rubric
from bot.settings import Settings, load_settings
from bot.slack.api import SlackApi
from bot.slack.audience import Audience
from bot.slack.directory import Directory
from bot.slack.features.digest import digest_channel
from bot.slack.transports import VERIFY_REQUEST_URL, check_app_token, require_transport
from bot.store import jobs, judgements, state
from bot.store.database import Store

_TRIAL = Case(
    customer_query="How long do I have to return a jacket?",
    context="Clothing can be returned within 30 days of delivery.",
    reply="You can return it within 30 days of delivery.",
)
_TRIAL_PAIRS = 3
_OPTIONAL_SCOPES = {
    "files:read": "attached files are not read, and articles cannot be uploaded",
    "files:write": "`/grade export` cannot send its file",
    "usergroups:read": "a user group cannot stand for the agents",
}


class Finding(NamedTuple):
    state: Literal["ok", "warn", "FAIL", "skip"]
    name: str
    detail: str


class _DoubtError(GraderError):
    """The bot will run, but someone should know."""


def _run(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", name, check())
    except _DoubtError as doubt:
        return Finding("warn", name, str(doubt))
    except GraderError as error:
        return Finding("FAIL", name, str(error))


def _database(settings: Settings) -> str:
    with Store(settings.db) as store:
        store.verify()
        set_aside = jobs.set_aside_count(store)
    if set_aside:
        raise _DoubtError(f"It is sound, but this week {counted(set_aside, 'job')} kept killing the bot; see its log.")
    return f"{settings.db} is sound and writable"


def _rubric(settings: Settings) -> str:
    rubric = find_rubric(settings.rubric, settings.db)
    if warning := unscorable_warning(settings, rubric):
        raise _DoubtError(warning)
    return f"{rubric.name} ({rubric.version})"


def _judge(settings: Settings) -> str:
    # Without the database and the team's rubric, so that their faults are not blamed on the judge.
    pipeline, rubric = Pipeline.configured(settings, None), load_rubric("support")
    if settings.uses_llm:
        return _llm_judge(pipeline, rubric)
    grade = pipeline.grade(Task(_TRIAL), rubric)
    if grade.overall_score is None:
        raise SettingsError(str(grade.reason))
    return f"the {grade.judge} judge ({grade.model}) gave a right reply {grade.overall_score:.1f}"


def _llm_judge(pipeline: Pipeline, rubric: Rubric) -> str:
    pairs, results, spent = bundled_pairs()[:_TRIAL_PAIRS], {}, list[Usage]()
    pipeline, name = pipeline.unlogged(spent.append), judge_name(**pipeline.stamp.model_dump())
    try:
        for case in (case for pair in pairs for case in pair.cases()):
            try:
                results[case.id] = pipeline.grade(Task(case), rubric)
            except JudgeError as error:
                # A broken answer is the model's weakness. Anything else is the set-up's fault.
                if error.cause not in ("unusable answer", "answer cut off") or not error.usage:
                    raise
                results[case.id] = failed_grade(str(error), rubric, pipeline.stamp)
    finally:
        with suppress(StoreError), Store.existing(pipeline.settings.db) as store:
            judgements.count_cost(store, Usage.total(spent), time.time())
            # The server may have been upgraded since, so the next run learns its needs anew.
            state.drop(store, pipeline.needs_key)
    found = separation(pairs, results)
    summary = f"{name} told a good reply from a bad one in {found.told_apart} of {found.pairs} pairs"
    if found.missed:
        unusable = (
            f", and gave no usable answer on {counted(found.unscored, 'reply', 'replies')}" if found.unscored else ""
        )
        raise _DoubtError(
            f"The {summary}{unusable}. It looks too weak to score people with; "
            "choose a stronger GRADER_MODEL, or measure it with `grader eval --self-test`."
        )
    if pipeline.settings.daily_budget is not None and price_for(pipeline.settings) is None:
        raise _DoubtError(f"The {summary}, but GRADER_DAILY_BUDGET needs GRADER_INPUT_PRICE and GRADER_OUTPUT_PRICE.")
    return f"the {summary}"


def _bot_token(settings: Settings) -> str:
    return f"installed in {SlackApi(settings).identity().url}"


def _transport(settings: Settings) -> str:
    require_transport(settings)
    if not settings.slack_app_token:
        address = f"HTTP on {settings.host}:{settings.port}"
        return f"{address}; only a request from Slack can prove the signing secret. {VERIFY_REQUEST_URL}"
    check_app_token(settings)
    return "Socket Mode"


def _scopes(api: SlackApi) -> str:
    """As Slack listed them when it said who the bot is."""
    if (granted := api.scopes) is None:
        return "this server does not list them"
    lacking = [scope for scope in manifest()["oauth_config"]["scopes"]["bot"] if scope not in granted]
    remedy = "paste manifest.yml into App Manifest, and reinstall it"
    if missing := [scope for scope in lacking if scope not in _OPTIONAL_SCOPES]:
        raise SettingsError(f"The app lacks {', '.join(missing)}; {remedy}.")
    if lacking:
        losses = " and ".join(f"without {scope} {_OPTIONAL_SCOPES[scope]}" for scope in lacking)
        return f"enough to run, but {losses}; to add that, {remedy}"
    return "all of the manifest's are granted"


def _reviewers(directory: Directory, settings: Settings) -> str:
    reviewers = directory.reviewers()
    if wrong := [user for user in settings.reviewers if user not in reviewers]:
        raise SettingsError(f"{', '.join(wrong)} is not an active colleague; correct GRADER_REVIEWERS.")
    if not reviewers:
        raise SettingsError("No workspace admin was found; name someone in GRADER_REVIEWERS.")
    return ", ".join(directory.person(user).name for user in reviewers)


def _workspace(settings: Settings) -> Iterator[Finding]:
    api = SlackApi(settings)
    me = api.identity()
    directory = Directory(api, me, settings)
    yield _run("Scopes", partial(_scopes, api))
    yield _run("Reviewers", partial(_reviewers, directory, settings))
    if settings.digest_channel:
        yield _run("Digest channel", partial(digest_channel, settings, Audience(api, directory, me)))
    else:
        yield Finding("skip", "Digest channel", "set GRADER_DIGEST_CHANNEL to get the weekly digest")


def run_checks(settings: Settings) -> Iterator[Finding]:
    token = _run("Bot token", partial(_bot_token, settings))
    yield token
    yield _run("Connection", partial(_transport, settings))
    if token.state == "ok":
        yield from _workspace(settings)
    else:
        yield Finding("skip", "Scopes, reviewers and digest channel", "these need a working bot token")
    for name, check in (("Database", _database), ("Rubric", _rubric), ("Judge", _judge)):
        yield _run(name, partial(check, settings))


@click.command("doctor")
def command() -> None:
    """Check the tokens, scopes, digest channel, judge and database.

    Exits with 1 if any check fails. With the LLM judge, it pays for six grades, and warns of a weak model.
    """

    findings = []
    for finding in run_checks(load_settings()):
        click.echo(f"{finding.state:5} {finding.name}: {finding.detail}")
        findings.append(finding)
    raise SystemExit(int(any(finding.state == "FAIL" for finding in findings)))
