"""Who counts as staff, with no list, and `/grade roles`."""

import json

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER, SUPPORT

WAIT = 301
ASKER = "UASKER"


@pytest.fixture(autouse=True)
def another_customer(slack):
    slack.add_user(ASKER)


def sample(office, channel=SUPPORT, **more):
    office.submit(LEAD, office.ask(LEAD, "settings", channel), share=100, hours="24/7", **more)


def answer(office, agent=COLLEAGUE, customer=CUSTOMER, channel=SUPPORT):
    office.post(agent, ANSWER, office.post(customer, QUESTION, channel=channel), channel)
    office.wait(WAIT)


def answered_before(office, channel=SUPPORT):
    for customer in (CUSTOMER, ASKER):
        office.thread(customer=customer, agent=COLLEAGUE, channel=channel)
    office.clock.advance(30 * 86_400)


def scored(office):
    return [row["agent"] for row in office.sql("SELECT agent FROM reply_grades")]


def correct(office, person, role):
    form = office.form(LEAD, office.ask(LEAD, "roles"), "Correct a role…")
    return office.submit(LEAD, form, people=[person], role=role)


def test_the_next_persons_question_is_no_reply(office):
    sample(office)
    office.post(CUSTOMER, QUESTION), office.wait(600), office.post(COLLEAGUE, "How do I deploy?"), office.wait(WAIT)
    assert scored(office) == []
    assert len(office.sql("SELECT 1 FROM follow_ups WHERE closed_as IS NULL")) == 2


@pytest.mark.parametrize("agents", [None, [AGENT]])
def test_someone_in_doubt_is_not_scored_until_they_have_answered_a_second_person(office, agents):
    sample(office, agents=agents)
    answer(office)
    assert scored(office) == []
    assert f"not scored*\n<@{COLLEAGUE}>: only answered in 1 thread" in shown(office.ask(LEAD, "roles"))
    answer(office, customer=ASKER)
    assert scored(office) == [COLLEAGUE]
    listing = shown(office.ask(LEAD, "roles"))
    assert f"<@{COLLEAGUE}>: answered in 2 threads and started 0" in listing.partition("*Customers*")[0]
    assert CUSTOMER in listing.partition("*Customers*")[2]


@pytest.mark.parametrize("team_only", [False, True])
def test_history_from_before_the_bot_came_counts_in_every_channel(idle_office, slack, team_only):
    other = slack.add_channel("COTHER")
    answered_before(idle_office)
    office = idle_office.start(GRADER_TEAM_ONLY=str(team_only))
    sample(office), sample(office, other)
    office.post(CUSTOMER, "Anyone?"), office.wait(WAIT)
    answer(office, channel=other)
    assert len(scored(office)) == 1
    assert (COLLEAGUE.encode() in office.stored_bytes()) != team_only


def test_a_live_import_agrees(idle_office, grader):
    answered_before(idle_office)
    arguments = ["import", "--channel", "#support", "--since", "2020-01-01", "--json"]
    assert grader(*arguments, "--dry-run", env=idle_office.variables).lines[0]["count"] == 2
    assert len(grader(*arguments, env=idle_office.variables).lines) == 2


def test_cheering_under_staffs_posts_makes_nobody_staff(office):
    sample(office, agents=[AGENT, LEAD])
    answer(office, customer=AGENT), answer(office, customer=LEAD), answer(office)
    assert scored(office) == []


@pytest.mark.parametrize("customer", [GUEST, OUTSIDER])
def test_an_engineer_who_answers_an_outsider_is_staff_though_not_listed(office, customer):
    sample(office, agents=[AGENT])
    answer(office, customer=customer)
    assert scored(office) == [COLLEAGUE]


def test_outside_threads_an_engineers_answer_is_read_and_a_colleagues_question_is_not(office, slack):
    sample(office, agents=[AGENT])
    office.post(CUSTOMER, "Anyone?")
    assert office.sql("SELECT 1 FROM jobs WHERE kind = 'sample'") == []
    office.wait(2 * 86_400)
    office.post(OUTSIDER, QUESTION), office.post(COLLEAGUE, ANSWER), office.wait(WAIT)
    assert scored(office) == [COLLEAGUE]


def test_an_agent_of_one_channel_is_staff_in_another(office, slack):
    slack.groups["SHELP"] = [COLLEAGUE]
    sample(office, slack.add_channel("COTHER"), group="@help"), sample(office)
    answer(office)
    assert scored(office) == [COLLEAGUE]


def test_an_admin_whom_other_staff_answer_is_the_customer(office):
    sample(office)
    answer(office, AGENT, LEAD)
    assert office.sql("SELECT agent, customer FROM replies") == [{"agent": AGENT, "customer": LEAD}]


@pytest.mark.parametrize("customer", [CUSTOMER, LEAD])
def test_a_click_grades_someone_in_doubt_outside_threads(office, slack, customer):
    slack.say(customer, QUESTION)
    office.grade(slack.say(COLLEAGUE, ANSWER))
    assert office.sql("SELECT agent, customer FROM replies") == [{"agent": COLLEAGUE, "customer": customer}]


@pytest.mark.parametrize("agent", [AGENT, COLLEAGUE])
def test_a_click_on_what_the_customer_wrote_next_grades_nothing(office, slack, agent):
    slack.say(CUSTOMER, QUESTION), slack.say(agent, ANSWER)
    office.grade(slack.say(CUSTOMER, "And swaps?"))
    assert "customer's own message" in office.told(LEAD)


@pytest.mark.parametrize(("role", "still_owed"), [("customer", 1), ("unscored", 0)])
def test_a_correction_holds_until_it_is_taken_back_and_is_audited(office, role, still_owed):
    sample(office, agents=[AGENT])
    correct(office, AGENT, role)
    answer(office, AGENT)
    assert scored(office) == []
    assert len(office.sql("SELECT 1 FROM follow_ups WHERE closed_as IS NULL")) == still_owed
    assert f"<@{AGENT}>: a reviewer said so" in shown(office.ask(LEAD, "roles"))
    correct(office, AGENT, "automatic")
    answer(office, AGENT)
    assert scored(office) == [AGENT]
    trail = office.sql("SELECT actor, detail FROM audit WHERE action = 'corrected a role'")
    assert [(row["actor"], json.loads(row["detail"])["role"]) for row in trail] == [(LEAD, role), (LEAD, "automatic")]


def test_no_correction_scores_another_company_or_shows_an_outsider_a_score(office, slack):
    sample(office)
    correct(office, OUTSIDER, "staff"), correct(office, GUEST, "staff")
    answer(office, OUTSIDER), answer(office, GUEST)
    assert scored(office) == [GUEST]
    assert "another company" in correct(office, OUTSIDER, "staff")["errors"]["people"]
    assert "app" in correct(office, BOT, "staff")["errors"]["people"]
    office.grade(office.thread(agent=GUEST)[1])
    for outsider in (GUEST, OUTSIDER):
        assert "only for the staff" in shown(office.ask(outsider, "me"))
        assert slack.posts(outsider) == []


def test_only_reviewers_see_or_correct_roles(office):
    assert "Only reviewers" in shown(office.ask(AGENT, "roles"))
    assert "Only reviewers" in shown(office.form(AGENT, office.ask(LEAD, "roles"), "Correct a role…"))


def test_a_long_list_comes_in_pages(office, slack):
    people = [f"U{number:020}" for number in range(30)]
    for person in people:
        slack.add_user(person)
    sample(office, agents=people)
    first, second = (shown(office.ask(LEAD, words)) for words in ("roles", "roles 2"))
    assert "/grade roles 2" in first
    assert all((person in first) != (person in second) for person in people)


def test_erasure_takes_the_evidence_and_the_correction_for_good(office, grader):
    answered_before(office)
    sample(office)
    correct(office, COLLEAGUE, "staff")
    answer(office)
    exported = json.loads(grader("person", "export", COLLEAGUE).stdout)
    assert (exported["role_set_by_a_reviewer"], len(exported["who_wrote_to_whom"])) == ("staff", 3)
    grader("person", "erase", COLLEAGUE, "--yes")
    office.start()
    answer(office, AGENT)
    assert COLLEAGUE not in shown(office.ask(LEAD, "roles"))
    assert COLLEAGUE.encode() not in office.stored_bytes()
