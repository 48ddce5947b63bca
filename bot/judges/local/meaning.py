"""The models as the criteria use them: similarity from a cache, and one call for many cases."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from bot.encoders.models import Models
from bot.judges.local.words import plain, share, terms

if TYPE_CHECKING:
    from bot.encoders.networks import Rows

Input = TypeVar("Input")
Output = TypeVar("Output")

_MAX_VECTORS = 20_000


class Meaning:
    """Keeps the latest sentence vectors, since the same sources come back reply after reply."""

    def __init__(self, models: Models) -> None:
        self.models = models
        self._vectors: OrderedDict[str, Rows] = OrderedDict()
        self._lock = threading.Lock()

    def prepare(self, texts: Iterable[str]) -> dict[str, "Rows"]:
        """Embed, in one batch, whichever of the texts are new."""
        wanted = dict.fromkeys(texts)
        with self._lock:
            found = {text: self._vectors[text] for text in wanted if text in self._vectors}
        if new := [text for text in wanted if text not in found]:
            # Copies, so that one cached row does not keep its whole batch alive.
            found.update(zip(new, (row.copy() for row in self.models.embed(list(map(plain, new)))), strict=True))
        with self._lock:
            for text, vector in found.items():
                self._vectors[text] = vector
                self._vectors.move_to_end(text)
            while len(self._vectors) > _MAX_VECTORS:
                self._vectors.popitem(last=False)
        return found

    def similarity(self, one: str, other: str) -> float:
        vectors = self.prepare((one, other))
        return float(vectors[one] @ vectors[other])

    def likeness(self, one: str, other: str) -> float:
        """Similarity, with credit for the words of `one` that `other` has."""
        return 0.7 * self.similarity(one, other) + 0.3 * share(terms(one), terms(other))


def together(run: Callable[[list[Input]], list[Output]], groups: Sequence[Sequence[Input]]) -> dict[Input, Output]:
    """The model's answer to each input of every case, from one call."""
    inputs = list(dict.fromkeys(chain.from_iterable(groups)))
    return dict(zip(inputs, run(inputs), strict=True))


def ramp(value: float, low: float, high: float) -> float:
    """0 at `low`, 1 at `high`, and a straight line between."""
    return min(1.0, max(0.0, (value - low) / (high - low)))
