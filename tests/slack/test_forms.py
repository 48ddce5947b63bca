import pytest

from tests.fakes.block_kit import shown
from tests.fakes.office import ANSWER, QUESTION, link_to
from tests.fakes.slack import AGENT, COLLEAGUE, LEAD, MANIFEST


@pytest.mark.parametrize("team_only", ["false", "true"])
def test_every_form_opens_before_any_other_call_and_is_saved_with_none(idle_office, slack, team_only):
    slack.page_size = 1  # So that the listing at start-up knows nobody who matters.
    slack.limits.times = 100  # Seven starts in a minute would use up the calls to users.list.
    slack.groups["SSUPPORT"] = [AGENT]
    office = idle_office.start(GRADER_TEAM_ONLY=team_only)
    reply = office.thread()[1]
    office.grade(reply), office.grade(office.thread(answer="Another.")[1])
    card, text = slack.posts()[0], {"question": QUESTION, "reply": ANSWER}
    forms = [
        (
            AGENT,
            lambda: office.click(AGENT, card, "Dispute", "DM"),
            {"criteria": ["accuracy"], "reason": "judge wrong"},
        ),
        (LEAD, lambda: office.click(LEAD, card, "Review", "DM"), {"outcome": "upheld", "note": "It stands."}),
        (LEAD, lambda: office.type(LEAD, "review"), {"accuracy": 8}),
        (LEAD, lambda: office.type(LEAD, "settings"), {"agents": [AGENT]}),
        (COLLEAGUE, lambda: office.type(COLLEAGUE, ""), text),
        (COLLEAGUE, lambda: office.shortcut(COLLEAGUE, reply, callback="grade_with_context"), {}),
    ]
    for user, act, answers in forms:
        office.start()
        # Until a form has opened, every other call fails.
        opened = len(slack.modals)
        slack.intercept = lambda method, _, opened=opened: (
            "fatal_error" if method != "views.open" and len(slack.modals) == opened else None
        )
        form = office.answer_to(act)
        slack.intercept = lambda *_: "fatal_error"
        assert "errors" not in office.submit(user, form, **answers)
        slack.intercept = lambda *_: None
        office.settle()


def test_a_form_opens_in_time_however_long_slack_takes_over_everything_else(office, slack):
    office.grade(office.thread()[1])
    for method in ("conversations.members", "users.info"):
        office.bot.api.pacer.close_lane(method, 4)
    assert "accuracy" in shown(office.blind_review(LEAD)).lower()


def test_a_reviewer_demoted_while_a_form_is_open_cannot_save_it(office, slack):
    form = office.ask(LEAD, "settings")
    slack.users[LEAD]["is_admin"] = False
    office.event(type="user_change", user=slack.users[LEAD])
    assert "Only reviewers" in str(office.submit(LEAD, form, share=10)["errors"])


def test_grade_works_in_the_bots_own_dm(office, slack):
    dm = slack.conversations_open(LEAD)["channel"]["id"]
    office.type(LEAD, link_to(office.thread()[1]), dm)
    office.submit(LEAD, office.ask(LEAD, "", dm), question=QUESTION, reply=ANSWER)
    office.settle()
    assert len(slack.posts()) == len(slack.posts(LEAD)) == 1
    assert "`/grade settings #channel`" in shown(office.ask(LEAD, "settings", dm))
    assert MANIFEST["features"]["app_home"]["messages_tab_read_only_enabled"] is False
