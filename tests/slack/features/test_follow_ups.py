import pytest

from bot.core.identifiers import falls_in_sample
from tests.fakes.block_kit import shown
from tests.fakes.history import utc
from tests.fakes.model import SCORES, verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER, SUPPORT
from tests.fakes.web import wait_for

CRITICAL, HOLDING = verdict(SCORES | {"accuracy": 1}), verdict(kind="holding")


def set_up(office, **more):
    return office.submit(LEAD, office.ask(LEAD, "settings"), **{"hours": "24/7", "readings": "off"} | more)


def owed(office):
    return [row["kind"] for row in office.sql("SELECT kind FROM follow_ups WHERE closed_as IS NULL")]


def graded(office, judged=CRITICAL, channel=SUPPORT, by=LEAD):
    office.model.script.append(judged)
    root, reply = office.thread(channel=channel)
    office.grade(reply, channel, by)
    return root, reply


def reminders(office, user):
    return [post for post in office.slack.posts(user) if post["text"].startswith("Reminder")]


def wait_for_reminders(office, seconds):
    office.clock.advance(seconds)
    wait_for(lambda: not office.sql("SELECT 1 FROM follow_ups WHERE NOT reminded AND closed_as IS NULL"))
    office.settle()


@pytest.mark.parametrize("team_only", ["false", "true"])
@pytest.mark.parametrize(
    ("label", "user"), [("Done", AGENT), ("Not needed", LEAD), ("Done", LEAD), ("Not needed", AGENT)]
)
def test_only_the_agent_or_a_reviewer_closes_one_and_only_once(idle_office, label, user, team_only):
    office = idle_office.start(GRADER_TEAM_ONLY=team_only)
    graded(office)
    listing = office.ask(LEAD, "followups")
    for other, why in [(COLLEAGUE, "Only the agent"), (GUEST, "only for the staff"), (OUTSIDER, "only for the staff")]:
        assert why in shown(office.form(other, listing, label))
    assert owed(office) == ["critical"]
    assert "is closed" in shown(office.form(user, listing, label))
    assert "already closed" in shown(office.form(user, listing, label))
    assert "no longer on the list" in shown(office.answer_to(lambda: office.press(user, "follow_up_done", "9" * 30)))
    assert owed(office) == []
    assert (AGENT in shown(listing)) == (team_only == "false")


def test_each_person_sees_their_own_and_only_where_they_can_read(office, slack):
    graded(office, channel=slack.add_channel("CSECRET", [CUSTOMER, AGENT, BOT], is_private=True), by=AGENT)
    assert "no open follow-ups" in shown(office.ask(COLLEAGUE, "follow-ups"))
    to_lead, to_agent = shown(office.ask(LEAD, "followups")), office.ask(AGENT, "followups")
    assert "1 more in channels that you cannot read" in to_lead
    assert "CSECRET" not in to_lead
    assert "cannot read" in shown(office.form(LEAD, to_agent, "Done"))


def test_a_ruling_closes_and_reopens_a_critical_one(office, slack):
    graded(office)
    for accuracy, expected in [(9, []), (2, ["critical"])]:
        form = office.form(LEAD, slack.posts()[0], "Review")
        office.submit(LEAD, form, outcome="changed", accuracy=accuracy, note="So.")
        office.settle()
        assert owed(office) == expected


def test_a_later_reply_that_is_wrong_too_corrects_nothing(office, model):
    root, _ = graded(office)
    for judged, expected in [(CRITICAL, ["critical"] * 2), (HOLDING, ["critical"] * 2 + ["promise"]), (verdict(), [])]:
        model.script.append(judged)
        office.post(CUSTOMER, f"Are you sure? {len(expected)}", root)
        office.grade(office.post(AGENT, f"Answer {len(expected)}.", root))
        assert sorted(owed(office)) == expected


def test_a_promise_is_kept_by_any_later_reply_but_not_by_the_customer_asking_again(office):
    root, _ = graded(office, HOLDING)
    office.post(CUSTOMER, "Any news?", root)
    office.wait(3600)
    assert owed(office) == ["promise"]
    office.post(AGENT, ANSWER, root)
    office.settle()
    assert owed(office) == []


def test_nothing_is_owed_for_what_is_deleted(office):
    set_up(office, share=1)
    question = office.post(CUSTOMER, QUESTION)
    office.wait(301)
    _, reply = graded(office)
    assert sorted(owed(office)) == ["critical", "unanswered"]
    office.delete(question), office.delete(reply)
    office.settle()
    assert owed(office) == []


taken_for_thanks = pytest.mark.xfail(strict=True, reason="The rules take a new question this soon for thanks.")


@pytest.mark.parametrize("pause", [pytest.param(1000, marks=taken_for_thanks), 5 * 3600])
def test_a_question_is_unanswered_until_an_agent_writes_in_its_thread_or_below_it(office, pause):
    set_up(office, share=1, agents=[AGENT])
    office.post(AGENT, "We are closed on Friday.")
    root = office.post(CUSTOMER, QUESTION)
    office.post(CUSTOMER, "Prod is down, too."), office.post(COLLEAGUE, "Same here.", root)
    office.wait(301)
    assert owed(office) == ["unanswered"]
    assert "No reply yet" in shown(office.ask(AGENT, "followups"))
    office.post(AGENT, ANSWER, root)
    office.wait(pause)
    office.post(CUSTOMER, "And swaps?")
    office.wait(301)
    assert owed(office) == ["unanswered"]
    office.post(AGENT, "They are free.")
    office.wait(301)
    assert owed(office) == []


def test_a_word_to_a_colleague_is_no_reply_and_a_plain_one_costs_no_read_of_the_thread(office, slack):
    set_up(office, share=1, agents=[AGENT, COLLEAGUE])
    passed_on, answered = office.post(CUSTOMER, "Prod is down"), office.post(GUEST, QUESTION)
    office.wait(600)
    for root, text in [(passed_on, f"<@{COLLEAGUE}> can you look?"), (answered, ANSWER)]:
        moments = (f"{int(office.clock())}.{micro:06}" for micro in range(len(text), 999))
        office.post(AGENT, text, root, ts=next(ts for ts in moments if not falls_in_sample(f"{SUPPORT}:{ts}", 1)))
    office.wait(301)
    assert office.sql("SELECT message AS ts FROM follow_ups") == [{"ts": passed_on}]
    assert office.sql("SELECT waited FROM messages WHERE message = ?", answered) == [
        {"waited": pytest.approx(600, abs=10)}
    ]
    assert {asked["ts"] for method, asked in slack.calls if method == "conversations.replies"} == {passed_on}


def test_a_question_from_while_the_bot_was_down_is_found(office, slack):
    set_up(office, share=1)
    office.stop()
    slack.say(CUSTOMER, "Prod is down")
    office.clock.advance(1000)
    office.thread()
    office.clock.advance(3600)
    office.start()
    wait_for(lambda: len(office.sql("SELECT 1 FROM messages WHERE waited IS NOT NULL")) == 1)
    assert owed(office) == ["unanswered"]


def test_a_reminder_waits_for_working_hours_and_comes_once_across_restarts(idle_office, slack):
    idle_office.clock.set(utc(2026, 11, 6, 16))
    office = idle_office.start()
    set_up(office, hours="Mon-Fri 9-17", remind_after="0,5")
    graded(office)
    office.clock.set(utc(2026, 11, 7, 12))
    office.start().settle()
    assert reminders(office, AGENT) == []
    wait_for_reminders(office, 2 * 86_400)
    office.start().wait(3600)
    assert len(reminders(office, AGENT)) == 1 == len(slack.posts())
    assert ANSWER not in shown(reminders(office, AGENT)[0])
    assert reminders(office, LEAD) == []


def test_nobody_is_reminded_of_a_promise_kept_unheard_or_of_one_long_ago(office, slack):
    graded(office, HOLDING)
    office.clock.advance(30 * 86_400)
    root, _ = graded(office, HOLDING)
    set_up(office, remind_after=2)
    office.clock.advance(3600)
    slack.say(AGENT, "Here it is.", root)
    wait_for_reminders(office, 7200)
    assert (reminders(office, AGENT), owed(office)) == ([], ["promise"])


@pytest.mark.parametrize(("field", "value"), [("hours", "whenever"), ("remind_after", "0"), ("remind_after", "soon")])
def test_a_setting_that_is_unclear_changes_nothing(office, field, value):
    assert list(set_up(office, **{field: value})["errors"]) == [field]
    assert office.sql("SELECT * FROM channels") == []


def play(office, *steps):
    """Each step is the minutes to wait, who writes, what, and perhaps under which earlier step. Returns their times."""
    office.slack.limits.times, posted = 100, []
    for minutes, user, text, *under in steps:
        office.wait(60 * minutes)
        posted.append(office.post(user, text, posted[under[0]] if under else None))
    office.wait(301)
    return posted


ASKS, DOWN = (0, OUTSIDER, QUESTION), "Prod is down"
taken_for_news = pytest.mark.xfail(strict=True, reason="The rules cannot tell a late answer from an announcement.")


@pytest.mark.parametrize(
    ("steps", "unanswered"),
    [
        ([ASKS, (30, OUTSIDER, DOWN), (30, AGENT, ANSWER, 0)], [1]),
        ([ASKS, (10, AGENT, ANSWER), (2, OUTSIDER, "Thanks!"), (90, OUTSIDER, DOWN)], [3]),
        ([ASKS, (60, OUTSIDER, "Anyone?")], [0]),
        ([ASKS, (7 * 60, AGENT, ANSWER)], []),
        pytest.param([ASKS, (3 * 1440, AGENT, ANSWER)], [], marks=taken_for_news),
        ([ASKS, (3 * 1440, AGENT, "This week's poll is live.")], [0]),
        ([ASKS, (10, AGENT, ANSWER, 0), (150, OUTSIDER, "That worked, thanks!")], []),
        ([ASKS, (10, AGENT, f"CC: <@{COLLEAGUE}>", 0)], [0]),
        ([ASKS, (10, GUEST, DOWN), (3 * 1440, AGENT, f"<@{OUTSIDER}> {ANSWER}")], [1]),
        ([ASKS, (10, AGENT, f"{ANSWER} cc <@{COLLEAGUE}>", 0)], []),
        ([(0, OUTSIDER, "Hi team"), (3, OUTSIDER, QUESTION), (10, AGENT, ANSWER, 1)], []),
        ([(0, COLLEAGUE, "The slides are attached.")], []),
    ],
    ids=range(12),
)
def test_which_messages_of_a_shared_channel_still_wait(office, slack, steps, unanswered):
    slack.channels[SUPPORT]["is_ext_shared"] = True
    set_up(office, share=1, agents=[AGENT])
    posted = play(office, *steps)
    rows = office.sql("SELECT message AS ts FROM follow_ups WHERE kind = 'unanswered'")
    assert [row["ts"] for row in rows] == [posted[at] for at in unanswered]


def test_a_customers_next_message_takes_the_place_of_one_that_is_deleted_or_closed(office):
    set_up(office, share=1, agents=[AGENT])
    first, second = play(office, (0, OUTSIDER, "Hi tema"), (1, OUTSIDER, "Hi team"))
    office.delete(first)
    office.settle()
    assert office.sql("SELECT message AS ts FROM follow_ups") == [{"ts": second}]
    office.form(LEAD, office.ask(LEAD, "followups"), "Not needed")
    [third] = play(office, (60, OUTSIDER, DOWN))
    assert office.sql("SELECT message AS ts FROM follow_ups WHERE closed_as IS NULL") == [{"ts": third}]
    office.erase(OUTSIDER).wait()
    assert office.sql("SELECT 1 FROM follow_ups UNION SELECT 1 FROM messages WHERE is_question") == []


@pytest.mark.parametrize(("minutes", "under"), [(180, None), (1600, None), (180, 0), (180, 1)])
def test_a_promise_outside_threads_is_kept_wherever_the_answer_comes(office, model, minutes, under):
    model.script.append(HOLDING)
    posted = play(office, ASKS, (5, AGENT, "Let me ask."))
    office.grade(posted[1])
    assert owed(office) == ["promise"]
    office.wait(60 * minutes)
    office.post(AGENT, f"<@{OUTSIDER}> {ANSWER}", None if under is None else posted[under])
    office.wait(301)
    assert owed(office) == []


def test_the_rest_of_a_promise_does_not_keep_it(office):
    root, _ = graded(office, HOLDING)
    office.post(AGENT, "I will write tomorrow.", root)
    office.settle()
    assert owed(office) == ["promise"]


def test_a_right_fact_from_the_same_source_corrects_nothing(office, model):
    set_up(office, context="Refunds take 5 days. They go to the same card.")
    root = office.post(CUSTOMER, QUESTION)
    for reply, source, status, expected in [
        ("It takes 30 days.", "Refunds take 5 days.", "contradicted", ["critical"]),
        ("To the same card.", "They go to the same card.", "supported", ["critical"]),
        ("Sorry, 5 days.", "Refunds take 5 days.", "supported", []),
    ]:
        judged = CRITICAL if status == "contradicted" else verdict()
        model.script.append(judged | {"claims": [{"quote": reply, "source_quote": source, "status": status}]})
        office.post(CUSTOMER, "And?", root)
        office.grade(office.post(AGENT, reply, root))
        assert owed(office) == expected


def test_the_wait_starts_with_the_grade_and_reviewers_stand_in_for_an_agent_who_left(office, slack, model):
    set_up(office, remind_after=4)
    _, reply = office.thread()
    office.clock.advance(9 * 86_400)
    model.script.append(CRITICAL)
    office.grade(reply)
    slack.users[AGENT]["deleted"] = True
    office.start(GRADER_TEAM_ONLY="true")
    assert AGENT not in shown(office.ask(LEAD, "followups"))
    assert reminders(office, LEAD) == []
    wait_for_reminders(office, 4 * 3600)
    assert (len(reminders(office, LEAD)), reminders(office, AGENT)) == (1, [])


def test_items_close_in_a_channel_that_the_bot_has_left(office, slack):
    graded(office, channel=slack.add_channel("CSECRET", is_private=True))
    slack.channels["CSECRET"]["members"].remove(BOT)
    office.clock.advance(8 * 86_400)
    office.start()
    assert wait_for(lambda: owed(office) == [])


@pytest.mark.parametrize("says_it_changed", [False, True])
def test_a_reply_that_says_its_fact_is_new_owes_a_correction_only_once_upheld(office, slack, says_it_changed):
    set_up(office, context="Refunds take 9 days.")
    claim = {"quote": "5 business days", "source_quote": "9 days", "status": "contradicted"}
    graded(office, CRITICAL | {"claims": [claim | {"is_news": says_it_changed}]})
    assert owed(office) == ([] if says_it_changed else ["critical"])
    office.submit(LEAD, office.form(LEAD, slack.posts()[0], "Review"), outcome="upheld", note="It has not changed.")
    office.settle()
    assert owed(office) == ["critical"]
