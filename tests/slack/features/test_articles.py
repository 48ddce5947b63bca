import pytest

from bot.core.errors import StoreBusyError
from bot.store import articles
from tests.fakes.block_kit import elements, shown
from tests.fakes.documents import pdf, words
from tests.fakes.slack import AGENT, COLLEAGUE, CUSTOMER, GUEST, LEAD
from tests.fakes.web import Raw, wait_for

FAQ = "Question,Answer\nHow long do refunds take?,Five days <!channel>\nAre swaps free?,Yes\n"


@pytest.fixture
def office(idle_office):
    return idle_office.start(GRADER_EMBEDDINGS="false", GRADER_REVIEWERS=LEAD)


def add(office, **values):
    form = office.form(LEAD, office.ask(LEAD, "articles"), "Add articles")
    return office.answer_to(lambda: office.submit(LEAD, form, **values))


def upload(office, **contents):
    files = [office.slack.upload(name.replace("_", "."), text.encode(), "text/html") for name, text in contents.items()]
    return add(office, files=files)


def test_a_reviewer_uploads_finds_reads_and_removes(office, model):
    told = upload(office, faq_csv=FAQ, fees_html="<h1>Fees</h1><p>$5<br>30 days", broken_pdf="Not one")
    assert "3 added, 0 updated, 0 unchanged, 1 skipped" in shown(told)
    assert "damaged or password-protected PDF: slack/broken.pdf" in shown(told)
    assert "The help centre has 3 articles" in shown(office.ask(LEAD, "articles"))
    hit = office.ask(LEAD, "articles refund time")
    assert "> Five days &lt;!channel&gt;" in shown(hit)
    office.grade(office.thread("How long do refunds take?", "Refunds take a week.")[1])
    assert [passage["text"] for passage in office.judged()[0]["passages"]] == ["Five days <!channel>"]
    passages = office.form(LEAD, hit, "Passages")
    assert "is removed" in shown(office.form(LEAD, passages, "Remove article"))
    assert "no longer in the help centre" in shown(office.form(LEAD, passages, "Remove article"))
    assert "No article matches" in shown(office.ask(LEAD, "articles refund"))
    assert [row["action"] for row in office.sql("SELECT action FROM audit")] == ["articles_added", "article_removed"]


def test_a_pdf_and_a_redirected_file_are_added_after_a_passing_failure(office, slack):
    slack.faults["download"].append(Raw(503))
    files = [
        slack.with_viewer(slack.upload("a.pdf", pdf(words(50, 50, "Refunds are free.")), "application/pdf")),
        slack.redirect(slack.upload("faq.csv", FAQ.encode(), "text/csv")),
    ]
    assert "3 added, 0 updated, 0 unchanged, 0 skipped" in shown(add(office, files=files))
    assert office.sql("SELECT action FROM audit") == [{"action": "articles_added"}]


def test_an_upload_that_is_interrupted_after_its_first_article_is_audited_once(office, monkeypatch):
    audited, save = [], articles.save

    def save_or_fail(*arguments):
        audited.append(len(office.sql("SELECT 1 FROM audit")))
        if len(audited) == 2:
            raise StoreBusyError("Busy.")
        save(*arguments)

    monkeypatch.setattr(articles, "save", save_or_fail)
    upload(office, faq_csv=FAQ)
    wait_for(lambda: len(office.sql("SELECT 1 FROM articles")) == 2)
    office.settle()
    assert (audited, len(office.sql("SELECT 1 FROM audit"))) == ([1, 1, 1, 1], 1)


def test_a_file_replaces_its_namesake(office):
    upload(office, faq_csv=FAQ)
    again = shown(upload(office, faq_csv="Q,A\nFees?,None\n"))
    assert "1 added, 0 updated, 0 unchanged, 0 skipped, 2 removed" in again
    assert "1 skipped" in shown(upload(office, faq_csv="Q,Notes\nFees?,Some\n"))
    assert office.sql("SELECT text FROM passages") == [{"text": "None"}]


def test_long_lists_and_articles_come_in_pages(office):
    rows = "".join(f"Topic {number:02},{'Long text. ' * 500}\n" for number in range(20))
    upload(office, faq_csv=f"Question,Answer\n{rows}")
    second = office.form(LEAD, office.ask(LEAD, "articles"), "Next page")
    assert "Topic 19" in shown(second)
    assert "Topic 14" not in shown(second)
    rest = office.form(LEAD, office.form(LEAD, second, "Passages"), "Next passages")
    assert shown(rest).count("> Long") == 2


def test_an_app_without_the_file_scope_takes_typed_articles(idle_office, slack):
    slack.scopes.remove("files:read")
    office = idle_office.start(GRADER_EMBEDDINGS="false")
    form = office.form(LEAD, office.ask(LEAD, "articles"), "Add articles")
    assert not elements(form["blocks"], "file_input")
    assert "files:read" in shown(form)
    assert "title" in office.submit(LEAD, form, text="None.")["errors"]
    assert "1 added" in shown(add(office, title="Fees", text="None."))


def test_a_file_of_another_kind_is_refused_in_the_form(office, slack):
    form = office.form(LEAD, office.ask(LEAD, "articles"), "Add articles")
    refused = office.submit(LEAD, form, files=[slack.upload("old.doc", b"", "application/msword")])
    assert "save it as .docx" in refused["errors"]["files"]


@pytest.mark.parametrize("user", [AGENT, COLLEAGUE, GUEST, CUSTOMER])
def test_nobody_else_sees_or_changes_an_article(office, user):
    listing = upload(office, a_md="A secret.")
    passages = office.form(LEAD, listing, "Passages")
    answers = [
        office.ask(user, "articles"),
        office.ask(user, "articles secret"),
        office.form(user, listing, "Passages"),
        office.form(user, passages, "Remove article"),
        office.form(user, office.ask(LEAD, "articles"), "Add articles"),
    ]
    assert all(shown(answer).startswith(("Only", "This bot")) or "only" in shown(answer) for answer in answers)
    assert not any("secret" in shown(answer) for answer in answers)
    assert len(office.sql("SELECT id FROM articles")) == 1
