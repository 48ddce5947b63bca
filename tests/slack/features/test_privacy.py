import json
import re

import pytest

from tests.fakes import model as answers
from tests.fakes.block_kit import shown
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, COLLEAGUE, CUSTOMER, LEAD, SUPPORT
from tests.fakes.web import wait_for


def test_secrets_reach_neither_the_model_nor_the_file(office, model):
    text = "Order 58213 for $49: I am pat@example.com, and my password is Hunter22."
    office.grade(office.thread(question=text)[1])
    office.submit(LEAD, office.ask(LEAD, ""), question=text, reply="Pasted.")
    office.settle()
    wait_for(lambda: b"Hunter22" not in office.stored_bytes())
    assert b"pat@example.com" not in office.stored_bytes()
    assert b"Order 58213 for $49" in office.stored_bytes()
    assert all("I am [email 1], and my password is [secret 1]." in answers.prompt_of(r) for r in model.requests)


def test_a_private_check_is_shown_to_its_author_and_kept_nowhere(office, slack, model):
    model.script.append(answers.verdict(better_reply="A BETTER ONE"))
    form = office.ask(AGENT, "check")
    answer = office.answer_to(lambda: office.submit(AGENT, form, question=QUESTION, reply="MY DRAFT"))
    assert (answer["user"], answer["response_type"]) == (AGENT, "ephemeral")
    assert all(part in shown(answer) for part in ("7.6", "A BETTER ONE", "MY DRAFT"))
    assert b"DRAFT" not in office.stored_bytes()
    assert office.sql("SELECT id FROM jobs UNION SELECT id FROM judgements") == []


@pytest.mark.parametrize("which", [0, 1])
def test_a_deleted_message_loses_its_text_and_the_scores_stay(office, slack, which):
    thread, _ = office.thread(question="DELETED WORDS?", answer="DELETED WORDS."), office.grade(office.thread()[1])
    office.grade(thread[1])
    tombstone = {"subtype": "message_changed", "message": {"subtype": "tombstone", "ts": thread[0]}}
    office.event(
        type="message", channel=SUPPORT, **[tombstone, {"subtype": "message_deleted", "deleted_ts": thread[1]}][which]
    )
    office.settle()
    assert b"DELETED WORDS" not in office.stored_bytes()
    assert len(office.judged()) == 1
    assert "no longer stored" in shown(slack.posts()[1])
    assert "7.6" in shown(slack.posts()[1])


def test_retention_drops_old_text_and_keeps_scores(office, grader):
    office.grade(office.thread(answer="OLD WORDS.")[1])
    office.clock.advance(31 * 86_400)
    office.grade(office.thread(answer="New words.")[1])
    office.start(GRADER_RETENTION_DAYS="30")
    wait_for(lambda: b"OLD WORDS" not in office.stored_bytes())
    rows = grader("export", "--with-text").lines
    assert [(row["overall_score"], row.get("reply")) for row in rows] == [(7.6, None), (7.6, "New words.")]


def test_team_only_mode_records_no_agent_yet_allows_disputes(idle_office, slack):
    office = idle_office.start(GRADER_TEAM_ONLY="true")
    office.grade(office.thread()[1], by=AGENT)
    [card] = slack.posts()
    assert "Only the agent" in shown(office.form(COLLEAGUE, card, "Dispute"))
    office.submit(AGENT, office.form(AGENT, card, "Dispute"), criteria=["accuracy"], reason="judge wrong")
    office.submit(LEAD, office.form(LEAD, card, "Review"), outcome="upheld", note="It stands.")
    office.settle()
    assert "It stands." in shown(slack.posts(AGENT)[0])
    assert "team-only" in shown(office.ask(AGENT, "me"))
    office.stop()
    assert AGENT.encode() not in office.stored_bytes()


def test_a_customers_export_has_their_words_and_no_score_and_erasure_removes_them(office, grader):
    office.grade(office.thread(question="THEIR WORDS?")[1])
    office.grade(office.thread(customer=COLLEAGUE)[1])
    [dossier] = grader("person", "export", CUSTOMER).lines
    assert [(talk["question"], talk["reply"]) for talk in dossier["conversations"]] == [("THEIR WORDS?", ANSWER)]
    # A link holds a timestamp, whose digits may be any.
    assert "7.6" not in re.sub(r"\d{10}\.\d{6}", "", json.dumps(dossier))
    assert "Dry run" in grader("person", "erase", CUSTOMER).stdout
    assert len(office.judged()) == 2
    assert "cannot reach" in grader("person", "erase", CUSTOMER, "--yes").stdout
    assert not any(gone in office.stored_bytes() for gone in (b"THEIR WORDS", CUSTOMER.encode()))
    assert len(office.judged()) == 1
    assert len(grader("export").lines) == 2


@pytest.mark.parametrize("requester", [AGENT, LEAD])
def test_team_only_mode_sends_the_agent_a_diverted_card_without_recording_it(idle_office, slack, requester):
    slack.channels[SUPPORT]["is_ext_shared"] = True
    office = idle_office.start(GRADER_TEAM_ONLY="true")
    office.grade(office.thread()[1], by=requester)
    office.stop()
    assert len(slack.posts(AGENT)) == 1
    assert AGENT.encode() not in office.stored_bytes()
