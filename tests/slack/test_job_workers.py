import json
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.core.errors import StoreError
from bot.jobs.job import RedrawCards
from bot.jobs.workers import GIVE_UP_HOURS
from bot.store.jobs import FATAL_CRASHES
from tests.fakes import model as answers
from tests.fakes.history import create_schema
from tests.fakes.office import Office, link_to
from tests.fakes.slack import AGENT, COLLEAGUE, CUSTOMER, LEAD, SUPPORT
from tests.fakes.web import Raw, wait_for


def test_requests_are_acknowledged_while_the_judge_is_blocked(office, slack, model):
    slack.limits.times = 20
    model.gate.clear()
    replies = [office.thread(answer=f"It takes {days} days.")[1] for days in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda reply: office.shortcut(LEAD, reply), replies))
    assert slack.posts() == []
    model.gate.set()
    office.settle()
    assert len(slack.posts()) == 20


def test_retries_and_double_clicks_add_nothing_even_across_a_restart(office, slack, model):
    reply = office.thread()[1]
    for trigger in ("same", "same", "double click"):
        office.shortcut(LEAD, reply, trigger=trigger)
    office.settle()
    office.start().shortcut(LEAD, reply, trigger="same")
    office.settle()
    assert len(slack.posts()) == len(model.requests) == len(office.sql("SELECT * FROM grades")) == 1
    assert office.sql("SELECT payload FROM jobs") == [{"payload": None}] * 2


def test_a_request_survives_kill_9_and_a_second_server_is_refused(idle_office, slack, model, grader):
    office = idle_office.spawn()
    second = grader("serve", env=office.variables)
    assert second.exit_code == 2
    assert "already running" in second.stderr
    model.gate.clear()
    office.shortcut(LEAD, office.thread()[1])
    wait_for(lambda: model.requests)
    office.kill()
    model.gate.set()
    office.spawn().settle()
    assert len(slack.posts()) == len(office.sql("SELECT * FROM grades")) == 1


def test_sigterm_finishes_what_is_running(idle_office, slack, model):
    office = idle_office.spawn()
    model.latency = 1
    office.shortcut(LEAD, office.thread()[1])
    wait_for(lambda: model.requests)
    office.process.send_signal(signal.SIGTERM)
    assert office.process.wait(30) == 0
    assert len(slack.posts()) == 1


def test_a_cut_socket_loses_nothing(slack, model, tmp_path):
    with Office(slack, model, tmp_path, socket_mode=True) as office:
        model.gate.clear()
        office.start().shortcut(LEAD, office.thread()[1])
        office.transport.cut()
        model.gate.set()
        assert "Grade reply" in office.type(LEAD, "help")
        office.settle()
    assert len(slack.posts()) == 1


@pytest.mark.parametrize(("hours", "cards"), [(1, 1), (GIVE_UP_HOURS + 1, 0)])
def test_an_outage_of_the_model_ends_in_a_card_or_a_message(office, slack, model, hours, cards):
    model.decide = lambda _: answers.error(503, headers={"Retry-After": 600})
    office.shortcut(LEAD, office.thread()[1])
    wait_for(lambda: office.sql("SELECT 1 FROM jobs WHERE state = 'queued' AND attempts"))
    assert "keep trying" in office.told(LEAD)
    if cards:
        model.decide = lambda _: None
    # By now the response URL has expired, and the requester has left the channel.
    slack.intercept = lambda method, _: Raw(404, "expired_url") if method == "respond" else None
    slack.channels[SUPPORT]["members"].remove(LEAD)
    office.clock.advance(hours * 3600)
    office.settle()
    assert len(slack.posts()) == cards
    assert ["gave up" in message["text"] for message in slack.posts(LEAD)] == [True] * (1 - cards)


def test_a_bug_is_reported_with_a_reference_that_is_in_the_log(office, caplog, monkeypatch):
    def broken(brief, rubric):
        raise RuntimeError(brief.reply)

    monkeypatch.setattr(office.bot.grader.judge, "assess", broken)
    office.grade(office.thread(answer="PRIVATE WORDS")[1])
    reference = office.told(LEAD).strip(".\n").split()[-1]
    assert f"ref {reference}: RuntimeError" in caplog.text
    assert "PRIVATE WORDS" not in caplog.text + office.told(LEAD)


def test_a_full_disk_is_an_error_not_an_acknowledgement(idle_office, slack, monkeypatch):
    connect = sqlite3.connect

    def on_a_full_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    office = idle_office.start()
    monkeypatch.setattr(sqlite3, "connect", on_a_full_disk)
    with ThreadPoolExecutor(1) as pool, pytest.raises(StoreError, match="full"):
        pool.submit(lambda: [office.bot.jobs.add(RedrawCards(grade_id=n), delay=999) for n in range(9999)]).result()
    reply = office.thread()[1]
    assert "could not be saved" in office.type(LEAD, link_to(reply))
    assert "could not be saved" in office.answer_to(lambda: office.shortcut(LEAD, reply))["text"]


def test_one_persons_waiting_requests_are_limited(idle_office, model):
    office = idle_office.start(GRADER_MAX_WAITING="2")
    model.gate.clear()
    acks = [office.type(user, link_to(office.thread()[1])) for user in (LEAD, LEAD, LEAD, COLLEAGUE)]
    model.gate.set()
    assert ["limit" in ack for ack in acks] == [False, False, True, False]


def test_sigterm_gives_back_a_draft_that_it_cuts_short_and_counts_as_no_crash(idle_office, slack, model):
    office = idle_office.spawn()
    model.gate.clear()
    office.submit(LEAD, office.ask(LEAD, "check"), question="How long?", reply="MY DRAFT")
    office.shortcut(LEAD, office.thread()[1])
    wait_for(lambda: len(model.requests) == 2)
    office.process.terminate()
    assert office.process.wait(30) == 0
    assert "restarted" in office.told(LEAD)
    assert "MY DRAFT" in office.told(LEAD)
    assert office.sql("SELECT state, crashes FROM jobs") == [{"state": "queued", "crashes": 0}]


def test_a_job_that_keeps_killing_the_process_is_set_aside_and_its_neighbour_is_graded(
    idle_office, slack, model, grader
):
    office = idle_office
    model.decide = lambda request: office.kill() if "POISON" in answers.prompt_of(request) else None
    office.spawn().model.gate.clear()
    for text in ("POISON in five days.", "A harmless reply."):
        office.shortcut(LEAD, office.thread(answer=text)[1])
    wait_for(lambda: len(model.requests) == 2)
    model.gate.set()
    for _ in range(FATAL_CRASHES):
        office.process.wait(30)
        office.spawn()
    office.settle()
    assert "set it aside" in office.told(LEAD)
    assert len(slack.posts()) == 1
    assert "1 job kept killing the bot" in grader("doctor", env=office.variables).stdout


def test_a_token_outage_delays_clicks_and_samples_and_loses_none(office, slack):
    office.submit(LEAD, office.ask(LEAD, "settings"), share=100, readings="off")
    slack.intercept = lambda method, _: None if method == "respond" else "token_revoked"
    office.post(AGENT, "A sampled reply.", office.post(CUSTOMER, "How long?"))
    office.clock.advance(3 * 86_400)
    office.shortcut(LEAD, office.thread()[1])
    wait_for(lambda: "refused the bot's token" in office.told(LEAD))
    retried = "SELECT 1 FROM jobs WHERE state = 'queued' AND attempts > 1"
    wait_for(lambda: len(office.sql(f"{retried} AND kind != 'take stock'")) == 2)
    wait_for(lambda: office.sql(f"{retried} AND kind = 'take stock'"))
    slack.intercept = lambda *_: None
    office.wait(60)
    assert len(slack.posts()) == 1
    assert len(office.judged()) == 2


def test_a_retry_is_not_left_behind_when_the_clock_goes_back(office, slack, model):
    model.decide = lambda _: answers.error(503, headers={"Retry-After": 600})
    office.shortcut(LEAD, office.thread()[1])
    wait_for(lambda: office.sql("SELECT 1 FROM jobs WHERE state = 'queued' AND attempts"))
    model.decide = lambda _: None
    office.wait(-3600)
    assert len(slack.posts()) == 1


def test_jobs_that_the_first_release_queued_still_run(idle_office, slack):
    office = idle_office
    create_schema(office.db, "m005_quality_loop")
    office.sql("INSERT INTO channels VALUES (?, NULL, '', 'auto', 1, 100, '[]', 0)", SUPPORT)
    office.sql("INSERT INTO state VALUES (?, ?)", f"scanned:{SUPPORT}", office.clock() + 500)
    office.clock.advance(-4000)
    (root, clicked), (other_root, drawn) = office.thread(), office.thread(answer="A drawn reply.")
    office.clock.advance(4000)
    asker = {"user": LEAD, "channel": SUPPORT, "response_url": None, "thread_ts": root}
    for kind, background, payload in [
        ("grade", 0, {"place": {"channel": SUPPORT, "ts": clicked, "thread_ts": root}, "asker": asker}),
        ("sample", 1, {"channel": SUPPORT, "ts": drawn, "thread_ts": other_root}),
        ("forget", 0, {"channel": SUPPORT, "ts": "1.000000"}),
        ("refresh cards", 0, {"grade_id": 99}),
    ]:
        sql = "INSERT INTO jobs VALUES (NULL, ?, ?, ?, NULL, ?, 'running', 1, 0, ?, 0)"
        office.sql(sql, kind, kind, json.dumps(payload), background, office.clock())
    office.start().settle()
    removed = office.sql("SELECT * FROM messages WHERE removed")
    assert (len(slack.posts()), len(office.judged()), len(removed)) == (1, 2, 1)
