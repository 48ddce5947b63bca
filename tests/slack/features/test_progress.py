from datetime import UTC, datetime

from tests.fakes.block_kit import shown
from tests.fakes.history import log_grade
from tests.fakes.slack import AGENT, COLLEAGUE, GUEST, LEAD
from tests.fakes.web import wait_for


def seed(store, count):
    for number in range(count):
        log_grade(store, datetime.now(UTC), (10, 9, number + 2, 8))


def test_under_five_grades_there_is_no_average(office, store):
    seed(store, 4)
    text = shown(office.ask(AGENT, "me"))
    assert all(score in text for score in ("*7.0*", "*7.3*", "*7.6*", "*7.9*"))
    assert "too few for an average" in text
    assert "±" not in text


def test_own_view_has_strengths_and_the_recurring_gap(office, store):
    seed(store, 5)
    log_grade(store, datetime.now(UTC), 0, agent=COLLEAGUE)
    text = shown(office.ask(AGENT, "me"))
    assert "*7.6 ±0.6* out of 10, from 5 grades" in text
    assert "accuracy and relevance" in text
    assert "completeness, under 8 in 5 of 5" in text


def test_stats_are_for_reviewers(office, store):
    seed(store, 5)
    assert "7.6" in shown(office.ask(LEAD, f"stats <@{AGENT}|agent>"))
    refusal = shown(office.ask(COLLEAGUE, f"stats <@{AGENT}>"))
    assert "Only reviewers" in refusal
    assert "7.6" not in refusal


def test_named_reviewers_replace_the_admins(idle_office):
    office = idle_office.start(GRADER_REVIEWERS=COLLEAGUE)
    assert "Only reviewers" in shown(office.ask(LEAD, f"stats <@{AGENT}>"))
    assert "Replies by agent" in shown(office.ask(COLLEAGUE, f"stats <@{AGENT}>"))


def test_the_home_tab_shows_each_person_their_own(office, slack, store):
    seed(store, 5)
    for user in (AGENT, LEAD, GUEST):
        office.event(type="app_home_opened", user=user, tab="home")
    wait_for(lambda: len(slack.homes) == 3)
    assert "7.6" in shown(slack.homes[AGENT])
    assert "Support quality" not in shown(slack.homes[AGENT])
    assert "Support quality" in shown(slack.homes[LEAD])
    assert "7.6" not in shown(slack.homes[GUEST])
