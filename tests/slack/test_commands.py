import pytest

from tests.fakes.block_kit import elements, shown
from tests.fakes.history import log_grade, utc
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, GUEST, LEAD
from tests.fakes.web import wait_for


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("acounts", "accounts"), ("folowups", "followups"), ("Setings #x", "settings"), ("chan", "channels")],
)
def test_a_mistyped_command_suggests_the_right_one(office, typed, meant):
    assert f"Did you mean `/grade {meant}`?" in office.type(LEAD, typed)


def test_an_unknown_word_gets_no_wild_guess(office):
    assert "Did you mean" not in office.type(LEAD, "zzz <!channel>")


@pytest.mark.parametrize("typed", ["followups soon", "settings soon", "review soon", "channels soon", "roles soon"])
def test_what_a_command_does_not_take_is_refused_and_not_ignored(office, typed):
    assert "does not take “soon”" in shown(office.ask(LEAD, typed))
    assert "does not take “soon”" in office.type(LEAD, "risks soon")


def test_commands_take_a_channel_a_person_and_a_period(idle_office, slack, store):
    idle_office.clock.set(utc(2026, 12, 7, 8))
    log_grade(store, utc(2026, 10, 20), 4, text="IN OCTOBER", channel=slack.add_channel("COTHER"))
    for _ in range(9):
        log_grade(store, utc(2026, 12, 4), 9, agent=COLLEAGUE)
    log_grade(store, utc(2026, 12, 4), 6)
    office = idle_office.start()
    assert "For <#COTHER>" in shown(office.ask(LEAD, "settings <#COTHER|other>"))
    assert "IN OCTOBER" in shown(office.ask(LEAD, "review #other"))
    assert "IN OCTOBER" in shown(office.ask(LEAD, f"review <@{AGENT}|agent> <#COTHER>"))
    october = shown(office.ask(LEAD, f"stats <@{AGENT}|agent> october"))
    assert "1 grade in October 2026" in october
    assert "6.0" not in october
    assert "from 9 grades in the week of 30 Nov" in shown(office.ask(COLLEAGUE, "me last week"))
    [_, draft, *_] = elements(office.ask(AGENT, "check It takes &lt;5 days.")["blocks"], "plain_text_input")
    assert draft["initial_value"] == "It takes <5 days."


def test_on_a_monday_views_show_the_last_seven_days(idle_office, store):
    idle_office.clock.set(utc(2026, 12, 7, 8))
    log_grade(store, utc(2026, 12, 1), 8), log_grade(store, utc(2026, 11, 30), 8)
    office = idle_office.start()
    assert "1 Dec to 7 Dec: 8.0 from 1 reply" in shown(office.ask(LEAD, "digest"))
    assert "1 reply" in shown(office.ask(LEAD, "team"))
    assert "the 7 days to 7 Dec 2026" in shown(office.ask(LEAD, "gaps"))
    assert "so far: no replies" in shown(office.ask(LEAD, "digest week"))


def test_a_dm_to_the_bot_gets_help_once_and_an_outsiders_gets_nothing(office, slack):
    for user in (GUEST, AGENT):
        dm = slack.conversations_open(user)["channel"]["id"]
        office.post(user, "folowups please", channel=dm, channel_type="im")
    [answer] = wait_for(lambda: slack.posts(AGENT))
    assert "so type `/grade followups`" in answer["text"]
    assert "`/grade me [PERIOD]`" in answer["text"]
    office.event(**answer, channel=dm, channel_type="im")
    office.stop()
    assert (answer["user"], len(slack.posts(AGENT)), slack.posts(GUEST)) == (BOT, 1, [])
