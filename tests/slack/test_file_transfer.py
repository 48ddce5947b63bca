"""Attached text files and screenshots, through the real Bolt app."""

import base64
import io
import json
import re

import pytest
from PIL import ExifTags, Image

from bot.slack.client import file_transfer
from bot.slack.client.file_transfer import kind_of_host
from tests.fakes import model as answers
from tests.fakes.block_kit import shown
from tests.fakes.model import FakeModel
from tests.fakes.office import ANSWER, QUESTION
from tests.fakes.slack import AGENT, CUSTOMER, LEAD
from tests.fakes.web import Raw, wait_for

STEPS = b"1. Open Billing.\n2. Press OKAPI."


def picture(size=(40, 30), kind="png", mode="RGB", **options):
    data = io.BytesIO()
    Image.new(mode, size, "white").save(data, kind, **options)
    return data.getvalue()


def pictures_sent(request):
    return [base64.b64decode(text) for text in re.findall(r'data:image/\w+;base64,([^"]+)', json.dumps(request))]


def unread_names(office):
    return office.judged()[-1]["attachments"].get("unread_names", [])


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
    assert unread_names(office) == ["a.log"]


@pytest.mark.parametrize(
    ("words", "encoding"), [("连接失败", "gb18030"), ("連線失敗", "big5"), ("山田", "cp932"), ("Größe", "cp1252")]
)
@pytest.mark.parametrize("has_preview", [False, True])
def test_a_file_in_a_doubtful_encoding_is_never_misread(office, slack, model, words, encoding, has_preview):
    log = f"Hi, the error says {words} when I log in. Please help.".encode(encoding)
    fields = {"mode": "snippet", "preview": log.decode("latin-1")} if has_preview else {}
    card = grade_with(office, slack.upload("error.txt", log, "text/plain", **fields))
    if words not in model.prompt:
        assert "error says" not in model.prompt
        assert ("encoding is unclear" in card, unread_names(office)) == (True, ["error.txt"])


@pytest.mark.xfail(strict=True, reason="chardet takes it for Windows-1252, and offers no other guess.")
def test_english_with_a_little_shift_jis_is_never_misread(office, slack, model):
    log = "ファイルが見つかりません Credits go on the next invoice and are never paid in cash."
    grade_with(office, slack.upload("error.txt", log.encode("cp932"), "text/plain"))
    assert log in model.prompt or "Credits" not in model.prompt


def test_a_files_name_is_masked_and_goes_with_its_message(office, slack):
    names = ["okapi <!channel> for ann@example.com .zip", "5550100123.zip"]
    files = [slack.upload(name, b"", "application/zip") for name in names]
    root = slack.say(CUSTOMER, "My phone: 5550100123. Why?", files=files)
    office.grade(slack.say(AGENT, ANSWER, root))
    assert unread_names(office) == ["okapi <!channel> for [email] .zip", "[phone].zip"]
    office.delete(root)
    office.settle()
    assert b"okapi" not in office.stored_bytes()
    assert "okapi" not in json.dumps(slack.posts())


def test_the_card_names_an_unread_file(office, slack):
    card = grade_with(office, slack.upload("<!channel> ann@example.com .zip", b"", "application/zip"))
    assert "&lt;!channel&gt; [email] .zip" in card


def test_files_are_read_as_slack_serves_them(office, slack, model):
    moved = slack.redirect(slack.upload("a.log", STEPS, "text/plain"))
    direct = slack.upload("b.html", b"<p>ZEBRA</p>", "text/html")
    page = direct | {"url_private": f"{slack.url}/?redir=viewer", "url_private_download": direct["url_private"]}
    assert "could not be read" not in grade_with(office, moved, page)
    assert all(word in model.prompt for word in ("OKAPI", "ZEBRA"))


def test_a_signed_link_is_followed_without_the_token_and_a_sign_in_page_is_not(office, slack, model, monkeypatch):
    with type(slack)() as other:
        tokens = []
        other.answer = lambda path, headers, body: tokens.append(headers["Authorization"]) or Raw(200, STEPS)
        hosts = {f"{other.url}/signed": "signed links", f"{other.url}/signin": "pages"}
        monkeypatch.setattr(file_transfer, "kind_of_host", lambda url, api: hosts.get(url) or kind_of_host(url, api))
        card = grade_with(office, *(slack.redirect(slack.upload("a.log", STEPS, "text/plain"), to) for to in hosts))
    assert (tokens, "OKAPI" in model.prompt, "files:read" in card) == ([None], True, True)


def test_a_refusal_or_a_circle_of_redirects_is_final(office, slack):
    gone, circling = (slack.upload(name, STEPS, "text/plain") for name in ("gone.log", "circling.log"))
    slack.faults["download"].append(Raw(404))
    card = grade_with(office, gone, slack.redirect(circling, circling["url_private"]))
    assert all(why in card for why in ("HTTP 404", "download failed"))
    assert unread_names(office) == ["gone.log", "circling.log"]


@pytest.mark.parametrize(
    "fault",
    [
        Raw(503),
        Raw(429, "", {"Retry-After": 2}),
        Raw(None),
        Raw(200, b"1. Open", {"Content-Length": 99, "Connection": "close"}),
        Raw(200, STEPS, trickle=0.2),
    ],
    ids=["503", "429", "dropped", "cut short", "slow"],
)
def test_a_passing_failure_is_retried_even_if_there_is_a_preview(office, slack, model, monkeypatch, fault):
    monkeypatch.setattr(file_transfer, "_TIMEOUT_SECONDS", 2)
    slack.faults["download"].append(fault)
    card = grade_with(office, slack.upload("a.txt", STEPS, "text/plain", mode="snippet", preview="1. Open Billing."))
    assert ("OKAPI" in model.prompt, len(model.requests), "could not be read" in card) == (True, 1, False)


def test_a_snippet_that_is_refused_is_read_from_its_preview_and_says_so(office, slack, model):
    slack.faults["download"].append(Raw(404))
    card = grade_with(office, slack.upload("a.txt", STEPS, "text/plain", mode="snippet", preview="1. Open Billing."))
    assert ("Open Billing" in model.prompt, "HTTP 404" in card, unread_names(office)) == (True, True, ["a.txt"])


def test_a_sampled_reply_waits_for_its_file(office, slack, model):
    office.submit(LEAD, office.ask(LEAD, "settings"), share=100, agents=[AGENT])
    slack.faults["download"].append(Raw(503))
    steps = slack.upload("steps.txt", STEPS, "text/plain")
    office.post(AGENT, "See the steps.", office.post(CUSTOMER, QUESTION), files=[steps], subtype="file_share")
    office.settle()
    office.wait(301)
    wait_for(lambda: model.requests)
    assert ("OKAPI" in model.prompt, len(model.requests)) == (True, 1)


def test_in_an_import_that_reply_fails_alone_until_the_next_run(idle_office, slack, grader):
    slack.say(AGENT, "See the steps.", slack.say(CUSTOMER, QUESTION), files=[slack.upload("a", STEPS, "text/plain")])
    idle_office.thread()
    slack.faults["download"].append(Raw(503))
    arguments = ["import", "--channel", "#support", "--since", "2020-01-01", "--json"]
    first, second = (grader(*arguments, env=idle_office.variables) for _ in range(2))
    assert [line["status"] for line in first.lines + second.lines] == ["failed", "graded", "graded", "graded"]
    assert (first.exit_code, second.exit_code) == (1, 0)
    assert ["OKAPI" in seen["reply"] for seen in idle_office.judged()] == [False, True]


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
    ("url", "kind"),
    [
        ("https://files.slack.com/files-pri/a", "private files"),
        ("https://files-origin.slack.com/files-pri/a", "private files"),
        ("https://slack-files.com/files-pri-safe/a", "signed links"),
        ("https://acme.enterprise.slack.com/?redir=a", "pages"),
        ("https://slack.com/api/auth.revoke", "pages"),
        ("http://files.slack.com/a", None),
        ("https://files.slack.com.example.com/a", None),
        ("https://files.slack.com@example.com/a", None),
        ("https://files.slack.com:8443/a", None),
        ("https://notslack.com/a", None),
        ("https://[", None),
    ],
)
def test_which_addresses_are_slacks(url, kind):
    assert kind_of_host(url, "https://slack.com/api/") == kind
    assert kind_of_host(url.replace(".com", "-gov.com", 1), "https://slack-gov.com/api/") == kind
    assert kind_of_host(url, "https://slack-gov.com/api/") is None


def test_a_screenshot_is_sent_only_once_a_reviewer_allows_it_and_is_never_stored(office, slack, model):
    screenshot = slack.upload("error.png", picture(), "image/png")
    assert "screenshots are off" in grade_with(office, screenshot)
    assert slack.downloads == []
    allow_screenshots(office)
    assert "could not be read" not in grade_with(office, screenshot, question="")
    assert "data:image/png;base64," in json.dumps(model.requests[-1])
    [sent] = pictures_sent(model.requests[-1])
    assert Image.open(io.BytesIO(sent)).tobytes() == Image.open(io.BytesIO(picture())).tobytes()
    stored = office.stored_bytes()
    assert [trace for trace in (picture(), sent, base64.b64encode(sent)) if trace in stored] == []


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp"])
def test_a_screenshot_is_sent_small_upright_and_without_its_metadata(office, slack, model, kind):
    allow_screenshots(office)
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "Ann Lee"})
    contents = [picture((3840, 2160), kind), picture((3840, 2160), kind, exif=exif), picture((800, 2500), kind)]
    grade_with(office, *(slack.upload("a", content, f"image/{kind}") for content in contents))
    sent = pictures_sent(model.requests[-1])
    assert [Image.open(io.BytesIO(data)).size for data in sent] == [(1920, 1080), (1080, 1920), (800, 2500)]
    assert b"Ann Lee" not in sent[1]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"No picture", "not a picture"),
        (picture((900, 900))[:200], "not a picture"),
        (picture(kind="tiff"), "not a picture"),
        (picture((6000, 5000), mode="1"), "25 megapixels"),
        (picture((40_000, 1), mode="1"), "30,000 pixels a side"),
    ],
    ids=range(5),
)
def test_a_screenshot_that_cannot_be_opened_is_unread(office, slack, model, content, why):
    allow_screenshots(office)
    assert why in grade_with(office, slack.upload("a.png", content, "image/png"))
    assert (pictures_sent(model.requests[-1]), unread_names(office)) == ([], ["a.png"])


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
    model.decide = lambda request: answers.error(status, complaint) if pictures_sent(request) else None
    card = grade_with(office, slack.upload("error.png", picture(), "image/png"))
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
