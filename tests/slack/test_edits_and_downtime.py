"""Words that are edited out or deleted go everywhere, and nothing is missed while the bot is down."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.store import channels
from tests.fakes.block_kit import elements, shown
from tests.fakes.history import utc
from tests.fakes.model import SCORES, verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, LEAD, SUPPORT
from tests.fakes.web import wait_for

SECRET = "I am on ZEBRA medication. How do I claim leave for my hearing?"
TUESDAY = utc(2026, 12, 15, 10)


def places_with(word, office):
    posts = [post for where in (SUPPORT, "CDIGEST", LEAD) for post in office.slack.posts(where)]
    places = {"database": word.encode() in office.stored_bytes(), "Slack": any(word in shown(post) for post in posts)}
    return [place for place, has_it in places.items() if has_it]


def test_words_edited_out_leave_and_the_score_stays(office):
    root, reply = office.thread(SECRET)
    office.grade(reply)
    assert places_with("ZEBRA", office) == ["database", "Slack"]
    office.edit(root, text="How do I claim leave for my hearing?")
    office.settle()
    assert places_with("ZEBRA", office) == []
    assert office.sql("SELECT overall_score FROM reply_grades") == [{"overall_score": 7.6}]


def test_a_deleted_files_text_leaves(office, slack):
    log = slack.upload("payroll.txt", b"Ann Lee, salary 91,000, OKAPI", "text/plain", id="F1")
    root = slack.say(CUSTOMER, "Why is my payslip wrong?", files=[log])
    office.grade(slack.say(AGENT, ANSWER, root))
    assert "database" in places_with("OKAPI", office)
    office.edit(root, files=[{"id": "F1", "mode": "tombstone"}], edited=None)
    office.settle()
    assert places_with("OKAPI", office) == []


@pytest.mark.parametrize(
    "change",
    [
        {"text": f"{SECRET} It is on Monday."},
        {"text": SECRET.upper()},
        {"attachments": [{"from_url": "https://a.test"}]},
    ],
)
def test_an_edit_that_takes_no_word_out_keeps_the_feedback(office, change):
    root, reply = office.thread(SECRET)
    office.grade(reply)
    office.edit(root, **change)
    office.clock.advance(600)
    office.start().settle()
    wait_for(lambda: not office.sql("SELECT 1 FROM messages WHERE checked_at < ?", office.bot.started_at))
    assert places_with("ZEBRA", office) == ["database", "Slack"]


def test_an_edit_while_the_judge_works_is_graded_as_edited(office, slack, model):
    root, reply = office.thread(SECRET)
    model.gate.clear()
    office.shortcut(LEAD, reply)
    wait_for(lambda: model.requests)
    office.edit(root, text=QUESTION)
    wait_for(lambda: office.sql("SELECT 1 FROM messages WHERE cut != ''"))
    model.gate.set()
    office.settle()
    assert ([seen["question"] for seen in office.judged()], len(slack.posts())) == ([QUESTION], 1)
    assert places_with("ZEBRA", office) == []


def test_words_that_are_put_back_can_be_graded_again(office):
    root, reply = office.thread(SECRET)
    office.grade(reply)
    office.edit(root, text=QUESTION), office.settle(), office.edit(root, text=SECRET)
    office.grade(reply)
    assert [seen["question"] for seen in office.judged()] == [SECRET]


@pytest.mark.parametrize("change", ["deleted question", "deleted reply", "edited"])
def test_what_is_removed_while_the_bot_is_down_leaves_the_card_and_the_lessons(office, slack, model, change):
    root, reply = office.thread(SECRET)
    office.grade(reply)
    office.submit(
        LEAD, office.form(LEAD, slack.posts()[0], "Review"), outcome="changed", accuracy=2, note="No.", teach=["teach"]
    )
    office.settle(), office.stop()
    if change == "deleted reply":
        del slack.messages[SUPPORT][reply]
    else:
        slack.messages[SUPPORT][root] |= {"text": QUESTION} | ({} if change == "edited" else {"subtype": "tombstone"})
    office.clock.advance(600)
    office.start()
    wait_for(lambda: not places_with("ZEBRA", office))
    office.grade(office.thread("How do I claim leave?")[1])
    assert "ZEBRA" not in model.prompt + shown(office.ask(LEAD, "lessons"))


def test_a_channel_that_the_bot_has_left_loses_no_text(office, slack):
    office.grade(office.thread(SECRET)[1])
    slack.channels[SUPPORT]["members"].remove(BOT)
    office.clock.advance(600)
    office.start()
    wait_for(lambda: not office.sql("SELECT 1 FROM messages WHERE checked_at < ?", office.bot.started_at))
    assert len(office.judged()) == 1


@pytest.mark.parametrize("how", ["deleted", "edited", "erased"])
def test_a_posted_digest_loses_the_question_that_it_quoted(idle_office, slack, grader, how):
    slack.add_channel("CDIGEST")
    idle_office.clock.set(TUESDAY)
    office = idle_office.start(GRADER_DIGEST_CHANNEL="CDIGEST", GRADER_EMBEDDINGS="false")
    root, reply = office.thread("How do I claim leave for my ZEBRA hearing?")
    office.grade(reply), office.grade(office.thread("How do I claim leave for my hearing?", customer=COLLEAGUE)[1])
    office.clock.set(TUESDAY + timedelta(6))
    wait_for(lambda: any("ZEBRA" in shown(post) for post in slack.posts("CDIGEST")))
    if how == "erased":
        grader("person", "erase", CUSTOMER, "--yes")
        office.clock.set(max(datetime.now(UTC), TUESDAY + timedelta(6)) + timedelta(minutes=1))
    else:
        office.delete(root) if how == "deleted" else office.edit(root, text="Never mind.")
    wait_for(lambda: not places_with("ZEBRA", office))
    assert "from 2 replies" in shown(slack.posts("CDIGEST")[0])


def test_deleting_a_replys_first_message_leaves_what_is_owed(office, model):
    model.script.append(verdict(SCORES | {"accuracy": 1}))
    root, greeting = office.thread(answer="Hello!")
    office.grade(office.slack.say(AGENT, "It takes 90 days.", root))
    office.delete(greeting)
    office.settle()
    assert "Not yet corrected" in shown(office.ask(LEAD, "followups"))


@pytest.mark.parametrize("in_thread", [True, False])
def test_erasing_an_agent_keeps_what_their_customer_is_owed_and_points_to_the_question(
    office, slack, model, grader, in_thread
):
    model.script.append(verdict(kind="holding"))
    root = slack.say(CUSTOMER, QUESTION)
    promise = slack.say(AGENT, "Let me check.", root if in_thread else None)
    office.grade(promise)
    grader("person", "erase", AGENT, "--yes")
    listed = shown(office.ask(LEAD, "followups"))
    assert "A promise to come back" in listed
    assert (root.replace(".", "") in listed, promise.replace(".", "") in listed) == (True, False)
    assert AGENT.encode() not in office.stored_bytes()
    office.grade(slack.say(COLLEAGUE, ANSWER, root))
    assert "no open follow-ups" in shown(office.ask(LEAD, "followups"))


@pytest.mark.parametrize("newer_messages", [0, 25])
def test_a_reply_in_an_old_thread_during_downtime_is_found(office, slack, model, newer_messages):
    office.submit(LEAD, office.ask(LEAD, "settings"), share=100, agents=[AGENT])
    model.script.append(verdict(kind="holding"))
    root = office.post(CUSTOMER, QUESTION)
    office.post(AGENT, "Let me check.", root)
    office.wait(301)
    office.clock.advance(3600)
    for _ in range(newer_messages):
        slack.say(BOT, "Old news.")
    office.clock.advance(40 * 86_400)
    office.start()
    wait_for(
        lambda: office.sql("SELECT 1 FROM state WHERE name GLOB 'scanned*' AND value + 0 >= ?", office.bot.started_at)
    )
    office.wait(301), office.stop()
    slack.page_size = 10
    slack.say(AGENT, ANSWER, root)
    office.clock.advance(600)
    office.start()
    wait_for(
        lambda: office.sql("SELECT 1 FROM state WHERE name GLOB 'scanned*' AND value + 0 >= ?", office.bot.started_at)
    )
    office.wait(301)
    assert office.judged()[-1]["reply"] == ANSWER
    assert office.sql("SELECT kind FROM follow_ups WHERE closed_as IS NULL") == []


def test_a_sampled_reply_waits_behind_no_scan_and_a_channel_has_one_waiting(office, slack):
    office.submit(LEAD, office.ask(LEAD, "settings"), share=100, agents=[AGENT])
    for number in range(60):
        channel = slack.add_channel(f"C{number:04}")
        channels.save(office.bot.store, channel, 0, sample_percent=10, readings=False, agents=[AGENT])
        office.post(CUSTOMER, QUESTION, channel=channel)
    office.post(AGENT, ANSWER, slack.say(CUSTOMER, QUESTION))
    office.clock.advance(301)
    wait_for(lambda: office.sql("SELECT 1 FROM reply_grades"))
    office.post(CUSTOMER, "Hello?", channel=channel)
    assert len(office.sql("SELECT 1 FROM jobs WHERE state = 'queued' AND payload LIKE ?", f"%{channel}%")) == 1


also_lists_the_bots = pytest.mark.xfail(strict=True, reason="The warning of unwatched channels lists the bot's too.")


@pytest.mark.parametrize("lists", [pytest.param(1, marks=also_lists_the_bots), 2])
@pytest.mark.parametrize("count", [3, 60])
def test_the_home_tab_makes_the_same_few_calls_however_many_channels(office, slack, count, lists):
    kinds = [{}, {"is_private": True, "members": [LEAD, BOT]}, {"is_private": True, "members": [AGENT, BOT]}]
    for number in range(count):
        channel = slack.add_channel(f"C{number:04}", **{"members": [BOT]} | kinds[number % 3])
        sql = "INSERT INTO follow_ups (kind, source, conversation, message, at, opened_at) VALUES (?, ?, ?3, ?3, 1, 1)"
        office.sql(sql, "unanswered", channel, "1.000000")
    mark = len(slack.calls)
    office.event(type="app_home_opened", user=LEAD, tab="home")
    home = wait_for(lambda: slack.homes.get(LEAD))
    assert f"Follow-ups: {count // 3 * 2} open" in shown(home)
    assert f"{count // 3} more in channels that you cannot read" in shown(home)
    assert elements(home["blocks"], "button")
    calls = office.calls(mark)
    assert (calls["users.conversations"], calls["conversations.list"], calls["conversations.members"]) == (lists, 1, 0)


@pytest.mark.parametrize("text", ["Help :pray:", "Help 🙂", "See <https://a.test/faq>", "在吗～"])
def test_a_sentence_added_after_an_emoji_or_link_is_no_cut(office, text):
    root, reply = office.thread(text)
    office.grade(reply)
    office.edit(root, text=f"{text} Anything else?")
    office.settle()
    assert len(office.judged()) == 1


def test_a_checksum_cannot_give_a_masked_pin_away(office):
    for pin in ("4821", "9035"):
        office.grade(office.thread(f"My PIN is {pin}")[1])
    assert len(office.sql("SELECT DISTINCT checksums FROM messages WHERE role = 'customer'")) == 1


def teach_from(office, reply, **more):
    office.grade(reply)
    form = office.form(LEAD, office.slack.posts()[-1], "Review")
    office.submit(LEAD, form, **{"outcome": "changed", "accuracy": 2, "note": "No.", "teach": ["teach"]} | more)
    office.settle()


def test_feedback_that_repeats_a_lesson_goes_with_its_message_and_other_feedback_stays(office, model):
    root, reply = office.thread("Can I claim leave for Zorblax therapy?")
    teach_from(office, reply)
    echo = verdict()
    echo["criteria"]["accuracy"]["feedback"] = "As with the Zorblax therapy, this is too vague."
    model.script.append(echo)
    office.grade(office.thread("Can I claim leave?")[1]), office.grade(office.thread("Is leave paid?")[1])
    office.delete(root)
    office.settle()
    assert places_with("Zorblax", office) == []
    assert [seen["question"] for seen in office.judged()] == ["Is leave paid?"]


@pytest.mark.parametrize("who", [CUSTOMER, LEAD])
def test_a_reviewers_note_leaves_the_card_and_the_agents_dm(office, slack, grader, who):
    teach_from(office, office.thread()[1], note="They said ZEBRA.", show_note=["show"])
    assert "ZEBRA" in shown(slack.posts(AGENT)[0])
    grader("person", "erase", who, "--yes")
    wait_for(
        lambda: not any("ZEBRA" in shown(post) or who in shown(post) for post in slack.posts() + slack.posts(AGENT))
    )


def test_an_erased_agents_cards_are_blanked(office, slack, grader):
    office.grade(office.thread(SECRET)[1])
    grader("person", "erase", AGENT, "--yes")
    wait_for(lambda: shown(slack.posts()[0]).strip() == "Removed.")


def test_a_channel_that_was_shared_under_a_new_id_during_downtime_loses_its_cards_and_keeps_its_grades(office, slack):
    office.grade(office.thread()[1]), office.stop()
    slack.channels["CNEW"] = slack.channels.pop(SUPPORT) | {"id": "CNEW", "is_ext_shared": True}
    slack.messages["CNEW"] = slack.messages.pop(SUPPORT)
    office.start()
    wait_for(lambda: slack.posts("CNEW") == [])
    assert office.sql("SELECT channel FROM reply_grades") == [{"channel": "CNEW"}]


def test_a_channel_is_read_again_when_the_bot_is_invited_back(office, slack):
    root, reply = office.thread(SECRET)
    office.grade(reply)
    slack.messages[SUPPORT][root]["text"] = QUESTION
    office.event(type="member_joined_channel", channel=SUPPORT, user=BOT)
    office.clock.advance(61)
    wait_for(lambda: not places_with("ZEBRA", office))
