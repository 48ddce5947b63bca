import pytest

from bot.core.identifiers import falls_in_sample
from bot.slack.watching.catching_up import catch_up
from bot.store import channels
from tests.fakes.office import ANSWER, QUESTION, link_to
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, LEAD, SUPPORT
from tests.fakes.web import Raw, wait_for


def too_soon(seconds):
    return Raw(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": seconds})


def sampling(store, percent, since):
    channels.save(store, SUPPORT, since, sample_percent=percent, readings=False)


def thread_reads(slack, channel=SUPPORT):
    return [to["ts"] for method, to in slack.calls if method == "conversations.replies" and to["channel"] == channel]


def test_posts_keep_to_one_a_second_once_slack_has_objected(office, slack, model):
    model.gate.clear()
    replies = [office.thread(answer=f"It takes {days} days.")[1] for days in range(6)]
    for reply in replies:
        office.shortcut(LEAD, reply)
    model.gate.set()
    office.settle()
    assert len(slack.posts()) == len(model.requests) == 6
    assert slack.limits.refused["chat.postMessage"] <= 2


@pytest.mark.parametrize("fault", [too_soon(2), Raw(500)])
def test_a_post_that_must_wait_costs_no_second_read_of_the_thread(office, slack, model, fault):
    slack.faults["chat.postMessage"].append(fault)
    office.type(LEAD, link_to(office.thread()[1], query="?thread_ts=" + next(iter(slack.messages[SUPPORT]))), "CELSE")
    office.settle()
    is_unclear = fault.status == 500
    assert len(slack.posts()) == len(model.requests) == 1
    assert len(thread_reads(slack)) == 1 + is_unclear


def test_one_channels_queue_holds_up_no_other_and_survives_a_restart(idle_office, slack, model):
    office, other = idle_office.start(GRADER_WORKERS="2"), slack.add_channel("COTHER")
    slack.intercept = lambda method, to: (
        too_soon(600) if (method, to.get("channel")) == ("chat.postMessage", SUPPORT) else None
    )
    for days in range(3):
        office.shortcut(LEAD, office.thread(answer=f"It takes {days} days.")[1])
    office.shortcut(LEAD, office.thread(channel=other)[1], other)
    wait_for(lambda: slack.posts(other) and len(office.sql("SELECT 1 FROM jobs WHERE waits_for NOT NULL")) == 3)
    office.stop()
    slack.intercept, reads = lambda *_: None, len(thread_reads(slack))
    office.start().settle()
    assert (len(slack.posts()), len(model.requests), len(thread_reads(slack))) == (3, 4, reads)


def test_everyone_who_waits_hears_so_once(office, slack, model):
    model.gate.clear()
    for user in (LEAD, LEAD, COLLEAGUE):
        office.shortcut(user, office.thread()[1])
    office.clock.advance(16)
    wait_for(lambda: len(slack.responses) == 2)
    assert "2 of your requests" in office.told(LEAD)
    assert "Your request is still waiting" in office.told(COLLEAGUE)
    model.gate.set()
    office.settle()
    assert len(slack.responses) == 2
    assert all(answer["thread_ts"] for answer in slack.responses)


def test_a_slow_private_answer_is_announced_too(office, slack, model, monkeypatch):
    monkeypatch.setattr("bot.jobs.errands.SLOW_SECONDS", 1)
    form = office.ask(AGENT, "check")
    model.gate.clear()
    office.submit(AGENT, form, question=QUESTION, reply=ANSWER)
    wait_for(lambda: "still working" in office.told(AGENT))
    model.gate.set()
    wait_for(lambda: "7.6" in office.told(AGENT))


def test_background_work_leaves_room_for_a_click(idle_office, slack, store):
    sampling(store, 100, idle_office.clock())
    for number in range(60):
        idle_office.thread(answer=f"It takes {number} days.")
    office, other = idle_office.start(GRADER_SAMPLE_WAIT="0"), slack.add_channel("COTHER")
    wait_for(lambda: len(thread_reads(slack)) >= 30)
    office.shortcut(LEAD, office.thread(channel=other)[1], other)
    wait_for(lambda: slack.posts(other))
    assert len(thread_reads(slack)) < 50
    assert not slack.limits.refused


@pytest.mark.parametrize("heard", [True, False])
def test_only_drawn_threads_are_read(idle_office, slack, store, heard):
    office = idle_office
    sampling(store, 10, office.clock())
    say = office.start().post if heard else slack.say
    threads = [(root := say(CUSTOMER, QUESTION), say(AGENT, f"It takes {days} days.", root)) for days in range(100)]
    office.clock.advance(301)
    catch_up((office if heard else office.start()).bot)
    office.wait(301)
    drawn = {root: reply for root, reply in threads if falls_in_sample(f"{SUPPORT}:{reply}", 10)}
    assert sorted(thread_reads(slack)) == sorted(drawn)
    assert {row["ts"] for row in office.sql("SELECT message AS ts FROM replies")} == set(drawn.values())


def test_the_next_part_of_a_drawn_reply_is_graded_with_it_though_not_drawn_itself(idle_office, slack, store):
    sampling(store, 30, idle_office.clock())
    office, start = idle_office.start(), int(idle_office.clock()) + 1
    root = office.post(CUSTOMER, QUESTION)
    for text, seconds, drawn in (("Five days.", start, True), ("Same card.", start + 400, False)):
        moments = (f"{seconds}.{micro:06}" for micro in range(999))
        office.post(AGENT, text, root, ts=next(ts for ts in moments if falls_in_sample(f"{SUPPORT}:{ts}", 30) == drawn))
        office.wait(400)
    assert [seen["reply"] for seen in office.judged()] == ["Five days.", "Five days.\nSame card."]


@pytest.mark.parametrize(("hours", "pages"), [(1, 1), (9, 5)])
def test_catching_up_reads_further_back_the_longer_the_gap(idle_office, slack, store, hours, pages):
    office, slack.page_size = idle_office, 10
    for age in range(100):
        slack.say(BOT, "Old news.", ts=f"{office.clock() - 4000 - age * 3600:.6f}")
    sampling(store, 100, office.clock())
    office.clock.advance(hours * 3600)
    office.start()
    wait_for(lambda: office.sql("SELECT 1 FROM state WHERE name GLOB 'scanned*'"))
    assert office.calls()["conversations.history"] == pages
