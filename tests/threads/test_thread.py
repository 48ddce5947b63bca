import pytest

from bot.core.errors import NotGradedError
from bot.threads.messages import Identity
from bot.threads.selection import agents_replies
from bot.threads.thread import NoQuestionError, Thread

ME = Identity("T1", "https://test.slack.com/", "UBOT", "BBOT")


def thread_of(*lines):
    """A line is `USER: text`, or a message."""
    raw = [
        dict(zip(("user", "text"), line.split(": ", 1), strict=True)) if isinstance(line, str) else line
        for line in lines
    ]
    return Thread("C1", "1.000000", [{"ts": f"{n}.000000"} | message for n, message in enumerate(raw, 1)], ME)


def case_at(number, *lines):
    thread = thread_of(*lines)
    return thread.case(thread.reply_at(f"{number}.000000")).case


@pytest.mark.parametrize(
    ("lines", "question"),
    [
        (["C: Price?", "A: It is $5.", "C: And shipping?"], "And shipping?"),
        (["C: Hello", "C: Price?"], "Hello\nPrice?"),
        (["C: Price?", "A: Looking into it", "C: ok thanks"], "Price?\nok thanks"),
        (["C: 多少钱？", "A: 我看一下", "C: 急用"], "多少钱？\n急用"),
        (["C: It crashes.", "A: Which version are you on?", "C: 2.1"], "It crashes.\n2.1"),
        (["C: Price?", "B: <@S> is this the billing bug?"], "Price?"),
        (["C: Price?", {"bot_id": "B", "text": "Ticket #4 has been created."}, "C: Hm, when?"], "Price?\nHm, when?"),
        (["C: Price?", "B: I am passing this to billing.", "C: Any update?"], "Price?\nAny update?"),
        (
            [{"bot_id": "B", "text": "Request from <@C>: VPN?"}, "C: On a Mac."],
            "Request from @customer: VPN?\nOn a Mac.",
        ),
        (["C: Price? Shipping?", "B: It is $5."], "Price? Shipping?"),
    ],
)
def test_the_question_is_what_was_still_open(lines, question):
    case = case_at(len(lines) + 1, *lines, "A: The answer.", "C: That did not work.")
    assert (case.customer_query, case.reply) == (question, "The answer.")
    assert "did not work" not in case.model_dump_json()


@pytest.mark.parametrize("clicked", [2, 4, 5])
def test_consecutive_messages_are_one_reply_across_our_own_card(clicked):
    lines = ["C: Price?", "A: Hi!", "UBOT: 7.6 out of 10", "A: It is $5.", "A: Plus tax.", "B: And shipping."]
    case = case_at(clicked, *lines)
    assert (case.reply, case.history) == ("Hi!\nIt is $5.\nPlus tax.", [])


def test_a_help_desk_relays_both_sides_under_one_app():
    relay = {"subtype": "bot_message", "bot_id": "BDESK"}
    thread = thread_of(
        relay | {"username": "Customer", "attachments": [{"text": "Price?"}]},
        relay | {"username": "Agent", "text": "$5."},
    )
    reply = thread.reply_at("2.000000")
    assert thread.case(reply).case.customer_query == "Price?"
    assert (thread.record(reply).agent, thread.started_by_app) == (None, True)


def test_a_second_person_of_the_customers_company_is_the_customer():
    theirs = {"team": "TOTHER"}
    case = case_at(3, theirs | {"user": "C", "text": "Price?"}, theirs | {"user": "D", "text": "In euros?"}, "A: €5.")
    assert case.customer_query == "Price?\nIn euros?"


@pytest.mark.parametrize(
    ("number", "lines", "reason"),
    [
        (3, ["C: Price?", "A: $5.", "C: Thanks"], "customer's own"),
        (1, ["A: $5."], "not a reply in a thread"),
        (2, [{"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}, "A: $5."], "deleted"),
        (2, ["C: Price?", "A: <@S> is this the billing bug?"], "colleague"),
        (2, [{"user": "C", "files": [{"filetype": "png"}]}, "A: $5."], "only a file"),
    ],
)
def test_refusals_that_the_form_can_mend(number, lines, reason):
    with pytest.raises(NoQuestionError, match=reason):
        case_at(number, *lines)


def test_a_reply_that_is_only_a_file_is_not_graded():
    with pytest.raises(NotGradedError, match="only a file"):
        case_at(2, "C: Price?", {"user": "A", "subtype": "file_share", "files": [{"filetype": "pdf"}]})


@pytest.mark.parametrize(
    ("lines", "graded"),
    [
        (["A: $5.", "C: Thanks!", "A: Do write again if the invoice looks odd."], ["$5."]),
        (["A: $5.", "C: That worked, and it was quick too.", "A: You're welcome! 不客气"], ["$5."]),
        (["A: Looking into it", "C: Thanks!", "A: $5."], ["Looking into it", "$5."]),
        (
            ["B: <@A> please take this one.", "A: <@C> It is $5. Does that suit?"],
            ["@customer It is $5. Does that suit?"],
        ),
    ],
)
def test_unasked_only_answers_to_the_customer_are_graded(lines, graded):
    replies = agents_replies(thread_of("C: Price?", *lines), [], lambda _: True)
    assert [reply[0].text for reply in replies] == graded
