"""Draw the pictures in the docs from what the real bot sends to the loopback Slack.

    npm install --prefix scripts/pictures    # and Chromium on PATH
    python -m scripts.pictures [FOLDER]

The conversations, and the model's answers to them, are model-written examples.
"""

import random
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from bot.files.documents.outline import plain_sections
from bot.knowledge.articles import Article
from bot.knowledge.importing import add_article
from scripts.pictures.camera import photograph
from tests.fakes.history import log_grade, utc
from tests.fakes.model import SCORES, FakeModel, verdict
from tests.fakes.office import Office
from tests.fakes.slack import AGENT, CUSTOMER, LEAD, SUPPORT, FakeSlack
from tests.fakes.web import wait_for

# Elsewhere than in the docs, every form is drawn too.
ALL = len(sys.argv) > 1
QUESTION = "My export link has stopped working. How long do links last? And can exports run on a schedule?"
REPLY = "Sorry about that! Export links last 7 days, so yours has expired. Run the export again for a new one."
RESULTS = {
    "accuracy": (10, "The seven days match the Exports article."),
    "relevance": (9, "Goes straight to the broken link and how to get a new one."),
    "completeness": (5, "The second question got no answer."),
    "coherence": (9, "Cause, then fix: easy to follow."),
}
ARTICLE = "Export links expire after 7 days. Exports can run on a daily or weekly schedule, under Settings > Exports."
EVIDENCE = {
    "questions": [
        {"text": "How long do links last?", "status": "answered"},
        {"text": "can exports run on a schedule?", "status": "missed"},
    ],
    "claims": [
        {
            "quote": "Export links last 7 days",
            "source_quote": "Export links expire after 7 days.",
            "status": "supported",
        }
    ],
    "better_reply": f"{REPLY} You can also schedule exports daily or weekly, under Settings > Exports.",
}
FEEDBACK = {
    "accuracy": ["Says 14 days; the Returns article says 30.", "The Team plan does not include single sign-on."],
    "relevance": ["Opens with a general paragraph. Start with their problem."],
    "completeness": [
        "The second question got no answer.",
        "Say where the setting is.",
        "No time is given for the fix.",
    ],
}


def card(office: Office, folder: Path) -> None:
    add_article(
        office.bot.store, Article("exports", "Exports", plain_sections(ARTICLE), "https://help.example.com/exports"), 0
    )
    criteria = {name: {"feedback": feedback, "score": score} for name, (score, feedback) in RESULTS.items()}
    criteria["completeness"]["advice"] = "Say that exports can be scheduled, and where."
    office.model.script.append(verdict() | EVIDENCE | {"criteria": criteria})
    reply = office.thread(QUESTION, REPLY)[1]
    office.grade(reply)
    [posted] = office.slack.posts()
    photograph(posted, folder / "card.png")
    photograph(office.form(LEAD, posted, "Details"), folder / "details.png")
    if not ALL:
        return
    for word in ("", "check", "settings"):
        photograph(office.ask(LEAD, word), folder / f"form-{word or 'paste'}.png")
    photograph(office.blind_review(LEAD), folder / "form-blind.png")
    with_context = office.answer_to(lambda: office.shortcut(LEAD, reply, callback="grade_with_context"))
    photograph(with_context, folder / "form-context.png")
    photograph(dispute := office.form(AGENT, posted, "Dispute"), folder / "form-dispute.png")
    office.submit(AGENT, dispute, criteria=["completeness"], reason="missing context", note="I answered that by phone.")
    photograph(ruling := office.form(LEAD, posted, "Review"), folder / "form-ruling.png")
    office.submit(LEAD, ruling, outcome="changed", completeness=8, note="Fair. Say so in the thread next time.")
    office.settle()
    photograph(posted, folder / "card-changed.png")


def tools(office: Office, folder: Path) -> None:
    """What a reviewer works with, after a week in a sampled channel."""
    office.slack.limits.times = 100
    office.clock.set(utc(2026, 12, 14, 9))
    add_article(
        office.bot.store, Article("exports", "Exports", plain_sections(ARTICLE), "https://help.example.com/e"), 0
    )
    office.submit(LEAD, office.ask(LEAD, "settings"), share=100, agents=[AGENT], remind_after=30)
    wrong = {"quote": "30 days", "source_quote": "Export links expire after 7 days.", "status": "contradicted"}
    contradicts = verdict(SCORES | {"accuracy": 2}, claims=[wrong])
    for minutes, question, reply, judged in [
        (12, "Do you support SAML login?", "Yes, on the Business plan.", verdict()),
        (25, "How long do export links last?", "They last 30 days.", contradicts),
        (8, "Is SAML login supported?", "It is, on Business.", verdict()),
        (40, "When do export links expire?", "After 30 days.", contradicts),
        (130, QUESTION, REPLY, verdict(SCORES | {"completeness": 5}) | EVIDENCE),
        (15, "Can we pay in euros?", "Let me ask, and come back to you.", verdict(kind="holding")),
    ]:
        office.model.script.append(judged)
        thread = office.post(CUSTOMER, question)
        office.wait(60 * minutes)
        office.post(AGENT, reply, thread)
        office.wait(1800)
    office.post(CUSTOMER, "Prod is down")
    office.wait(301)
    for number in range(30):
        scores = (8 + number % 3, 9, 5 + number % 5, 9)
        office.slack.add_user(f"U{number % 4}", real_name=f"Agent {'ABCD'[number % 4]}")
        log_grade(office.bot.store, utc(2026, 12, 14, 8), scores, agent=f"U{number % 4}", facts_checked=number % 5 > 0)
    office.clock.set(utc(2026, 12, 18, 16))
    photograph(office.ask(LEAD, "followups"), folder / "follow-ups.png")
    photograph(office.ask(LEAD, "team"), folder / "team.png")
    if not ALL:
        return
    photograph(
        wait_for(lambda: [p for p in office.slack.posts(AGENT) if "Reminder" in p["text"]])[0], folder / "reminder.png"
    )
    for word in ("digest", "gaps", "rubrics", "articles"):
        photograph(office.ask(LEAD, word), folder / f"tool-{word}.png", 600)
    for label in ("Passages", "Add articles"):
        photograph(office.form(LEAD, office.ask(LEAD, "articles"), label), folder / f"articles-{label[:3]}.png")
    office.event(type="app_home_opened", user=LEAD, tab="home")
    photograph(wait_for(lambda: office.slack.homes.get(LEAD)), folder / "home-reviewer.png", 600)
    photograph(form := office.form(LEAD, office.ask(LEAD, "rubrics"), "Copy"), folder / "form-rubric.png")
    draft = office.answer_to(lambda: office.submit(LEAD, form, **{"weight:0": 6}))
    photograph(office.form(LEAD, draft, "Try on recent replies"), folder / "rubric-tried.png", 600)


def digests(office: Office, folder: Path) -> None:
    office.clock.set(utc(2026, 12, 21, 12))
    photograph(office.ask(LEAD, "digest last"), folder / "digest-empty.png", 600)
    office.slack.add_channel("CBILLING")
    draw = random.Random(5)
    for _ in range(420):
        days_ago = draw.uniform(0, 56)
        when = utc(2026, 12, 21, 12) - timedelta(days_ago)
        wrong = draw.random() < 0.03
        scores = (2 if wrong else draw.randint(8, 10), draw.randint(7, 10), draw.randint(4, 10), draw.randint(8, 10))
        log_grade(
            office.bot.store,
            when,
            scores,
            origin="sampled" if draw.random() < 0.85 else "requested",
            model="gpt-6-luna" if days_ago < 28.5 else "gpt-5.6-luna",
            agent=draw.choice([AGENT, "U1", "U2", "U3", "U4"]),
            channel=draw.choice([SUPPORT, SUPPORT, "CBILLING"]),
            facts_checked=draw.random() < 0.8,
            feedback={name: draw.choice(notes) for name, notes in FEEDBACK.items()},
        )
    photograph(office.ask(LEAD, "digest last"), folder / "digest.png", 600)
    office.event(type="app_home_opened", user=AGENT, tab="home")
    photograph(wait_for(lambda: office.slack.homes.get(AGENT)), folder / "home.png", 600)


def main(folder: Path) -> None:
    for scene in (card, tools, digests):
        with (
            tempfile.TemporaryDirectory() as scratch,
            FakeSlack() as slack,
            FakeModel() as model,
            Office(slack, model, Path(scratch)) as office,
        ):
            scene(office.start(GRADER_EMBEDDINGS="false"), folder)


main(Path(sys.argv[1] if sys.argv[1:] else "docs/pictures"))
