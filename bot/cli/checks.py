"""The checks of `grader doctor`. A failure's sentence carries its remedy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from bot.core.case import Case
from bot.core.errors import GraderError, SettingsError
from bot.core.text import counted
from bot.files.manifest import manifest
from bot.files.rubrics import load_rubric
from bot.pipeline import Pipeline
from bot.settings import Settings
from bot.slack.api import SlackApi
from bot.slack.audience import Audience
from bot.slack.features.digest import digest_channel
from bot.slack.people import Directory
from bot.slack.transports import VERIFY_REQUEST_URL, check_app_token, require_transport
from bot.store import jobs
from bot.store.database import Store

_TRIAL = Case(
    customer_query="How long do I have to return a jacket?",
    context="Clothing can be returned within 30 days of delivery.",
    reply="You can return it within 30 days of delivery.",
)
_OPTIONAL_SCOPES = {
    "files:read": "attached files are not read",
    "usergroups:read": "a user group cannot stand for the agents",
}


class Finding(NamedTuple):
    state: Literal["ok", "FAIL", "skip"]
    name: str
    detail: str


def _run(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", name, check())
    except GraderError as error:
        return Finding("FAIL", name, str(error))


def _database(settings: Settings) -> str:
    with Store(settings.db) as store:
        store.verify()
        set_aside = jobs.set_aside_count(store)
    crashes = f"; this week, {counted(set_aside, 'job')} kept killing the bot and had to be set aside; see its log"
    return f"{settings.db} is sound and writable" + (crashes if set_aside else "")


def _rubric(settings: Settings) -> str:
    rubric = load_rubric(settings.rubric)
    return f"{rubric.name} ({rubric.version})"


def _judge(settings: Settings) -> str:
    # Without the database and the team's rubric, so that their faults are not blamed on the judge.
    grade = Pipeline.configured(settings, None).assess(_TRIAL, load_rubric("support")).grade
    if grade.overall_score is None:
        raise SettingsError(str(grade.reason))
    return f"the {grade.judge} judge ({grade.model}) gave a right reply {grade.overall_score:.1f}"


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
    headers = {name.lower(): value for name, value in api.read("auth.test").headers.items()}
    if "x-oauth-scopes" not in headers:
        return "this server does not list them"
    granted = {scope.strip() for scope in headers["x-oauth-scopes"].split(",")}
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
