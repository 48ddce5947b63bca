"""A grade that counts changes only by a reviewer's act. Anyone else's stands beside it."""

import re

import pytest

from tests.fakes.block_kit import elements, shown
from tests.fakes.model import SCORES, prompt_of, verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, COLLEAGUE, CUSTOMER, LEAD, SUPPORT

WRONG = "A refund takes 90 days."
POLICY = "Refunds take 5 business days."
CRITICAL = verdict(
    SCORES | {"accuracy": 1}, claims=[{"quote": WRONG, "source_quote": POLICY, "status": "contradicted"}]
)
CRITICAL["criteria"]["accuracy"] |= {"feedback": "The figure is wrong.", "advice": "Check the figure."}
PERFECT = verdict(dict.fromkeys(SCORES, 10))
COUNTED = [{"overall_score": 5.2, "critical": 1}]


@pytest.fixture
def office(idle_office, model, slack):
    """A sampled channel, whose judge finds WRONG wrong unless something else backs or corrects it."""
    slack.limits.times = 100
    office = idle_office.start(GRADER_REVIEWERS=f"{LEAD},{AGENT}", GRADER_EMBEDDINGS="false")
    office.submit(LEAD, office.ask(LEAD, "settings"), share=100, agents=[AGENT], context=POLICY)
    model.decide = lambda request: CRITICAL if prompt_of(request).count("90 days") == 1 else PERFECT
    return office


@pytest.fixture
def reply(office):
    return office.post(AGENT, WRONG, office.post(CUSTOMER, QUESTION))


def counted(office):
    return office.sql("SELECT overall_score, critical FROM reply_grades")


def with_context(office, user, reply, **answers):
    form = office.answer_to(lambda: office.shortcut(user, reply, callback="grade_with_context"))
    office.submit(user, form, **answers or {"expected_answer": WRONG})
    office.settle()


def edit_and_regrade(office, user, reply):
    office.slack.messages[SUPPORT][reply]["text"] = ANSWER
    office.grade(reply, by=user)


def labels(card):
    return [button["text"]["text"] for button in elements(card["blocks"], "button")]


@pytest.mark.parametrize("act", [with_context, edit_and_regrade])
@pytest.mark.parametrize("user", [AGENT, COLLEAGUE], ids=["the agent, who is a reviewer too", "a colleague"])
def test_anyone_elses_regrade_stands_beside_the_one_that_counts(office, slack, grader, reply, act, user):
    office.wait(301)
    alert = shown(slack.posts(LEAD)[0])
    act(office, user, reply)
    act(office, user, reply)
    [card] = slack.posts(user)[-1:]
    assert "10.0 out of 10" in shown(card)
    assert "stands beside an earlier one" in shown(card)
    assert labels(card) == ["Details", "Review"]
    assert (counted(office), slack.posts()) == (COUNTED, [])
    if act is with_context:
        assert shown(slack.posts(LEAD)[0]) == alert
    else:
        # The alert keeps its scores, and loses the words that were edited out.
        assert re.findall("▰.*", shown(slack.posts(LEAD)[0])) == re.findall("▰.*", alert)
        assert "90 days" not in shown(slack.posts(LEAD)[0])
    assert office.sql("SELECT kind FROM follow_ups WHERE closed_as IS NULL") == [{"kind": "critical"}]
    assert [(line["actor"], line["action"]) for line in grader("audit").lines][-1] == (user, "graded beside")
    assert [(row["overall_score"], row["current"]) for row in grader("export").lines] == [(5.2, True), (10, False)]
    form = office.form(LEAD, slack.posts(LEAD)[0], "Review")
    assert "Beside it: 10.0" in shown(form)
    assert "stands beside" in shown(office.form(LEAD, form, "Open"))


@pytest.mark.parametrize("act", [with_context, edit_and_regrade])
def test_a_reviewers_regrade_counts_and_is_audited(office, grader, reply, act):
    office.wait(301)
    act(office, LEAD, reply)
    line = grader("audit").lines[-1]
    assert counted(office) == [{"overall_score": 10, "critical": 0}]
    assert (line["actor"], line["action"], line["detail"]["earlier"], line["detail"]["new"]) == (
        LEAD,
        "regraded",
        5.2,
        10,
    )


@pytest.mark.parametrize("then", ["sampled", LEAD, COLLEAGUE])
def test_an_agents_context_cannot_get_in_before_the_grade_that_counts(office, slack, reply, then):
    with_context(office, AGENT, reply)
    assert "counts only if a reviewer upholds it" in shown(slack.posts()[0])
    assert counted(office) == []
    office.wait(301) if then == "sampled" else office.grade(reply, by=then)
    [card] = slack.posts()
    assert counted(office) == COUNTED
    assert "5.2 out of 10" in shown(card)


@pytest.mark.parametrize("is_sampled_first", [False, True])
def test_a_reviewer_sees_an_agents_context_and_can_make_its_grade_count(office, slack, reply, is_sampled_first):
    office.wait(301 if is_sampled_first else 0)
    with_context(office, AGENT, reply)
    card = slack.posts(AGENT if is_sampled_first else SUPPORT)[-1]
    form = office.form(LEAD, card, "Review")
    assert f"added by the requester*\n> {WRONG}" in shown(form)
    office.submit(LEAD, form, outcome="upheld", note="The policy is new.")
    office.wait(301)
    assert counted(office) == [{"overall_score": 10, "critical": 0}]
    assert office.sql("SELECT 1 FROM follow_ups WHERE closed_as IS NULL") == []
    assert all("10.0 out of 10" in shown(one) and "upholds it" not in shown(one) for one in [card, *slack.posts(LEAD)])


def test_a_reviewer_is_told_that_their_regrade_follows_an_edit(office, slack, reply):
    office.wait(301)
    edit_and_regrade(office, LEAD, reply)
    assert "the place of a grade of 5.2, given before the reply was edited" in shown(slack.posts()[0])


def test_a_message_added_after_the_sample_was_graded_changes_no_score(office, slack, reply):
    office.wait(301)
    office.post(AGENT, "Sorry, not 90 days but 5.", slack.messages[SUPPORT][reply]["thread_ts"])
    office.wait(301)
    assert counted(office) == COUNTED
    assert office.sql("SELECT overall, counts FROM grades")[-1] == {"overall": 10, "counts": 0}


def test_but_a_critical_one_is_followed_up_and_a_reviewer_can_make_it_count(office, slack):
    root = office.post(CUSTOMER, QUESTION)
    office.post(AGENT, "It goes to the same card.", root)
    office.wait(301)
    office.post(AGENT, WRONG, root)
    office.wait(301)
    assert ["Critical" in shown(alert) for alert in slack.posts(LEAD)] == [True]
    assert office.sql("SELECT kind FROM follow_ups WHERE closed_as IS NULL") == [{"kind": "critical"}]
    office.submit(LEAD, office.form(LEAD, slack.posts(LEAD)[0], "Review"), outcome="upheld", note="It is wrong.")
    assert counted(office) == COUNTED


@pytest.mark.parametrize("meanwhile", ["nothing", "disputed", "upheld"])
def test_the_answer_that_follows_an_unscored_message_counts(office, slack, model, meanwhile):
    model.script.append(verdict(kind="holding"))
    root = office.post(CUSTOMER, QUESTION)
    office.grade(office.post(AGENT, "Let me check.", root), by=AGENT)
    if meanwhile == "disputed":
        assert "errors" not in office.submit(
            AGENT, office.form(AGENT, slack.posts()[0], "Dispute"), reason="judge wrong"
        )
    elif meanwhile == "upheld":
        office.submit(LEAD, office.form(LEAD, slack.posts()[0], "Review"), outcome="upheld", note="It only holds.")
    office.wait(301)
    office.post(AGENT, WRONG, root)
    office.wait(301)
    assert counted(office) == COUNTED
    assert office.sql("SELECT 1 FROM disputes WHERE closed_at IS NULL") == []


def test_an_agent_cannot_bring_a_voided_grade_back(office, slack, reply):
    office.grade(reply)
    office.submit(LEAD, office.form(LEAD, slack.posts()[0], "Review"), outcome="voided", note="A test.")
    edit_and_regrade(office, AGENT, reply)
    assert counted(office) == []


def test_a_card_that_stands_beside_loses_a_deleted_messages_words(office, slack, reply):
    office.wait(301)
    with_context(office, COLLEAGUE, reply)
    office.delete(slack.messages[SUPPORT][reply]["thread_ts"])
    office.settle()
    [card] = slack.posts(COLLEAGUE)
    assert "10.0 out of 10" in shown(card)
    assert QUESTION not in shown(card)


def test_a_card_follows_its_ruling(office, slack, reply):
    office.grade(reply)
    [card] = slack.posts()
    overruled = ["Contradicted", "The figure is wrong", "Check the figure", "Critical"]
    assert [words for words in overruled if words in shown(card)] == overruled
    office.submit(LEAD, office.form(LEAD, card, "Review"), outcome="changed", accuracy=7, note="It is 90 for them.")
    office.settle()
    everywhere = [card, *(office.form(AGENT, card, "Details"), office.ask(AGENT, "me"), office.ask(LEAD, "digest"))]
    assert [words for words in overruled if words in "".join(map(shown, everywhere))] == []


@pytest.mark.parametrize(
    ("decision", "on_card", "figures", "cause"),
    [
        (
            {"outcome": "changed", "accuracy": 2, "relevance": 8},
            "4.4 on 2 of 4",
            [{"overall_score": 4.4, "critical": 1}],
            None,
        ),
        ({"outcome": "upheld"}, "Not scored", [], "holding reply"),
        ({"outcome": "voided"}, "Void", [], "voided by a reviewer"),
    ],
)
def test_not_scored_can_be_disputed_and_reviewed(
    office, slack, model, grader, reply, decision, on_card, figures, cause
):
    model.script.append(verdict(kind="holding", criteria=None))
    office.grade(reply)
    [card] = slack.posts()
    office.submit(AGENT, office.form(AGENT, card, "Dispute"), criteria=["accuracy"], reason="judge wrong")
    office.settle()
    assert "not scored" in shown(office.ask(LEAD, "digest"))
    assert "errors" not in office.submit(LEAD, office.form(LEAD, card, "Review"), note="Decided.", **decision)
    office.wait(301)
    assert on_card in shown(card)
    assert "the judge gave no score" in shown(card)
    assert (counted(office), office.sql("SELECT not_graded FROM replies")) == (figures, [{"not_graded": cause}])
    [exported] = grader("export", "--with-text").lines
    assert exported["detailed_scores"].get("accuracy", {}).get("score") == decision.get("accuracy")
    assert "Recent grades" in shown(office.ask(AGENT, "me")) or not figures


def test_a_later_dispute_does_not_drop_a_blind_review_from_the_agreement_figure(office, slack, reply):
    office.grade(reply, by=AGENT)
    office.submit(LEAD, office.blind_review(LEAD), **dict.fromkeys(SCORES, 1))
    office.submit(AGENT, office.form(AGENT, slack.posts()[0], "Dispute"), criteria=["accuracy"], reason="judge wrong")
    assert "within 1 point of reviewers on 1 of 4 scores" in shown(office.ask(LEAD, "digest"))
