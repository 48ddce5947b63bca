"""Holding every call to the model to the daily budget, whichever process or thread makes it."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from bot.core.errors import BudgetError
from bot.core.periods import start_of
from bot.judges.llm.prices import Prices
from bot.settings import Settings
from bot.store import channels, judgements
from bot.store.database import Store


class Budget:
    """The day's spending is the sum of the costs in `store`, so a restart forgets none of it."""

    def __init__(self, dollars: float, settings: Settings, store: Store, clock: Callable[[], float]) -> None:
        self._dollars = dollars
        self._chosen_zone = settings.chosen_zone
        self._prices = Prices(settings)
        self._store = store
        self._clock = clock
        self._changed = threading.Condition()
        self._under_way = 0
        # The day's start, the last judgement that was added up, and their sum, so that none is read twice.
        self._day, self._last_id, self._spent = 0.0, 0, 0.0
        self._dearest = 0.0

    def require_prices(self) -> None:
        if self._prices.of(1, 1).cost is None:
            raise BudgetError(
                "price unknown",
                "A daily budget is set, but the model's price is unknown, so nothing is spent; "
                "set GRADER_INPUT_PRICE and GRADER_OUTPUT_PRICE, in dollars per million tokens (0 if it is free).",
            )

    @contextmanager
    def spending(self) -> Iterator[None]:
        """Run a block that calls the model and stores the cost. Raises BudgetError if the budget is spent.

        It waits while the blocks under way could use up what is left, so at most one grade goes past the budget.
        """
        self.require_prices()
        if self._prices.of(1, 1).cost == 0:
            yield
            return
        with self._changed:
            while (left := self._dollars - self._spent_today()) > 0 and self._could_cost() >= left:
                self._changed.wait()
            if left <= 0:
                raise BudgetError(
                    "daily budget spent",
                    "Today's budget for the model is spent, until midnight; raise GRADER_DAILY_BUDGET for more.",
                )
            self._under_way += 1
        try:
            yield
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()

    def _could_cost(self) -> float:
        """Return what the blocks under way may cost. Until one has shown what a grade costs, that is anything."""
        return self._under_way * (self._dearest or math.inf) if self._under_way else 0

    def _spent_today(self) -> float:
        zone = channels.team_zone(self._store, self._chosen_zone)
        day = start_of(datetime.fromtimestamp(self._clock(), zone).date(), zone)
        if day != self._day:
            self._day, self._last_id, self._spent = day, 0, 0
        self._last_id, cost, dearest = judgements.costs_since(self._store, day, self._last_id)
        self._spent += cost
        self._dearest = max(self._dearest, dearest)
        return self._spent
