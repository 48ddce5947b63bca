"""Draw the pictures in the docs from what the real bot sends to the loopback Slack.

    pip install pillow && npm install --prefix scripts/pictures    # and Chromium on PATH
    python -m scripts.pictures [FOLDER]

The conversations, and the model's answers to them, are model-written examples.
"""

import sys
import tempfile
from pathlib import Path

from scripts.pictures.camera import photograph
from tests.fakes.model import FakeModel, verdict
from tests.fakes.office import Office
from tests.fakes.slack import FakeSlack

QUESTION = "My export link has stopped working. How long do links last? And can exports run on a schedule?"
REPLY = "Sorry about that! Export links last 7 days, so yours has expired. Run the export again for a new one."
RESULTS = {
    "accuracy": (10, "The seven days match the Exports article."),
    "relevance": (9, "Goes straight to the broken link and how to get a new one."),
    "completeness": (5, "The second question got no answer. Say that exports can be scheduled, and where."),
    "coherence": (9, "Cause, then fix: easy to follow."),
}


def card(office: Office, folder: Path) -> None:
    criteria = {name: {"feedback": feedback, "score": score} for name, (score, feedback) in RESULTS.items()}
    office.model.script.append(verdict() | {"criteria": criteria})
    office.grade(office.thread(QUESTION, REPLY)[1])
    photograph(office.slack.posts()[0], folder / "card.png")


def main(folder: Path) -> None:
    for scene in (card,):
        with (
            tempfile.TemporaryDirectory() as scratch,
            FakeSlack() as slack,
            FakeModel() as model,
            Office(slack, model, Path(scratch)) as office,
        ):
            scene(office.start(), folder)


main(Path(sys.argv[1] if sys.argv[1:] else "docs/pictures"))
