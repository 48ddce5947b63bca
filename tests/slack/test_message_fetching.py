import time

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.office import ANSWER, QUESTION, link_to
from tests.fakes.slack import AGENT, CUSTOMER, LEAD, READS, SUPPORT
from tests.fakes.web import Raw


def conversation(slack, rounds):
    root = slack.say(CUSTOMER, QUESTION)
    for number in range(rounds):
        slack.say(AGENT, f"Answer number {number} is this. " * 4, root)
        slack.say(CUSTOMER, f"And question {number}?", root)
    return root, slack.say(AGENT, ANSWER, root)


@pytest.mark.parametrize("page_size", [200, 2])
def test_every_link_form_and_the_shortcut_give_the_same_case(office, slack, page_size):
    slack.page_size = page_size
    root, reply = conversation(slack, 3)
    office.grade(reply)
    client_link = f"https://app.slack.com/client/T1/{SUPPORT}/thread/{SUPPORT}-{root}/{reply}"
    for link in (link_to(reply), f"<{link_to(reply, query=f'?thread_ts={root}&amp;cid=C')}|here>", client_link):
        office.type(LEAD, link)
        office.settle()
    [seen] = office.judged()
    assert seen["question"].split("\n") == [QUESTION, "And question 0?", "And question 1?", "And question 2?"]
    assert (len(seen["history"]), seen["history"][0]["text"]) == (6, QUESTION)
    assert len(slack.posts()) == 1
    assert office.told(LEAD).count("Already graded") == 3


def test_retry_after_is_honoured_and_a_partial_thread_never_graded(office, slack):
    slack.page_size = 15
    slack.faults["conversations.replies"].extend([None, Raw(429, {"ok": False}, {"Retry-After": 1}), *[Raw(500)] * 3])
    started = time.monotonic()
    office.shortcut(LEAD, conversation(slack, 20)[1])
    assert "Grade reply" in office.type(LEAD, "help")
    office.settle()
    assert time.monotonic() - started >= 1
    assert [len(seen["history"]) for seen in office.judged()] == [40]


def test_a_long_thread_is_trimmed_from_the_middle_and_the_card_says_so(office, slack, model):
    office.grade(conversation(slack, 300)[1])
    assert all(kept in model.prompt for kept in (QUESTION, "And question 299?", ANSWER))
    assert "number 100 " not in model.prompt
    assert "Long thread" in shown(slack.posts()[0])


def test_a_thread_past_the_limit_is_refused_on_its_first_page(office, slack, model):
    office.grade(conversation(slack, 1001)[1])
    assert "2,000 messages" in office.told(LEAD)
    assert not model.requests
    assert [method for method, _ in slack.calls].count("conversations.replies") == 1


def test_the_card_says_which_messages_were_graded_and_what_was_unread(office, slack):
    root = slack.say(CUSTOMER, QUESTION, files=[{"filetype": "png"}])
    first, second = slack.say(AGENT, "Five days.", root), slack.say(AGENT, "Same card only.", root)
    office.grade(second)
    card = shown(slack.posts()[0])
    assert "2 messages" in card
    assert link_to(first) in card
    assert "1 screenshot or file could not be read" in card


@pytest.mark.parametrize("by_link", [False, True])
def test_a_grade_takes_at_most_five_reads_however_many_members(office, slack, by_link):
    for number in range(50):
        slack.add_user(f"U{number}")
        slack.channels[SUPPORT]["members"].append(f"U{number}")
    slack.calls.clear()
    reply = office.thread()[1]
    office.type(LEAD, link_to(reply)) if by_link else office.shortcut(LEAD, reply)
    office.settle()
    assert slack.posts()
    assert sum(method.startswith(READS) for method, _ in slack.calls) <= 5
