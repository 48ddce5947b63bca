"""An install as a user gets it. .ci/wheel builds it and says where it is."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.office import Office

BIN = Path(os.environ.get("INSTALLED_BIN", ""))
pytestmark = pytest.mark.skipif("INSTALLED_BIN" not in os.environ, reason="run by .ci/wheel")


def run(program, *arguments, input=""):
    return subprocess.run([BIN / program, *arguments], input=input, capture_output=True, text=True)


def test_there_is_no_torch_and_the_message_names_both_ways_forward():
    assert run("python", "-c", "import torch").returncode
    result = run("grader", "demo")
    assert result.returncode == 2
    assert "OPENAI_API_KEY" in result.stderr
    assert "[local]" in result.stderr


def test_rubrics_examples_and_manifest_are_inside(model):
    assert "4 graded" in run("grader", "demo").stdout
    assert "of 128" in run("grader", "eval", "--self-test").stdout
    assert "grade_reply" in run("grader", "init").stdout


def test_no_command_needs_an_undeclared_package(model):
    Path("article.html").write_text("<h1>Refunds</h1><p>Five days.</p>")
    Path("broken.pdf").write_text("-")
    commands = ["kb add article.html broken.pdf", "kb search refund", "grade - -o a.xlsx", "grade a.xlsx -o a.html"]
    for command in [*commands, "export -o b.xlsx", "digest", "backup"]:
        result = run("grader", *command.split(), input="question,reply\nRefund?,Five days.\n")
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("socket_mode", [True, False])
def test_the_main_job(slack, model, tmp_path, socket_mode):
    with Office(slack, model, tmp_path, socket_mode) as office:
        office.spawn([BIN / "grader"]).grade(office.thread()[1])
    assert "7.6 out of 10" in shown(slack.posts()[0])


@pytest.mark.models
def test_the_local_extra_grades_with_the_weights_that_are_inside():
    result = run("grader", "demo")
    assert result.returncode == 0, result.stderr
    assert "4 graded" in result.stdout
    assert "local judge" in result.stdout
