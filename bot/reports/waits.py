"""Summarises how long customers waited."""

import math
import statistics
from collections.abc import Iterable
from itertools import chain
from typing import Self

from pydantic import BaseModel


class Waits(BaseModel):
    """How long customers waited for a reply, in working seconds. A tenth waited `slowest_tenth` or longer."""

    count: int
    median: float
    slowest_tenth: float

    @classmethod
    def of(cls, *lists: Iterable[float]) -> Self | None:
        times = sorted(chain(*lists))
        if not times:
            return None
        return cls(count=len(times), median=statistics.median(times), slowest_tenth=times[-math.ceil(len(times) / 10)])
