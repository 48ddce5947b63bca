from pathlib import Path

import pytest

from bot.core.errors import SettingsError
from bot.settings import Settings, load_settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_env_files_read_alike_however_saved(encoding):
    lines = ["# 设置文件", 'export GRADER_MODEL = "a$b"', "GRADER_PORT=", "GRADER_REVIEWERS=U1, U2", "OTHER=1"]
    Path(".env").write_bytes("\r\n".join(lines).encode(encoding))
    settings = load_settings()
    assert (settings.model, settings.port, settings.reviewers) == ("a$b", 3000, ("U1", "U2"))


def test_the_environment_wins_over_the_file(monkeypatch):
    Path(".env").write_text("GRADER_MODEL=file\n")
    monkeypatch.setenv("GRADER_MODEL", "environment")
    assert load_settings().model == "environment"


@pytest.mark.parametrize(
    ("lines", "uses_llm"),
    [
        ("", False),
        ("OPENAI_API_KEY=k", True),
        ("OPENAI_BASE_URL=http://127.0.0.1:1/v1", True),
        ("OPENAI_API_KEY=k\nGRADER_JUDGE=Local", False),
    ],
)
def test_auto_is_the_llm_when_either_openai_setting_is_present(lines, uses_llm):
    Path(".env").write_text(lines)
    assert load_settings().uses_llm is uses_llm


@pytest.mark.parametrize(
    "line", ["GRADER_REVIEWERS=@lead", "SLACK_API_URL=slack", "GRADER_TIMEOUT=0", "GRADER_EXTRA_BODY=top_k: 1"]
)
def test_a_wrong_value_names_its_setting(line):
    Path(".env").write_text(line)
    with pytest.raises(SettingsError, match=line.split("=")[0] + " should"):
        load_settings()


def test_what_the_constructor_is_not_given_comes_from_the_environment_and_the_file(monkeypatch):
    Path(".env").write_text("GRADER_TIMEOUT=7\nGRADER_MODEL=file")
    monkeypatch.setenv("OPENAI_API_KEY", "shell")
    settings = Settings(model="mine")
    assert (settings.model, settings.timeout, settings.uses_llm) == ("mine", 7, True)


ONE, TWO = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


@pytest.mark.parametrize(
    ("given", "shell", "file", "key"),
    [
        ({}, (None, "shell"), (ONE, "file"), "file"),
        ({}, (None, "shell"), (ONE, None), "shell"),
        ({}, (None, "shell"), (None, "file"), "shell"),
        ({}, (TWO, None), (ONE, "file"), None),
        ({}, (ONE + "/", None), (ONE, "file"), "file"),
        ({}, (TWO, None), (None, "file"), "file"),
        ({"openai_base_url": TWO}, (None, "shell"), (ONE, "file"), None),
        ({"openai_base_url": ONE}, (None, "shell"), (ONE, "file"), "file"),
        ({"openai_api_key": "given"}, (None, "shell"), (ONE, "file"), "given"),
    ],
)
def test_a_key_goes_only_to_the_server_that_it_was_set_for(monkeypatch, given, shell, file, key):
    names = ("OPENAI_BASE_URL", "OPENAI_API_KEY")
    Path(".env").write_text("\n".join(f"{name}={value or ''}" for name, value in zip(names, file, strict=True)))
    for name, value in zip(names, shell, strict=True):
        monkeypatch.setenv(name, value or "")
    for settings in [Settings(**given), *([] if given else [load_settings()])]:
        assert (settings.openai_api_key and settings.openai_api_key.get_secret_value()) == key


@pytest.mark.parametrize(
    ("slip", "real"),
    [
        ("GRADER_RETENTION_DAY", "GRADER_RETENTION_DAYS"),
        ("GRADER_RETENTION", "GRADER_RETENTION_DAYS"),
        ("GRADER_TEAMONLY", "GRADER_TEAM_ONLY"),
        ("GRADER_DB_PATH", "GRADER_DB"),
        ("GRADER_DAILY_LIMIT", "GRADER_DAILY_BUDGET"),
        ("GRADER_BUDGET", "GRADER_DAILY_BUDGET"),
        ("GRADER_OPENAI_API_KEY", "OPENAI_API_KEY"),
    ],
)
@pytest.mark.parametrize("place", ["environment", ".env"])
def test_a_variable_that_nearly_matches_a_setting_stops_the_program(grader, tmp_path, slip, real, place):
    (tmp_path / ".env").write_text(f"{slip}=zebra" if place == ".env" else "")
    result = grader("digest", env={slip: "zebra"} if place == "environment" else {})
    assert (result.exit_code, result.stderr) == (2, f"Error: {slip} is not a setting; did you mean {real}?\n")


def test_other_programs_variables_are_left_alone(grader):
    others = ("GRADER_SERVICE_HOST", "GRADER_SERVICE_PORT", "GRADER_PORT_3000_TCP", "GRADER_VERSION", "GRADER_HOME")
    assert grader("digest", env=dict.fromkeys(others, "1") | {"GRADER_RETENTION_DAY": ""}).exit_code == 0
