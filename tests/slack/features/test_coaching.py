"""Who sees a reviewer's note, who may ask for a grade, and a dispute that nobody could decide."""

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, LEAD

NOTE = "Slow down a little."


@pytest.mark.parametrize("show_note", [[], ["show"]])
def test_a_note_is_on_the_card_only_if_the_reviewer_says_so(office, slack, show_note):
    office.grade(office.thread()[1])
    [card] = slack.posts()
    office.submit(LEAD, office.form(LEAD, card, "Review"), outcome="upheld", note=NOTE, show_note=show_note)
    office.settle()
    assert "Upheld" in shown(card)
    assert (NOTE in shown(card)) == bool(show_note)
    assert NOTE in shown(slack.posts(AGENT)[0])
    opened = {user: shown(office.form(user, slack.posts(AGENT)[0], "Open")) for user in (AGENT, LEAD, COLLEAGUE)}
    assert [NOTE in text for text in opened.values()] == [True, True, bool(show_note)]
    assert NOTE not in shown(office.form(COLLEAGUE, card, "Details"))


@pytest.mark.parametrize("agents", [[AGENT], []])
def test_a_channel_can_keep_grading_to_its_agents_and_reviewers(office, slack, agents):
    office.submit(LEAD, office.ask(LEAD, "settings"), askers="agents", agents=agents)
    for user in (COLLEAGUE, CUSTOMER, AGENT, LEAD):
        office.grade(office.thread(f"From {user}?")[1], by=user)
    assert [row["requester"] for row in office.sql("SELECT requester FROM grades")] == [AGENT, LEAD]
    assert "only its agents and reviewers" in office.told(COLLEAGUE)


def dispute(office, user, channel):
    office.grade(office.thread(channel=channel, agent=user)[1], channel, user)
    form = office.answer_to(lambda: office.click(user, office.slack.posts(channel)[0], "Dispute", channel))
    answer = office.submit(user, form, criteria=["accuracy"], reason="missing context")
    office.settle()
    return shown(answer["view"]), "".join(map(shown, office.slack.posts(user)))


def test_a_dispute_that_no_other_reviewer_could_decide_says_so(office, slack):
    confirmation, messages = dispute(office, LEAD, "CSUPPORT")
    assert "no other reviewer" in confirmation
    assert "No other reviewer can decide" in messages
    assert dispute(office, COLLEAGUE, slack.add_channel("COPEN"))[1] == ""
    secret = slack.add_channel("CSECRET", [CUSTOMER, AGENT, BOT], is_private=True)
    assert "No other reviewer can decide" in dispute(office, AGENT, secret)[1]
