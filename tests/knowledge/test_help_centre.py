import json
from pathlib import Path

import pytest

import bot
from tests.fakes.block_kit import shown
from tests.fakes.model import SCORES, verdict
from tests.fakes.slack import BOT, COLLEAGUE, GUEST, LEAD

ARTICLES = [
    {
        "id": "returns",
        "title": "Returns",
        "url": "https://help.example.com/returns",
        "text": "Unworn clothing can be returned within 30 days of delivery. Return labels are free.",
    },
    {"id": "parking", "title": "Visiting us", "text": "Visitors can park behind the warehouse on weekdays."},
    {"id": "invoice", "title": "发票", "text": "电子发票会在付款后3个工作日内发送到您的邮箱。纸质发票需要另外申请。"},
]
RETURN = {"customer_query": "How long do I have to return clothing?", "reply": "You can return it within 90 days."}
PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 54>>stream
BT /F 12 Tf 50 700 Td (Kettles carry a warranty.) Tj ET
endstream endobj
trailer<</Root 1 0 R/Size 5>>
startxref
0
%%EOF"""


@pytest.fixture(autouse=True)
def words_alone(request, monkeypatch):
    if not request.node.get_closest_marker("models"):
        monkeypatch.setenv("GRADER_EMBEDDINGS", "false")


def add(grader, articles=ARTICLES):
    Path("articles.jsonl").write_text("\n".join(map(json.dumps, articles)))
    return grader("kb", "add", "articles.jsonl").stdout


def found(grader, query):
    return grader("kb", "search", query, "--json").lines


def test_a_folder_of_every_kind_with_a_count_of_what_was_skipped(grader):
    files = {
        "plans.md": "# Plans\n\n## Prices\n\n| Plan | Price |\n|---|---|\n| **Team** | $12 |\n\n## Trials\n\nA week.",
        "ship.html": "<title>Shipping</title><nav>Menu</nav><h2>Abroad</h2><p>Parcels take <b>9</b> days.</p>",
        "note.txt": "Gift cards never\nexpire.",
        "list.csv": "ID;Title;Body\n7;Sizes;<p>Shoes run small.</p>\n8;Empty;\n",
        "logo.png": "not text",
        "broken.pdf": "not a PDF",
    }
    Path("help").mkdir()
    for name, text in files.items():
        Path("help", name).write_text(text)
    Path("help/warranty.pdf").write_bytes(PDF)
    report = grader("kb", "add", "help").stdout
    assert "5 added, 0 updated, 0 unchanged, 3 skipped" in report
    assert all(why in report for why in ("no text: help/list.csv, id 8", "damaged", "logo.png"))
    hits = [found(grader, query)[0] for query in ("team price", "parcel", "gift card", "shoes", "kettle")]
    assert [(hit["id"], hit["title"], hit["text"]) for hit in hits] == [
        ("help/plans.md", "Plans › Prices", "Plan: Team, Price: $12"),
        ("help/ship.html", "Shipping › Abroad", "Parcels take 9 days."),
        ("help/note.txt", "note", "Gift cards never expire."),
        ("7", "Sizes", "Shoes run small."),
        ("help/warranty.pdf", "warranty", "Kettles carry a warranty."),
    ]
    assert found(grader, "menu") == []


def test_adding_again_updates_and_removing_removes(grader):
    add(grader)
    assert "0 added, 1 updated, 2 unchanged" in add(grader, [ARTICLES[0] | {"text": "No swaps."}, *ARTICLES[1:]])
    assert found(grader, "clothing") == []
    assert found(grader, "swap")
    assert grader("kb", "remove", "returns", "unknown").exit_code == 2
    assert found(grader, "swap")
    grader("kb", "remove", "returns")
    assert [row["id"] for row in grader("kb", "list", "--json").lines] == ["invoice", "parking"]


@pytest.mark.parametrize(
    ("query", "ids"),
    [("发票", ["invoice"]), ("请问纸质发票", ["invoice"]), ('don\'t "park" NOT (*', ["parking"]), ("?", [])],
)
def test_chinese_and_search_syntax_are_just_words(grader, query, ids):
    add(grader)
    assert [hit["id"] for hit in found(grader, query)] == ids


def test_only_passages_about_the_matter_reach_the_judge(grader, model):
    add(grader)
    unrelated = {"customer_query": "My password reset email never arrives.", "reply": "Look in spam within two days."}
    grades = grader("grade", "-", "--json", "--no-log", cases=[RETURN, unrelated]).lines
    assert [[passage["id"] for passage in grade["passages"]] for grade in grades] == [["returns"], []]
    assert [passage.id for passage in bot.grade_reply(RETURN).passages] == ["returns"]


def test_a_later_edit_regrades_but_does_not_rewrite_history(grader, model):
    for days in ("30", "60"):
        add(grader, [ARTICLES[0] | {"text": f"Clothing can be returned within {days} days."}])
        grader("grade", "-", cases=[RETURN])
    assert [row["passages"][0]["text"][-8:] for row in grader("export", "--with-text").lines] == [
        "30 days.",
        "60 days.",
    ]


def test_the_card_has_the_worst_finding_and_details_the_rest(idle_office, slack, model, grader):
    add(grader)
    office = idle_office.start(GRADER_EMBEDDINGS="false")
    claims = [
        {"quote": "I've made you a label", "source_quote": "", "status": "unverifiable"},
        {"quote": "within 90 days", "source_quote": "within 30 days of delivery", "status": "contradicted"},
    ]
    model.script.append(verdict(SCORES | {"accuracy": 2}, claims=claims, better_reply="You have 30 days."))
    office.grade(office.thread(RETURN["customer_query"], RETURN["reply"] + " I've made you a label.")[1])
    [card] = slack.posts()
    assert "<https://help.example.com/returns|Returns> says: “within 30 days of delivery”" in shown(card)
    assert "made you a label" not in shown(card)
    assert "facts not checked" not in shown(card)
    details = office.answer_to(lambda: office.click(COLLEAGUE, card, "Details"))
    assert "made you a label" in shown(details)
    assert "You have 30 days." in shown(details)
    assert (details["response_type"], details["replace_original"]) == ("ephemeral", False)
    assert "days" not in shown(office.answer_to(lambda: office.click(GUEST, card, "Details")))
    slack.channels["CSUPPORT"] |= {"is_private": True, "members": [BOT, LEAD]}
    assert "cannot read" in shown(office.answer_to(lambda: office.click(COLLEAGUE, card, "Details", "CELSEWHERE")))


@pytest.mark.models
def test_a_chinese_question_finds_an_english_policy(grader, model):
    add(grader)
    case = {"customer_query": "衣服买了以后多少天内可以退货？", "reply": "三十天内都可以退。"}
    assert found(grader, case["customer_query"])[0]["id"] == "returns"
    assert [passage.id for passage in bot.grade_reply(case).passages] == ["returns"]


@pytest.mark.models
@pytest.mark.parametrize(
    ("question", "reply", "source"),
    [
        (RETURN["customer_query"], "You can return unworn clothing within 90 days.", "within 30 days of delivery"),
        ("电子发票多久能收到？", "电子发票会在付款后10个工作日内发给您。", "付款后3个工作日内"),
    ],
)
def test_with_no_key_a_contradiction_gets_a_critical_card_that_quotes_both(
    idle_office, slack, grader, question, reply, source
):
    add(grader)
    office = idle_office.start(GRADER_JUDGE="local")
    office.grade(office.thread(question, reply)[1])
    card = shown(slack.posts()[0])
    assert "Critical" in card
    assert reply[:-1] in card
    assert source in card
