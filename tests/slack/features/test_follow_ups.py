import pytest

from bot.core.records import is_drawn
from tests.fakes.block_kit import shown
from tests.fakes.history import utc
from tests.fakes.model import SCORES, verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER, SUPPORT
from tests.fakes.web import wait_for

CRITICAL, HOLDING = verdict(SCORES | {"accuracy": 1}), verdict(kind="holding")


def set_up(office, **more):
    return office.submit(LEAD, office.ask(LEAD, "settings"), **{"hours": "24/7"} | more)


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
    assert "1 more in channels that you cannot read" in to_lead and "CSECRET" not in to_lead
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


def test_a_question_is_unanswered_until_an_agent_writes_in_its_thread_or_below_it(office):
    set_up(office, share=1, agents=[AGENT])
    office.post(AGENT, "We are closed on Friday.")
    root = office.post(CUSTOMER, QUESTION)
    office.post(CUSTOMER, "Prod is down, too."), office.post(COLLEAGUE, "Same here.", root)
    office.wait(301)
    assert owed(office) == ["unanswered"] and "No reply yet" in shown(office.ask(AGENT, "followups"))
    office.post(AGENT, ANSWER, root)
    office.wait(1000)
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
        office.post(AGENT, text, root, ts=next(ts for ts in moments if not is_drawn(f"{SUPPORT}:{ts}", 1)))
    office.wait(301)
    assert office.sql("SELECT ts FROM follow_ups") == [{"ts": passed_on}]
    assert office.sql("SELECT waited FROM questions WHERE ts = ?", answered) == [{"waited": pytest.approx(600, abs=10)}]
    assert {asked["ts"] for method, asked in slack.calls if method == "conversations.replies"} == {passed_on}


def test_a_question_from_while_the_bot_was_down_is_found(office, slack):
    set_up(office, share=1)
    office.stop()
    slack.say(CUSTOMER, "Prod is down")
    office.clock.advance(1000)
    office.thread()
    office.clock.advance(3600)
    office.start()
    wait_for(lambda: len(office.sql("SELECT 1 FROM questions WHERE waited IS NOT NULL")) == 1)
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
    assert ANSWER not in shown(reminders(office, AGENT)[0]) and reminders(office, LEAD) == []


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
