"""Draw the pictures in the docs from what the real bot sends to the loopback Slack.

    pip install pillow && npm install --prefix scripts/pictures    # and Chromium on PATH
    python -m scripts.pictures [FOLDER]

The conversations, and the model's answers to them, are model-written examples.
"""

import random
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from scripts.pictures.camera import photograph
from tests.fakes.history import log_grade, utc
from tests.fakes.model import FakeModel, verdict
from tests.fakes.office import Office
from tests.fakes.slack import AGENT, LEAD, SUPPORT, FakeSlack
from tests.fakes.web import wait_for

QUESTION = "My export link has stopped working. How long do links last? And can exports run on a schedule?"
REPLY = "Sorry about that! Export links last 7 days, so yours has expired. Run the export again for a new one."
RESULTS = {
    "accuracy": (10, "The seven days match the Exports article."),
    "relevance": (9, "Goes straight to the broken link and how to get a new one."),
    "completeness": (5, "The second question got no answer. Say that exports can be scheduled, and where."),
    "coherence": (9, "Cause, then fix: easy to follow."),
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
    criteria = {name: {"feedback": feedback, "score": score} for name, (score, feedback) in RESULTS.items()}
    office.model.script.append(verdict() | {"criteria": criteria})
    office.grade(office.thread(QUESTION, REPLY)[1])
    photograph(office.slack.posts()[0], folder / "card.png")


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
    for scene in (card, digests):
        with (
            tempfile.TemporaryDirectory() as scratch,
            FakeSlack() as slack,
            FakeModel() as model,
            Office(slack, model, Path(scratch)) as office,
        ):
            scene(office.start(), folder)


main(Path(sys.argv[1] if sys.argv[1:] else "docs/pictures"))
