import re
from pathlib import Path

import pytest

from bot.files.bundled import bundled
from tests.fakes import model as answers
from tests.fakes.block_kit import shown
from tests.fakes.office import ANSWER, QUESTION, Office, link_to
from tests.fakes.people import OverHttp, People
from tests.fakes.slack import AGENT, BOT, CUSTOMER, LEAD, SUPPORT


@pytest.mark.parametrize("socket_mode", [True, False])
def test_shortcut_in_card_in_thread_row_in_log(slack, model, tmp_path, grader, socket_mode):
    with Office(slack, model, tmp_path, socket_mode) as office:
        root, reply = office.start().thread()
        office.grade(reply)

    [card] = slack.posts()
    assert card["thread_ts"] == root
    for part in ("7.6 out of 10", "Notes on accuracy.", "▰▰▰▰▰▱▱▱▱▱", "Improve first: completeness", f"<@{LEAD}>"):
        assert part in shown(card)
    assert link_to(reply) in shown(card)
    assert "Rubric support" in shown(card)
    assert "llm judge, gpt-6-luna" in shown(card)
    assert QUESTION in model.prompt
    assert ANSWER in model.prompt
    [row] = grader("export").lines
    assert (row["overall_score"], row["agent"], row["channel"], row["requester"]) == (7.6, AGENT, SUPPORT, LEAD)


@pytest.mark.models
def test_without_a_key_the_local_judge_grades(idle_office, slack, model):
    office = idle_office.start(GRADER_JUDGE="local")
    office.grade(office.thread()[1])
    assert "on 3 of 4 criteria; facts not checked" in shown(slack.posts()[0])
    assert "local judge" in shown(slack.posts()[0])
    assert "small offline model's estimate" in shown(slack.posts()[0])
    assert not model.requests


@pytest.mark.parametrize("context", ["", "Refunds take 5 business days."])
def test_only_a_reply_whose_facts_were_checked_has_nothing_to_improve(office, slack, model, context):
    office.submit(LEAD, office.ask(LEAD, "settings"), context=context)
    claim = {"quote": "take 5 business days", "source_quote": "take 5 business days", "status": "supported"}
    model.script.append(answers.verdict(dict.fromkeys(answers.SCORES, 10), claims=[claim]))
    office.grade(office.thread()[1])
    assert "Improve first" not in shown(slack.posts()[0])
    assert ("Nothing to improve" in shown(slack.posts()[0])) == bool(context)


def test_a_link_grades_like_the_shortcut(office, slack):
    root, reply = office.thread()
    assert "Grading" in office.type(LEAD, f"<{link_to(reply)}>")
    office.settle()
    assert slack.posts()[0]["thread_ts"] == root


def test_a_request_with_a_wrong_signature_is_refused(office, slack):
    forger = People(slack, OverHttp(office.transport.port, secret="another"))
    with pytest.raises(ConnectionError, match="401"):
        forger.shortcut(LEAD, office.thread()[1])
    assert office.sql("SELECT * FROM jobs") == []


def test_a_critical_score_leads_the_card_whatever_the_mean(office, slack, model):
    model.script.append(answers.verdict({"accuracy": 3, "relevance": 10, "completeness": 10, "coherence": 10}))
    office.grade(office.thread()[1])
    assert slack.posts()[0]["blocks"][0]["text"]["text"].startswith(":warning: *Critical: accuracy 3")
    assert "7.9" in slack.posts()[0]["text"]


def test_the_headline_says_when_facts_were_not_checked(office, slack):
    office.grade(office.thread()[1])
    assert "7.6 out of 10; facts not checked" in shown(slack.posts()[0])
    assert "no article covers this" in shown(slack.posts()[0])


def test_a_lead_alone_writes_both_question_and_answer(office):
    office.grade(office.thread(customer=LEAD, agent=LEAD)[1])
    assert [(seen["question"], seen["reply"]) for seen in office.judged()] == [(QUESTION, ANSWER)]


def test_another_apps_reply_is_graded(office, slack):
    root = slack.say(CUSTOMER, QUESTION)
    office.grade(slack.say(None, ANSWER, root, subtype="bot_message", bot_id="BANSWERS", username="Answers"))
    assert len(slack.posts()) == 1
    assert office.sql("SELECT agent FROM replies") == [{"agent": "BANSWERS"}]


def test_identical_replies_share_a_judgement_and_count_twice(office, model):
    for _ in range(2):
        office.grade(office.thread()[1])
    assert len(model.requests) == 1
    assert [row["judgement_id"] for row in office.sql("SELECT * FROM grades")] == [1, 1]


def test_a_holding_reply_is_noted_and_left_unscored(office, slack, model):
    model.script.append(answers.verdict(kind="holding"))
    office.grade(office.thread(answer="Thanks! Looking into it.")[1])
    assert "holding reply" in shown(slack.posts()[0])
    assert office.sql("SELECT * FROM reply_grades") == []


def test_help_and_what_is_not_a_link(office):
    assert "Grade reply" in office.type(LEAD, "help")
    assert "not a link to a message" in office.type(LEAD, "https://example.com/page")


@pytest.mark.parametrize("private", [True, False])
def test_a_channel_without_the_bot_gets_the_invite_steps(office, slack, private):
    slack.add_channel("CELSEWHERE", [LEAD, AGENT, CUSTOMER], is_private=private)
    office.grade(office.thread(channel="CELSEWHERE")[1], "CELSEWHERE")
    assert "/invite" in office.told(LEAD)


def test_a_failing_judge_gives_a_sentence_and_no_score(idle_office, slack, model, caplog):
    office = idle_office.start(OPENAI_API_KEY="sk-very-secret")
    model.script.append(answers.error(401, "Incorrect API key provided: sk-very-secret"))
    office.grade(office.thread()[1])
    told = office.told(LEAD)
    assert "refused the key" in told
    assert "ask whoever runs the bot" in told
    # The remedy is in the log, under the reference that the lead was given.
    reference = re.search(r"ref \w+", told)[0]
    assert re.search(rf"{reference}: .*check OPENAI_API_KEY", caplog.text)
    assert "sk-very-secret" not in told + caplog.text
    assert slack.posts() == []
    assert office.sql("SELECT * FROM grades") == []


def test_our_own_card_is_not_graded(office, slack):
    office.grade(office.thread()[1])
    office.grade(slack.posts()[0]["ts"])
    assert "not a reply that can be graded" in office.told(LEAD)
    assert office.sql("SELECT * FROM replies WHERE agent = ?", BOT) == []


def test_a_shared_channel_gets_no_score(office, slack):
    slack.channels[SUPPORT]["is_ext_shared"] = True
    office.grade(office.thread()[1])
    assert slack.posts() == []
    assert "7.6" in shown(slack.posts(LEAD)[0])
    assert "another company" in shown(slack.posts(LEAD)[0])


def test_a_broken_rubric_sends_the_lead_to_the_operator(idle_office, slack):
    rubric = Path("ours.yml")
    rubric.write_text(bundled("rubrics/support.yml").read_text("utf-8"), "utf-8")
    office = idle_office.start(GRADER_RUBRIC="ours.yml")
    rubric.write_text("criteria: [")
    office.grade(office.thread()[1])
    assert office.told(LEAD).startswith("The rubric cannot be used: ours.yml, line 1: not valid YAML")
    assert "ask whoever runs the bot" in office.told(LEAD)


def test_the_advice_on_a_card_is_the_verdicts_own_field(office, slack, model):
    answer = answers.verdict(feedback="One question is open. That is all.")
    answer["criteria"]["completeness"]["advice"] = "Say which card is refunded."
    model.script.append(answer)
    office.grade(office.thread()[1])
    assert "*Improve first: completeness.* Say which card is refunded.\n" in shown(slack.posts()[0])


def test_a_card_does_not_deny_the_articles_that_were_read(idle_office, slack, grader, tmp_path):
    (tmp_path / "refunds.md").write_text(
        "# Refunds\nA refund takes 5 business days and goes to the card you paid with."
    )
    grader("kb", "add", "refunds.md", env={"GRADER_EMBEDDINGS": "false"})
    office = idle_office.start(GRADER_EMBEDDINGS="false")
    root, reply = office.thread()
    office.grade(reply)
    assert "the nearest articles do not cover" in shown(slack.posts()[0])
    office.delete(root)
    office.settle()
    assert "Accuracy was not checked against a source." in shown(slack.posts()[0])
