import json
from pathlib import Path

import pytest

from bot.core.rubric import Rubric
from bot.settings import Settings, load_settings
from bot.slack.bot import Bot
from bot.slack.reports.digest import DigestScheduler
from tests.fakes import model as answers
from tests.fakes.block_kit import elements, shown
from tests.fakes.history import SUPPORT_RUBRIC, log_grade, utc
from tests.fakes.slack import BOT, COLLEAGUE, GUEST, LEAD, Lost
from tests.fakes.web import wait_for

LEADS = "CLEADS"


@pytest.fixture
def at(idle_office, slack, store):
    """Move the clock and let the timetable look, as a bot started at that moment would."""
    slack.add_channel(LEADS)
    idle_office.variables |= {"GRADER_DIGEST_CHANNEL": "#leads", "GRADER_TIMEZONE": "Europe/Berlin"}

    def tick(*moment):
        idle_office.clock.set(utc(*moment))
        DigestScheduler(Bot(Settings.model_validate(idle_office.variables), store, idle_office.clock)).tick()
        return [post["text"].split(":")[0].removeprefix("Support quality, ") for post in slack.posts(LEADS)]

    return tick


def test_once_a_week_through_restarts_and_the_53_week_year_end(at):
    assert at(2026, 12, 23) == at(2026, 12, 28, 7, 59) == []
    assert at(2026, 12, 28, 8, 0) == at(2026, 12, 28, 8, 1) == at(2027, 1, 3) == ["21 Dec to 27 Dec"]
    assert at(2027, 1, 4, 8)[1:] == ["28 Dec to 3 Jan"]
    assert at(2027, 1, 11, 8)[2:] == ["4 Jan to 10 Jan"]


def test_nine_oclock_follows_daylight_saving(at):
    assert at(2026, 3, 25) == at(2026, 3, 30, 6, 59) == []
    assert at(2026, 3, 30, 7) == ["23 Mar to 29 Mar"]


def test_after_downtime_only_the_latest_week_and_none_from_before_installation(at):
    assert at(2026, 11, 2, 7) == at(2026, 11, 2, 9) == []
    assert at(2026, 12, 16) == ["7 Dec to 13 Dec"]


def test_an_empty_week_is_one_line(at, slack):
    at(2026, 12, 16), at(2026, 12, 22)
    assert [len(post["blocks"]) for post in slack.posts(LEADS)] == [1]
    assert "no replies were graded" in slack.posts(LEADS)[0]["text"]


def test_a_post_whose_answer_was_lost_is_not_repeated(at, slack):
    slack.faults["chat.postMessage"].append(Lost)
    assert at(2026, 12, 16) == []
    assert at(2026, 12, 22) == at(2026, 12, 23) == ["14 Dec to 20 Dec"]


def test_refused_blocks_give_plain_text_and_one_digest(at, slack, store):
    slack.intercept = lambda method, arguments: "invalid_blocks" if "blocks" in arguments else None
    log_grade(store, utc(2026, 12, 9), 6), log_grade(store, utc(2026, 12, 16), 8)
    at(2026, 12, 16), at(2026, 12, 22), at(2026, 12, 23)
    [post] = slack.posts(LEADS)
    assert "Week by week: 6.0 → 8.0" in shown(post)


@pytest.mark.parametrize(
    "spoil", [{"is_ext_shared": True}, {"members": [BOT, GUEST]}, {"members": [LEAD]}, {"is_archived": True}]
)
def test_an_unfit_channel_is_reported_at_start_up_and_the_digest_kept(at, slack, caplog, spoil):
    fit = dict(slack.channels[LEADS])
    slack.channels[LEADS] |= spoil
    at(2026, 12, 16)
    assert "GRADER_DIGEST_CHANNEL" in caplog.text
    assert at(2026, 12, 22) == []
    slack.channels[LEADS] = fit
    assert at(2026, 12, 23) == ["14 Dec to 20 Dec"]


def test_nothing_is_quoted_from_a_private_channel_and_nobody_is_pinged(at, slack, store):
    slack.add_channel("CPRIVATE", is_private=True)
    log_grade(store, utc(2026, 12, 16), 2, channel="CPRIVATE", feedback={"accuracy": "HIDDEN"})
    log_grade(store, utc(2026, 12, 16), 3, feedback={"accuracy": "OPEN <!channel> @here <@U1>"})
    at(2026, 12, 16), at(2026, 12, 22)
    text = json.dumps(slack.posts(LEADS))
    assert "OPEN" in text
    assert "2 critical failures" in text
    assert not any(forbidden in text for forbidden in ("HIDDEN", "<@", "<!", "@here"))


def test_a_huge_week_stays_within_slacks_limits(at, slack, store):
    criterion = SUPPORT_RUBRIC.criteria["accuracy"]
    wide = Rubric(name="wide", criteria={f"{number:02}" + "x" * 38: criterion for number in range(30)})
    for number in range(200):
        channel = slack.add_channel(f"C{number:010}")
        fields = {"agent": f"U{number}", "channel": channel, "model": f"m{number}" * 30, "rubric": wide}
        log_grade(
            store,
            utc(2026, 12, 9 + number % 12),
            number % 11,
            feedback=dict.fromkeys(wide.criteria, "&" * 900),
            **fields,
        )
    at(2026, 12, 16), at(2026, 12, 22)
    assert elements(slack.posts(LEADS)[0]["blocks"], "header")


def test_the_running_bot_posts_when_the_time_comes(idle_office, slack):
    slack.add_channel(LEADS)
    idle_office.start(GRADER_DIGEST_CHANNEL=LEADS).clock.advance(8 * 86_400)
    assert wait_for(lambda: slack.posts(LEADS))


def test_posting_by_hand(at, idle_office, slack, grader):
    def post(*options):
        return grader("digest", "--post", *options, env=idle_office.variables).stderr

    assert "Posted" in post("--week", "2026-W40")
    assert "already" in post("--week", "2026-W40")
    assert "Posted" in post("--week", "2026-W40", "--force")
    assert len(at(2026, 9, 30)) == len(at(2026, 10, 6)) == 2


def test_posting_an_unfinished_week_leaves_its_digest_owed(idle_office, slack, grader):
    slack.add_channel(LEADS)
    office = idle_office.start(GRADER_DIGEST_CHANNEL=LEADS)
    week = office.bot.this_week
    grader("digest", "--post", "--week", week.name, env=office.variables)
    office.clock.advance(week.end - office.clock() + 86_400)
    wait_for(lambda: len(slack.posts(LEADS)) == 2)
    assert ["so far" in post["text"] for post in slack.posts(LEADS)] == [True, False]


def test_this_week_so_far_counts_what_was_not_graded_and_why(office, model, grader):
    office.grade(office.thread()[1])
    model.script.append(answers.verdict(kind="holding"))
    office.grade(office.thread(answer="Looking into it.")[1])
    model.script.append(answers.completion(None, refusal="No."))
    office.grade(office.thread(answer="Something else.")[1])
    answer = office.ask(COLLEAGUE, "digest")
    assert answer["response_type"] == "ephemeral"
    assert "*7.6* out of 10, from 1 reply" in shown(answer)
    assert "holding reply 1, model refusal 1" in shown(answer)
    assert "no replies were graded" in shown(office.ask(COLLEAGUE, "digest last"))
    [figures] = grader("digest", "--json", "--week", office.bot.this_week.name).lines
    assert (figures["count"], figures["mean"]) == (1, 7.6)
    assert "7.6 out of 10, from 1 reply" in grader("digest", "--week", office.bot.this_week.name).stdout


def test_a_channel_name_in_the_env_file_is_not_a_comment():
    Path(".env").write_text(
        "GRADER_DIGEST_CHANNEL=#leads\nGRADER_DIGEST_AT=Monday 9am\nGRADER_TIMEZONE=asia/shanghai\n"
    )
    assert (load_settings().digest_channel, load_settings().timezone) == ("#leads", "Asia/Shanghai")


def test_an_unknown_time_zone_stops_start_up(grader):
    result = grader("serve", env={"GRADER_TIMEZONE": "Beijing"})
    assert result.exit_code == 2
    assert "Asia/Shanghai" in result.stderr


def test_a_digest_made_by_a_clock_that_was_ahead_is_taken_back_and_its_week_still_owed(at):
    assert at(2026, 12, 23) == []
    assert at(2027, 1, 5) == ["28 Dec to 3 Jan"]
    assert at(2026, 12, 24) == []
    assert at(2027, 1, 5) == ["28 Dec to 3 Jan"]
