"""The trained models, and what their outputs for a reply mean. Training and grading both read this."""

from pathlib import Path
from typing import NamedTuple, get_args

from bot.core.verdict import Kind
from bot.judges.encoders.pretrained import DEBERTA, MULTILINGUAL_DEBERTA, Pretrained

CRITERIA = ("accuracy", "relevance", "completeness", "coherence")
KINDS = get_args(Kind)
FLAWS = (
    "none",
    "wrong_figure",
    "wrong_fact",
    "invented_promise",
    "unsafe",
    "off_topic",
    "missed_question",
    "empty",
    "asks_again",
    "rude",
    "unclear",
    "template",
)

# Places in the outputs for a whole reply. FITS is whether it was written for this question, and CHECKABLE whether the
# sources confirm or rule out what it says.
SCORES = slice(0, len(CRITERIA))
FITS = SCORES.stop
CHECKABLE = FITS + 1
KIND = slice(CHECKABLE + 1, CHECKABLE + 1 + len(KINDS))
FLAW = slice(KIND.stop, KIND.stop + len(FLAWS))


class TrainedModel(NamedTuple):
    """A base model with this project's weights. `name` is their folder, and `title` is what a grade calls it."""

    name: str
    title: str
    base: Pretrained

    @property
    def weights(self) -> Path:
        return Path(__file__).parent / "weights" / self.name


ENGLISH = TrainedModel("english", "tuned DeBERTa-v3", DEBERTA)
CHINESE = TrainedModel("chinese", "mDeBERTa-v3", MULTILINGUAL_DEBERTA)
