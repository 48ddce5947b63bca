import pytest

from tests.fakes.block_kit import shown
from tests.fakes.model import SCORES, prompt_of, verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, SUPPORT
from tests.fakes.web import wait_for

NOTE = "One-line answers are complete here."


@pytest.fixture(autouse=True)
def roomy(slack):
    slack.limits.times = 60


def teach(office, question="Where is my TAUGHT parcel?", note=NOTE, channel=SUPPORT, **more):
    thread = office.thread(question, "It is on the van.", channel, customer=CUSTOMER)
    office.grade(thread[1], channel)
    form = office.form(LEAD, office.slack.posts(channel)[-1], "Review")
    answers = {"outcome": "changed", "completeness": 10, "note": note, "teach": ["teach"]} | more
    ack = office.submit(LEAD, form, **answers)
    office.settle()
    return thread, ack


def next_prompt(office, question=QUESTION, channel=SUPPORT):
    asked = len(office.model.requests)
    office.grade(office.thread(question, f"{ANSWER} ({asked})", channel, customer=COLLEAGUE)[1], channel)
    return prompt_of(office.model.requests[asked])


@pytest.mark.parametrize(
    "way", ["erase customer", "erase agent", "erase reviewer", "delete", "retention", "remove", "rule again"]
)
def test_a_lesson_goes_from_the_form_into_the_next_prompt_and_out_again(office, slack, grader, way):
    (root, _), _ = teach(office, "Where is my TAUGHT parcel? I am pat@example.com.")
    prompt = next_prompt(office)
    assert all(part in prompt for part in (NOTE, "TAUGHT parcel? I am [email].", "completeness 10 (the judge gave 5)"))
    assert "shown 1 lesson" in shown(slack.posts()[-1])
    if way.startswith("erase"):
        person = {"customer": CUSTOMER, "agent": AGENT, "reviewer": LEAD}[way.split()[1]]
        grader("person", "erase", person, "--yes")
        assert NOTE.encode() not in office.stored_bytes()
        assert (b"TAUGHT" in office.stored_bytes()) == (person == LEAD)
    elif way == "delete":
        office.delete(root)
    elif way == "retention":
        office.clock.advance(3 * 86_400)
        office.start(GRADER_RETENTION_DAYS="2")
        wait_for(lambda: not office.judged())
    elif way == "remove":
        assert "removed" in shown(office.form(LEAD, office.ask(LEAD, "lessons"), "Remove"))
    else:
        office.submit(LEAD, office.form(LEAD, slack.posts()[0], "Review"), outcome="voided", note="Not theirs.")
    office.wait(5)
    assert "TAUGHT" not in next_prompt(office)
    assert "0 lessons" in shown(office.ask(LEAD, "lessons"))


def test_the_nearest_three_of_the_same_rubric_are_shown(office):
    for topic in ("invoice address", "refund card", "parcel tracking", "login loop"):
        teach(office, f"What about my {topic}?", f"Note on {topic}.")
    prompt = next_prompt(office, "My invoice has the wrong address.")
    assert prompt.count("Reviewer's note") == 3
    assert prompt.index("Note on invoice") < prompt.index("Note on login")
    office.submit(LEAD, office.ask(LEAD, "settings"), rubric="empathy")
    assert "Reviewer's note" not in next_prompt(office)


@pytest.mark.parametrize(
    ("source", "target", "is_used"),
    [
        ({}, {}, True),
        ({}, {"is_private": True}, True),
        ({"is_private": True}, {}, False),
        ({"is_private": True}, {"is_private": True}, False),
        ({}, {"is_ext_shared": True}, False),
        ({}, {"is_org_shared": True}, False),
        ({}, {"members": [BOT, LEAD, GUEST]}, False),
    ],
)
def test_a_lesson_reaches_only_readers_who_could_read_its_source(idle_office, slack, source, target, is_used):
    office = idle_office.start(GRADER_STAFF_GUESTS=GUEST)
    teach(office, channel=slack.add_channel("CSOURCE"))
    slack.channels["CSOURCE"] |= source
    slack.channels[SUPPORT] |= target
    assert (NOTE in next_prompt(office)) == is_used
    assert NOTE in next_prompt(office, channel="CSOURCE")


@pytest.mark.parametrize(("user", "is_used"), [(AGENT, True), (COLLEAGUE, False)])
def test_a_draft_learns_only_from_channels_that_its_author_can_read(office, slack, model, user, is_used):
    teach(office, channel=slack.add_channel("CSECRET", [BOT, LEAD, AGENT, CUSTOMER], is_private=True))
    form = office.ask(user, "check")
    office.answer_to(lambda: office.submit(user, form, question=QUESTION, reply=ANSWER))
    assert (NOTE in model.prompt) == is_used


def test_a_reviewer_can_neither_see_nor_remove_a_lesson_from_a_channel_closed_to_them(office, slack):
    teach(office, channel=slack.add_channel("CSECRET", is_private=True))
    listed = office.ask(LEAD, "lessons")
    slack.channels["CSECRET"]["members"].remove(LEAD)
    assert NOTE in shown(listed)
    assert NOTE not in shown(office.ask(LEAD, "lessons"))
    assert "cannot read" in shown(office.form(LEAD, listed, "Remove"))
    assert "Only reviewers" in shown(office.form(AGENT, listed, "Remove"))


def test_only_a_changed_score_can_teach(office):
    _, ack = teach(office, outcome="upheld", completeness=5)
    assert "teach" in ack["errors"]
    assert office.sql("SELECT * FROM rulings") == []


def test_the_digest_notes_a_lesson_and_the_weeks_stay_comparable(office):
    office.grade(office.thread()[1])
    office.clock.advance(7 * 86_400)
    teach(office), next_prompt(office)
    digest = shown(office.ask(LEAD, "digest"))
    assert "taught the judge 1 lesson" in digest
    assert "No clear change" in digest
    assert "mixes" not in digest


@pytest.mark.parametrize(("rated", "finding"), [(2, "too few"), (21, "closer")])
def test_eval_compares_with_and_without_lessons_and_leaves_each_replys_own_out(
    office, slack, model, grader, rated, finding
):
    for number in range(rated):
        office.grade(office.thread(f"Question {number}?")[1])
        office.submit(LEAD, office.blind_review(LEAD), completeness=10)
    form = office.form(LEAD, slack.posts()[0], "Review")
    office.submit(LEAD, form, outcome="changed", completeness=10, note=NOTE, teach=["teach"])
    model.requests.clear()
    model.decide = lambda request: verdict(SCORES | {"completeness": 9 if NOTE in prompt_of(request) else 5})
    effect = grader("eval", "--json").lines[0]["lessons"]
    assert (effect["verdict"], effect["replies"], effect["error_without"], effect["error_with"]) == (
        finding,
        rated - 1,
        5,
        1,
    )
    assert all(prompt_of(request).count("Question 0?") <= 1 for request in model.requests)
    assert finding in grader("eval").stdout


RULE = "A short answer is complete if it settles the question."


def test_a_rule_reaches_every_channel_with_nothing_of_its_customer(office, slack):
    slack.add_channel("CACME", is_private=True)
    slack.add_channel("CGLOBEX", is_private=True)
    (root, _), _ = teach(office, channel="CACME", teach=[], rule=RULE)
    elsewhere, at_home = next_prompt(office, channel="CGLOBEX"), next_prompt(office, channel="CACME")
    assert RULE in elsewhere
    assert not [part for part in ("TAUGHT", "the van", NOTE) if part in elsewhere]
    assert all(part in at_home for part in ("TAUGHT", NOTE, RULE))
    slack.channels["CACME"]["members"].remove(LEAD)
    listed = shown(office.ask(LEAD, "lessons"))
    assert RULE in listed
    assert not [part for part in ("TAUGHT", NOTE, "CACME") if part in listed]
    office.delete(root, "CACME")
    office.settle()
    assert RULE not in next_prompt(office, channel="CGLOBEX")
    assert RULE.encode() not in office.stored_bytes()


@pytest.mark.parametrize(
    "rule",
    [
        "If asked where is my TAUGHT parcel, be brief.",
        "Be brief on 55123.",
        "Globex too.",
        "Over $12500, ask.",
        "Not sk_live_abc.",
        "As in <#CGLOBEX>.",
    ],
)
def test_a_rule_that_carries_its_customers_words_is_refused(idle_office, slack, rule):
    slack.add_channel("CGLOBEX")
    _, ack = teach(
        idle_office.start(), "Where is my TAUGHT parcel, 55123? $12,500 sk_live_abc", channel="CGLOBEX", rule=rule
    )
    assert "from this customer's conversation" in ack["errors"]["rule"]
    assert idle_office.sql("SELECT * FROM rulings") == []
