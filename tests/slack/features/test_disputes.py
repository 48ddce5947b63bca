from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.slack import AGENT, COLLEAGUE, LEAD, SUPPORT
from tests.fakes.web import wait_for


@pytest.fixture
def card(idle_office, slack):
    office = idle_office.start(GRADER_REVIEWERS=f"{LEAD},{COLLEAGUE},{AGENT}", GRADER_EMBEDDINGS="false")
    office.grade(office.thread()[1])
    return slack.posts()[0]


def dispute(office, card, reason="judge wrong"):
    office.submit(AGENT, office.form(AGENT, card, "Dispute"), criteria=["completeness"], reason=reason, note="Both.")
    office.settle()


def rule(office, card, **answers):
    ack = office.submit(LEAD, office.form(LEAD, card, "Review"), **{"note": "Agreed."} | answers)
    office.settle()
    return ack


@pytest.mark.parametrize(
    ("decision", "on_card", "counted"),
    [
        ({"outcome": "upheld"}, "Upheld", [7.6]),
        ({"outcome": "changed", "completeness": "9,5"}, "*9.5* (judge: 5)", [8.95]),
        ({"outcome": "voided"}, "Void", []),
    ],
)
def test_a_dispute_counts_until_it_is_decided(idle_office, card, slack, grader, decision, on_card, counted):
    office = idle_office
    dispute(office, card)
    assert "Disputed" in shown(card)
    assert "disputed" in shown(slack.posts(LEAD)[0])
    assert all(part in shown(office.ask(LEAD, "digest")) for part in ("*7.6* out of 10", "1 open dispute"))
    rule(office, card, **decision)
    assert on_card in shown(card)
    assert "judge gave 7.6" in shown(card)
    assert "Disputed" not in shown(card)
    assert ["Agreed." in shown(news) for news in slack.posts(AGENT)] == [True]
    assert [row["overall_score"] for row in office.sql("SELECT * FROM reply_grades")] == counted
    assert grader("export").lines[0]["judge_overall_score"] == 7.6
    steps = [(step["actor"], step["action"]) for step in grader("audit").lines]
    assert steps == [(AGENT, "disputed"), (LEAD, decision["outcome"])]


def test_two_reviewers_cannot_overwrite_each_other(idle_office, card):
    office = idle_office
    forms = {user: office.form(user, card, "Review") for user in (LEAD, COLLEAGUE)}
    with ThreadPoolExecutor(2) as pool:
        acks = list(pool.map(lambda u: office.submit(u, forms[u], outcome="changed", accuracy=len(u), note="N"), forms))
    assert sorted(ack["response_action"] for ack in acks) == ["errors", "update"]
    assert len(office.sql("SELECT * FROM rulings")) == 1


def test_a_reviewer_cannot_rule_on_their_own_reply(idle_office, card):
    assert "another reviewer" in idle_office.form(AGENT, card, "Review")["text"]


@pytest.mark.parametrize(
    "answers",
    [
        *({"outcome": "changed", "accuracy": score} for score in ("11", "-1", "nan", "1e1", "nine")),
        {"outcome": "changed"},
        {"outcome": "upheld", "accuracy": 2},
        {"outcome": "voided", "note": " "},
    ],
)
def test_a_wrong_answer_is_explained_and_changes_nothing(idle_office, card, answers):
    assert rule(idle_office, card, **answers)["errors"]
    assert idle_office.sql("SELECT * FROM audit") == []


def test_an_expired_form_and_a_stale_button_change_nothing(idle_office, card, slack):
    office, old_card = idle_office, dict(card)
    form = office.form(LEAD, card, "Review")
    office.clock.advance(13 * 3600)
    assert "expired" in str(office.submit(LEAD, form, outcome="voided", note="N"))
    reply = office.sql("SELECT message AS ts FROM replies")[0]["ts"]
    slack.messages[SUPPORT][reply]["text"] = "Edited."
    office.grade(reply)
    assert "graded again" in office.form(AGENT, old_card, "Dispute")["text"]
    assert "no longer" in office.answer_to(lambda: office.press(AGENT, "dispute", "999"))["text"]
    assert office.sql("SELECT action FROM audit") == [{"action": "regraded"}]


def test_the_judge_does_not_regrade_over_a_reviewer(idle_office, card, slack, model):
    rule(idle_office, card, outcome="changed", accuracy=0)
    reply = idle_office.sql("SELECT message AS ts FROM replies")[0]["ts"]
    slack.messages[SUPPORT][reply]["text"] = "Edited."
    idle_office.grade(reply, by=AGENT)
    assert len(model.requests) == 1
    assert "Critical" in shown(card)


def test_a_ruling_never_updates_a_card_that_outsiders_can_now_read(idle_office, card, slack):
    slack.channels[SUPPORT]["is_ext_shared"] = True
    rule(idle_office, card, outcome="changed", accuracy=0)
    assert slack.posts() == []


def test_an_article_reported_outdated_is_listed_until_it_is_edited(idle_office, slack, grader, monkeypatch):
    monkeypatch.setenv("GRADER_EMBEDDINGS", "false")
    Path("refunds.md").write_text("# Refund policy\nA refund takes 9 days and goes to the card you paid with.")
    grader("kb", "add", "refunds.md")
    office = idle_office.start(GRADER_EMBEDDINGS="false")
    office.grade(office.thread()[1])
    dispute(office, slack.posts()[0], "article outdated")
    office.event(type="app_home_opened", user=LEAD)
    assert "Refund policy, 1 report" in shown(wait_for(lambda: slack.homes.get(LEAD)))
    Path("refunds.md").write_text("# Refund policy\nA refund takes 5 days.")
    grader("kb", "add", "refunds.md")
    assert "Refund policy" not in shown(office.ask(LEAD, "digest"))


def test_a_dispute_filed_during_a_regrade_keeps_its_grade(idle_office, card, slack, model):
    office, reply = idle_office, idle_office.sql("SELECT message AS ts FROM replies")[0]["ts"]
    form = office.form(AGENT, card, "Dispute")
    slack.messages[SUPPORT][reply]["text"] = "Edited."
    model.gate.clear()
    office.shortcut(LEAD, reply)
    wait_for(lambda: len(model.requests) == 2)
    office.submit(AGENT, form, criteria=["accuracy"], reason="judge wrong")
    model.gate.set()
    office.settle()
    assert "Disputed" in shown(card)
    assert rule(office, card, outcome="upheld")["response_action"] == "update"
