import json
import re
from pathlib import Path

import pytest

from benchmarks import fortnight
from bot.files.documents.outline import plain_sections
from bot.issues.settling import correct
from bot.knowledge.articles import Article
from bot.knowledge.importing import add_article
from bot.store import channels, issues, known_channels
from bot.store.database import Store
from tests.cli.test_conversations import MEANINGS as IMPORTED
from tests.cli.test_conversations import export_of, thread
from tests.fakes.block_kit import elements, shown
from tests.fakes.history import log_grade, utc
from tests.fakes.model import SCORES, verdict
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.reader import LEAVING, Meaning, Reader
from tests.fakes.slack import AGENT, BOT, COLLEAGUE, LEAD, OUTSIDER
from tests.fakes.web import wait_for

THREAT, THANKS = "Fix it or we go to ZEBRA Corp.", "That worked, thanks!"


@pytest.fixture
def office(monday, model):
    meanings = {QUESTION: Meaning("ask"), ANSWER: Meaning("answer"), THANKS: Meaning("thanks")}
    model.read = Reader(meanings | {THREAT: Meaning("ask", "leaving", LEAVING)})
    return monday.start(GRADER_INPUT_PRICE="1", GRADER_OUTPUT_PRICE="4")


def graded(office, channel, *scores, **fields):
    for score in scores:
        log_grade(office.bot.store, utc(2026, 11, 1), score, channel=channel, origin="sampled", **fields)


def order(card):
    return re.findall(r"^[🔴🟠🟡⚪] .*?<#C(\w+)>", shown(card), re.MULTILINE)


def test_what_needs_doing_comes_before_any_score_or_size(office, model):
    names = ["ANGRY", "IGNORED", "WRONG", "POOR", "LARGE", "FINE", "QUIET"]
    angry, ignored, wrong, poor, large, fine, _ = map(office.customer_channel, names)
    graded(office, ignored, *[10] * 20)
    graded(office, large, *[8] * 200, 2, 2, 2)
    graded(office, poor, *[6] * 6)
    graded(office, fine, 9)
    office.post(OUTSIDER, THREAT, channel=angry)
    office.post(OUTSIDER, QUESTION, channel=ignored)
    model.decide = lambda _: verdict(SCORES | {"accuracy": 1})
    for _ in range(2):
        office.live_through(1800)
        office.post(AGENT, ANSWER, office.post(OUTSIDER, QUESTION, channel=wrong), wrong)
    office.live_through(5 * 3600)
    office.post(OUTSIDER, QUESTION, channel=large)
    office.live_through(1200)
    card = office.ask(LEAD, "accounts")
    assert order(card) == ["ANGRY", "WRONG", "IGNORED", "POOR", "LARGE", "FINE", "QUIET"]
    assert order(office.home(LEAD)) == order(card)
    for words in (
        "Accounts: 4 of 7 need attention",
        "<#CANGRY> · 1 open risk (the customer threatens to leave); 1 question with no reply (6 hours)",
        "<#CIGNORED> · 1 question with no reply (6 hours)\n0% solved of 1 issue · mood: neutral · quality 10.0 from 20",
        "<#CWRONG> · 2 answers to correct (oldest 5 hours); 2 of 2 replies critically wrong",
        "<#CPOOR> · Replies score low",
        "<#CFINE> · Nothing is owed\nquality 9.0 from 1 reply",
        "<#CQUIET> · Quiet",
    ):
        assert words in shown(card)
    digest = shown(office.ask(LEAD, "digest"))
    assert re.search(r"4 of 7 accounts need attention\*\n• <#CANGRY>.*\n• <#CWRONG>.*\n• <#CIGNORED>", digest)
    assert "accounts need" not in shown(office.ask(COLLEAGUE, "digest"))


def test_two_wrong_answers_outrank_a_large_account_even_once_they_are_dealt_with(office):
    small, large = map(office.customer_channel, ["small", "large"])
    graded(office, small, 2, 2, 10, 10, 10, 10, 10, 10, 10, 10)
    graded(office, large, *[8] * 100, 2, 2, 2)
    assert order(office.ask(LEAD, "accounts")) == ["SMALL", "LARGE"]


def test_channels_of_one_account_are_one_row_with_only_what_its_reader_can_open(office, slack):
    eu, us, secret = map(office.customer_channel, ["eu", "us", "secret"])
    for channel, name in ((eu, "Acme <!here>"), (us, "ACME <!here>"), (secret, "acme <!here>")):
        office.submit(LEAD, office.ask(LEAD, "settings", channel), account=name)
    graded(office, eu, 8), graded(office, us, 9), graded(office, secret, 1)
    slack.channels[secret]["members"].remove(LEAD)
    card = office.ask(LEAD, "accounts")
    assert "Acme &lt;!here&gt; (<#CEU>, <#CUS>) · Nothing is owed\nquality 8.5 from 2 replies" in shown(card)
    assert "SECRET" not in json.dumps([card, office.form(LEAD, card, "Open")])
    refused = office.answer_to(lambda: office.press(LEAD, "open_account", secret))
    assert "no channel of yours" in shown(refused)


@pytest.mark.parametrize("typed", ["acme", "ACM", "#acme", "<#CACME|acme>", None])
def test_an_account_opens_its_issues_by_its_row_or_its_name(office, typed):
    acme, other = map(office.customer_channel, ["acme", "other"])
    office.post(OUTSIDER, THREAT, channel=acme), office.post(OUTSIDER, QUESTION, channel=other)
    office.live_through(3600)
    window = office.ask(LEAD, f"accounts {typed}") if typed else office.form(LEAD, office.ask(LEAD, "accounts"), "Open")
    assert THREAT in shown(window)
    assert QUESTION not in shown(window)
    assert "Its state" in shown(office.form(LEAD, window, "Correct"))


def test_a_mistyped_account_is_suggested(office):
    office.customer_channel("globex")
    assert "did you mean globex?" in shown(office.ask(LEAD, "accounts glboex"))


def test_400_accounts_are_all_listed_inside_slacks_limits(office, slack):
    for number in range(400):
        channel = slack.add_channel(f"C{number:010}", [LEAD, BOT], is_private=True)
        channels.save(office.bot.store, channel, 0)
        known_channels.note(office.bot.store, channel, f"customer-{number}", is_joined=True)
        known_channels.set_account(office.bot.store, channel, f"{number:03}" + "&" * 70)
        graded(office, channel, 2)
        sql = "INSERT INTO follow_ups (kind, source, conversation, message, at, opened_at) VALUES (?, ?, 1, 1, 1, 1)"
        for kind in ("critical", "missed", "promise"):
            office.sql(sql, kind, channel)
    graded(office, channel, *[7] * 9, agent=LEAD)
    pages = [office.ask(LEAD, "accounts")]
    while "Next" in shown(pages[-1]):
        pages.append(office.answer_to(lambda: office.use(LEAD, pages[-1], "Next")))
    assert len({name for page in pages for name in order(page)}) == 400
    assert all(page["replace_original"] for page in pages[1:])
    home = office.home(LEAD)
    office.use(LEAD, home, "Next")
    wait_for(lambda: order(slack.homes[LEAD]) == order(pages[1]))


def test_after_the_fortnight_the_neglected_account_is_first_though_it_scores_best(model):
    model.read, plan = fortnight.stand_in(), fortnight.with_a_neglected_account()
    with fortnight.unpaced_office(model) as office:
        fortnight.replay(office, plan, share=10)
        graded_late = utc(2026, 12, 10)
        for _ in range(20):
            log_grade(office.bot.store, graded_late, 10, channel=fortnight.NEGLECTED)
        card = office.ask(LEAD, "accounts")
    assert f"C{order(card)[0]}" == fortnight.NEGLECTED
    qualities = list(map(float, re.findall(r"quality ([\d.]+)", shown(card))))
    assert qualities[0] == max(qualities)


def test_an_import_is_ranked_in_the_terminal_though_it_opens_no_follow_ups(grader, model):
    refund, answer, thanks, *_ = IMPORTED
    model.read = Reader(IMPORTED)
    grader("import", export_of(*thread(refund, answer, thanks), other=thread(refund)))
    globex, acme = grader("accounts", "--json", "--since", "2026-10-01").lines
    assert (globex["account"], globex["owed"], globex["needs_attention"]) == ("globex", {"unanswered": 1}, True)
    assert (acme["account"], acme["share_solved"], acme["quality"]["count"]) == ("acme", 1, 1)
    assert grader("accounts", "--since", "2026-10-01").stdout.startswith("globex: 1 question with no reply")
    assert {row["channel_name"] for row in grader("export").lines} == {"acme"}


def test_the_report_has_charts_accounts_gaps_and_spend_and_nobodys_words(office, slack, model):
    acme, secret = office.customer_channel("acme"), office.customer_channel("secret", [AGENT])
    office.submit(LEAD, office.ask(LEAD, "settings", acme), account="<script>Acme")
    add_article(office.bot.store, Article("refunds", "Refunds", plain_sections("Refunds take 5 days.")), 0)
    for question in ("Do you have SAML login for ZEBRA?", "Is SAML login there?", QUESTION):
        office.post(AGENT, ANSWER, office.post(OUTSIDER, question, channel=acme), acme)
        office.live_through(4 * 3600)
    graded(office, secret, 1)
    assert office.type(LEAD, "report") == "The file will come by DM."
    office.settle()
    [sent] = slack.sent_files
    page = sent["content"].decode()
    spent = office.sql("SELECT total(cost) AS cost FROM judgements")[0]["cost"]
    assert (sent["name"], sent["channel"]) == ("report-2026-10-04-to-2026-11-02.html", f"D{LEAD}")
    assert page.count("<svg") == 4
    for part in ("&lt;script&gt;Acme", "on <b>saml, login</b>", f"<b>${spent:.3f}</b>", "from 3 replies; 0 critical"):
        assert part in page
    assert not [part for part in ("<script", "ZEBRA", "secret", AGENT) if part in page]
    assert "Only reviewers" in office.type(AGENT, "report")
    assert "Name the time" in office.type(LEAD, "report soon")


def test_exports_name_channels_and_people(office, slack, grader):
    slack.users[AGENT]["real_name"] = "Agent A"
    acme = office.customer_channel("acme")
    office.grade(office.thread(channel=acme, customer=OUTSIDER)[1], acme)
    office.type(LEAD, "export")
    office.settle()
    header, row = slack.sent_files[0]["content"].decode("utf-8-sig").splitlines()
    assert header.endswith("agent_name,channel_name,requester_name")
    assert row.endswith("Agent A,acme,lead")
    [record] = grader("export", env=office.variables).lines
    assert (record["agent_name"], record["channel_name"]) == ("Agent A", "acme")


def test_a_few_grades_hide_no_critical_reply_and_show_no_wild_interval(office):
    graded(office, office.customer_channel("acme"), 2, 2, 10, 10)
    views = [shown(office.ask(LEAD, words)) for words in ("digest", "team", f"stats <@{AGENT}>", "accounts")]
    assert all("2 critical" in view for view in views)
    assert not re.search(r"±\d", "".join(views))
    graded(office, "CACME", 10, 10)
    assert "*7.3 [3.0–10.0]*" in shown(office.ask(LEAD, "digest"))


def test_a_bad_weeks_digest_fits_a_screen_and_starts_with_what_to_do(office, slack):
    for number in range(15):
        channel = office.customer_channel(f"c{number}")
        office.post(OUTSIDER, THREAT, channel=channel)
        graded(office, channel, 2, 9, facts_checked=True, feedback={"accuracy": "Wrong. " * 100})
    office.live_through(7200)
    digest = office.ask(LEAD, "digest")
    lines = shown({"blocks": digest["blocks"]}).strip().splitlines()
    assert "15 of 15 accounts need attention" in lines[1]
    assert len(lines) <= 20
    assert not re.search(r"127\.0\.0\.1|\b[0-9a-f]{10}\b", re.sub(r"<http[^|]*", "", shown(digest)))
    assert "Accounts: 15" in shown(office.form(LEAD, digest, "Accounts"))
    assert "Follow-ups: 15" in shown(office.form(LEAD, digest, "Follow-ups"))
    assert elements(digest["blocks"], "header")


def test_a_risk_that_nobody_closed_is_not_forgotten_after_30_days(office):
    acme = office.customer_channel("acme")
    office.post(OUTSIDER, THREAT, channel=acme)
    office.live_through(3600)
    office.use(LEAD, office.ask(LEAD, "followups"), "Done")
    wait_for(lambda: office.sql("SELECT 1 FROM follow_ups WHERE closed_as = 'done'"))
    office.live_through(33 * 86_400)
    window = shown(office.ask(LEAD, "accounts acme"))
    assert "🟠 <#CACME> · 1 older risk that nobody has closed" in window
    assert THREAT in window


def test_an_imported_wrong_answer_is_owed_until_a_reviewer_corrects_its_issue(grader, model):
    refund, answer, *_ = IMPORTED
    model.read, model.decide = Reader(IMPORTED), lambda _: verdict(SCORES | {"accuracy": 1})
    grader("import", export_of(*thread(refund, answer)))
    assert grader("accounts", "--json", "--since", "2026-10-01").lines[0]["owed"] == {"critical": 1}
    with Store(Path("grader.db")) as store:
        correct(store, next(issues.listed(store)), "solved", [], 0)
    [acme] = grader("accounts", "--json", "--since", "2026-10-01").lines
    assert (acme["owed"], acme["needs_attention"]) == ({}, True)
