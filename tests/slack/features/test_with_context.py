from pathlib import Path

from tests.fakes.block_kit import shown
from tests.fakes.history import SUPPORT_RUBRIC
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, COLLEAGUE, LEAD, READS


def form_for(office, ts):
    return office.answer_to(lambda: office.shortcut(LEAD, ts, callback="grade_with_context"))


def add_rubric():
    Path("rubrics").mkdir()
    Path("rubrics/strict.yml").write_text(SUPPORT_RUBRIC.text.replace("name: support", "name: strict"))


def test_added_context_regrades_onto_the_same_card(office, slack):
    add_rubric()
    reply = office.thread()[1]
    office.grade(reply)
    office.submit(LEAD, form_for(office, reply), context="Ten days.", expected_answer="Say ten.", rubric="strict")
    office.settle()
    seen = office.judged()[1]
    assert (seen["question"], seen["context"], seen["expected_answers"]) == (QUESTION, "Ten days.", ["Say ten."])
    assert ["Rubric strict" in shown(card) for card in slack.posts()] == [True]


def test_a_plain_click_keeps_what_a_form_added(office, model):
    add_rubric()
    office.submit(LEAD, office.ask(LEAD, "settings"), context="We sell tea.")
    reply = office.thread()[1]
    office.submit(
        LEAD,
        form_for(office, reply),
        context="Ten days.\n\nAsk a@example.com.",
        expected_answer="Ten.",
        rubric="strict",
    )
    office.settle()
    office.grade(reply, by=AGENT)
    assert len(model.requests) == 1
    assert "Already graded" in office.told(AGENT)


def test_the_form_opens_before_any_thread_is_read(office, slack):
    form_for(office, office.thread()[1])
    assert not [method for method, _ in slack.calls if method.startswith(READS[0])]


def test_an_expired_trigger_gives_a_notice(office, slack):
    slack.faults["views.open"].append("expired_trigger_id")
    assert "try again" in form_for(office, office.thread()[1])["text"]


def test_a_message_outside_a_thread_is_refused_with_an_offer_that_works(office, slack):
    message = slack.say(AGENT, ANSWER)
    office.grade(message)
    form = office.answer_to(lambda: office.click(LEAD, slack.responses[0], "Grade with context…"))
    assert office.submit(LEAD, form, question=" ")["errors"] == {"question": "This is needed."}
    office.submit(LEAD, form, question=QUESTION)
    office.settle()
    assert [(seen["question"], seen["reply"]) for seen in office.judged()] == [(QUESTION, ANSWER)]
    assert slack.posts()[0]["thread_ts"] == message


def test_pasted_text_is_graded_by_dm_and_stays_out_of_the_digest(office, slack):
    office.submit(LEAD, office.ask(LEAD, ""), question=QUESTION, reply=ANSWER)
    office.settle()
    assert "7.6" in shown(slack.posts(LEAD)[0])
    assert slack.posts() == []
    assert "no replies were graded" in shown(office.ask(LEAD, "digest"))


def test_a_form_cannot_name_a_file_as_its_rubric(office):
    ack = office.submit(LEAD, office.ask(LEAD, ""), question=QUESTION, reply=ANSWER, rubric="grader.db")
    assert "rubric" in ack["errors"]


def test_channel_settings_apply_to_the_next_grade(office, slack):
    add_rubric()
    office.submit(LEAD, office.ask(LEAD, "settings"), rubric="strict", context="Ten days.", delivery="private")
    office.grade(office.thread()[1])
    assert office.judged()[0]["context"] == "Ten days."
    assert slack.posts() == []
    assert "Rubric strict" in shown(slack.posts(AGENT)[0])


def test_settings_are_for_reviewers_and_never_overwritten_unseen(office):
    assert "Only reviewers" in shown(office.ask(COLLEAGUE, "settings"))
    first, second = office.ask(LEAD, "settings"), office.ask(LEAD, "settings")
    assert "someone else" in str(office.submit(COLLEAGUE, first, context="Mine"))
    office.submit(LEAD, first, context="First")
    assert "meanwhile" in str(office.submit(LEAD, second, context="Second"))
    assert office.sql("SELECT json_extract(own, '$.context') AS context FROM channels") == [{"context": "First"}]
