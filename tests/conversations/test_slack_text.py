import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.sources.slack.text import MessageReader


def rich(*elements, kind="rich_text_section"):
    return {"text": "stale", "blocks": [{"type": "rich_text", "elements": [{"type": kind, "elements": elements}]}]}


def words(text, **style):
    return {"type": "text", "text": text, "style": style}


def plain(text):
    return {"type": "plain_text", "text": text}


CARD = {"type": "card", "title": plain("Pro"), "body": plain("$5")}
ITEM = {"block": {"type": "section", "text": plain("Down")}}
LAYOUT = {"type": "layout", "label": "Plans", "rows": [{"items": [{"block": CARD}, ITEM]}, {"items": [ITEM]}]}


def part(text):
    return {"type": "rich_text_section", "elements": [words(text)]}


@pytest.mark.parametrize(
    ("message", "seen"),
    [
        ({"text": "a &lt;b&gt; &amp;amp; c"}, "a <b> &amp; c"),
        ({"text": "<@UC|name> ask <@U2> in <#C1|billing> <!here>"}, "@customer ask @colleague in #billing @here"),
        ({"text": "<https://a.test/x?a=1&amp;b=2|the guide>"}, "the guide (https://a.test/x?a=1&b=2)"),
        ({"text": "<mailto:a@b.test|a@b.test> <http://b.test|b.test>"}, "a@b.test b.test"),
        (rich({"type": "user", "user_id": "UC"}, words(" run "), words("ls", code=True)), "@customer run `ls`"),
        (rich(words("a < b &amp;"), kind="rich_text_preformatted"), "```\na < b &amp;\n```"),
        (rich(part("One"), part("Two"), kind="rich_text_list"), "• One\n• Two"),
        ({"blocks": [{"type": "section", "fields": [{"type": "mrkdwn", "text": "Plan: Pro"}]}]}, "Plan: Pro"),
        (
            {"attachments": [{"title": "Ticket", "text": "Help", "fields": [{"title": "Id", "value": 4}]}]},
            "Ticket\nHelp\nId: 4",
        ),
        (
            {"text": "FYI", "attachments": [{"is_share": True, "from_url": "https://x.test", "text": "Why?"}]},
            "FYI\nWhy?",
        ),
        ({"blocks": [{"type": "alert", "text": plain("Down")}]}, "Down"),
        ({"blocks": [{"type": "carousel", "elements": [CARD, CARD]}]}, "Pro\n$5\nPro\n$5"),
        ({"blocks": [{"type": "container", "title": plain("Plans"), "child_blocks": [CARD]}]}, "Plans\nPro\n$5"),
        ({"blocks": [LAYOUT]}, "Pro\n$5 | Down\nDown"),
        ({"blocks": [LAYOUT | {"is_label_visible": True}]}, "Plans\nPro\n$5 | Down\nDown"),
        (rich(words(""), {"type": "citation", "text": "Terms", "url": "https://a.test"}), "Terms (https://a.test)"),
        (rich(part("One"), kind="rich_text_callout"), "One"),
        ({"text": "See", "attachments": [{"from_url": "https://x.test", "text": "A page's preview"}]}, "See"),
        ({"files": [{"filetype": "email", "subject": "Refund", "plain_text": "When?"}]}, "Refund\nWhen?"),
    ],
)
def test_what_a_person_sees(message, seen):
    reader = MessageReader({"UC"})
    assert (reader.message(message), reader.files) == (seen, [])


def test_a_block_of_an_unknown_type_counts_as_unread():
    reader = MessageReader()
    reader.message({"blocks": [{"type": "hologram"}, {"type": "divider"}]})
    assert [file.name for file in reader.files] == ["hologram"]


@pytest.mark.parametrize(
    ("element", "seen", "unread"),
    [
        (
            {"type": "canvas", "file_id": "F1", "label": "Runbook", "url": "https://a.test"},
            "[canvas: Runbook]",
            ["Runbook"],
        ),
        ({"type": "file", "file_id": "F1"}, "[file]", ["file"]),
        ({"type": "file", "file_id": "FATTACHED", "text": "The log"}, "[file: The log]", []),
        ({"type": "hologram"}, "[hologram]", ["hologram"]),
    ],
)
def test_what_a_reply_mentions_keeps_its_place_and_counts_as_unread(element, seen, unread):
    reader = MessageReader()
    message = rich(words("See "), element) | {"files": [{"id": "FATTACHED", "name": "a.log"}]}
    assert (reader.message(message), [file.name for file in reader.files]) == (f"See {seen}", [*unread, "a.log"])


@given(st.text(alphabet="<>&|@#!:;ampltg 退\n") | st.text())
def test_any_text_survives_slacks_escaping(text):
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert MessageReader().mrkdwn(escaped) == text
