"""After a backup is restored, the messages that were posted since it was made are still in Slack."""

import shutil

import pytest

from tests.fakes.block_kit import shown
from tests.fakes.model import SCORES, verdict
from tests.fakes.slack import AGENT, COLLEAGUE, GUEST, LEAD, SUPPORT
from tests.fakes.web import wait_for


@pytest.fixture
def restore(office, slack, grader):
    slack.limits.times = 100
    grader("backup", "copy.db")

    def restore():
        office.stop()
        for path in office.folder.glob("grader.db-*"):
            path.unlink()
        shutil.copy("copy.db", office.db)
        office.start()

    return restore


def test_old_buttons_and_forms_do_not_act_on_the_rows_that_took_their_ids(office, slack, model, restore):
    def work(agent):
        office.grade(office.thread(answer=f"An answer by {agent[1:]}.", agent=agent)[1])
        card = dict(slack.posts()[-1])
        ruling = {"outcome": "changed", "accuracy": 0, "note": "Worse.", "teach": ["teach"]}
        office.submit(LEAD, office.form(LEAD, card, "Review"), **ruling)
        office.settle()
        form = office.form(LEAD, office.ask(LEAD, "rubrics"), "Copy")
        draft = office.answer_to(lambda: office.submit(LEAD, form))
        buttons = {"Review": card, "Done": office.ask(LEAD, "followups"), "Remove": office.ask(LEAD, "lessons")}
        return buttons | {"Save": draft}, office.form(LEAD, card, "Review")

    model.decide = lambda _: verdict(SCORES | {"accuracy": 1})
    buttons, open_form = work(AGENT)
    restore()
    work(COLLEAGUE)
    tables = ("rulings", "follow_ups", "rubric_editions", "audit")
    before = [office.sql(f"SELECT * FROM {table}") for table in tables]
    for label, message in buttons.items():
        assert any(words in shown(office.form(LEAD, message, label)) for words in ("no longer", "gone", "expired"))
    assert "no longer" in str(office.submit(LEAD, open_form, outcome="voided", note="No."))
    assert [office.sql(f"SELECT * FROM {table}") for table in tables] == before


@pytest.mark.parametrize("event", ["channel_shared", "member_joined_channel", None])
def test_cards_that_the_database_has_forgotten_still_come_down_for_outsiders(office, slack, restore, event):
    office.grade(office.thread()[1])
    office.grade(office.thread("Where is my parcel?")[1])
    if event:
        restore()
        wait_for(lambda: not office.bot.store.is_restored)
    else:
        office.stop()
    if event == "member_joined_channel":
        slack.channels[SUPPORT]["members"].append(GUEST)
    else:
        slack.channels[SUPPORT]["is_ext_shared"] = True
    office.event(type=event, channel=SUPPORT, user=GUEST) if event else restore()
    wait_for(lambda: not slack.posts())
    assert len(slack.messages[SUPPORT]) == 4
