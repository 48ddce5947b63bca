"""Threads for work that follows an acknowledgement. Unlike a job, it is not saved, so a restart cannot resume it."""

import threading
import time
from collections.abc import Callable

SLOW_SECONDS = 15
_FAREWELL_SECONDS = 2

Action = Callable[[], object]


def _start_thread(action: Action) -> threading.Thread:
    thread = threading.Thread(target=action, name="errand", daemon=True)
    thread.start()
    return thread


def _join(threads: list[threading.Thread], deadline: float) -> None:
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


class BackgroundThreads:
    """Runs each action on its own thread: in a pool, a form's three seconds could run out behind slow work."""

    def __init__(self) -> None:
        self._running: dict[threading.Thread, Action | None] = {}

    def start(self, work: Action, if_slow: Action | None = None, if_stopped: Action | None = None) -> None:
        """Start `work`. `if_slow` is called after SLOW_SECONDS, and `if_stopped` if a shutdown cuts the work short."""

        def run() -> None:
            alarm = threading.Timer(SLOW_SECONDS, if_slow or (lambda: None))
            alarm.daemon = True
            alarm.start()
            try:
                work()
            finally:
                alarm.cancel()
                self._running.pop(thread, None)

        thread = threading.Thread(target=run, name="errand", daemon=True)
        self._running[thread] = if_stopped
        thread.start()

    def stop(self, deadline: float) -> bool:
        """Wait until `deadline`, a monotonic time. If work remains, call each `if_stopped` and return False."""
        _join([thread for thread in list(self._running) if thread.is_alive()], deadline)
        unfinished = list(self._running.values())
        _join([_start_thread(farewell) for farewell in unfinished if farewell], time.monotonic() + _FAREWELL_SECONDS)
        return not unfinished
