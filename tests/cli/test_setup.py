import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from inspect import getmembers, isfunction
from pathlib import Path
from pkgutil import walk_packages
from urllib.parse import unquote

import pytest

import bot.slack
from bot.core import Json
from bot.settings import load_settings
from bot.slack.blocks import Card
from tests.fakes import model as answers
from tests.fakes.slack import MANIFEST, SUPPORT
from tests.fakes.web import Raw


def test_init_writes_a_private_env_file_and_prints_the_manifest_link(grader):
    Path(".env").write_text("# mine\nGRADER_MODEL=kept\nOPENAI_API_KEY=kept\nSLACK_BOT_TOKEN=\n", "utf-16")
    result = grader("init", input="xapp-swapped\nxoxb-1\nxapp-1\nU1, U2\n#leads\n")
    settings = load_settings()
    assert "should start with xoxb-" in result.stderr
    assert json.loads(unquote(result.stdout.split("manifest_json=")[1].split()[0])) == MANIFEST
    assert (settings.reviewers, settings.digest_channel, settings.model) == (("U1", "U2"), "#leads", "kept")
    secrets = [settings.slack_bot_token, settings.slack_app_token, settings.openai_api_key]
    assert [secret.get_secret_value() for secret in secrets] == ["xoxb-1", "xapp-1", "kept"]
    assert Path(".env").stat().st_mode & 0o777 == 0o600
    assert "# mine" in Path(".env").read_text()


def test_doctor_passes_a_sound_set_up_with_a_few_real_grades(idle_office, grader, model):
    model.decide = answers.knows_the_pairs
    idle_office.start().invite(idle_office.slack.add_channel("CACME"))
    idle_office.settle()
    result = grader("doctor", env=idle_office.variables | {"GRADER_DIGEST_CHANNEL": "#support"})
    assert result.exit_code == 0
    assert len(model.requests) == 6
    assert {line.split()[0] for line in result.stdout.splitlines()} == {"ok"}


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"SLACK_BOT_TOKEN": "xoxb-wrong"}, "OAuth & Permissions"),
        ({"SLACK_APP_TOKEN": "xapp-wrong"}, "connections:write"),
        ({"GRADER_DIGEST_CHANNEL": "#nowhere"}, "/invite"),
        ({"GRADER_REVIEWERS": "UGUEST"}, "GRADER_REVIEWERS"),
        ({"GRADER_RUBRIC": "nope"}, "support"),
        ({"GRADER_DB": "notes.txt"}, "GRADER_DB"),
    ],
)
def test_doctor_gives_the_remedy_for_just_the_fault(idle_office, grader, variables, remedy):
    Path("notes.txt").write_text("Not a database. " * 99)
    result = grader("doctor", env=idle_office.variables | variables)
    [failure] = [line for line in result.stdout.splitlines() if line.startswith("FAIL")]
    assert result.exit_code == 1
    assert remedy in failure
    assert "wrong" not in result.output


def test_doctor_names_a_missing_scope_a_shared_channel_and_a_refused_key(idle_office, grader, slack, model):
    slack.scopes.remove("users:read")
    slack.channels[SUPPORT]["is_ext_shared"] = True
    model.script.append(answers.error(401))
    report = grader("doctor", env=idle_office.variables | {"GRADER_DIGEST_CHANNEL": SUPPORT}).stdout
    assert all(fault in report for fault in ("lacks users:read", "another company", "OPENAI_API_KEY"))


def findings(result, name):
    return [line for line in result.stdout.splitlines() if line[6:].startswith(name)]


def test_doctor_names_the_feature_behind_every_scope(idle_office, grader, slack):
    slack.scopes[:] = ["another:scope"]
    features = findings(grader("doctor", env=idle_office.variables), "Feature off")
    assert [line.split()[-1] for line in features] == MANIFEST["oauth_config"]["scopes"]["bot"]


def test_doctor_passes_an_app_that_lacks_only_optional_scopes(idle_office, grader, slack):
    slack.scopes.remove("files:write")
    result = grader("doctor", env=idle_office.variables)
    assert result.exit_code == 0
    assert findings(result, "Feature off") == [
        "warn  Feature off: `/grade export` and `/grade report`, which cannot work without files:write"
    ]


def draws(function):
    """Whether it turns values into a card or blocks, with no call to Slack."""
    types = function.__annotations__
    is_pure = function.__module__.startswith("bot.slack") and types.keys().isdisjoint({"bot", "api", "form"})
    return is_pure and types.get("return") in (Card, Card | None, Json, list[Json])


def helps_to_draw(function):
    """Whether it is in a module that only draws, or is a part of a feature that needs neither the bot nor a form."""
    module = function.__module__
    if not module.startswith("bot.slack."):
        return False
    if module.endswith(("card", "cards", "blocks", "inputs", "evidence", "score_lines")):
        return True
    is_beside_cards = module.endswith(("progress", "team", "channel_settings"))
    return is_beside_cards and function.__annotations__.keys().isdisjoint({"bot", "form"})


def test_doctor_has_slack_validate_every_card_and_form_and_posts_nothing(idle_office, grader, slack):
    drawn = set()
    sys.setprofile(lambda frame, event, _: drawn.add(frame.f_code))
    try:
        result = grader("doctor", env=idle_office.variables)
    finally:
        sys.setprofile(None)
    modules = [import_module(module.name) for module in walk_packages(bot.slack.__path__, "bot.slack.")]
    functions = {function for module in modules for _, function in getmembers(module, isfunction)}
    idle = [function for function in functions if function.__code__ not in drawn]
    never_drawn = {function.__name__ for function in idle if draws(function)}
    # These draw plain text or one quotation, or are no blocks at all.
    assert never_drawn == {"notice", "removed", "_with_draft", "_subject"}
    # These draw plain text, or one line of a card that is validated.
    assert {function.__name__ for function in idle if helps_to_draw(function)} == {"notice", "removed", "_texts"}
    count = idle_office.calls()["blocks.validate"]
    assert findings(result, "Cards and forms") == [f"ok    Cards and forms: Slack accepts {count} of {count}"]
    assert not [method for method in idle_office.calls() if method.startswith(("chat.", "views."))]


@pytest.mark.parametrize(
    ("refused", "state", "named", "status"),
    [("show_accounts", "FAIL", "the digest", 1), ("ruling_form", "FAIL", "the review form", 1)],
)
def test_doctor_says_what_slack_refuses_and_why(idle_office, grader, slack, refused, state, named, status):
    errors = [{"code": "failed_constraint", "message": "unsupported type", "pointer": "/4/type"}]
    refusal = Raw(200, {"ok": False, "error": "invalid_blocks", "errors": errors})
    slack.intercept = lambda method, arguments: refusal if refused in str(arguments) else None
    result = grader("doctor", env=idle_office.variables)
    assert result.exit_code == status
    [fault, _] = findings(result, "Cards and forms")
    assert fault.startswith(f"{state:5} Cards and forms: Slack refuses {named} (unsupported type at /4/type)")


def test_doctor_waits_out_a_rate_limit_on_validation(idle_office, grader, slack):
    slack.faults["blocks.validate"].append(Raw(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": 2}))
    [finding] = findings(grader("doctor", env=idle_office.variables), "Cards and forms")
    assert finding.startswith("ok")


def test_doctor_skips_validation_where_slack_has_none(idle_office, grader, slack):
    slack.faults["blocks.validate"].append("unknown_method")
    result = grader("doctor", env=idle_office.variables)
    assert result.exit_code == 0
    [finding] = findings(result, "Cards and forms")
    assert finding.startswith("skip")


def test_backup_while_serving_is_whole_private_and_overwrites_nothing(office, grader):
    office.grade(office.thread()[1])
    copy = Path(grader("backup").stdout.strip())
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("SELECT overall_score FROM reply_grades").fetchall() == [(7.6,)]
    assert copy.stat().st_mode & 0o777 == 0o600
    assert grader("backup", copy).exit_code == grader("backup", "grader.db").exit_code == 2


def test_help_imports_nothing_heavy():
    code = "import sys, bot.cli.main; print({'pydantic', 'rich', 'httpx2', 'slack_sdk', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
