"""Requests through kills and failing calls, and a count of what became of them."""

import random
import time
from collections import Counter
from dataclasses import dataclass

from tests.fakes.block_kit import shown
from tests.fakes.office import link_to
from tests.fakes.slack import LEAD, Lost
from tests.fakes.web import Raw, wait_for

FAILING_SHARE = 0.1


@dataclass
class Outcome:
    cards: int
    explained: int
    lost: int
    doubled: int
    intact: bool
    failed_calls: Counter


def storm(office, requests, kills, seed):
    slack, model, draw, failed = office.slack, office.model, random.Random(seed), Counter()

    def slack_fault(method, _):
        if method == "auth.test" or draw.random() >= FAILING_SHARE:
            return None
        failed["slack"] += 1
        return draw.choice([Raw(500), Raw(503, "<html>"), Raw(429, {"ok": False}, {"Retry-After": 0}), Raw(None), Lost])

    def model_fault(_):
        if draw.random() >= FAILING_SHARE:
            return None
        failed["model"] += 1
        return draw.choice([Raw(500), Raw(429, {}, {"retry-after-ms": 50}), Raw(None), Raw(200, "<html>"), "{not json"])

    replies = [office.thread(answer=f"Refund number {number} takes five days.")[1] for number in range(requests)]
    kill_after = set(random.Random(seed).sample(range(requests), kills))
    slack.intercept, model.decide, model.latency = slack_fault, model_fault, 0.05
    office.spawn()
    for number, reply in enumerate(replies):
        # One in ten arrives twice, as when Slack retries.
        for _ in range(1 + (number % 10 == 0)):
            office.shortcut(LEAD, reply, trigger=reply)
        time.sleep(0.02)
        if number in kill_after:
            office.kill()
            office.spawn()
    wait_for(lambda: not office.sql("SELECT 1 FROM jobs WHERE state != 'done'"), 600)
    office.kill()

    posted = [shown(post) for post in slack.posts() + slack.posts(LEAD) if post.get("blocks")]
    cards = Counter({reply: sum(link_to(reply) in card for card in posted) for reply in replies})
    grades = Counter(row["ts"] for row in office.sql("SELECT ts FROM grades JOIN replies r ON r.id = reply_id"))
    refusals = {answer["url"].split("/")[-1] for answer in slack.responses if answer["text"].startswith("Not graded.")}
    # A refusal by DM does not say which request it is about, so those are matched by number.
    by_dm = sum(post["text"].startswith("Not graded.") for post in slack.posts(LEAD))
    without_card = {reply for reply in replies if not (cards[reply] and grades[reply])}
    lost = max(0, len(without_card - refusals) - by_dm)
    return Outcome(
        cards=requests - len(without_card),
        explained=len(without_card) - lost,
        lost=lost,
        doubled=sum(cards[reply] > 1 or grades[reply] > 1 for reply in replies),
        intact=office.sql("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
        and not office.sql("PRAGMA foreign_key_check"),
        failed_calls=failed,
    )
