"""Running a chore again and again."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bot.jobs.job import MustWait


@contextmanager
def every(seconds: float, chore: Callable[[], object], on_error: Callable[[Exception], object]) -> Iterator[None]:
    """Run a chore now and then again and again, whatever it raises."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            pause = seconds
            try:
                chore()
            except MustWait:
                pause = min(seconds, 60)
            except Exception as error:
                on_error(error)
                pause = min(max(seconds, 3), 60)
            stopping.wait(pause)

    thread = threading.Thread(target=repeat, name="chore", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(2)
