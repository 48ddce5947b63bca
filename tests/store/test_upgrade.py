"""What a released version stored, or had still to do, is whole after the upgrade.

Those versions wrote the files in released/, which must not be made again with a later one. first_release_queued.dump is
a database of 2c5d4b0, stopped with a job of every kind unfinished, and first_release_channel.json holds the messages of
the loopback Slack at that moment.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.history import utc
from tests.fakes.slack import AGENT, COLLEAGUE, LEAD, SUPPORT

HERE = Path(__file__).parent / "released"


def recorded(name):
    return json.loads((HERE / name).read_text("utf-8"))


@pytest.fixture
def upgraded(idle_office, slack):
    """Today's bot, started ten minutes later on that database and channel, with the first manifest's scopes."""
    with closing(sqlite3.connect(idle_office.db)) as db:
        db.executescript((HERE / "first_release_queued.dump").read_text("utf-8").replace("SLACK_URL", slack.url))
    unfinished = {job["kind"] for job in idle_office.sql("SELECT kind FROM jobs WHERE state != 'done'")}
    assert unfinished == {"grade", "grade pasted", "sample", "review news", "forget", "refresh cards"}
    slack.messages[SUPPORT] = recorded("first_release_channel.json")
    slack.scopes[:] = [scope for scope in slack.scopes if not scope.startswith(("files:", "usergroups:"))]
    slack.limits.times = 100
    idle_office.clock.set(utc(2026, 12, 15, 0, 10))
    idle_office.start(GRADER_EMBEDDINGS="false").settle()
    return idle_office


def cards_under(slack, name):
    [start] = [ts for ts, message in slack.messages[SUPPORT].items() if message["text"].startswith(f"Question {name}")]
    return [card for card in slack.posts() if card["thread_ts"] == start]


def test_its_queued_jobs_are_each_carried_out_once(upgraded, slack):
    for name in ("clicked", "interrupted", "context"):
        [card] = cards_under(slack, name)
        assert "7.6 out of 10" in shown(card)
    judged = {brief["reply"].partition(":")[0]: brief for brief in upgraded.judged()}
    assert judged["Reply context"]["context"] == "Refunds take a week."
    [pasted] = slack.posts(COLLEAGUE)
    assert "Reply pasted" in shown(pasted)
    assert "Reply sampled" in judged
    [dispute] = slack.posts(LEAD)
    assert "is disputed" in shown(dispute)
    for name in ("deleted", "redrawn"):
        assert f"Reply {name}" not in judged
        [card] = cards_under(slack, name)
        assert "no longer stored" in shown(card)
    assert "Not graded" not in upgraded.told(LEAD)


def test_the_buttons_on_its_cards_still_work(upgraded, slack):
    card = next(
        message
        for message in recorded("first_release_channel.json").values()
        if message["text"].startswith("Reply graded")
    )
    assert "Evidence" in shown(upgraded.form(AGENT, card, "Details"))
    upgraded.submit(LEAD, upgraded.form(LEAD, card, "Review"), outcome="upheld", note="It stands.")
    upgraded.settle()
    assert "Upheld" in shown(cards_under(slack, "disputed")[0])
