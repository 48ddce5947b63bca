"""The team view, exports and knowledge gaps."""

import io

import openpyxl
import pytest

from bot.files.documents.outline import plain_sections
from bot.knowledge.articles import Article
from bot.knowledge.importing import add_article
from tests.fakes.block_kit import shown
from tests.fakes.history import log_grade, utc
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, CUSTOMER, GUEST, LEAD, OUTSIDER, Lost
from tests.fakes.web import Raw

REFUSALS = {AGENT: "Only reviewers", COLLEAGUE: "Only reviewers", GUEST: "for the staff", OUTSIDER: "for the staff"}


@pytest.fixture
def office(idle_office):
    idle_office.clock.set(utc(2026, 11, 18, 12))
    return idle_office.start(GRADER_EMBEDDINGS="false")


def exported(office, words=""):
    office.type(LEAD, f"export {words}")
    office.settle()
    return office.slack.sent_files


def test_agents_stand_in_name_order_for_each_period_and_in_pages(office, slack):
    for number in range(32):
        slack.add_user(f"U{number}", real_name=f"{'aB'[number % 2]}{99 - number} <!channel>")
        log_grade(office.bot.store, utc(2026, 10 if number else 11, 17, 12), number % 10, agent=f"U{number}")
    week = office.ask(LEAD, "team")
    assert shown(week).count("1 reply") == 1
    assert "<!channel>" not in shown(week)
    assert shown(office.ask(LEAD, "team last month")).count("1 reply") == 30
    quarter = office.form(LEAD, week, "This quarter")
    assert shown(quarter).index("a69") < shown(quarter).index("a99") < shown(quarter).index("B68")
    assert shown(office.form(LEAD, quarter, "Next page")).count("1 reply") == 2
    assert "`week`, `month` or `quarter`" in shown(office.ask(LEAD, "team decade"))


@pytest.mark.parametrize(("user", "why"), REFUSALS.items())
def test_only_reviewers_get_either(office, slack, user, why):
    log_grade(office.bot.store, utc(2026, 11, 17, 12), 8)
    assert why in shown(office.ask(user, "team"))
    assert why in shown(office.form(user, office.ask(LEAD, "team"), "This month"))
    assert why in office.type(user, "export")
    assert slack.sent_files == []


def test_an_export_holds_the_channels_that_the_reviewer_can_read_and_no_text(office, slack):
    slack.users[AGENT]["real_name"] = "=1+1"
    slack.add_channel("CSECRET", [AGENT, BOT], is_private=True)
    for channel in ("CSUPPORT", "CSECRET"):
        log_grade(office.bot.store, utc(2026, 9, 1, 12), 8, channel=channel, text="Private words.")
    slack.faults["files.getUploadURLExternal"].extend(["internal_error"] * 4)
    [sent] = exported(office, "XLSX")
    header, row = openpyxl.load_workbook(io.BytesIO(sent["content"])).active.iter_rows()
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert (cells["channel"].value, cells["agent_name"].data_type, sent["channel"]) == ("CSUPPORT", "s", f"D{LEAD}")
    assert "Left out: 1 channel" in sent["comment"]
    assert "Private" not in str([cell.value for cell in row])
    assert len(exported(office, "last month")) == 1
    assert "no grades from that time" in office.told(LEAD)


def test_team_only_mode_shows_nothing_by_agent_even_from_before(office):
    log_grade(office.bot.store, utc(2026, 11, 17, 12), 8)
    office.start(GRADER_TEAM_ONLY="true")
    assert "team-only" in shown(office.ask(LEAD, "team"))
    assert AGENT.encode() not in exported(office)[0]["content"]


def test_an_app_without_the_scope_says_so(office, slack):
    slack.scopes.remove("files:write")
    log_grade(office.start().bot.store, utc(2026, 11, 17, 12), 8)
    assert exported(office) == []
    assert "`files:write`" in office.told(LEAD)


def test_questions_that_no_article_covers_are_grouped_and_quoted_only_to_their_readers(office, slack):
    add_article(office.bot.store, Article("refunds", "Refunds", plain_sections("Refunds take 5 days.")), 0)
    slack.add_channel("CSECRET", [CUSTOMER, AGENT, LEAD, BOT], is_private=True)
    office.submit(LEAD, office.ask(LEAD, "settings", "CSECRET"), context="We are Acme.")
    asked = ["Do you support SAML login?", "Is SAML login supported?", "SAML login support?", "Where is my parcel?"]
    threads = [office.thread(question, "Yes.", "CSECRET") for question in [*asked, *["How long do refunds take?"] * 2]]
    for _, reply in threads:
        office.grade(reply, "CSECRET")
    for words in ("gaps", "digest"):
        to_lead, to_colleague = shown(office.ask(LEAD, words)), shown(office.ask(COLLEAGUE, words))
        assert f"“{asked[0]}”, asked in 3 threads" in to_lead
        assert to_lead.count("Write this article") == 1
        instead = "a question from another channel, asked in 3 threads" if words == "gaps" else "`/grade gaps` has the"
        assert instead in to_colleague
        assert "CSECRET" not in to_colleague
        assert "SAML" not in to_colleague
    office.delete(threads[0][0], "CSECRET")
    office.settle()
    assert asked[0] not in shown(office.ask(LEAD, "gaps"))
    assert office.sql("SELECT 1 FROM topics WHERE terms LIKE '%saml%'") == []


def test_a_delayed_export_is_not_called_a_grade(office, slack):
    log_grade(office.bot.store, utc(2026, 9, 1, 12), 8)
    slack.faults["files.getUploadURLExternal"].append("invalid_auth")
    assert len(exported(office, "")) == 1
    assert "Not done yet" in office.told(LEAD)


@pytest.mark.parametrize(
    ("faults", "count"),
    [([], 1), ([Lost], 1), ([Lost, Raw(503)], 1), ([Raw(503), Lost], 1), (["posting_to_channel_denied"], 0)],
)
def test_one_request_gives_one_file_and_one_audit_line(office, slack, faults, count):
    log_grade(office.bot.store, utc(2026, 9, 1, 12), 8)
    slack.faults["files.completeUploadExternal"].extend(faults)
    assert len(exported(office)) == len(office.sql("SELECT 1 FROM audit WHERE action = 'exported'")) == count
    assert ("did not confirm" in office.told(LEAD)) == (Lost in faults)


def test_a_delayed_export_is_not_sent_to_someone_who_has_left_its_channel(office, slack):
    slack.add_channel("CSECRET", [AGENT, LEAD, BOT], is_private=True)
    log_grade(office.bot.store, utc(2026, 9, 1, 12), 8, channel="CSECRET")

    def leave(method, arguments):
        if method == "files.completeUploadExternal" and LEAD in slack.channels["CSECRET"]["members"]:
            slack.channels["CSECRET"]["members"].remove(LEAD)
            office.clock.advance(3600)
            return Raw(503)
        return None

    slack.intercept = leave
    assert exported(office) == []
