import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import pytest

from bot.settings import load_settings
from tests.fakes import model as answers
from tests.fakes.slack import MANIFEST, SUPPORT


def test_init_writes_a_private_env_file_and_prints_the_manifest_link(grader):
    Path(".env").write_text("# mine\nGRADER_MODEL=kept\nOPENAI_API_KEY=kept\nSLACK_BOT_TOKEN=\n", "utf-16")
    result = grader("init", input="xapp-swapped\nxoxb-1\nxapp-1\nU1, U2\n#leads\n")
    settings = load_settings()
    assert "should start with xoxb-" in result.stderr
    assert json.loads(unquote(result.stdout.split("manifest_json=")[1].split()[0])) == MANIFEST
    assert (settings.reviewers, settings.digest_channel, settings.model) == (("U1", "U2"), "#leads", "kept")
    secrets = [settings.slack_bot_token, settings.slack_app_token, settings.openai_api_key]
    assert [secret.get_secret_value() for secret in secrets] == ["xoxb-1", "xapp-1", "kept"]
    assert Path(".env").stat().st_mode & 0o777 == 0o600 and "# mine" in Path(".env").read_text()


def test_doctor_passes_a_sound_set_up_with_a_few_real_grades(idle_office, grader, model):
    model.decide = answers.knows_the_pairs
    result = grader("doctor", env=idle_office.variables | {"GRADER_DIGEST_CHANNEL": "#support"})
    assert result.exit_code == 0 and len(model.requests) == 6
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
    assert result.exit_code == 1 and remedy in failure and "wrong" not in result.output


def test_doctor_names_a_missing_scope_a_shared_channel_and_a_refused_key(idle_office, grader, slack, model):
    slack.scopes.remove("users:read")
    slack.channels[SUPPORT]["is_ext_shared"] = True
    model.script.append(answers.error(401))
    report = grader("doctor", env=idle_office.variables | {"GRADER_DIGEST_CHANNEL": SUPPORT}).stdout
    assert all(fault in report for fault in ("lacks users:read", "another company", "OPENAI_API_KEY"))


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
