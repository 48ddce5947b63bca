"""Running jobs until each is done, or its requester has been told why not."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from bot.core.errors import GraderError, JudgeUnavailableError, StoreError
from bot.slack.api import SlackRefusedError, SlackUnavailableError
from bot.slack.failures import explain
from bot.slack.services import Asker, Bot
from bot.store import deliveries, jobs
from bot.store.jobs import Job

log = logging.getLogger(__name__)

Handler = Callable[[Bot, Job], None]

GIVE_UP_HOURS = 6
_LONGEST_PAUSE_SECONDS = 60
_POLL_SECONDS = 0.25
_LULL_SECONDS = 0.025
_LONGEST_HOLD_SECONDS = 1
_PASSING = (JudgeUnavailableError, SlackUnavailableError, StoreError)


class Workers:
    def __init__(self, bot: Bot, handlers: Mapping[str, Handler]) -> None:
        self._bot, self._handlers = bot, handlers
        self._handed_out: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._running: dict[int, Job] = {}
        self._stopping = threading.Event()
        self._no_holding_until = 0.0
        self._dispatcher = threading.Thread(target=self._dispatch, name="dispatcher", daemon=True)

    def start(self) -> None:
        jobs.resume_all(self._bot.store, self._bot.clock())
        for number in range(self._bot.settings.workers):
            threading.Thread(target=self._work, name=f"worker-{number}", daemon=True).start()
        self._dispatcher.start()

    def stop(self, grace: float) -> bool:
        """False if jobs were still running after `grace` seconds; the next start resumes those."""
        self._stopping.set()
        self._bot.job_added.set()
        if self._dispatcher.is_alive():
            self._dispatcher.join()
        for _ in range(self._bot.settings.workers):
            self._handed_out.put(None)
        deadline = time.monotonic() + grace
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)
        return not self._running

    def _dispatch(self) -> None:
        while not self._stopping.is_set():
            self._bot.job_added.clear()
            self._let_a_burst_pass()
            try:
                job = self._claim()
            except StoreError as error:
                log.error("%s", error)
                self._stopping.wait(1)
                continue
            if job:
                self._running[job.id] = job
                self._handed_out.put(job)
            else:
                self._bot.job_added.wait(_POLL_SECONDS)

    def _let_a_burst_pass(self) -> None:
        """Acknowledgements have a deadline and grades do not, yet both share the interpreter."""
        started = time.monotonic()
        if started < self._no_holding_until:
            return
        while (lull := time.monotonic() - self._bot.last_job_added) < _LULL_SECONDS:
            time.sleep(_LULL_SECONDS - lull)
            if time.monotonic() - started > _LONGEST_HOLD_SECONDS:
                # A steady stream must not starve the workers.
                self._no_holding_until = time.monotonic() + 5 * _LONGEST_HOLD_SECONDS
                return

    def _claim(self) -> Job | None:
        """People go first, and background work never takes more than a quarter of the workers."""
        bot, running = self._bot, list(self._running.values())
        if len(running) >= bot.settings.workers:
            return None
        job = jobs.claim(bot.store, bot.clock(), background=False)
        if job is None and sum(other.background for other in running) < max(1, bot.settings.workers // 4):
            job = jobs.claim(bot.store, bot.clock(), background=True)
        return job

    def _work(self) -> None:
        while job := self._handed_out.get():
            self._record(job, self._attempt(job))
            if self._running.get(job.id) is job:
                del self._running[job.id]
            self._bot.job_added.set()

    def _attempt(self, job: Job) -> float | None:
        """Seconds until the next attempt, or None when the job is over."""
        bot = self._bot
        pause: float = min(_LONGEST_PAUSE_SECONDS, 2 ** min(job.attempts - 1, 10))
        overdue = bot.clock() - job.created_at > GIVE_UP_HOURS * 3600
        try:
            for delivery in deliveries.in_doubt(bot.store, job.id) if job.attempts > 1 else []:
                bot.courier.settle(delivery)
            self._handlers[job.kind](bot, job)
            return None
        except _PASSING as error:
            if not overdue:
                self._warn_of_delay(job, error)
                return max(pause, min(getattr(error, "retry_after", 0), 3600))
            message = f"I gave up on your request after {GIVE_UP_HOURS} hours. {explain(error)}"
        except Exception as error:
            message = explain(error)
        try:
            self._tell(job, message)
        except SlackRefusedError as error:
            log.error("job %d: the requester cannot be told (%s)", job.id, error.code)
        except Exception as error:
            explain(error)
            return pause if isinstance(error, _PASSING) else None
        return None

    def _warn_of_delay(self, job: Job, error: GraderError) -> None:
        log.warning("job %d, attempt %d: %s", job.id, job.attempts, error)
        # A hiccup of Slack's is over in seconds, and not worth a message.
        if not job.warned and (job.attempts >= 5 or not isinstance(error, SlackUnavailableError)):
            with suppress(GraderError):
                self._tell(job, f"Not graded yet. {error} I will keep trying for {GIVE_UP_HOURS} hours.")
                jobs.mark_warned(self._bot.store, job.id)

    def _tell(self, job: Job, message: str) -> None:
        if asker := job.payload.get("asker"):
            self._bot.tell(Asker(**asker), message)
        else:
            log.info("job %d (%s) ended without a result", job.id, job.kind)

    def _record(self, job: Job, pause: float | None) -> None:
        while True:
            try:
                if pause is None:
                    jobs.finish(self._bot.store, job)
                else:
                    jobs.postpone(self._bot.store, job.id, self._bot.clock() + pause)
                return
            except StoreError as error:
                log.error("job %d: %s", job.id, error)
                if self._stopping.wait(1):
                    return
