"""November 2026 in one channel, with every kind of follow-up. The figures are worked out apart from the code."""

import csv
import io
import math
import re
import statistics

from bot.files.documents.outline import plain_sections
from bot.knowledge.articles import Article
from bot.knowledge.importing import add_article
from tests.fakes.block_kit import shown
from tests.fakes.history import utc
from tests.fakes.model import SCORES, prompt_of, verdict
from tests.fakes.slack import AGENT, COLLEAGUE, CUSTOMER, LEAD
from tests.fakes.web import wait_for

POLICY = "Refunds take 5 business days."
WRONG, RIGHT = "Refunds take 30 days.", "Sorry, refunds take 5 business days."
HALF, REST, PROMISE = "Yes, we ship to Japan.", "Shipping there is free.", "Let me ask, and come back to you."
SHIPPING = [{"text": "Do you ship to Japan?"}, {"text": "What does shipping cost?"}]


def scored(score, **changes):
    return dict.fromkeys(SCORES, score) | changes


VERDICTS = {
    WRONG: verdict(scored(8, accuracy=1), claims=[{"quote": WRONG, "source_quote": POLICY, "status": "contradicted"}]),
    RIGHT: verdict(scored(9), claims=[{"quote": RIGHT, "source_quote": POLICY, "status": "supported"}]),
    HALF: verdict(
        scored(9, completeness=4), questions=[SHIPPING[0] | {"status": "answered"}, SHIPPING[1] | {"status": "missed"}]
    ),
    REST: verdict(scored(9), questions=[SHIPPING[1] | {"status": "answered"}]),
    PROMISE: verdict(kind="holding"),
}


def judge(request):
    reply = re.search(r"<reply-\w{16}>\n(.*)\n</reply-", prompt_of(request), re.DOTALL)[1]
    return VERDICTS.get(reply) or verdict(scored(8))


class Month:
    def __init__(self, office):
        self.office = office

    def at(self, day, hour, minute=0):
        self.office.clock.set(utc(2026, 11, day, hour).replace(minute=minute))
        self.office.settle()

    def says(self, when, user, text, thread=None):
        self.at(*when)
        ts = self.office.post(user, text, thread)
        self.office.wait(301)
        return ts

    def open(self):
        rows = self.office.sql("SELECT kind, conversation AS thread_ts FROM follow_ups WHERE closed_as IS NULL")
        return sorted((row["kind"], row["thread_ts"]) for row in rows)

    def reminders(self, user):
        return [shown(post) for post in self.office.slack.posts(user) if post["text"].startswith("Reminder")]


def test_a_month(idle_office, slack, model):
    office, month = idle_office, Month(idle_office)
    slack.limits.times, model.decide = 100, judge
    office.clock.set(utc(2026, 11, 2, 8))
    office.start(GRADER_EMBEDDINGS="false")
    add_article(office.bot.store, Article("refunds", "Refunds", plain_sections(POLICY)), 0)
    office.submit(
        LEAD, office.ask(LEAD, "settings"), share=100, agents=[AGENT, COLLEAGUE], hours="Mon-Fri 9-17", readings="off"
    )

    # The first week: each kind opens, and a later reply closes it. Reminders are off.
    down = month.says((2, 9), CUSTOMER, "Prod is down")
    assert month.open() == [("unanswered", down)]
    month.says((2, 9, 30), AGENT, "It is back up.", down)
    refund = month.says((3, 9), CUSTOMER, "How long do refunds take?")
    month.says((3, 9, 10), AGENT, WRONG, refund)
    japan = month.says((4, 9), CUSTOMER, "Do you ship to Japan? What does shipping cost?")
    month.says((4, 9, 20), AGENT, HALF, japan)
    invoice = month.says((5, 16), CUSTOMER, "Can I get my invoice in euros?")
    month.says((6, 10), COLLEAGUE, PROMISE, invoice)
    assert month.open() == [("critical", refund), ("missed", japan), ("promise", invoice)]
    month.at(9, 8)
    digest = shown(office.ask(LEAD, "digest last"))
    assert (
        "3 open follow-ups:* 1 answer to correct, 1 missed question, 1 promise to keep. The oldest is 5 days" in digest
    )
    # 10, 20, 30 and 120 working minutes: the night is not counted.
    assert "median 25 min, slowest tenth 2.0 h (4)" in digest
    month.says((9, 10), AGENT, RIGHT, refund)
    month.says((9, 11), AGENT, REST, japan)
    month.says((9, 12), COLLEAGUE, "Yes, here it is.", invoice)
    assert month.open() == [] == month.reminders(AGENT) == month.reminders(LEAD)

    # The third: each kind opens again, is reminded of once in working hours, and is closed by a button.
    month.at(16, 8)
    office.submit(LEAD, office.ask(LEAD, "settings"), remind_after=30)
    refunds = [month.says((17, hour), CUSTOMER, f"How long do refunds take, at {hour}?") for hour in (9, 13)]
    for minute, thread in zip((10, 30), refunds, strict=True):
        month.says((17, 13, minute), AGENT, WRONG, thread)
    japan = month.says((18, 9), CUSTOMER, "Hello. Do you ship to Japan? What does shipping cost?")
    month.says((18, 9, 20), AGENT, HALF, japan)
    invoice = month.says((19, 9), CUSTOMER, "Is there an invoice for May?")
    month.says((19, 10), COLLEAGUE, PROMISE, invoice)
    month.says((20, 9), CUSTOMER, "Prod is down again")
    month.at(21, 12)
    assert "May be out of date: Refunds, contradicted in 2 threads" in shown(office.ask(LEAD, "digest"))
    assert (len(month.open()), month.reminders(AGENT)) == (5, [])
    month.at(26, 10)
    wait_for(lambda: all(map(month.reminders, [AGENT, COLLEAGUE, LEAD])))
    month.at(27, 10)
    [to_agent], [to_colleague], [to_lead] = map(month.reminders, [AGENT, COLLEAGUE, LEAD])
    assert (to_agent.count("Not yet corrected"), to_agent.count("was missed")) == (2, 1)
    assert "A promise" in to_colleague
    assert "No reply yet" in to_lead
    office.event(type="app_home_opened", user=LEAD, tab="home")
    home = shown(wait_for(lambda: slack.homes.get(LEAD)))
    assert re.findall("🔴|⚠️ \\*Not|❓|⏳", home.partition("Follow-ups: 5 open")[2]) == [
        "🔴",
        "⚠️ *Not",
        "⚠️ *Not",
        "❓",
        "⏳",
    ]
    assert "closed as done" in shown(office.form(COLLEAGUE, slack.posts(COLLEAGUE)[-1], "Done"))
    for left, label in [(3, "Not needed"), (2, "Done"), (1, "Done")]:
        office.click(LEAD, slack.homes[LEAD], label, channel=None)
        wait_for(lambda left=left: f"Follow-ups: {left} open" in shown(slack.homes[LEAD]))
    assert month.open() == [("missed", japan)]

    # The default rubric's weights are 3, 2, 3 and 2.
    wrong, half = (3 * 1 + 7 * 8) / 10, (3 * 4 + 7 * 9) / 10
    overall = [8, wrong, half, 9, 9, wrong, wrong, half]
    margin = 2.365 * statistics.stdev(overall) / math.sqrt(8)
    accuracy = statistics.mean([8, 1, 9, 9, 9, 1, 1, 9])
    team = shown(office.ask(LEAD, "team month"))
    assert (
        f"*agent*\n8 replies, 4 with facts checked · mean *{statistics.mean(overall):.1f} ±{margin:.1f}* · "
        f"⚠️ 3 critical · weakest: accuracy {accuracy:.1f} · 1 open follow-up\n"
        "*colleague*\n1 reply, 0 with facts checked · too few"
    ) in team
    office.type(LEAD, "export month")
    office.settle()
    rows = list(csv.DictReader(io.StringIO(slack.sent_files[0]["content"].decode("utf-8-sig"))))
    assert [float(row["overall_score"]) for row in rows if row["agent"] == AGENT] == overall
    office.form(AGENT, office.ask(AGENT, "followups"), "Not needed")
    assert month.open() == [] == slack.posts()
