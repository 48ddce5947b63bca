"""Answers that are worked out after the acknowledgement and kept nowhere, so that a restart cannot resume them."""

import threading
import time
from collections.abc import Callable

SLOW_SECONDS = 15
_FAREWELL_SECONDS = 2

Action = Callable[[], object]


def _started(action: Action) -> threading.Thread:
    thread = threading.Thread(target=action, name="errand", daemon=True)
    thread.start()
    return thread


def _join(threads: list[threading.Thread], deadline: float) -> None:
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


class BackgroundThreads:
    """Each has a thread of its own: in a pool, a form's three seconds could run out behind slow answers."""

    def __init__(self) -> None:
        self._open: dict[threading.Thread, Action | None] = {}

    def start(self, work: Action, if_slow: Action | None = None, if_stopped: Action | None = None) -> None:
        def run() -> None:
            alarm = threading.Timer(SLOW_SECONDS, lambda: if_slow and if_slow())
            alarm.daemon = True
            alarm.start()
            try:
                work()
            finally:
                alarm.cancel()
                self._open.pop(thread, None)

        thread = threading.Thread(target=run, name="errand", daemon=True)
        self._open[thread] = if_stopped
        thread.start()

    def stop(self, deadline: float) -> bool:
        """False if some were still running at the `deadline`, a monotonic time. Their people have been told."""
        _join([thread for thread in list(self._open) if thread.is_alive()], deadline)
        unfinished = list(self._open.values())
        _join([_started(farewell) for farewell in unfinished if farewell], time.monotonic() + _FAREWELL_SECONDS)
        return not unfinished
