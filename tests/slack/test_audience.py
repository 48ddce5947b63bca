import pytest

from bot.slack.client.audience import Diversion, Readers, why_private
from bot.slack.client.directory import Person
from tests.fakes.block_kit import shown
from tests.fakes.office import link_to
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, SUPPORT, TEAM
from tests.fakes.web import Raw, wait_for

STAFF, APP, VISITOR = Person("U1", is_colleague=True), Person("U2", is_bot=True), Person("U3", is_guest=True)
INTERNAL = {"is_ext_shared": False}


@pytest.mark.parametrize(
    ("readers", "delivery", "by_app", "expected"),
    [
        (Readers(INTERNAL, [STAFF, APP]), "auto", False, None),
        (Readers(INTERNAL, [STAFF]), "thread", True, None),
        (Readers(INTERNAL | {"is_shared": True}, [STAFF]), "auto", False, None),
        (Readers({"is_shared": True, "is_org_shared": True}, [STAFF]), "auto", False, None),
        (Readers(INTERNAL, [STAFF]), "auto", True, Diversion.APP_THREAD),
        (Readers(INTERNAL, [STAFF]), "private", True, Diversion.CHOSEN),
        (Readers(INTERNAL, [STAFF, VISITOR]), "thread", False, Diversion.GUESTS),
        (Readers(INTERNAL, [Person("UUNKNOWN")]), "private", False, Diversion.GUESTS),
        (Readers({"is_ext_shared": True}, [STAFF]), "thread", False, Diversion.SHARED),
        (Readers(INTERNAL | {"is_pending_ext_shared": True}), "thread", False, Diversion.SHARED),
        (Readers(INTERNAL | {"pending_shared": ["T2"]}), "thread", False, Diversion.SHARED),
        (Readers({"is_shared": True}, [STAFF]), "thread", False, Diversion.SHARED),
        (None, "thread", False, Diversion.UNCHECKED),
    ],
)
def test_who_may_see_a_card(readers, delivery, by_app, expected):
    assert why_private(readers, delivery, by_app=by_app) is expected


def share(slack):
    slack.channels[SUPPORT]["is_ext_shared"] = True
    return {"type": "channel_shared", "channel": SUPPORT}


def add_guest(slack):
    slack.channels[SUPPORT]["members"].append(GUEST)
    return {"type": "member_joined_channel", "channel": SUPPORT, "user": GUEST}


def make_guest(slack):
    slack.users[COLLEAGUE]["is_restricted"] = True
    return {"type": "user_change", "user": slack.users[COLLEAGUE]}


@pytest.mark.parametrize("expose", [share, add_guest])
@pytest.mark.parametrize("method", ["chat.postMessage", "conversations.members"])
def test_an_outsider_who_arrives_while_slack_makes_the_bot_wait_sees_nothing(office, slack, expose, method):
    def refuse_once(called, _):
        if called == method and office.calls()[method] == 1:
            expose(slack)
            return Raw(429, {"ok": False}, {"Retry-After": 3 if "members" in method else 1})
        return None

    slack.intercept = refuse_once
    office.grade(office.thread()[1])
    assert slack.posts() == []
    assert len(slack.posts(LEAD)) == 1


@pytest.mark.parametrize("expose", [share, add_guest, make_guest])
def test_cards_come_down_by_event_while_every_worker_is_busy(idle_office, slack, model, expose):
    office, other = idle_office.start(GRADER_WORKERS="2"), slack.add_channel("COTHER", [BOT, LEAD, AGENT])
    office.grade(office.thread()[1]), office.grade(office.thread(channel=other)[1], other)
    model.gate.clear()
    for number in range(3):
        office.shortcut(LEAD, office.thread(answer=f"Held {number}.", channel=other)[1], other)
    office.event(**expose(slack))
    wait_for(lambda: slack.posts() == [])
    assert len(slack.posts(other)) == 1
    model.gate.set()


def test_a_colleague_who_joins_takes_nothing_down(office, slack):
    office.grade(office.thread()[1])
    office.event(type="member_joined_channel", channel=SUPPORT, user=COLLEAGUE)
    office.settle()
    assert len(slack.posts()) == 1


@pytest.mark.parametrize("expose", [share, add_guest, make_guest])
def test_cards_and_digests_come_down_at_start_up_even_an_erased_agents(office, slack, grader, expose):
    office.grade(office.thread()[1])
    grader("digest", "--post", env=office.variables | {"GRADER_DIGEST_CHANNEL": SUPPORT})
    office.stop()
    grader("person", "erase", AGENT, "--yes")
    assert len(slack.posts()) == 2
    expose(slack)
    office.start()
    wait_for(lambda: slack.posts() == [])


def test_a_channel_that_slack_fails_on_holds_up_the_check_of_no_other(office, slack):
    for channel in (slack.add_channel("CBROKEN"), SUPPORT):
        office.grade(office.thread(channel=channel)[1], channel)
    office.stop()
    share(slack)
    slack.intercept = lambda method, arguments: "internal_error" if arguments.get("channel") == "CBROKEN" else None
    office.start()
    wait_for(lambda: slack.posts() == [])


def test_a_card_that_slack_will_not_delete_is_reported_once_and_not_forgotten(office, slack):
    office.grade(office.thread()[1])
    slack.channels[SUPPORT]["members"].remove(BOT)
    for _ in range(2):
        office.event(**share(slack))
        office.settle()
    assert len(slack.posts()) == 1
    assert ["does not let me delete" in shown(dm) for dm in slack.posts(LEAD)] == [True]
    slack.channels[SUPPORT]["members"].append(BOT)
    office.event(type="member_joined_channel", channel=SUPPORT, user=BOT)
    wait_for(lambda: slack.posts() == [])


def test_settings_and_cards_follow_a_channels_new_id(office, slack):
    office.submit(LEAD, office.ask(LEAD, "settings"), context="We sell tea.")
    reply = office.thread()[1]
    office.grade(reply)
    slack.channels["CNEW"] = slack.channels.pop(SUPPORT) | {"id": "CNEW", "is_pending_ext_shared": True}
    slack.messages["CNEW"] = slack.messages.pop(SUPPORT)
    office.event(type="channel_id_changed", old_channel_id=SUPPORT, new_channel_id="CNEW")
    wait_for(lambda: slack.posts("CNEW") == [])
    office.grade(reply, "CNEW")
    assert office.sql("SELECT channel, json_extract(own, '$.context') AS context FROM channels") == [
        {"channel": "CNEW", "context": "We sell tea."}
    ]
    assert office.sql("SELECT channel FROM reply_grades") == [{"channel": "CNEW"}]


def crowd(slack, count, add=None):
    for user in (f"U{number}" for number in range(count)):
        (add or slack.add_user)(user)
        slack.channels[SUPPORT]["members"].append(user)


def test_a_change_during_a_listing_is_not_overwritten_by_it(office, slack):
    def change(method, arguments):
        if method == "users.list" and arguments.get("cursor") == "400":
            office.event(**make_guest(slack))

    crowd(slack, 600)
    slack.intercept = change
    office.grade(office.thread()[1]), office.grade(office.thread()[1])
    assert slack.posts() == []
    assert len(slack.posts(LEAD)) == 2


@pytest.mark.parametrize(("failures", "cards"), [(3, 1), (99, 0)])
def test_a_failed_listing_does_not_cost_a_call_for_each_member(office, slack, failures, cards):
    crowd(slack, 600)
    slack.faults["users.list"].extend([Raw(500)] * failures)
    office.grade(office.thread()[1])
    assert (len(slack.posts()), len(slack.posts(LEAD))) == (cards, 1 - cards)
    assert office.calls()["users.info"] < 10


def test_a_sibling_workspaces_people_are_looked_up_once_and_not_all_while_someone_waits(idle_office, slack):
    crowd(slack, 55, slack.add_sibling)
    office = idle_office.start()
    office.grade(office.thread()[1])
    assert "could not be checked" in shown(slack.posts(LEAD)[0])
    wait_for(lambda: office.calls()["users.info"] >= 55)
    office.grade(office.thread()[1])
    asked = [arguments["user"] for method, arguments in slack.calls if method == "users.info"]
    assert len(slack.posts()) == 1
    assert asked.count("U0") == 1


@pytest.mark.parametrize(("teams", "cards"), [(("T2",), 0), (("T2", TEAM), 1)])
def test_a_public_channel_is_open_only_to_its_own_workspace(idle_office, slack, teams, cards):
    slack.add_sibling("USIBLING", teams)
    slack.add_channel("COPEN", [BOT, AGENT, CUSTOMER])
    office = idle_office.start()
    office.type("USIBLING", link_to(office.thread(channel="COPEN")[1], "COPEN"))
    office.settle()
    assert len(slack.posts("COPEN")) == cards
    assert ("cannot read" in office.told("USIBLING")) != cards


def test_a_sibling_workspaces_admin_is_no_reviewer_here(idle_office, slack):
    slack.add_sibling("USIBLING", is_admin=True)
    assert "Only reviewers" in shown(idle_office.start().ask("USIBLING", "settings"))


def test_while_deleting_must_wait_the_other_cards_are_blanked_and_later_deleted(office, slack):
    slack.limits.times = 100
    for number in range(4):
        office.grade(office.thread(f"Question {number}?")[1])
    slack.faults["chat.delete"].append(Raw(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": 5}))
    slack.channels[SUPPORT]["is_ext_shared"] = True
    office.event(type="channel_shared", channel=SUPPORT)
    wait_for(lambda: not slack.posts())
    updates = [arguments for method, arguments in slack.calls if method == "chat.update"]
    assert [(update["text"], update["blocks"]) for update in updates] == [("Removed.", [])] * 4
