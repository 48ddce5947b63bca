import json

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.model import SCORES, verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.reader import Meaning, Reader
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER
from tests.fakes.web import wait_for

ACME, PROMISE, OTHER = "CACME", "I will send it by Friday.", "Does SCIM work <!channel>?"
STALLING, CHASE = "Still on it, soon.", "And where is my token?"


@pytest.fixture
def office(monday, model):
    """A question that nobody has answered, and one that has had only a promise."""
    meanings = {QUESTION: Meaning("ask"), PROMISE: Meaning("promise"), ANSWER: Meaning("answer")}
    scim = {"Does SCIM": "ask", CHASE: "ask", STALLING: "promise", "SCIM is on.": "answer"}
    model.read = Reader(meanings | {text: Meaning(kind, "scim") for text, kind in scim.items()})
    model.decide = lambda _: verdict(kind="holding")
    monday.start().customer_channel("acme")
    monday.post(AGENT, PROMISE, monday.post(OUTSIDER, QUESTION, channel=ACME), ACME)
    monday.live_through(3600)
    monday.scim = monday.post(OUTSIDER, OTHER, channel=ACME)
    monday.live_through(3 * 3600)
    return monday


def use(office, user, surface, *control, **which):
    return office.answer_to(lambda: office.use(user, surface, *control, **which))


def stored(office):
    return office.sql("SELECT closed_as, given_to, snoozed_until FROM follow_ups")


def test_a_row_says_what_was_asked_by_whom_and_since_when(office):
    queue = shown(office.ask(LEAD, "followups"))
    assert f"> Does SCIM work @\u2060channel?\n<#{ACME}> · asked by <@{OUTSIDER}> · 3 hours ago" in queue
    assert (
        f"> {QUESTION}\nPromised: “{PROMISE}”\n<#{ACME}> · asked by <@{OUTSIDER}> · 4 hours ago · with <@{AGENT}>"
        in queue
    )


def test_with_no_reading_the_question_comes_from_slack_masked_and_is_not_stored(office):
    office.submit(LEAD, office.ask(LEAD, "settings", ACME), readings="off")
    office.live_through(86_400)
    office.post(OUTSIDER, "Reset ZEBRA for pat@example.com", channel=ACME)
    office.live_through(600)
    assert "> Reset ZEBRA for [email 1]" in shown(office.ask(LEAD, "followups"))
    assert b"ZEBRA" not in office.stored_bytes()


def test_a_closed_row_leaves_the_list_that_showed_it(office):
    queue = office.ask(LEAD, "followups")
    redrawn = use(office, LEAD, queue, "Not needed")
    assert redrawn["replace_original"]
    assert "Follow-ups: 1 open" in shown(redrawn)
    assert "SCIM" not in shown(redrawn)
    before = stored(office)
    for control in (["Done"], ["Snooze", "For a day"], ["Give to", AGENT]):
        assert "already closed" in shown(use(office, LEAD, queue, *control))
    assert stored(office) == before


def test_a_filtered_list_stays_filtered(office):
    redrawn = use(office, LEAD, office.ask(LEAD, f"followups <@{AGENT}|agent>"), "Done")
    assert "No open follow-up of yours matches" in shown(redrawn)


def test_rows_change_in_place_on_the_home_tab_and_in_an_accounts_window(office, slack):
    office.use(LEAD, office.home(LEAD), "Done")
    wait_for(lambda: "Follow-ups: 1 open" in shown(slack.homes[LEAD]))
    office.use(LEAD, office.ask(LEAD, "accounts acme"), "Done")
    wait_for(lambda: "Nothing is owed" in shown(slack.modals[-1]))


def test_a_snoozed_row_comes_back_in_working_hours_with_a_reminder(office, slack):
    redrawn = use(office, AGENT, office.ask(AGENT, "followups mine"), "Snooze", "For 3 days")
    assert "snoozed until Thu 5 Nov, 13:00 UTC" in shown(redrawn)
    office.submit(LEAD, office.ask(LEAD, "defaults"), remind_after=1)
    office.live_through(86_400)
    wait_for(lambda: "Reminder" in slack.posts(LEAD)[-1]["text"])
    assert PROMISE not in shown(office.ask(AGENT, "followups"))
    assert PROMISE in shown(office.ask(AGENT, "followups snoozed"))
    assert "1 promise to keep" in shown(office.ask(LEAD, "accounts"))
    assert slack.posts(AGENT) == []
    office.live_through(2 * 86_400 + 60)
    assert PROMISE in shown(office.ask(AGENT, "followups"))
    [reminder] = wait_for(lambda: slack.posts(AGENT))
    assert "Nothing here is open" in shown(use(office, AGENT, reminder, "Done"))


def test_a_snoozed_row_can_be_woken(office):
    use(office, LEAD, office.ask(LEAD, "followups"), "Snooze", "For a week")
    use(office, LEAD, office.ask(LEAD, "followups snoozed"), "Wake")
    assert "Follow-ups: 2 open" in shown(office.ask(LEAD, "followups"))


def test_a_row_that_is_given_away_is_its_new_owners_alone(office, slack):
    queue = office.ask(AGENT, "followups mine")
    assert f"now with <@{COLLEAGUE}>" in shown(use(office, AGENT, queue, "Give to", COLLEAGUE))
    office.settle()
    [told] = slack.posts(COLLEAGUE)
    assert "You were given 1 follow-up" in shown(told)
    assert QUESTION not in json.dumps(told)
    assert PROMISE in shown(office.ask(COLLEAGUE, "followups"))
    assert "Only the agent who owes this" in shown(use(office, AGENT, queue, "Done"))
    assert office.erase(COLLEAGUE).wait() == 0
    assert "with the reviewers" in shown(office.ask(LEAD, "followups"))


@pytest.mark.parametrize("to", [OUTSIDER, GUEST, BOT, CUSTOMER, "UGONE"])
def test_a_row_goes_to_nobody_who_could_not_act_on_it(office, slack, to):
    slack.add_user("UGONE", deleted=True)
    before = stored(office)
    assert "nothing was changed" in shown(use(office, LEAD, office.ask(LEAD, "followups"), "Give to", to))
    office.settle()
    assert (stored(office), slack.posts(to)) == (before, [])


def test_a_private_grade_is_not_given_away_with_its_follow_up(office, model):
    office.submit(LEAD, office.ask(LEAD, "settings", ACME), delivery="private")
    model.decide = lambda _: verdict(SCORES | {"accuracy": 1})
    office.grade(office.thread(channel=ACME, customer=OUTSIDER)[1], ACME)
    refused = use(office, LEAD, office.ask(LEAD, "followups"), "Give to", COLLEAGUE, row=1)
    assert "private grades" in shown(refused)


@pytest.mark.parametrize("is_heard", [True, False])
def test_a_deactivated_agents_rows_go_to_the_reviewers_once(office, slack, is_heard):
    slack.users[AGENT]["deleted"] = True
    if is_heard:
        office.event(type="user_change", user=slack.users[AGENT])
    else:
        office.start()
    wait_for(lambda: "An agent has left" in slack.posts(LEAD)[-1]["text"])
    assert "with the reviewers, since its agent has left" in shown(office.ask(LEAD, "followups"))
    office.settle()
    assert sum("has left" in post["text"] for post in slack.posts(LEAD)) == 1
    assert "reviewers" not in shown(office.ask(LEAD, "team"))


def test_an_agent_who_leaves_a_private_channel_leaves_its_rows_to_the_reviewers(office, slack):
    slack.channels[ACME]["members"].remove(AGENT)
    office.event(type="member_left_channel", user=AGENT, channel=ACME)
    wait_for(lambda: "An agent has left" in slack.posts(LEAD)[-1]["text"])
    assert "with the reviewers" in shown(office.ask(LEAD, "followups"))


def test_new_promises_keep_the_customers_wait_and_the_chosen_owner(office, slack):
    use(office, LEAD, office.ask(LEAD, "followups"), "Give to", COLLEAGUE)
    for _ in range(2):
        office.live_through(3 * 86_400)
        office.post(AGENT, STALLING, office.scim, ACME)
        office.live_through(3600)
    queue = shown(office.ask(COLLEAGUE, "followups mine"))
    assert f"Promised: “{STALLING}”\n<#{ACME}> · asked by <@{OUTSIDER}> · 6 days ago" in queue
    use(office, LEAD, office.ask(LEAD, f"followups <@{AGENT}>"), "Done")
    assert "🔴 <#CACME> · 1 promise to keep (6 days, overdue)" in shown(office.ask(LEAD, "accounts"))


def test_a_question_after_a_real_answer_starts_a_new_wait(office):
    office.post(AGENT, "SCIM is on.", office.scim, ACME)
    office.post(OUTSIDER, CHASE, office.scim, ACME)
    office.live_through(3600)
    assert f"> {CHASE}\n<#{ACME}> · asked by <@{OUTSIDER}> · 1 hour ago" in shown(office.ask(LEAD, "followups"))


def test_a_snooze_ends_when_the_customer_asks_again(office):
    use(office, LEAD, office.ask(LEAD, "followups"), "Snooze", "For a week")
    office.live_through(60)
    office.post(OUTSIDER, CHASE, office.scim, ACME)
    office.live_through(3600)
    assert "*asked again* 1 hour ago" in shown(office.ask(AGENT, "followups"))


@pytest.mark.parametrize("is_read", [True, False])
def test_an_old_row_does_not_close_what_was_asked_since(office, is_read):
    queue = office.ask(LEAD, "followups")
    office.live_through(60)
    office.post(OUTSIDER, CHASE, office.scim, ACME)
    office.live_through(3600 if is_read else 10)
    assert ("has asked again" in shown(use(office, LEAD, queue, "Not needed"))) == is_read
    office.live_through(3600)
    assert "Follow-ups: 2 open" in shown(office.ask(LEAD, "followups"))


def test_a_new_colleague_sees_a_shared_channels_questions(office, slack):
    slack.add_user("UNEW")
    slack.channels[ACME]["members"].append("UNEW")
    assert "SCIM" in shown(office.ask("UNEW", "followups"))


@pytest.mark.parametrize("command", ["followups", "gaps", "conversations", "review", "settings", "accounts"])
def test_a_private_channels_name_is_like_none_to_someone_outside_it(office, slack, command):
    slack.channels[ACME]["members"].remove(LEAD)
    assert shown(office.ask(LEAD, f"{command} #acme")) == shown(office.ask(LEAD, f"{command} #nosuch"))


def test_someone_who_became_a_guest_is_told_so_in_the_window(office, slack):
    window, before = office.ask(LEAD, "accounts acme"), stored(office)
    slack.users[LEAD]["is_restricted"] = True
    office.event(type="user_change", user=slack.users[LEAD])
    office.use(LEAD, window, "Done")
    wait_for(lambda: len(slack.modals[-1]["blocks"]) == 1)
    assert "staff" in shown(slack.modals[-1])
    assert stored(office) == before
