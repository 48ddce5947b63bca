import pytest

from tests.fakes.block_kit import elements, shown
from tests.fakes.model import SCORES, prompt_of, verdict
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER
from tests.fakes.web import wait_for

TONE = {"name:4": "tone", "weight:4": "2,5", "description:4": "Is it kind: yes?", "kinds:4": ["yes_no"]}


def copy_of(office, name="support"):
    return office.answer_to(lambda: office.press(LEAD, "copy_rubric", name))


def drafted(office, form=None, **answers):
    form = form or copy_of(office)
    return office.answer_to(lambda: office.submit(LEAD, form, **answers))


def logged(office):
    return [office.sql(f"SELECT * FROM {table}") for table in ("grades", "judgements", "rubrics", "audit", "gaps")]


def test_a_rubric_is_copied_tried_saved_used_and_edited(office, slack, model, grader):
    office.grade(office.thread()[1])
    secret = slack.add_channel("CSECRET", [CUSTOMER, AGENT, BOT], is_private=True)
    office.grade(office.thread("Secret?", "Hush.", secret)[1], secret, AGENT)
    before, model.decide = logged(office), lambda request: verdict(dict.fromkeys(SCORES, 6) | {"tone": 10})
    tried = office.form(LEAD, drafted(office, name="kind", **TONE), "Try on recent replies")
    assert f"Now: *{before[0][0]['overall']:.1f}*" in shown(tried)
    assert "Draft: *6.8*" in shown(tried)
    assert "Hush" not in shown(tried)
    assert "Is it kind: yes?" in prompt_of(model.requests[-1])
    assert logged(office) == before
    assert "kind" not in grader("rubric", "list").stdout
    assert "Saved kind" in shown(office.form(LEAD, tried, "Save"))
    assert "saved already" in shown(office.form(LEAD, tried, "Save"))
    office.submit(LEAD, office.ask(LEAD, "settings"), rubric="kind")
    office.start().grade(office.thread("Another?")[1])
    office.form(
        LEAD, drafted(office, office.form(LEAD, office.ask(LEAD, "rubrics"), "Edit"), **{"weight:4": 10}), "Save"
    )
    office.grade(office.thread("A third?")[1])
    assert [row["overall"] for row in office.sql("SELECT overall FROM grades")][2:] == [6.8, 8]
    assert "tone: weight 10 (50%), yes or no" in grader("rubric", "check", "kind").stdout


def test_pasted_text_is_kept_whole(office):
    text = "Follows policy\xa0#4:\n```\n\tno refunds\n```"
    office.form(LEAD, drafted(office, **{"description:0": text}), "Save")
    assert next(iter(office.bot.rubric("support copy").criteria.values())).description == text


def test_a_copy_that_is_not_edited_is_the_same_rubric(office):
    for button in elements(office.ask(LEAD, "rubrics")["blocks"], "button"):
        office.form(LEAD, drafted(office, copy_of(office, name := button["value"])), "Save")
        copy, original = office.bot.rubric(f"{name} copy"), office.bot.rubric(name)
        assert (copy.criteria, copy.critical_cap) == (original.criteria, original.critical_cap)


@pytest.mark.parametrize(
    ("answers", "field"),
    [
        ({"name": "Support"}, "name"),
        ({"name": "../x"}, "name"),
        ({"weight:0": "0"}, "weight:0"),
        ({"weight:1": ""}, "weight:1"),
        ({"name:1": "Accuracy"}, "name:1"),
        ({"name:1": "a/b"}, "name:1"),
        ({"high:2": ""}, "high:2"),
        ({"critical_at:0": "11"}, "critical_at:0"),
        ({"kinds:0": ["yes_no"]}, "middle:0"),
        (TONE | {"name:4": ""}, "name:4"),
        ({f"name:{at}": "" for at in range(4)}, "name:0"),
    ],
)
def test_an_invalid_rubric_is_explained_under_its_field(office, answers, field):
    assert list(office.submit(LEAD, copy_of(office), **answers)["errors"]) == [field]
    assert office.sql("SELECT * FROM rubric_editions") == []


def test_a_stale_draft_overwrites_nothing(office):
    first, second = drafted(office, name="ours"), drafted(office, name="ours", **TONE)
    office.form(LEAD, first, "Save")
    assert "saved again since you began" in shown(office.form(LEAD, second, "Save"))
    office.clock.advance(8 * 86_400)
    office.start()
    wait_for(lambda: len(office.sql("SELECT 1 FROM rubric_editions")) == 1)
    assert "expired" in shown(office.form(LEAD, second, "Save"))
    assert "tone" not in office.bot.rubric("ours").criteria


@pytest.mark.parametrize("user", [AGENT, COLLEAGUE, GUEST, OUTSIDER])
def test_only_reviewers_may(office, user):
    listing, draft = office.ask(LEAD, "rubrics"), drafted(office)
    answers = [office.ask(user, "rubrics"), office.form(user, listing, "Copy")]
    answers += [office.form(user, draft, label) for label in ("Try on recent replies", "Edit", "Save")]
    why = "Only reviewers" if user in (AGENT, COLLEAGUE) else "only for the staff"
    assert all(why in shown(answer) for answer in answers)
    assert office.sql("SELECT saved_at FROM rubric_editions") == [{"saved_at": None}]


@pytest.mark.models
def test_criteria_that_the_local_judge_cannot_score_bring_a_warning(idle_office, grader):
    office = idle_office.start(GRADER_JUDGE="local")
    assert "cannot score" not in shown(drafted(office))
    draft = drafted(office, name="kind", **TONE)
    assert "cannot score tone" in shown(draft)
    office.form(LEAD, draft, "Save")
    assert "cannot score tone" in grader("rubric", "check", "kind", env={"GRADER_JUDGE": "local"}).stdout
    assert "cannot score" not in grader("rubric", "check", "kind").stdout
