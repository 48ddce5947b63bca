import json

import pytest

from tests.fakes import model as answers
from tests.fakes.block_kit import shown
from tests.fakes.office import ANSWER, QUESTION, link_to
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER, SUPPORT, Lost
from tests.fakes.web import Raw, wait_for


def while_judging(office, reply, change):
    office.model.gate.clear()
    office.shortcut(LEAD, reply)
    wait_for(lambda: office.model.requests)
    change()
    office.model.gate.set()
    office.settle()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"is_ext_shared": True}, "another company"),
        ({"is_pending_ext_shared": True}, "another company"),
        ({"members": [BOT, LEAD, GUEST]}, "If a guest is staff, ask whoever runs the bot"),
        ({"members": [BOT, LEAD, OUTSIDER]}, "outsiders"),
        ({"members": [BOT, LEAD, "UUNKNOWN"]}, "outsiders"),
        ({"is_archived": True}, "unarchive"),
    ],
)
def test_the_audience_is_checked_at_the_moment_of_sending(office, slack, change, cause):
    while_judging(office, office.thread()[1], lambda: slack.channels[SUPPORT].update(change))
    assert slack.posts() == []
    assert slack.responses == []
    assert [cause in shown(card) for user in (LEAD, AGENT) for card in slack.posts(user)] == [True, True]


@pytest.mark.parametrize("method", ["conversations.info", "conversations.members"])
@pytest.mark.parametrize("fault", ["missing_scope", Raw(500)])
def test_a_channel_that_cannot_be_checked_gets_nothing(office, slack, method, fault):
    slack.intercept = lambda called, _: fault if called == method else None
    office.grade(office.thread()[1])
    assert slack.posts() == []
    assert "could not be checked" in shown(slack.posts(LEAD)[0])


def test_an_agent_who_is_no_colleague_gets_no_card(office, slack):
    slack.channels[SUPPORT]["members"].append(GUEST)
    office.submit(LEAD, office.ask(LEAD, "settings"), agents=[GUEST])
    office.grade(office.thread(agent=GUEST)[1])
    assert slack.posts(LEAD)
    assert not slack.posts(GUEST)


def test_staff_guests_and_sibling_workspaces_are_colleagues(idle_office, slack):
    identity = slack.auth_test()
    slack.auth_test = lambda: identity | {"enterprise_id": "E1"}
    slack.add_user("USIBLING", team_id="T2", enterprise_user={"enterprise_id": "E1"})
    slack.channels[SUPPORT] |= {"is_shared": True, "is_org_shared": True, "members": [BOT, GUEST, "USIBLING"]}
    office = idle_office.start(GRADER_STAFF_GUESTS=GUEST)
    office.grade(office.thread()[1], by=GUEST)
    assert len(slack.posts()) == 1


def test_a_member_turned_guest_is_noticed_at_once(office, slack):
    office.grade(office.thread()[1])
    slack.users[CUSTOMER]["is_restricted"] = True
    office.event(type="user_change", user=slack.users[CUSTOMER])
    office.grade(office.thread()[1])
    assert slack.posts() == []
    assert len(slack.posts(LEAD)) == 1


@pytest.mark.parametrize("user", [GUEST, OUTSIDER])
def test_an_outsiders_request_reveals_and_changes_nothing(office, slack, model, user):
    office.grade(office.thread()[1], by=user)
    assert office.told(user).strip() == "This app is only for the staff of this workspace."
    assert not (model.requests)
    assert not (slack.posts())
    assert not (slack.posts(user))
    assert not (office.sql("SELECT * FROM replies"))


def test_a_link_into_a_channel_one_cannot_read_reveals_nothing(office, slack, model):
    slack.add_channel("CSECRET", [BOT, AGENT, CUSTOMER], is_private=True)
    slack.add_channel("COPEN", [BOT, AGENT, CUSTOMER])
    for channel in ("CSECRET", "CNOWHERE"):
        office.type(COLLEAGUE, link_to(office.thread(channel=channel)[1], channel))
        office.settle()
    secret, nowhere = slack.responses
    assert secret["text"] == nowhere["text"]
    assert not model.requests
    office.type(COLLEAGUE, link_to(office.thread(channel="COPEN")[1], "COPEN"))
    assert wait_for(lambda: slack.posts("COPEN"))


def test_an_apps_thread_goes_by_dm_until_a_reviewer_chooses_otherwise(office, slack):
    root = slack.say(None, subtype="bot_message", bot_id="BDESK", attachments=[{"text": QUESTION}])
    reply = slack.say(AGENT, ANSWER, root)
    office.grade(reply)
    assert slack.posts() == []
    assert "/grade settings" in shown(slack.posts(LEAD)[0])
    office.submit(LEAD, office.ask(LEAD, "settings"), delivery="thread")
    office.grade(reply)
    assert len(slack.posts()) == 1


def test_no_setting_overrides_an_outsider(office, slack):
    office.submit(LEAD, office.ask(LEAD, "settings"), delivery="thread")
    slack.channels[SUPPORT]["is_ext_shared"] = True
    office.grade(office.thread()[1])
    assert slack.posts() == []


def test_clicking_again_links_the_card_and_an_edit_updates_it(office, slack, model):
    reply = office.thread()[1]
    office.grade(reply), office.grade(reply, by=COLLEAGUE)
    assert link_to(slack.posts()[0]["ts"]) in office.told(COLLEAGUE)
    assert len(model.requests) == 1
    slack.messages[SUPPORT][reply]["text"] = "A better answer."
    model.script.append(answers.verdict(dict.fromkeys(answers.SCORES, 9)))
    office.grade(reply)
    assert ["9.0 out of 10" in shown(card) for card in slack.posts()] == [True]
    assert [row["overall"] for row in office.sql("SELECT overall FROM grades")] == [7.6, 9]


def test_a_card_is_taken_down_not_updated_once_the_channel_is_shared(office, slack):
    reply = office.thread()[1]
    office.grade(reply)
    slack.channels[SUPPORT]["is_ext_shared"] = True
    slack.messages[SUPPORT][reply]["text"] = "A better answer."
    office.grade(reply)
    assert slack.posts() == []
    assert len(slack.posts(LEAD)) == 1


def test_a_deleted_card_is_posted_again(office, slack):
    reply = office.thread()[1]
    office.grade(reply)
    del slack.messages[SUPPORT][slack.posts()[0]["ts"]]
    office.grade(reply)
    assert len(slack.posts()) == 1


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("fault", [Lost, Raw(503), Raw(None), "internal_error"])
def test_after_an_unclear_post_there_is_exactly_one_card(office, slack, shared, fault):
    slack.channels[SUPPORT]["is_ext_shared"] = shared
    slack.faults["chat.postMessage"].append(fault)
    office.grade(office.thread()[1])
    assert len(slack.posts(LEAD if shared else SUPPORT)) == len(office.sql("SELECT * FROM grades")) == 1
    assert slack.responses == []


def test_a_reply_deleted_while_judging_gets_no_card(office, slack):
    reply = office.thread()[1]
    while_judging(office, reply, lambda: slack.messages[SUPPORT].pop(reply))
    assert slack.posts() == []
    assert "deleted" in office.told(LEAD)


@pytest.mark.parametrize("fault", [None, Lost])
def test_a_thread_deleted_at_the_last_moment_leaves_nothing_in_the_channel(office, slack, fault):
    def delete_first(method, _):
        if method == "chat.postMessage":
            slack.messages[SUPPORT].clear()
            return fault
        return None

    slack.intercept = delete_first
    office.grade(office.thread()[1])
    assert slack.posts() == []
    assert "deleted" in office.told(LEAD)


def test_refused_blocks_fall_back_to_plain_text(office, slack):
    slack.faults["chat.postMessage"].append("invalid_blocks")
    office.grade(office.thread()[1])
    [card] = slack.posts()
    assert "blocks" not in card
    assert "Notes on coherence." in card["text"]


def test_text_never_pings_unfurls_or_poses_as_a_link(office, slack, model):
    hostile = "<!channel> @here <!subteam^S1> <@U1> <https://evil.test|your bank>"
    model.script.append(answers.verdict(feedback=hostile))
    office.grade(office.thread(answer=f"Five days. {hostile}")[1])
    [card] = slack.posts()
    assert not any(live in json.dumps(card) for live in ("<!", "@here", "<@U1", "<https://evil", '"verbatim": false'))
    assert card["unfurl_links"] is card["unfurl_media"] is False


@pytest.mark.parametrize("shared", [False, True])
def test_a_post_that_lands_late_is_found_and_removed(office, slack, shared):
    slack.channels[SUPPORT]["is_ext_shared"], place = shared, LEAD if shared else SUPPORT
    slack.faults["chat.postMessage"].append(Raw(None))
    office.grade(office.thread()[1])
    office.wait(6)
    [kept] = slack.posts(place)
    slack.chat_postMessage(**next(sent for method, sent in slack.calls if method == "chat.postMessage"))
    office.wait(11)
    assert slack.posts(place) == [kept]


@pytest.mark.parametrize("code", ["is_inactive", "not_in_channel", "update_failed"])
@pytest.mark.parametrize("refusals", [1, 3])
def test_a_card_that_slack_would_not_update_is_not_forgotten(office, slack, code, refusals):
    reply = office.thread()[1]
    office.grade(reply)
    slack.faults["chat.update"].extend([code] * refusals)
    office.submit(LEAD, office.form(LEAD, slack.posts()[0], "Review"), outcome="changed", accuracy=1, note="Wrong.")
    office.settle()
    if refusals > 1:
        office.start()
    wait_for(lambda: "Changed" in shown(slack.posts()[0]))
    office.grade(reply)
    assert len(slack.posts()) == 1
