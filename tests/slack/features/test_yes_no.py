from pathlib import Path

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.model import verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import LEAD

RUBRIC = """\
name: scorecard
criteria:
  clarity: {weight: 1, description: It is clear., low: No., middle: Partly., high: Yes.}
  identity:
    weight: 1
    yes_no: true
    optional: true
    critical_at: 0
    description: The agent verified the customer's identity.
"""


@pytest.fixture(autouse=True)
def scorecard():
    Path("scorecard.yml").write_text(RUBRIC)


def test_an_item_is_scored_shown_and_corrected_as_yes_or_no(idle_office, slack, model):
    office = idle_office.start(GRADER_RUBRIC="scorecard.yml")
    model.script.extend(verdict({"clarity": 8, "identity": score}) for score in (6, 0))
    office.grade(office.thread()[1])
    card = shown(slack.posts()[0])
    assert all(part in card for part in ("“Identity” is No", "*Identity*  :x:  *No*", "4.0 out of 10"))
    schema = model.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["criteria"]["anyOf"][0][
        "properties"
    ]
    assert schema["identity"]["properties"]["score"]["anyOf"] == [
        {"type": "integer", "enum": [0, 10]},
        {"type": "null"},
    ]
    assert "you Yes, judge No" in shown(office.submit(LEAD, office.blind_review(LEAD), identity="10")["view"])
    for choice, expected in (("10", "*Yes* (judge: No)"), ("unassessed", "8.0 on 1 of 2")):
        office.submit(
            LEAD, office.form(LEAD, slack.posts()[0], "Review"), outcome="changed", identity=choice, note="So."
        )
        office.settle()
        assert expected in shown(slack.posts()[0])
        assert "Critical" not in shown(slack.posts()[0])


def test_the_terminal_shows_it_too(grader, model):
    assert "yes or no, critical if no" in grader("rubric", "check", "scorecard.yml").stdout
    model.script.append(verdict({"clarity": 8, "identity": 10}))
    case = {"customer_query": QUESTION, "reply": ANSWER}
    assert " Yes Notes on identity" in grader("grade", "-", "--rubric", "scorecard.yml", cases=[case]).stdout


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("    yes_no: true\n", "", "line 4: criteria.identity.low is missing"),
        ("optional: true", "middle: So so.", "line 7"),
    ],
)
def test_anchors_must_fit_the_kind_of_item(grader, old, new, fault):
    Path("scorecard.yml").write_text(RUBRIC.replace(old, new))
    assert fault in grader("rubric", "check", "scorecard.yml").stderr


def test_a_lesson_shows_an_item_as_yes_or_no(idle_office, slack, model):
    office = idle_office.start(GRADER_RUBRIC="scorecard.yml")
    model.script.append(verdict({"clarity": 8, "identity": 0}))
    office.grade(office.thread()[1])
    form = office.form(LEAD, slack.posts()[0], "Review")
    office.submit(LEAD, form, outcome="changed", identity="10", note="They did verify.", teach=["teach"])
    assert "identity No → Yes" in shown(office.ask(LEAD, "lessons"))
