"""The threads that run jobs and retry them, and the notices that tell people when their jobs are slow."""

import logging
import queue
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from bot.core.errors import GraderError, JudgeUnavailableError, StoreError
from bot.jobs.errands import SLOW_SECONDS
from bot.slack.bot import Asker, Bot
from bot.slack.client.api import SlackRefusedError, SlackTokenError, SlackUnavailableError
from bot.slack.client.directory import NotAllowedError
from bot.slack.client.file_transfer import DownloadError
from bot.slack.client.pacing import MustWait, Urgency, with_urgency
from bot.slack.interaction.error_messages import cause_of, explain
from bot.slack.interaction.listeners import try_telling
from bot.store import deliveries, jobs
from bot.store.jobs import FATAL_CRASHES, SUSPECT_CRASHES, Job, Queue, Warned

log = logging.getLogger(__name__)

Handler = Callable[[Bot, Job], None]
# A function that records in the database how an attempt ended.
_Outcome = Callable[[], None]

GIVE_UP_HOURS = 6
# Work that nobody is waiting for outlasts a dead token or an outage of Slack's, so that the sample has no hole.
_UNWATCHED_GIVE_UP_HOURS = 30 * 24
# These are in addition to the other workers, so that a busy judge never keeps a card up or a deleted text stored.
_PRIVACY_WORKERS = 2
_LONGEST_PAUSE_SECONDS = 60
_POLL_SECONDS = 0.25
_LULL_SECONDS = 0.025
_LONGEST_HOLD_SECONDS = 1
_TEMPORARY_ERRORS = (JudgeUnavailableError, SlackUnavailableError, StoreError)


def _not_done(job: Job) -> str:
    """Return the opening words of a failure message. Not every job is a grade: exports and uploads are jobs too."""
    return "Not graded" if job.kind.startswith("grade") else "Not done"


class Workers:
    """Runs each job until it is done, or its requester has been told why not. One thread hands jobs to the rest."""

    def __init__(self, bot: Bot, handlers: Mapping[str, Handler]) -> None:
        self._bot = bot
        self._handlers = handlers
        self._thread_count = bot.settings.workers + _PRIVACY_WORKERS
        self._handed_out: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._running: dict[int, Job] = {}
        self._stopping = threading.Event()
        self._no_holding_until = 0.0
        self._last_clock_time = float("inf")
        self._dispatcher = threading.Thread(target=self._dispatch, name="dispatcher", daemon=True)

    def start(self) -> None:
        jobs.resume_all(self._bot.store, self._bot.clock())
        for number in range(self._thread_count):
            threading.Thread(target=self._work, name=f"worker-{number}", daemon=True).start()
        self._dispatcher.start()

    def stop(self, deadline: float) -> bool:
        """Stop by `deadline`, a monotonic time. Returns False if jobs are unfinished; the next start resumes them."""
        self._stopping.set()
        self._bot.inbox.job_added.set()
        if self._dispatcher.is_alive():
            self._dispatcher.join(max(0, deadline - time.monotonic()))
        for _ in range(self._thread_count):
            self._handed_out.put(None)
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)
        unfinished = list(self._running)
        # Park them, so that the next start does not take them for the cause of a crash.
        with suppress(StoreError), self._bot.store.transaction(patience=1):
            for job_id in unfinished:
                jobs.park(self._bot.store, job_id, None)
        return not (unfinished or self._dispatcher.is_alive())

    def _dispatch(self) -> None:
        inbox = self._bot.inbox
        while not self._stopping.is_set():
            inbox.job_added.clear()
            self._let_a_burst_pass()
            try:
                inbox.move_to_database()
                job = self._claim()
            except Exception as error:
                explain(error)
                self._stopping.wait(1)
                continue
            if job:
                self._running[job.id] = job
                self._handed_out.put(job)
            else:
                inbox.job_added.wait(_POLL_SECONDS)

    def _let_a_burst_pass(self) -> None:
        """Wait for a lull in new requests: acknowledgements have a deadline, and share the interpreter with jobs."""
        started = time.monotonic()
        if started < self._no_holding_until:
            return
        while (lull := time.monotonic() - self._bot.inbox.last_added) < _LULL_SECONDS:
            time.sleep(_LULL_SECONDS - lull)
            if time.monotonic() - started > _LONGEST_HOLD_SECONDS:
                # A steady stream must not starve the workers.
                self._no_holding_until = time.monotonic() + 5 * _LONGEST_HOLD_SECONDS
                return

    def _claim(self) -> Job | None:
        """Claim the next job. People go first, and background work takes at most a quarter of the workers."""
        bot = self._bot
        running = list(self._running.values())
        now = bot.clock()
        if now < self._last_clock_time - 1:
            jobs.follow_clock_back(bot.store, now)
        self._last_clock_time = now
        busy = Counter(job.queue for job in running)
        free = bot.settings.workers - busy[Queue.PEOPLE] - busy[Queue.BACKGROUND]
        has_room = {
            Queue.PRIVACY: busy[Queue.PRIVACY] < _PRIVACY_WORKERS,
            Queue.PEOPLE: free > 0,
            Queue.BACKGROUND: free > 0 and busy[Queue.BACKGROUND] < max(1, bot.settings.workers // 4),
        }
        # Jobs suspected of causing crashes run one at a time, so that the next crash shows which is the cause.
        allows_suspect = not any(job.crashes >= SUSPECT_CRASHES for job in running)
        closed = bot.api.pacer.closed_lanes()
        for job_queue, is_open in has_room.items():
            if is_open and (job := jobs.claim(bot.store, now, job_queue, closed, suspects=allows_suspect)):
                return job
        return None

    def _work(self) -> None:
        while job := self._handed_out.get():
            self._record(job, self._attempt(job))
            if self._running.get(job.id) is job:
                del self._running[job.id]
            self._bot.inbox.job_added.set()

    def _attempt(self, job: Job) -> _Outcome:
        bot = self._bot
        if job.crashes >= FATAL_CRASHES:
            log.error("job %d (%s) is set aside: the process died %d times while it ran", job.id, job.kind, job.crashes)
            return self._give_up(
                job,
                f"{_not_done(job)}. I stopped unexpectedly each of the {job.crashes} times that I tried this "
                f"request, so I have set it aside. Tell whoever runs the bot (job {job.id}).",
            )
        try:
            with with_urgency(Urgency.YIELDING):
                for delivery in deliveries.in_doubt(bot.store, job.id):
                    bot.poster.confirm(delivery)
            with with_urgency(Urgency.BACKGROUND if job.queue is Queue.BACKGROUND else Urgency.PERSON):
                self._handlers[job.kind](bot, job)
        except MustWait as wait:
            if self._is_overdue(job, wait):
                return self._give_up(job, f"I gave up on your request: Slack made me wait for {GIVE_UP_HOURS} hours.")
            return partial(jobs.park, bot.store, job.id, wait.lane)
        except _TEMPORARY_ERRORS as error:
            if self._is_overdue(job, error):
                return self._give_up(job, f"I gave up on your request after {GIVE_UP_HOURS} hours. {explain(error)}")
            self._warn_of_delay(job, error)
            return self._retry_later(job, min(getattr(error, "retry_after", 0), 3600))
        except Exception as error:
            return self._give_up(job, explain(error))
        return partial(jobs.finish, bot.store, job)

    def _is_overdue(self, job: Job, cause: Exception) -> bool:
        # A sampled reply whose judge or file failed is counted as not graded already, so it gets the shorter limit too.
        is_watched = "asker" in job.payload or isinstance(cause, JudgeUnavailableError | DownloadError)
        hours = GIVE_UP_HOURS if is_watched else _UNWATCHED_GIVE_UP_HOURS
        return self._bot.clock() - job.created_at > hours * 3600 and job.attempts > 1

    def _retry_later(self, job: Job, least_pause: float = 0) -> _Outcome:
        pause = max(least_pause, min(_LONGEST_PAUSE_SECONDS, 2 ** min(job.attempts - 1, 10)))
        return partial(jobs.postpone, self._bot.store, job.id, self._bot.clock() + pause)

    def _give_up(self, job: Job, message: str) -> _Outcome:
        """Tell the requester why the job failed. The job ends once they have been told, or can never be."""
        try:
            self._tell(job, message)
        except (SlackRefusedError, NotAllowedError):
            log.error("job %d: the requester cannot be told", job.id)
        except MustWait:
            return self._retry_later(job)
        except Exception as error:
            explain(error)
            if isinstance(error, _TEMPORARY_ERRORS):
                return self._retry_later(job)
        return partial(jobs.finish, self._bot.store, job)

    def _warn_of_delay(self, job: Job, error: GraderError) -> None:
        log.warning("job %d, attempt %d: %s", job.id, job.attempts, error)
        # A hiccup of Slack's is over in seconds, and not worth a message.
        is_hiccup = isinstance(error, SlackUnavailableError) and not isinstance(error, SlackTokenError)
        if "asker" in job.payload and job.warned < Warned.OF_A_FAULT and (job.attempts >= 5 or not is_hiccup):
            with suppress(GraderError, MustWait):
                self._tell(
                    job,
                    f"{_not_done(job)} yet. {cause_of(error)} I will keep trying for {GIVE_UP_HOURS} hours. "
                    f"If it takes long, ask whoever runs the bot (job {job.id}).",
                )
                jobs.mark_warned(self._bot.store, [job.id], Warned.OF_A_FAULT)

    def _tell(self, job: Job, message: str) -> None:
        if asker := job.payload.get("asker"):
            self._bot.tell(Asker(**asker), message)
        else:
            log.warning("job %d (%s) ended without a result", job.id, job.kind)

    def _record(self, job: Job, outcome: _Outcome) -> None:
        while True:
            try:
                return outcome()
            except StoreError as error:
                log.error("job %d: %s", job.id, error)
                if self._stopping.wait(1):
                    return None


class DelayNotices:
    """Tells people that their requests are still waiting. One notice covers all of a person's requests."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        # The jobs already reported, in case the database cannot be written.
        self._told: set[int] = set()

    def tick(self) -> None:
        bot = self._bot
        unwarned = jobs.unwarned(bot.store)
        self._told &= {job.id for job in unwarned}
        by_person: dict[str, list[Job]] = defaultdict(list)
        for job in unwarned:
            if job.id not in self._told:
                by_person[job.payload["asker"]["user"]].append(job)
        for waiting in by_person.values():
            if bot.clock() - waiting[0].created_at < SLOW_SECONDS:
                continue
            ids = [job.id for job in waiting]
            self._told.update(ids)
            asker = Asker(**waiting[0].payload["asker"])
            bot.background.start(partial(try_telling, bot, asker, self._notice(len(waiting))))
            with suppress(StoreError), bot.store.transaction(bot.inbox.patience):
                jobs.mark_warned(bot.store, ids, Warned.OF_A_WAIT)

    def _notice(self, count: int) -> str:
        what = "Your request is" if count == 1 else f"{count:,} of your requests are"
        if self._bot.api.pacer.closed_lanes():
            why = "because Slack limits how fast I may read and post"
        else:
            why = "because I am busy or the judge is slow"
        return f"{what} still waiting, {why}. Nothing is lost, and there is no need to ask again."
