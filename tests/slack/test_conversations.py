"""Which message is graded against which question, through the real Bolt app."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.fakes import model as answers
from tests.fakes.block_kit import elements, shown
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER, SUPPORT
from tests.fakes.web import wait_for

WAIT = 301


def configure(office, **settings):
    return office.submit(LEAD, office.ask(LEAD, "settings"), **settings)


def graded(office):
    return [(seen["question"], seen["reply"]) for seen in office.judged()]


def not_graded(office):
    return [row["not_graded"] for row in office.sql("SELECT not_graded FROM replies WHERE not_graded IS NOT NULL")]


def test_a_click_on_an_answer_outside_a_thread_needs_no_form(office, slack):
    slack.say(CUSTOMER, QUESTION)
    first, second = slack.say(AGENT, "Five days."), slack.say(AGENT, "Same card only.")
    slack.say(CUSTOMER, "That is slow.")
    office.grade(second)
    office.grade(first)
    assert graded(office) == [(QUESTION, "Five days.\nSame card only.")]
    [card] = slack.posts()
    assert card["thread_ts"] == first
    assert QUESTION in shown(card)


@pytest.mark.parametrize("agents", [[AGENT], None])
def test_a_doubtful_pairing_is_put_to_the_requester_and_the_choice_is_kept(office, slack, model, agents):
    configure(office, agents=agents)
    slack.say(CUSTOMER, QUESTION), slack.say(COLLEAGUE, "Is there a Ruby client?")
    reply = slack.say(AGENT, ANSWER)
    office.grade(reply)
    assert (graded(office), not_graded(office)) == ([], ["unclear which question"])
    [choice] = [block["accessory"] for block in slack.responses[-1]["blocks"] if QUESTION in str(block)]
    office.press(LEAD, choice["action_id"], choice["value"])
    office.settle()
    office.grade(reply)
    assert (graded(office), not_graded(office)) == ([(QUESTION, ANSWER)], [])
    assert len(model.requests) == len(slack.posts()) == 1


def test_an_answer_in_an_agent_started_slack_connect_thread(office, slack):
    shared = slack.add_channel("CSHARED", [AGENT, LEAD, OUTSIDER, BOT], is_ext_shared=True)
    root = slack.say(AGENT, "We are changing how refunds work.", channel=shared)
    asked, reply = slack.say(OUTSIDER, QUESTION, root, shared), slack.say(AGENT, ANSWER, root, shared)
    office.grade(asked, shared)
    assert "customer's own message" in office.told(LEAD)
    office.grade(reply, shared)
    assert graded(office) == [(QUESTION, ANSWER)]
    assert office.sql("SELECT agent, customer FROM replies") == [{"agent": AGENT, "customer": OUTSIDER}]
    assert slack.posts(shared) == []
    card = shown(slack.posts(LEAD)[0])
    assert [part for part in (f"<@{AGENT}> in <#{shared}>", QUESTION, ANSWER) if part not in card] == []


@pytest.mark.parametrize("outsider", [GUEST, OUTSIDER])
def test_an_outsiders_message_graded_through_the_form_is_logged_as_nobodys(office, slack, outsider):
    reply = office.thread(agent=outsider)[1]
    form = office.answer_to(lambda: office.shortcut(LEAD, reply, callback="grade_with_context"))
    office.submit(LEAD, form, question=QUESTION)
    office.settle()
    assert office.sql("SELECT agent FROM reply_grades") == [{"agent": None}]


@pytest.mark.parametrize("agents", [None, [LEAD], [AGENT]])
def test_a_lead_can_try_the_bot_alone(office, agents):
    configure(office, agents=agents)
    office.grade(office.thread(customer=LEAD, agent=LEAD)[1])
    assert graded(office) == [(QUESTION, ANSWER)]


def test_a_click_grades_an_unlisted_helper_but_not_a_second_asker(office, slack):
    configure(office, agents=[AGENT])
    office.grade(slack.say(COLLEAGUE, "And for gift cards?", office.thread()[0]))
    assert graded(office) == []
    office.grade(office.thread(agent=COLLEAGUE)[1])
    assert graded(office) == [(QUESTION, ANSWER)]


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("holding", "holding reply"),
        ("handover", "hand-over"),
        ("logistics", "logistics message"),
        ("courtesy", "courtesy message"),
        ("details", None),
    ],
)
def test_the_judge_says_which_kinds_of_message_get_no_score(office, model, kind, cause):
    model.script.append(answers.verdict(kind=kind))
    office.grade(office.thread(answer="抱歉无法退款，请稍等")[1])
    assert not_graded(office) == ([cause] if cause else [])


def test_sampling_finds_answers_outside_threads_and_counts_what_it_cannot_pair(office, slack):
    configure(office, share=100, agents=[AGENT])
    office.post(AGENT, "Good morning, all.")
    office.wait(3600)
    office.post(CUSTOMER, QUESTION), office.post(AGENT, ANSWER)
    office.wait(6 * 3600)
    office.post(CUSTOMER, "Do you ship abroad?"), office.post(COLLEAGUE, "Is there an app?"), office.post(AGENT, "Yes.")
    office.wait(WAIT)
    assert graded(office) == [(QUESTION, ANSWER)]
    assert not_graded(office) == ["no question found", "unclear which question"]
    assert slack.posts() == []


def test_after_downtime_sampling_catches_up_outside_threads(office, slack):
    configure(office, share=100, agents=[AGENT])
    office.stop()
    slack.say(CUSTOMER, QUESTION), slack.say(AGENT, ANSWER)
    office.clock.advance(3600)
    office.start()
    assert wait_for(lambda: graded(office)) == [(QUESTION, ANSWER)]


def test_a_user_group_stands_for_the_agents(office, slack):
    slack.groups["SHELP"] = [AGENT]
    assert "group" in configure(office, group="@nobody")["errors"]
    configure(office, share=100, group="@help")
    root = office.post(CUSTOMER, QUESTION)
    office.post(COLLEAGUE, "Same here.", root), office.post(AGENT, ANSWER, root)
    office.wait(WAIT)
    assert graded(office) == [(QUESTION, ANSWER)]


def test_without_its_scope_a_user_group_is_refused_counted_and_no_bar_to_a_click(office, slack):
    slack.groups["SHELP"] = [AGENT]
    configure(office, share=100, group="@help")
    slack.scopes.remove("usergroups:read")
    assert "usergroups:read" in configure(office, group="@other")["errors"]["group"]
    reply = office.post(AGENT, ANSWER, office.post(CUSTOMER, QUESTION))
    office.wait(WAIT)
    assert not_graded(office) == ["agents' user group unreadable"]
    office.grade(reply)
    assert "usergroups:read" in shown(slack.posts()[0])


@pytest.mark.parametrize(
    ("first", "edited", "agrees"), [("help@a.test", "sales@a.test", False), ("sales@a.test", "help@a.test", True)]
)
def test_an_edited_address_is_still_compared_with_the_forms_context(office, slack, first, edited, agrees):
    reply = office.thread(answer=f"Write to {first}.")[1]
    form = office.answer_to(lambda: office.shortcut(LEAD, reply, callback="grade_with_context"))
    office.submit(LEAD, form, context="Write to help@a.test.")
    office.settle()
    before_the_edit = office.judged()
    slack.messages[SUPPORT][reply]["text"] = f"Write to {edited}."
    office.grade(reply)
    assert [seen["reply"] == seen["context"] for seen in before_the_edit + office.judged()] == [not agrees, agrees]


@pytest.mark.parametrize("now_apart", [False, True])
def test_a_click_on_a_reply_in_a_released_database_updates_its_card_and_counts_once(idle_office, slack, now_apart):
    """The first release joined an agent's messages however far apart, and keyed the reply by the first."""
    office = idle_office
    with closing(sqlite3.connect(office.db)) as db:
        db.executescript((Path(__file__).parents[1] / "store/released/m005_quality_loop.sql").read_text("utf-8"))
    [old] = office.sql(
        "SELECT r.thread_ts, r.ts, d.ts AS card FROM replies r JOIN deliveries d ON reply_id = r.id WHERE r.id = 2"
    )
    slack.say(CUSTOMER, "怎么退款？", ts=old["thread_ts"])
    clicked = slack.say(AGENT, "请在订单页面申请退款。", old["thread_ts"], ts=old["ts"])
    slack.say(BOT, "The old card", old["thread_ts"], ts=old["card"], bot_id="BBOT")
    if now_apart:
        clicked = slack.say(AGENT, "三天到账。", old["thread_ts"], ts=f"{float(old['ts']) + 7200:.6f}")
        office.sql("UPDATE grades SET message_count = 2 WHERE id = 2")
        office.sql("INSERT INTO judgement_sources VALUES (?, ?, 2, ?)", SUPPORT, clicked, AGENT)
    office.start(GRADER_EMBEDDINGS="false").grade(clicked)
    [card] = slack.posts()
    assert card["ts"] == old["card"]
    assert "怎么退款？" in shown(card)
    assert elements(card["blocks"], "button")
    assert len(office.sql("SELECT * FROM reply_grades")) == 2
