"""Attached text files and screenshots, through the real Bolt app."""

import base64
import json

import pytest

from bot.slack.file_transfer import is_slack_file_url
from tests.fakes import model as answers
from tests.fakes.block_kit import shown
from tests.fakes.model import FakeModel
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, CUSTOMER, LEAD
from tests.fakes.web import Raw

PICTURE = b"\x89PNG\r\n\x1a\n-the-customers-screen-"
ENCODED = base64.b64encode(PICTURE).decode()


def grade_with(office, *files, question=QUESTION):
    root = office.slack.say(CUSTOMER, question, files=list(files))
    office.grade(office.slack.say(AGENT, ANSWER, root))
    return shown(office.slack.posts()[-1])


def allow_screenshots(office):
    office.submit(LEAD, office.ask(LEAD, "settings"), screenshots="on")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_text_file_is_read_and_masked(office, slack, model, encoding):
    log = "退款失败，请联系客服处理 for ann@example.com\r\n".encode(encoding)
    card = grade_with(office, slack.upload("refund.log", log, "text/plain"))
    assert "退款失败，请联系客服处理 for [email 1]" in model.prompt
    assert "could not be read" not in card


def test_a_short_snippet_needs_no_download(office, slack, model):
    grade_with(office, slack.upload("a.py", b"pay()", "text/plain", mode="snippet", preview="pay()"))
    assert "pay()" in model.prompt
    assert slack.downloads == []


def test_an_app_without_the_scope_still_grades_and_says_what_it_lacks(office, slack, model, grader):
    slack.scopes.remove("files:read")
    assert "files:read" in grade_with(office, slack.upload("a.log", b"error", "text/plain"))
    assert "Sign in" not in model.prompt
    doctor = grader("doctor", env=office.variables)
    assert (doctor.exit_code, "without files:read" in doctor.stdout) == (0, True)


@pytest.mark.parametrize(
    ("content", "fields", "note"),
    [
        (b"a line\n" * 9000, {}, "Only the start of 1 long file"),
        (b"x" * 1_000_001, {}, "the limit is 1 MB"),
        (b"x" * 1_000_001, {"size": 5}, "the limit is 1 MB"),
        (bytes(range(9)) * 99, {}, "not text"),
        (b"gone", {"mode": "tombstone"}, "could not be read"),
    ],
    ids=range(5),
)
def test_what_is_not_read_is_said(office, slack, content, fields, note):
    assert note in grade_with(office, slack.upload("a.log", content, "text/plain", **fields))


def test_the_token_goes_to_no_other_server_even_by_redirect(office, slack):
    with FakeModel() as elsewhere:
        remote = slack.upload("a.log", b"text", "text/plain", url_private=f"{elsewhere.url}/a.log")
        moved = slack.upload("b.log", b"text", "text/plain")
        slack.files["/files-pri/1/b.log"] = Raw(307, "", {"Location": f"{elsewhere.url}/b.log"})
        card = grade_with(office, remote, moved)
        assert (list(elsewhere.requests), elsewhere.bugs) == ([], [])
    assert "outside Slack" in card
    assert "download failed" in card


@pytest.mark.parametrize(
    ("url", "trusted"),
    [
        ("https://files.slack.com/files-pri/a", True),
        ("http://files.slack.com/a", False),
        ("https://files.slack.com.example.com/a", False),
        ("https://files.slack.com@example.com/a", False),
        ("https://slack.com/api/auth.revoke", False),
        ("https://[", False),
    ],
)
def test_which_addresses_are_slacks(url, trusted):
    assert is_slack_file_url(url, "https://slack.com/api/") == trusted


def test_a_screenshot_is_sent_only_once_a_reviewer_allows_it_and_is_never_stored(office, slack, model):
    screenshot = slack.upload("error.png", PICTURE, "image/png")
    assert "screenshots are off" in grade_with(office, screenshot)
    assert slack.downloads == []
    allow_screenshots(office)
    assert "could not be read" not in grade_with(office, screenshot, question="")
    assert f"data:image/png;base64,{ENCODED}" in json.dumps(model.requests[-1])
    stored = office.stored_bytes()
    assert [trace for trace in (b"the-customers-screen", ENCODED.encode()) if trace in stored] == []


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        (500, "image input is not supported"),
        (400, "unknown variant `image_url`"),
        (400, "tiny is not a multimodal model"),
        (404, "No endpoints found that support image input"),
    ],
)
def test_a_server_without_vision_gives_a_grade_that_says_so(office, slack, model, status, complaint):
    allow_screenshots(office)
    model.decide = lambda request: answers.error(status, complaint) if ENCODED in json.dumps(request) else None
    card = grade_with(office, slack.upload("error.png", PICTURE, "image/png"))
    assert "7.6" in card
    assert "did not accept pictures" in card
    assert len(model.requests) == 2


def test_the_judge_is_told_of_a_replys_unread_file(office, slack, model):
    steps = slack.upload("steps.pdf", b"%PDF", "application/pdf")
    office.grade(slack.say(AGENT, "The steps are attached.", slack.say(CUSTOMER, QUESTION), files=[steps]))
    assert "Take off nothing" in model.prompt
    office.grade(slack.say(AGENT, "", slack.say(CUSTOMER, QUESTION), files=[steps]))
    assert "only a file" in office.told(LEAD)
    assert len(model.requests) == 1
