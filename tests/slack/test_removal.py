"""Nothing comes back after an erasure or a deletion."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from bot.core.identifiers import fingerprint
from tests.fakes.block_kit import shown
from tests.fakes.model import prompt_of
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, COLLEAGUE, CUSTOMER, LEAD, SUPPORT
from tests.fakes.web import wait_for

WORD = "ZEBRAWORD"
DISPUTE = {"criteria": ["accuracy"], "reason": "judge wrong"}


@contextmanager
def at_the_judge(office, act):
    asked = len(office.model.requests)
    office.model.gate.clear()
    act()
    wait_for(lambda: len(office.model.requests) > asked)
    yield
    office.model.gate.set()
    office.settle()


def assert_gone(office, *texts):
    office.stop()
    assert [text for text in texts if text.encode() in office.stored_bytes()] == []


def sample_all(office):
    office.submit(LEAD, office.ask(LEAD, "settings"), share=100)


@pytest.mark.parametrize("person", [CUSTOMER, AGENT, LEAD])
def test_a_grade_in_flight_does_not_bring_back_an_erased_person(office, slack, grader, person):
    reply = office.thread(f"Where is {WORD}?", f"{WORD} ships today.")[1]
    with at_the_judge(office, lambda: office.shortcut(LEAD, reply)):
        grader("person", "erase", person, "--yes")
    wait_for(lambda: "erased" in office.told(LEAD))
    assert slack.posts() == []
    assert office.sql("SELECT count(*) AS paid FROM judgements") == [{"paid": 1}]
    assert_gone(office, WORD, person)


def test_nor_does_pasted_text(office, grader):
    form = office.ask(LEAD, "")
    with at_the_judge(office, lambda: office.submit(LEAD, form, question=QUESTION, reply=WORD)):
        grader("person", "erase", LEAD, "--yes")
    assert_gone(office, WORD, LEAD)


def test_a_later_sample_or_click_leaves_out_what_was_erased_and_takes_what_is_new(office, slack, model, grader):
    sample_all(office)
    root = office.post(CUSTOMER, f"Where is {WORD}?")
    reply = office.post(AGENT, "It ships today.", root)
    office.wait(700)
    grader("person", "erase", CUSTOMER, "--yes")
    office.post(COLLEAGUE, "We have deleted your data.", root)
    office.wait(700), office.grade(reply)
    assert office.judged() == []
    assert CUSTOMER.encode() not in office.stored_bytes()
    office.post(CUSTOMER, "A new question?", root), office.post(AGENT, "A new answer.", root)
    office.wait(700)
    assert [(seen["question"], seen["reply"]) for seen in office.judged()] == [("A new question?", "A new answer.")]
    assert WORD not in prompt_of(model.requests[-1])
    assert_gone(office, WORD)


def test_an_erasure_by_the_first_release_covers_the_later_part_of_a_reply(office):
    sample_all(office)
    root = office.post(CUSTOMER, QUESTION)
    first = office.post(AGENT, "The first part.", root)
    office.sql("INSERT INTO erased_replies VALUES (?)", fingerprint(f"{SUPPORT}:{first}"))
    office.wait(700)
    office.post(AGENT, WORD, root)
    office.sql("INSERT INTO audit (at, action, detail) VALUES (?, 'erased a person', '{}')", office.clock() + 1)
    office.wait(700)
    assert office.judged() == []


def test_a_message_deleted_during_sampling_is_in_none_of_the_threads_cases(office, slack):
    sample_all(office)
    root = slack.say(CUSTOMER, QUESTION)
    deleted = slack.say(CUSTOMER, f"I live in {WORD} street.", root)
    for step in range(3):
        slack.say(AGENT, f"Step {step}.", root), slack.say(CUSTOMER, "And then?", root)
    office.post(AGENT, "That is all.", root)
    with at_the_judge(office, lambda: office.clock.advance(301)):
        office.delete(deleted)
        wait_for(lambda: office.sql("SELECT 1 FROM messages WHERE removed"))
    assert len(office.judged()) == 4
    assert_gone(office, WORD)


def test_a_regrade_that_a_dispute_overtook_can_still_be_dropped(office, slack):
    reply = office.thread()[1]
    office.grade(reply)
    form = office.form(AGENT, slack.posts()[0], "Dispute")
    slack.messages[SUPPORT][reply]["text"] = WORD
    with at_the_judge(office, lambda: office.shortcut(LEAD, reply)):
        office.submit(AGENT, form, **DISPUTE)
    office.delete(reply)
    office.settle()
    assert_gone(office, WORD, ANSWER)


@pytest.mark.parametrize("person", [CUSTOMER, AGENT])
def test_a_dispute_form_that_was_open_stores_neither_their_words_nor_their_id(office, slack, grader, person):
    office.grade(office.thread(f"Where is {WORD}?")[1])
    form = office.form(AGENT, slack.posts()[0], "Dispute")
    grader("person", "erase", person, "--yes")
    assert ("errors" in office.submit(AGENT, form, note=f"They said {WORD}.", **DISPUTE)) == (person == AGENT)
    office.settle()
    assert_gone(office, WORD, person)


def test_a_reviewer_hears_that_a_note_on_deleted_text_was_not_kept(office, slack):
    root, reply = office.thread()
    office.grade(reply)
    form = office.form(LEAD, slack.posts()[0], "Review")
    office.delete(root)
    office.settle()
    assert "not kept" in shown(office.submit(LEAD, form, outcome="upheld", note=WORD)["view"])
    assert_gone(office, WORD)


def test_an_erasure_drops_texts_that_the_first_release_stored_with_no_source(office, grader):
    office.sql("INSERT INTO judgements (id, judged_at) VALUES (7, 1)")
    office.sql("INSERT INTO judgement_texts VALUES (7, 'key', ?, '{}')", WORD)
    office.sql("UPDATE state SET value = 7 WHERE name = 'last_unsourced_judgement'")
    grader("person", "erase", CUSTOMER, "--yes")
    assert_gone(office, WORD)


@contextmanager
def held_by_another_process(db, statement):
    script = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); print(); input()"
    command = [sys.executable, "-u", "-c", script, db, statement]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        try:
            yield
        finally:
            holder.communicate(b"\n")


def test_form_text_leaves_the_files_once_a_reader_is_out_of_the_way(office, slack):
    with held_by_another_process(office.db, "BEGIN; SELECT * FROM grades"):
        office.submit(LEAD, office.ask(LEAD, ""), question="Why is 4111 1111 1111 1111 declined?", reply="It expired.")
        office.settle()
        assert b"4111 1111" in office.stored_bytes()
    wait_for(lambda: b"4111 1111" not in office.stored_bytes())


@pytest.mark.parametrize("killed", [False, True])
def test_requests_are_taken_while_an_erasure_holds_the_database(idle_office, slack, killed):
    office = idle_office.spawn()
    form, (root, reply) = office.ask(LEAD, "settings"), office.thread()
    with held_by_another_process(office.db, "BEGIN IMMEDIATE"):
        office.shortcut(LEAD, reply)
        office.delete(office.thread()[1])
        assert "busy" in str(office.submit(LEAD, form, share=10)["errors"])
        if killed:
            office.kill()
    (office.spawn() if killed else office).settle()
    assert [card["thread_ts"] for card in slack.posts()] == [root]
    assert slack.responses == []
    with closing(sqlite3.connect(office.db)) as db:
        assert db.execute("SELECT count(*) FROM messages WHERE removed").fetchone() == (1,)
