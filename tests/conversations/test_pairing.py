"""Slack's messages in, replies with their questions out. The conversations are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.conversations.cases import FoundReply
from bot.conversations.pairing import exchanges
from bot.conversations.roles import Account, Roster
from bot.core.task import Request
from bot.sources.slack.channel import Channel
from bot.sources.slack.raw import Identity
from bot.store.database import Store
from bot.store.roles import Contacts

ME = Identity("T1", "https://test.slack.com/", "UBOT", "BBOT")
AGENTS = frozenset("AB")
# A (an admin) and B are agents, G is a guest, the directory does not list X, Y and Z, and the rest are colleagues.
DIRECTORY = dict.fromkeys("ABCDE", Account("colleague")) | {"G": Account("guest"), "APP": Account("app")}
DIRECTORY |= {"A": Account("colleague", is_admin=True, names=frozenset({"al"}))}
DIRECTORY |= {user: Account("colleague", names=frozenset({name})) for user, name in [("P", "pia"), ("W", "will")]}
DIRECTORY |= {"Q": DIRECTORY["P"]}


def messages_of(lines):
    """A line is `USER: text` or a message, five minutes after the last, or a number of minutes to wait instead."""
    raw, minute, pause = [], 0, 5
    for line in lines:
        if isinstance(line, int):
            pause = line
            continue
        minute, pause = minute + pause, 5
        message = dict(zip(("user", "text"), line.split(": ", 1), strict=True)) if isinstance(line, str) else line
        raw.append({"ts": f"{60 * minute}.{len(raw):06}"} | message)
    return raw


@pytest.fixture(autouse=True, scope="module")
def empty_store(tmp_path_factory):
    global STORE
    with Store(tmp_path_factory.mktemp("pairing") / "grader.db") as STORE:
        yield


def channel(agents=AGENTS):
    return Channel("C1", ME, DIRECTORY.get, Roster(Contacts(STORE, saves=False), agents or frozenset()), agents)


def thread(lines, agents=AGENTS):
    raw = messages_of(lines)
    return channel(agents).thread(raw[0]["ts"], raw)


def pairs(*conversations):
    """Each reply with its question, or with the list of those that it might answer."""
    return {
        "|".join(m.text for m in found.reply): "|".join(m.text for m in found.question)
        or [m.text for m in found.candidates]
        for conversation in conversations
        for found in exchanges(conversation)
    }


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["C: crash", "A: logs?", "C: sent it", "A: bad disk"],
            {"logs?": "crash", "bad disk": "crash|sent it"},
        ),
        (["A: news", "X: for us too?", "A: yes"], {"yes": "for us too?"}),
        (["C: one", "A: first", "D: two", "A: <@D> second"], {"first": "one", "@customer second": "two"}),
        (["C: one", "A: first", "D: two", "A: second"], {"first": "one", "second": "two"}),
        (
            ["C: one", "D: two", "A: <@D> second", 1, "A: <@C> first"],
            {"@customer second": "two", "@customer first": "one"},
        ),
        (["C: down", "D: same here", "A: fixed"], {"fixed": "down"}),
        (["C: down", "A: logs?", "D: +1", "C: sent", "A: fixed"], {"logs?": "down", "fixed": "down|sent"}),
        (["C: down", "A: logs?", "C: sent", "D: +1", "A: fixed"], {"logs?": "down", "fixed": "down|sent|+1"}),
        (["C: one", "A: first", "C: ta", 60, "D: two", "A: second"], {"first": "one", "second": "two"}),
        (["A: news", "C: hooray", "D: for us too?", "A: yes"], {"yes": "hooray|for us too?"}),
        (["C: price?", "A: $5", "C: Thanks!", "A: plus tax"], {"$5": "price?", "plus tax": "price?|Thanks!"}),
        (["C: price?", "A: hi", 1, "UBOT: 7.6", "A: $5", "B: and tax"], {"hi|$5": "price?", "and tax": "price?"}),
        (["C: slow", "A: halve it", 180, "A: fixed now"], {"halve it": "slow", "fixed now": "slow"}),
        (["C: slow", "A: halve it", "A: cc <@B>"], {"halve it": "slow", "cc @colleague": "slow"}),
        (["C: wifi?", "USLACKBOT: use the form", "USLACK: notice", "A: ask reception"], {"ask reception": "wifi?"}),
        (["C: pdf?", {"user": "A", "bot_id": "BCRM", "text": "under Docs"}], {"under Docs": "pdf?"}),
        (["C: pdf?", {"user": "APP", "bot_id": "BDESK", "text": "Ticket 4"}, "A: here"], {"here": "pdf?"}),
        ([{"user": "USLACKBOT", "subtype": "huddle_thread"}, "C: link?", "A: here"], {"here": "link?"}),
        (["X: down", "D: I will ask", "A: fixed"], {"I will ask": "down", "fixed": "down"}),
        (["C: down", "A: cc <@D>", "D: a bad disk", "A: fixed"], {"cc @colleague": "down", "fixed": "down"}),
        (["A: at the dentist", "B: I will cover"], {"I will cover": []}),
    ],
)
def test_in_a_thread(lines, expected):
    assert pairs(thread(lines)) == expected


def test_people_of_one_company_share_a_matter_even_when_a_message_has_no_team():
    lines = [
        {"user": "X", "team": "T2", "text": "bounces"},
        {"user": "Y", "text": "like this", "files": [{"filetype": "png"}]},
        {"user": "Y", "team": "T2", "text": "bundles only"},
        "A: add a code",
    ]
    assert pairs(thread(lines, agents=None)) == {"add a code": "bounces|like this|bundles only"}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["A: news", "X: for us too?", "A: yes"], {"yes": "for us too?"}),
        (["G: down", "G: still", "C: fixed"], {"fixed": "down|still"}),
        (["C: one", "A: first", "G: me too"], {"first": "one"}),
        (["C: one", "A: first", "D: two", "A: <@D> second"], {"first": "one", "@customer second": "two"}),
        (["C: one", "C: anyone?"], {}),
        (["C: one", "D: me too, how?"], {}),
    ],
)
def test_with_no_agents_listed_the_directory_decides(lines, expected):
    assert pairs(thread(lines, agents=None)) == expected


@pytest.mark.parametrize("agents", [AGENTS, None])
@pytest.mark.parametrize(
    "opening", ["*Requester:*\n<@C>", "*Submitted by*\n<@C|cy>", "<@C> needs help", "<@APP> 提交人：<@C>"]
)
def test_whom_a_form_names_is_the_customer_and_its_labels_are_not_questions(opening, agents):
    form = {"bot_id": "BFORM", "text": f"{opening}\n*What is wrong?*\nVPN drops?\n*How urgent is this?* High"}
    conversation = thread([form, "C: on wifi", "A: use TCP"], agents)
    [found] = exchanges(conversation)
    question = FoundReply(conversation, found).task(Request()).case.customer_query
    assert question.endswith("What is wrong: VPN drops?\nHow urgent is this: High\non wifi")
    record = FoundReply(conversation, found).reply
    assert (record.agent, record.customer) == ("A", "C")


def test_a_help_desk_relays_both_sides_under_one_app():
    relay = {"subtype": "bot_message", "bot_id": "BDESK"}
    lines = [relay | {"username": "Cy", "text": "price?"}, relay | {"username": "Al", "text": "$5"}]
    conversation = thread(lines, frozenset({"BDESK"}))
    assert pairs(conversation) == {"$5": "price?"}
    assert FoundReply(conversation, exchanges(conversation)[0]).reply.agent is None


THREADED = {"reply_count": 1, "reply_users": ["B"], "latest_reply": "400.000000"}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["X: zpl?", "A: set format", 1, "A: or convert"], {"set format|or convert": "zpl?"}),
        (["X: one", "A: first", 0, "Y: two", 1, "A: and so", "B: second"], {"first|and so": "one", "second": "two"}),
        (["X: one", 1, "A: first", 1, "Y: two", 1, "A: second"], {"first": "one", "second": "two"}),
        (["A: morning", 1, "X: one", 1, "A: first"], {"morning": [], "first": "one"}),
        (["X: hi", "X: zpl?", 150, "A: yes"], {"yes": "hi|zpl?"}),
        (["X: one", "Y: two", "A: <@X> first", "B: second"], {"@customer first": "one", "second": "two"}),
        (["X: one", "Y: two", "A: this", "B: that"], {"this": ["two", "one"], "that": ["two", "one"]}),
        (["X: one", 120, "Y: two", "A: second"], {"second": "two"}),
        (["X: one", "A: first", "X: thanks", "Y: two", "B: second"], {"first": "one", "second": "two"}),
        (["X: crash", "A: logs?", 40, "X: sent", "A: disk"], {"logs?": "crash", "disk": "crash|sent"}),
        (["X: one", "A: first", 300, "X: two", "A: second"], {"first": "one", "second": "two"}),
        (["X: one", {"user": "Y", "text": "two"} | THREADED | {"latest_reply": "700"}, "A: first"], {"first": "one"}),
        ([{"user": "X", "text": "one"} | THREADED, "A: lunch?"], {"lunch?": []}),
        (["X: one", "A: <!here> we are moving"], {"@here we are moving": []}),
        (["X: one", 600, "A: morning all"], {"morning all": ["one"]}),
        (["X: one", 3000, "A: morning all"], {"morning all": []}),
        (
            ["P: one", "W: two", "A: Pia, first", "B: Hi Will it is so"],
            {"Pia, first": "one", "Hi Will it is so": "two"},
        ),
        (["P: one", "W: two", "A: that is fixed, pia"], {"that is fixed, pia": "one"}),
        (["P: one", "W: two", "A: I will look"], {"I will look": ["two", "one"]}),
        (["P: one", "Q: two", "A: Pia, this"], {"Pia, this": ["two", "one"]}),
        (
            ["X: one", "Y: two", "A: <@X> logs?", 1, "X: sent", "A: disk"],
            {"@customer logs?": "one", "disk": "one|sent"},
        ),
        (
            ["X: one", "A: <@X> first", 1, "Y: two", 1, "Z: three", "A: this"],
            {"@customer first": "one", "this": ["three", "two"]},
        ),
        (
            [{"user": who, "team": "T2", "text": who} for who in "XY"] + ["A: this", "B: that"],
            {"this": "X|Y", "that": "X|Y"},
        ),
        (["C: one", "D: <@C> try this", "A: first"], {"first": "one"}),
    ],
)
def test_outside_threads(lines, expected):
    assert pairs(*channel().outside_threads(messages_of(lines))) == expected


def test_staff_whom_other_staff_answer_are_asking_and_not_replying():
    listed_b = frozenset("B")
    assert pairs(thread(["A: vpn?", "B: use TCP"], listed_b)) == {"use TCP": "vpn?"}
    raw = messages_of(["C: one", {"user": "A", "text": "vpn?"} | THREADED])
    assert pairs(*channel(listed_b).outside_threads(raw)) == {}


def test_one_visitor_does_not_make_staff_of_everyone_who_asks():
    assert pairs(*channel(None).outside_threads(messages_of(["X: a", "C: b", "D: c", "E: d", "P: e"]))) == {}


@pytest.mark.xfail(strict=True, reason="Only a reader can tell that the first customer has finished.")
def test_among_unlisted_colleagues_each_chat_starts_with_its_customer():
    raw = messages_of(["C: one", "A: first", "C: thanks", "D: two", "A: second"])
    assert pairs(*channel(None).outside_threads(raw)) == {"first": "one", "second": "two"}


def test_the_judge_sees_only_its_own_matter_and_nothing_later():
    raw = messages_of(["X: crash", "A: logs?", "Y: two", "B: second", "X: sent", "A: disk", "X: that failed"])
    [conversation] = channel().outside_threads(raw)
    case = FoundReply(conversation, exchanges(conversation)[-1]).task(Request()).case
    assert (case.customer_query, [turn.text for turn in case.history]) == ("crash\nsent", ["crash", "logs?"])


@given(
    st.lists(
        st.tuples(st.sampled_from("ABCDGXY"), st.sampled_from(["", *"ACX"]), st.sampled_from([1, 20, 200])), min_size=1
    ),
    st.sampled_from([AGENTS, None]),
)
def test_no_outsider_is_an_agent_no_message_is_graded_twice_and_questions_come_first(posts, agents):
    lines = [part for user, to, pause in posts for part in (pause, f"{user}: {to and f'<@{to}>'} words")]
    for conversations in ([thread(lines, agents)], list(channel(agents).outside_threads(messages_of(lines)))):
        found = [exchange for conversation in conversations for exchange in exchanges(conversation)]
        parts = [message for exchange in found for message in exchange.reply]
        assert len(parts) == len(set(parts))
        assert not {message.author for message in parts} & set("GXY")
        assert all(m.at < exchange.reply[0].at for exchange in found for m in [*exchange.question, *exchange.earlier])


def test_a_question_is_offered_only_once_when_the_pairing_is_in_doubt():
    lines = ["C: first", "A: <@C> one", "D: second", "A: <@D> two", 11, "A: unclear", 11, "A: still unclear"]
    found = pairs(*channel().outside_threads(messages_of(lines)))
    assert sorted(found["still unclear"]) == ["first", "second"]
