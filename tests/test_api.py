import pytest

import bot
from bot.core.verdict import CriterionScore, Verdict
from bot.judges.selection import judge_for, unscorable_warning
from tests.fakes import model as answers

CASE = {"customer_query": "How do I reset my password?", "context": "Steps are in the help centre."}


def test_draft_then_grade_writes_nothing(model, tmp_path):
    reply = bot.draft_reply(CASE)
    grade = bot.grade_reply(CASE | {"expected_answers": ["See the help centre."]}, reply)
    assert reply == answers.DRAFT
    assert (grade.overall_score, grade.detailed_scores["accuracy"].score) == (7.6, 9)
    assert grade.model_dump()["status"] == "graded"
    assert list(tmp_path.iterdir()) == []


def test_a_failing_judge_is_a_failed_grade_and_bad_input_an_error(model):
    model.script.append(answers.error(401))
    grade = bot.grade_reply(CASE, "Use the link.")
    assert (grade.status, grade.overall_score) == ("failed", None)
    with pytest.raises(bot.GraderError, match="customer_query"):
        bot.grade_reply({}, "Use the link.")


def test_settings_and_rubric_can_be_passed(model):
    settings = bot.Settings(openai_base_url=model.base_url, model="mine")
    assert bot.grade_reply(CASE, "Use the link.", settings=settings, rubric=bot.load_rubric("support")).model == "mine"


def test_every_public_name_resolves():
    assert all(getattr(bot, name) for name in bot.__all__)


@pytest.mark.parametrize(("name", "score", "named"), [("Greeting", 10, "not in the rubric"), ("greeting", 5, "yes/no")])
def test_a_custom_judge_is_held_to_the_rubric(name, score, named):
    class Mine:
        name = model = version = "mine"

        def assess(self, brief, rubric):
            return Verdict(scores={name: CriterionScore(score=score, feedback="Fine.")})

    rubric = bot.Rubric(name="r", criteria={"greeting": {"weight": 1, "description": "Hello?", "yes_no": True}})
    grade = bot.grade_reply({"customer_query": "Q?", "reply": "A."}, judge=Mine(), rubric=rubric)
    assert grade.status == "failed"
    assert named in grade.reason


def test_a_third_judge_is_not_taken_for_the_local_one():
    settings = bot.Settings().model_copy(update={"judge": "third"})
    assert unscorable_warning(settings, bot.load_rubric("empathy")) is None
    with pytest.raises(bot.GraderError, match="no judge called third"):
        judge_for(settings)
