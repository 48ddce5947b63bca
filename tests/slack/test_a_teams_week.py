import statistics

import pytest
from scipy import stats

from tests.fakes.block_kit import shown
from tests.fakes.history import utc
from tests.fakes.model import SCORES, prompt_of, verdict
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER, SUPPORT
from tests.fakes.web import wait_for

# Who wrote each reply, and the judge's accuracy, relevance, completeness and coherence.
REPLIES = {
    "Alpha answer.": (AGENT, (9, 9, 5, 8)),
    "Bravo answer.": (AGENT, (2, 8, 8, 9)),
    "Charlie answer.": (COLLEAGUE, (10, 10, 9, 10)),
    "Delta answer.": (COLLEAGUE, (7, 6, 6, 7)),
    "Echo answer.": (COLLEAGUE, (8, 9, 4, 9)),
}


def overall(accuracy, relevance, completeness, coherence):
    return (3 * accuracy + 2 * relevance + 3 * completeness + 2 * coherence) / 10


def judge(request):
    if "One moment please." in prompt_of(request):
        return verdict(kind="holding")
    scores = next((scores for text, (_, scores) in REPLIES.items() if text in prompt_of(request)), None)
    return scores and verdict(dict(zip(SCORES, scores, strict=True)))


def test_a_teams_week(idle_office, slack, model, grader):
    model.decide = judge
    slack.add_channel("CLEADS", [LEAD, BOT], is_private=True)
    slack.add_channel("CSECRET", [AGENT, CUSTOMER, BOT], is_private=True)
    idle_office.clock.set(utc(2026, 12, 14, 10))
    office = idle_office.start(GRADER_DIGEST_CHANNEL="CLEADS")

    office.submit(LEAD, office.ask(LEAD, "settings"), share=100, agents=[COLLEAGUE])
    for text, (agent, _) in REPLIES.items():
        office.post(agent, text, office.post(CUSTOMER, "A question?"))
    office.post(AGENT, "One moment please.", office.post(CUSTOMER, "A question?"))
    office.wait(86_400)
    office.grade(office.thread(answer="Hand-picked answer.", channel="CSECRET")[1], "CSECRET", by=AGENT)
    [alert] = slack.posts(LEAD)
    assert "Critical: accuracy 2" in shown(alert)
    assert slack.posts() == []

    opened = office.form(AGENT, {"blocks": [b for b in office.ask(AGENT, "me")["blocks"] if "*6.4*" in str(b)]}, "Open")
    office.submit(AGENT, office.form(AGENT, opened, "Dispute"), criteria=["accuracy"], reason="missing context")
    office.submit(LEAD, office.form(LEAD, alert, "Review"), outcome="changed", accuracy=9, note="The policy changed.")
    office.settle()
    assert "8.5 out of 10" in shown(alert)
    assert "The policy changed." in shown(slack.posts(AGENT)[0])

    dealt = []
    while "callback_id" in (form := office.blind_review(LEAD)):
        assert not any(hint in shown(form) for hint in ("Notes on", "out of 10", AGENT, COLLEAGUE))
        dealt += [text for text in [*REPLIES, "Hand-picked"] if text in shown(form)]
        assert "you 8, judge" in shown(office.submit(LEAD, form, accuracy=8)["view"])
    assert sorted(dealt) == ["Alpha answer.", "Charlie answer.", "Delta answer.", "Echo answer."]
    calls = len(model.requests)
    figures = grader("eval", "--json").lines[0]["criteria"]["accuracy"]
    assert (figures["count"], figures["bias"], figures["within_one"], len(model.requests)) == (4, 0.5, 0.75, calls)
    assert grader("eval", "--json", "--model", "other").lines[0]["model"] == model.requests[-1]["model"] == "other"
    assert len(model.requests) == calls + 4

    form = office.ask(AGENT, "check")
    office.answer_to(lambda: office.submit(AGENT, form, question="A question?", reply="A draft."))

    office.clock.set(utc(2026, 12, 21, 9, 1))
    digest = shown(wait_for(lambda: slack.posts("CLEADS"))[0])
    sampled = [overall(9, 8, 8, 9), *(overall(*scores) for text, (_, scores) in REPLIES.items() if "Bravo" not in text)]
    final = [*sampled, 7.6]
    margin = stats.t.ppf(0.975, 5) * stats.sem(final)
    assert f"*{statistics.mean(final):.1f} ±{margin:.1f}* out of 10, from 6 replies" in digest
    assert f"Random {statistics.mean(sampled):.1f}" in digest
    assert "Hand-picked 7.6 (1)" in digest
    assert "on 3 of 4 scores" in digest
    assert "holding reply 1" in digest
    assert "critical" not in digest
    rows = grader("export").lines
    assert sorted(row["overall_score"] for row in rows if row["overall_score"] is not None) == pytest.approx(
        sorted(final)
    )
    assert [row["detailed_scores"]["accuracy"] for row in rows if row["review"]] == [{"score": 9, "judge_score": 2}]

    assert len(grader("person", "export", AGENT).lines[0]["grades_of_their_replies"]) == 4
    grader("person", "erase", AGENT, "--yes")
    stored = office.stored_bytes()
    assert [gone for gone in (AGENT, "Alpha answer", "Bravo answer", "policy changed") if gone.encode() in stored] == []
    assert b"Charlie answer" in stored
    assert grader("digest", "--week", "2026-W51", "--json").lines[0]["mean"] == pytest.approx(statistics.mean(final))
    assert "from 6 replies" in shown(office.ask(LEAD, "digest last"))


STAFF = {AGENT, LEAD, COLLEAGUE}
ALLOWED = {
    **dict.fromkeys(["", "check", "me", "digest", "Details", "Open", "shortcut"], STAFF),
    **{what: {LEAD} for what in ("settings", "review", "lessons", f"stats <@{CUSTOMER}>", "Review")},
    "Dispute": {AGENT},
}


@pytest.mark.parametrize("user", [AGENT, LEAD, COLLEAGUE, GUEST, OUTSIDER])
def test_every_command_and_button_as_each_kind_of_person(office, slack, user):
    reply = office.thread()[1]
    office.grade(reply)
    handle = office.sql("SELECT handle FROM grades")[0]["handle"]
    tables = ("replies", "grades", "disputes", "rulings", "ratings", "channels", "audit")
    before = [office.sql(f"SELECT * FROM {table}") for table in tables]
    for what, allowed in ALLOWED.items():
        if what == "shortcut":
            answer = office.answer_to(lambda: office.shortcut(user, reply, SUPPORT, "grade_with_context"))
        elif what.istitle():
            answer = office.answer_to(lambda what=what: office.press(user, what.lower(), handle))
        else:
            answer = office.ask(user, what)
        refused = shown(answer).strip().startswith(("Only reviewers", "Only the agent", "This app is only"))
        assert refused == (user not in allowed), what
        assert answer.get("type") == "modal" or (answer["response_type"], answer["replace_original"]) == (
            "ephemeral",
            False,
        )
    assert [office.sql(f"SELECT * FROM {table}") for table in tables] == before
    assert len(slack.posts()) == 1
    assert slack.posts(user) == []
