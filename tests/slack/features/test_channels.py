import json
from datetime import UTC, datetime, timedelta

import pytest

from bot.store import channels
from tests.fakes.block_kit import elements, shown
from tests.fakes.history import create_schema, utc
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.reader import Meaning, Reader
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, GUEST, LEAD, OUTSIDER, SUPPORT
from tests.fakes.web import Raw


@pytest.fixture
def office(monday, model):
    model.read = Reader({QUESTION: Meaning("ask"), ANSWER: Meaning("answer")})
    return monday.start()


def settings_of(office, channel):
    return channels.settings_of(office.bot.store, channel)


def converse(office, *wheres, minutes=10):
    threads = {channel: office.post(OUTSIDER, QUESTION, channel=channel) for channel in wheres}
    office.live_through(60 * minutes)
    for channel, thread in threads.items():
        office.post(AGENT, ANSWER, thread, channel)
    office.live_through(4 * 3600)


def graded_in(office):
    return sorted(row["channel"] for row in office.sql("SELECT channel FROM reply_grades"))


def many(office, **answers):
    form = office.form(LEAD, office.ask(LEAD, "channels"), "Add or change many…")
    return shown(office.answer_to(lambda: office.submit(LEAD, form, **answers)))


def test_41_channels_take_no_action_but_their_invitations_and_one_form_changes_them_all(office, slack, model):
    customers = [office.customer_channel(f"{number:02}") for number in range(41)]
    converse(office, *customers)
    assert graded_in(office) == customers
    assert len(office.sql("SELECT DISTINCT source FROM issues")) == 41
    assert [post["text"] for post in slack.posts(LEAD)] == ["I am in 1 new channel.", "I am in 40 new channels."]
    assert not [post for channel in customers for post in slack.posts(channel)]
    assert {row["own"] for row in office.sql("SELECT own FROM channels")} == {"{}"}

    saved = office.submit(LEAD, office.ask(LEAD, "defaults"), share=25, context="We sell tea.", hours="8-6")
    assert "Saved for 41 channels" in shown(saved["view"])
    assert "Mon-Fri 08:00-18:00 UTC" in shown(saved["view"])
    assert {(settings_of(office, c).sample_percent, settings_of(office, c).context) for c in customers} == {
        (25, "We sell tea.")
    }
    page = shown(office.ask(LEAD, "channels"))
    assert page.count("25% of replies are graded, and conversations are read\n1 reply graded, 1 issue read") == 41
    assert all(f"<#{channel}>" in shown(office.home(LEAD)) for channel in customers)


def test_a_channel_keeps_only_how_it_differs_and_follows_the_rest(office):
    acme = office.customer_channel("acme")
    saved = office.submit(LEAD, office.ask(LEAD, f"settings <#{acme}|acme>"), delivery="private")
    assert "differs from the defaults in: delivery" in shown(saved["view"])
    for default in ("private", "auto"):
        office.submit(LEAD, office.ask(LEAD, "defaults"), delivery=default, share=30)
        office.submit(LEAD, office.ask(LEAD, "settings #acme"))
    assert (settings_of(office, acme).own, settings_of(office, acme).sample_percent) == ({"delivery": "private"}, 30)
    many(office, channels=[acme], change="reset")
    assert settings_of(office, acme).delivery == "auto"


def test_a_form_that_shows_old_defaults_does_not_pin_them(office):
    acme = office.customer_channel("acme")
    stale = office.ask(LEAD, "settings", acme)
    office.submit(LEAD, office.ask(LEAD, "defaults"), share=30)
    assert "meanwhile" in str(office.submit(LEAD, stale, context="Tea."))
    assert settings_of(office, acme).own == {}


def test_turning_a_default_on_reaches_back_to_nothing(office, model):
    office.submit(LEAD, office.ask(LEAD, "defaults"), share="", readings="off")
    acme = office.customer_channel("acme")
    converse(office, acme)
    office.submit(LEAD, office.ask(LEAD, "defaults"), share=100, readings="on")
    office.start().live_through(3600)
    assert [*model.requests, *model.readings] == []
    converse(office, acme)
    assert graded_in(office) == [acme]


def test_defaults_start_nothing_in_a_channel_that_nobody_added(office, model):
    office.submit(LEAD, office.ask(LEAD, "defaults"), share=100, context="We sell tea.")
    converse(office, SUPPORT)
    assert [*model.requests, *model.readings] == []
    office.grade(office.thread()[1])
    assert "We sell tea." in model.prompt


def test_an_invitation_while_the_bot_was_down_counts_too(office, slack):
    office.stop()
    slack.add_channel("CLATE", is_ext_shared=True)
    converse(office.start(), "CLATE")
    assert graded_in(office) == ["CLATE"]
    assert "I now watch <#CLATE>" in shown(slack.posts(LEAD)[0])


def test_a_channel_that_got_a_new_id_while_the_bot_was_down_is_not_read_unasked(office, slack, model):
    acme = office.customer_channel("acme")
    many(office, channels=[acme], change="stop")
    office.stop()
    slack.channels["CNEW"] = slack.channels.pop(acme) | {"id": "CNEW"}
    converse(office.start(), "CNEW")
    assert [*model.requests, *model.readings] == []
    assert "I do not watch <#CNEW>" in shown(slack.posts(LEAD)[-1])


def test_the_digest_channel_is_not_watched_and_a_second_invitation_changes_no_settings(monday, slack):
    office = monday.start(GRADER_DIGEST_CHANNEL="#leads")
    office.invite(slack.add_channel("CLEADS"))
    acme = office.customer_channel("acme")
    office.submit(LEAD, office.ask(LEAD, "settings", acme), share=5)
    office.invite(acme)
    office.settle()
    assert (settings_of(office, "CLEADS").watched_since, settings_of(office, acme).sample_percent) == (None, 5)


def test_an_upgrade_changes_no_channel_and_says_which_customers_are_unwatched(monday, slack, model):
    create_schema(monday.db, "m011_help_desks")
    sql = "INSERT INTO channels (channel, context, delivery, revision, sample_percent, sampling_since, agents)"
    monday.sql(f"{sql} VALUES (?, 'Tea.', 'private', 3, 10, 5, ?)", SUPPORT, json.dumps([AGENT]))
    monday.sql(f"{sql} VALUES (?, '', 'auto', 1, 0, 5, '[]')", slack.add_channel("COFF"))
    slack.add_channel("CNEVER", is_ext_shared=True)
    slack.users[LEAD]["tz"] = "America/Los_Angeles"
    office = monday.start()
    kept = settings_of(office, SUPPORT)
    assert (kept.context, kept.delivery, kept.sample_percent, kept.agents) == ("Tea.", "private", 10, [AGENT])
    assert (kept.sampling_since, kept.reading_since, kept.working_hours(None).zone.key) == (5, None, "UTC")
    converse(office, "COFF", "CNEVER")
    assert [*model.requests, *model.readings] == []
    [news] = slack.posts(LEAD)
    assert "I do not watch <#CNEVER>" in shown(news)
    assert "Not watched:* <#CNEVER>" in shown(office.home(LEAD))
    assert settings_of(office, office.customer_channel("new")).timezone == "America/Los_Angeles"


@pytest.mark.parametrize(("variables", "wait"), [({}, "3.0 h"), ({"GRADER_TIMEZONE": "UTC"}, "0 min")])
def test_the_time_zone_comes_from_slack_unless_the_operator_names_one(monday, slack, variables, wait):
    slack.users[LEAD]["tz"], slack.users[COLLEAGUE]["tz"] = "America/Los_Angeles", "Asia/Tokyo"
    monday.clock.set(utc(2026, 11, 3, 18))
    office = monday.start(**variables)
    converse(office, office.customer_channel("acme"), minutes=180)
    slack.users[LEAD]["tz"] = "Europe/Paris"
    assert f"median {wait}" in shown(office.start().ask(LEAD, "digest"))
    assert office.bot.zone.key == variables.get("GRADER_TIMEZONE", "America/Los_Angeles")


def test_many_channels_are_added_in_one_form_and_the_rest_explained(office, slack):
    slack.add_channel("CPUBLIC", [LEAD], is_ext_shared=True)
    slack.add_channel("CPRIVATE", [LEAD], is_private=True)
    slack.add_channel("CTHEIRS", [AGENT, BOT], is_private=True)
    slack.add_channel("COLD", is_archived=True)
    form = office.form(LEAD, office.ask(LEAD, "channels"), "Add or change many…")
    assert elements(form["blocks"], "multi_conversations_select")[0]["initial_conversations"] == ["CPUBLIC", SUPPORT]
    told = many(office, channels=["CPUBLIC", SUPPORT, "CPRIVATE", "CTHEIRS", "COLD"])
    assert "conversations are read: <#CPUBLIC>, <#CSUPPORT>" in told
    assert "there: <#CPRIVATE>, <#CTHEIRS>" in told
    assert "archived: <#COLD>" in told
    assert sorted(found.channel for found in channels.configured(office.bot.store)) == ["CPUBLIC", SUPPORT]


def test_a_shared_channel_that_is_no_customers_can_be_dismissed(office, slack):
    supplier = slack.add_channel("CSUPPLIER", [LEAD], is_ext_shared=True)
    assert supplier in shown(office.home(LEAD))
    many(office, channels=[supplier], change="stop")
    assert supplier not in shown(office.home(LEAD))
    assert BOT not in slack.channels[supplier]["members"]


def test_without_the_scope_to_join_the_rest_of_the_form_works(office, slack):
    slack.scopes.remove("channels:join")
    told = many(office, channels=[slack.add_channel("CPUBLIC", [LEAD]), SUPPORT])
    assert "are read: <#CSUPPORT>" in told
    assert "there: <#CPUBLIC>" in told


@pytest.mark.parametrize(
    ("channel", "why"),
    [
        ({"members": [LEAD]}, "I am not in that channel"),
        ({"members": [LEAD], "is_private": True}, "I am not in that channel"),
        ({"is_archived": True}, "archived"),
    ],
)
def test_settings_for_a_channel_that_the_bot_cannot_hear_are_refused(office, slack, channel, why):
    refused = office.ask(LEAD, "settings", slack.add_channel("COTHER", **channel))
    assert why in shown(refused)
    assert not elements(refused["blocks"], "input")


def test_a_reviewer_learns_nothing_of_a_channel_that_they_cannot_open(office, slack):
    secret = office.customer_channel("secret", [AGENT])
    office.submit(LEAD, office.ask(LEAD, "defaults"), context="Tea.")
    said = [*slack.posts(LEAD), office.ask(LEAD, "channels"), office.ask(LEAD, "accounts"), office.home(LEAD)]
    assert "1 new channel that you cannot open" in shown(said[0])
    assert "secret" not in json.dumps(said).lower()
    assert "cannot read" in shown(office.ask(LEAD, f"settings <#{secret}>"))


@pytest.mark.parametrize("words", ["channels", "defaults", "accounts", "accounts acme", "lessons", "roles", "articles"])
def test_only_reviewers_get_a_leads_pages(office, words):
    assert "Only reviewers" in shown(office.ask(AGENT, words))
    assert "only for the staff" in shown(office.ask(GUEST, words))


def test_the_coverage_page_and_the_doctor_give_each_channels_reason(office, slack, model, grader):
    office.clock.set(datetime.now(UTC) - timedelta(1))
    acme, gone, off = (office.customer_channel(name, is_private=False) for name in ("acme", "gone", "off"))
    model.script.append(Raw(400, {"error": {"message": "No.", "code": "content_filter"}}))
    converse(office, acme)
    converse(office, acme)
    slack.channels[gone]["members"].remove(BOT)
    many(office, channels=[off], change="stop")
    slack.add_channel("CNEW", [LEAD], is_ext_shared=True)
    page, said = shown(office.ask(LEAD, "channels")), grader("doctor", env=office.variables).stdout
    for name, state, words in [
        ("acme", "ok", "every reply is graded, and conversations are read"),
        ("gone", "warn", "the bot is not in it"),
        ("new", "warn", "the bot is not in it"),
        ("off", "ok", "grading and reading are off in its settings"),
        ("support", "warn", "the bot is in it, but nobody has added it"),
    ]:
        assert words in next(line for line in page.splitlines() if f"<#C{name.upper()}>" in line)
        assert words in next(line for line in said.splitlines() if line.startswith(f"{state:5} #{name}:"))
    for text in (page, said):
        assert "1 reply graded, 2 issues read; not graded: content filter 1" in text


def test_a_slack_error_is_not_taken_for_having_no_accounts(office, slack):
    office.customer_channel("acme")
    slack.intercept = lambda method, _: Raw(503) if method == "users.conversations" else None
    assert "Slack did not answer" in shown(office.ask(LEAD, "accounts"))
    assert "No accounts" not in shown(office.home(LEAD))


def test_a_stopped_channel_stays_so_whatever_the_defaults_become_and_keeps_its_own_settings(office, model):
    acme = office.customer_channel("acme")
    office.submit(LEAD, office.ask(LEAD, "settings", acme), share=10)
    office.submit(LEAD, office.ask(LEAD, "defaults"), readings="off")
    many(office, channels=[acme], change="stop")
    office.submit(LEAD, office.ask(LEAD, "defaults"), readings="on")
    many(office, channels=[acme], change="keep", account="Acme Ltd")
    office.submit(LEAD, office.ask(LEAD, "settings", acme), context="Tea.")
    converse(office, acme)
    assert [*model.requests, *model.readings] == []
    many(office, channels=[acme], change="watch")
    assert settings_of(office, acme).own == {"sample_percent": 10, "context": "Tea."}


def test_saving_a_context_starts_nothing_in_a_channel_that_nobody_added(office, model):
    office.submit(LEAD, office.ask(LEAD, "settings"), context="Tea.")
    converse(office, SUPPORT)
    assert [*model.requests, *model.readings] == []


def test_what_is_asked_after_an_unheard_invitation_is_not_lost(office, slack):
    office.stop()
    office.clock.advance(60)
    slack.say(OUTSIDER, QUESTION, channel=slack.add_channel("CLATE", is_ext_shared=True))
    office.clock.advance(3600)
    office.start().live_through(3600)
    assert QUESTION in shown(office.ask(LEAD, "followups"))


def test_a_watched_channel_keeps_its_settings_under_an_id_that_it_got_unheard(office, slack):
    acme = office.customer_channel("acme")
    office.submit(LEAD, office.ask(LEAD, "settings", acme), context="Tea.")
    office.stop()
    slack.channels["CNEW"] = slack.channels.pop(acme) | {"id": "CNEW"}
    converse(office.start(), "CNEW")
    assert (graded_in(office), settings_of(office, "CNEW").context) == (["CNEW"], "Tea.")


def test_the_reviewers_are_told_when_the_bot_is_removed_from_a_watched_channel(office, slack):
    acme = office.customer_channel("acme")
    office.stop()
    slack.channels[acme]["members"].remove(BOT)
    office.start().live_through(600)
    assert "I was removed from 1 channel that I watched" in shown(slack.posts(LEAD)[-1])


def test_a_form_saves_nothing_once_its_reviewer_has_left_the_channel(office, slack):
    acme = office.customer_channel("acme")
    form = office.ask(LEAD, "settings", acme)
    office.event(type="member_left_channel", user=LEAD, channel=acme)
    assert office.submit(LEAD, form, share=3)["errors"]
    assert settings_of(office, acme).sample_percent == 100


def test_a_zone_in_the_default_hours_holds_for_a_channels_own_hours(office):
    acme = office.customer_channel("acme")
    office.submit(LEAD, office.ask(LEAD, "defaults"), hours="9-5 EST")
    assert "take one of them out" in str(office.submit(LEAD, office.ask(LEAD, "settings", acme), timezone="Tokyo"))
    office.submit(LEAD, office.ask(LEAD, "settings", acme), hours="8-4")
    assert str(settings_of(office, acme).working_hours(None)) == "Mon-Fri 08:00-16:00 America/New_York"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Mon-Fri 2-10", "Mon-Fri 02:00-10:00 UTC"),
        ("Mon 8 to 9", "Mon 08:00-09:00 UTC"),
        ("Mon 10–11 Asia/Tokyo", "Mon 10:00-11:00 Asia/Tokyo"),
        ("Mon 1-5pm", "Mon 13:00-17:00 UTC"),
    ],
)
def test_an_upgrade_keeps_what_working_hours_meant(monday, typed, meant):
    create_schema(monday.db, "m011_help_desks")
    sql = "INSERT INTO channels (channel, context, delivery, revision, hours) VALUES (?, '', 'auto', 1, ?)"
    monday.sql(sql, SUPPORT, typed)
    assert str(settings_of(monday.start(), SUPPORT).working_hours(None)) == meant
