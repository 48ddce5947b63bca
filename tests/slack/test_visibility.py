"""Scores, quotations and channels' names are shown only to those who may see them, on every surface."""

from pathlib import Path

import pytest

import bot
from bot.slack.reports.digest import post_digest
from tests.fakes.block_kit import shown
from tests.fakes.model import SCORES, verdict
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, SUPPORT
from tests.fakes.web import wait_for

SECRET = "CSECRET"


@pytest.fixture
def office(idle_office, model, slack):
    slack.limits.times = 100
    slack.add_channel(SECRET, [CUSTOMER, AGENT, BOT], is_private=True)
    slack.add_channel("CLEADS", [LEAD, BOT])
    model.decide = lambda _: verdict(SCORES | {"accuracy": 1}, feedback="Zebra Ltd was misled.")
    return idle_office.start(GRADER_DIGEST_CHANNEL="CLEADS", GRADER_STAFF_GUESTS=GUEST, GRADER_EMBEDDINGS="false")


def posted_digest(office):
    post_digest(office.bot, office.bot.this_week)
    return office.slack.posts("CLEADS")[0]


def home(office, user):
    office.event(type="app_home_opened", user=user, tab="home")
    return wait_for(lambda: office.slack.homes.get(user))


def test_nothing_of_a_private_channel_reaches_those_who_cannot_read_it(office, slack):
    slack.channels[SECRET]["members"].append(LEAD)
    office.submit(LEAD, office.ask(LEAD, "settings", SECRET), share=100, agents=[AGENT])
    slack.channels[SECRET]["members"].remove(LEAD)
    for _ in range(5):
        reply = office.post(AGENT, "Ninety days.", office.post(CUSTOMER, "Okapi?", channel=SECRET), SECRET)
    office.wait(301)
    office.grade(reply, SECRET, AGENT)
    form = office.answer_to(lambda: office.click(AGENT, slack.posts(SECRET)[0], "Dispute", SECRET))
    office.submit(AGENT, form, criteria=["accuracy"], reason="judge wrong")
    office.model.decide = lambda _: None
    office.grade(office.thread()[1])
    views = [office.ask(LEAD, words) for words in ("digest", "gaps", "followups", f"stats <@{AGENT}>", "lessons")]
    views += [office.ask(COLLEAGUE, "digest"), posted_digest(office), home(office, LEAD), *slack.posts(LEAD)]
    assert [word for word in (SECRET, "Zebra", "Okapi", "accuracy 1", "*5.2*") if word in str(views)] == []
    assert "5 critical failures" in shown(posted_digest(office))
    assert all(word in shown(office.ask(AGENT, "digest")) for word in (SECRET, "Zebra", "Okapi", "accuracy 1"))


def test_private_delivery_keeps_single_scores_to_the_agent_the_requester_and_reviewers(office, slack):
    office.submit(LEAD, office.ask(LEAD, "settings"), delivery="private")
    reply = office.thread()[1]
    office.grade(reply, by=AGENT)
    [card] = slack.posts(AGENT)
    assert "5.2" not in shown(office.ask(COLLEAGUE, "digest"))
    for number in range(4):
        office.grade(office.thread(f"Question {number}?")[1], by=AGENT)
    assert "from 5 replies" in shown(posted_digest(office))
    assert "Zebra" not in str([office.ask(COLLEAGUE, "digest"), posted_digest(office)])
    assert "not sent to you" in shown(office.form(COLLEAGUE, card, "Details"))
    assert all("Zebra" in shown(view) for view in (office.ask(LEAD, "digest"), office.ask(AGENT, "me")))
    office.grade(reply, by=COLLEAGUE)
    assert "Evidence" in shown(office.form(COLLEAGUE, slack.posts(COLLEAGUE)[0], "Details"))


@pytest.mark.parametrize("has_guest", [False, True])
def test_the_posted_digest_quotes_only_what_all_its_readers_can_open(office, slack, has_guest):
    slack.channels["CLEADS"]["members"] += [GUEST] if has_guest else []
    for number in range(5):
        office.grade(office.thread(f"Question {number}?")[1])
    assert [word in str(posted_digest(office)) for word in ("Zebra", SUPPORT)] == [not has_guest] * 2


def test_a_staff_guest_who_joins_later_finds_the_digests_redrawn(office, slack):
    office.grade(office.thread()[1])
    digest = posted_digest(office)
    assert "Zebra" in shown(digest)
    slack.channels["CLEADS"]["members"].append(GUEST)
    office.event(type="member_joined_channel", channel="CLEADS", user=GUEST)
    office.settle()
    assert slack.posts("CLEADS") == [digest]
    assert "Zebra" not in shown(digest)


def test_an_agent_who_was_removed_from_a_channel_keeps_their_score_but_not_its_words(office, slack):
    slack.channels[SECRET]["members"] = [CUSTOMER, LEAD, BOT, GUEST]
    slack.channels[SECRET]["is_ext_shared"] = True
    office.grade(office.thread(channel=SECRET)[1], SECRET)
    own = office.ask(AGENT, "me")
    assert (len(slack.posts(LEAD)), slack.posts(AGENT)) == (1, [])
    assert "*5.2*" in shown(own)
    assert "Zebra" not in shown(own) + shown(office.form(AGENT, own, "Open"))


def test_no_other_module_decides_from_who_can_read_a_channel():
    sources = Path(bot.__file__).parent.rglob("*.py")
    assert {path.name for path in sources if "can_read(" in path.read_text("utf-8")} == {"audience.py", "visibility.py"}
