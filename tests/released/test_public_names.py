"""What was written against the first release, 2c5d4b0, still works.

program.json and surface.json are what the scripts of those names printed with that release, and must not be made again
with a later one.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
HOLDING = "bot.core.verdict.Verdict.holding"
holding_is_gone = pytest.mark.xfail(strict=True, reason="Verdict.holding was removed; CHANGELOG.md has the step")


def recorded(name):
    return json.loads((HERE / name).read_text("utf-8"))


def printed_by(script):
    return json.loads(subprocess.run([sys.executable, HERE / script], stdout=subprocess.PIPE, check=True).stdout)


def without_new_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_keys(value, then[key]) for key, value in now.items() if key in then}
    return now


@pytest.mark.parametrize("with_holding", [False, pytest.param(True, marks=holding_is_gone)])
def test_its_program_gets_the_same_results(model, with_holding):
    then = recorded("program.json")
    # That release called facts checked with no claim checked against a source, which CHANGELOG.md puts right.
    for name in ("llm", "own rubric"):
        then["grades"][name]["facts_checked"] = False
    if not with_holding:
        del then["grades"]["holding"]
    assert without_new_keys(printed_by("program.py"), then) == then


@pytest.mark.parametrize("excused", [{HOLDING}, pytest.param(set(), marks=holding_is_gone)], ids=["others", "all"])
def test_every_name_argument_command_flag_and_setting_is_still_there(excused):
    assert set(recorded("surface.json")) - excused - set(printed_by("surface.py")) == set()
