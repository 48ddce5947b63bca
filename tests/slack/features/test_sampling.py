import time

import pytest

from bot.core.identifiers import falls_in_sample
from tests.fakes import model as answers
from tests.fakes.block_kit import shown
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, CUSTOMER, LEAD
from tests.fakes.web import wait_for

WAIT = 301


def sample(office, share=100, **more):
    return office.submit(LEAD, office.ask(LEAD, "settings"), share=share, **more)


def replies(office):
    return [seen["reply"] for seen in office.judged()]


def test_the_draw_is_fair_repeatable_and_grows_with_the_share():
    keys = [f"C1:{1798000000 + second}.000100" for second in range(20_000)]
    tenth = {key for key in keys if falls_in_sample(key, 10)}
    assert len(tenth) == pytest.approx(2000, abs=130)
    assert all(falls_in_sample(key, 10) and falls_in_sample(key, 25) for key in tenth)
    assert all(falls_in_sample(key, 100) for key in keys)


def test_it_is_off_by_default_and_starts_from_when_it_is_switched_on(office):
    root = office.post(CUSTOMER, QUESTION)
    office.post(AGENT, "Before.", root)
    office.wait(WAIT)
    sample(office)
    office.post(CUSTOMER, "And now?", root), office.post(AGENT, "After.", root)
    office.wait(WAIT)
    assert replies(office) == ["After."]


def test_a_split_reply_is_graded_whole_and_quietly(office, slack):
    sample(office)
    root = office.post(CUSTOMER, QUESTION)
    office.post(AGENT, "Five days.", root)
    office.wait(200)
    office.post(AGENT, "Same card.", root)
    office.wait(200), office.wait(200)
    assert replies(office) == ["Five days.\nSame card."]
    assert slack.posts() == slack.posts(AGENT) == slack.posts(LEAD) == []
    assert "Notes on accuracy." in shown(office.form(AGENT, office.ask(AGENT, "me"), "Open"))


def test_customers_and_unlisted_apps_are_skipped(office, slack):
    slack.add_user("UANSWERS", is_bot=True)
    for agents in (None, ["UANSWERS"]):
        sample(office, agents=agents)
        root = office.post(CUSTOMER, QUESTION)
        office.post(CUSTOMER, "Anyone there?", root)
        office.wait(WAIT)
        office.post("UANSWERS", "The app's answer.", root, bot_id="BANSWERS")
        office.post(AGENT, f"A person's answer to {agents}.", root)
        office.wait(WAIT)
    assert replies(office) == [
        "A person's answer to None.",
        "The app's answer.",
        "A person's answer to ['UANSWERS'].",
    ]


def test_after_downtime_it_catches_up_from_history(office):
    sample(office)
    office.stop()
    office.thread()
    office.clock.advance(3600)
    office.start()
    assert wait_for(lambda: replies(office)) == [ANSWER]


def test_reviewers_hear_of_a_critical_one_once(office, slack, model):
    sample(office)
    model.script.append(answers.verdict(answers.SCORES | {"accuracy": 1}))
    root = office.post(CUSTOMER, QUESTION)
    for user in (AGENT, CUSTOMER):
        office.post(user, ANSWER, root)
        office.wait(WAIT)
    assert ["Critical" in shown(alert) for alert in slack.posts(LEAD)] == [True]
    assert slack.posts() == []


def test_the_daily_budget_stops_sampling_and_tells_people_why(idle_office, slack):
    office = idle_office.start(GRADER_DAILY_BUDGET="0")
    sample(office)
    reply = office.post(AGENT, ANSWER, office.post(CUSTOMER, QUESTION))
    office.wait(WAIT)
    assert office.sql("SELECT not_graded FROM replies") == [{"not_graded": "daily budget spent"}]
    office.grade(reply)
    assert "Today's budget for the model is spent" in office.told(LEAD)
    assert (slack.posts(), len(office.model.requests)) == ([], 0)


def test_a_persons_request_goes_ahead_of_background_work(idle_office, model):
    office = idle_office.start(GRADER_WORKERS="2", GRADER_SAMPLE_WAIT="0")
    sample(office)
    model.gate.clear()
    for number in range(5):
        office.post(AGENT, f"Background {number}.", office.post(CUSTOMER, QUESTION))
    office.shortcut(LEAD, office.thread(answer="Asked for.")[1])
    wait_for(lambda: len(model.requests) == 2)
    assert "Asked for." in "".join(map(answers.prompt_of, model.requests))
    model.gate.set()


@pytest.mark.parametrize("share", ["101", "-1", "0.5", "half"])
def test_a_wrong_share_changes_nothing(office, share):
    assert "share" in sample(office, share)["errors"]
    assert office.sql("SELECT * FROM channels") == []


def test_an_erased_reply_is_not_sampled_again(office, grader):
    sample(office)
    root = office.post(CUSTOMER, QUESTION)
    office.post(AGENT, ANSWER, root)
    office.wait(WAIT)
    grader("person", "erase", AGENT, "--yes")
    office.post(CUSTOMER, "Thanks!", root)
    office.wait(WAIT)
    assert replies(office) == []
    assert len(grader("export").lines) == 1


def test_a_reply_whose_first_message_is_deleted_still_counts_once(office, slack):
    sample(office)
    root = office.post(CUSTOMER, QUESTION)
    greeting, _ = office.post(AGENT, "Hi there", root), office.post(AGENT, ANSWER, root)
    office.wait(WAIT)
    del slack.messages["CSUPPORT"][greeting]
    office.post(CUSTOMER, "Thanks!", root)
    office.wait(WAIT)
    assert len(office.sql("SELECT * FROM reply_grades")) == 1


def test_a_clock_that_was_ahead_leaves_no_hole(office):
    sample(office)
    office.clock.advance(14 * 86_400)
    office.start()
    wait_for(lambda: office.sql("SELECT 1 FROM state WHERE name GLOB 'scanned*' AND value + 0 > ?", time.time() + 9999))
    office.stop()
    office.clock.advance(-14 * 86_400)
    office.thread()
    office.clock.advance(3600)
    office.start()
    assert wait_for(lambda: replies(office)) == [ANSWER]


def test_every_reply_is_counted_while_the_judge_has_no_quota(office, slack, model):
    sample(office)
    model.decide = lambda _: answers.error(429, code="insufficient_quota")
    root = slack.say(CUSTOMER, QUESTION)
    slack.say(AGENT, "One.", root), slack.say(CUSTOMER, "And?", root), office.post(AGENT, "Two.", root)
    office.wait(WAIT)
    assert len(office.sql("SELECT 1 FROM replies WHERE not_graded NOT NULL")) == 2


def test_private_checks_count_towards_the_budget(idle_office):
    office = idle_office.start(GRADER_DAILY_BUDGET="0.0001")
    sample(office)
    form = office.ask(AGENT, "check")
    office.answer_to(lambda: office.submit(AGENT, form, question=QUESTION, reply="A draft."))
    office.post(AGENT, ANSWER, office.post(CUSTOMER, QUESTION))
    office.wait(WAIT)
    assert office.sql("SELECT not_graded FROM replies") == [{"not_graded": "daily budget spent"}]
