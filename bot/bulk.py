"""Grading many cases: streamed, concurrent, and in input order."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice

from bot.core.brief import Attachments, Lesson
from bot.core.case import Case
from bot.core.errors import (
    GraderError,
    JudgeError,
    JudgeRefusedError,
    JudgeSetupError,
    JudgeUnavailableError,
    NotGradedError,
    RemovedError,
)
from bot.core.grade import Grade, failed_grade
from bot.core.logged_grade import Entry, Reply
from bot.core.rubric import Rubric
from bot.core.verdict import Usage
from bot.judges.protocol import BatchJudge, Drafter
from bot.pipeline import Assessment, Pipeline

_BATCH_SIZE = 16
# Far enough ahead that one slow case does not leave the other threads idle.
_READ_AHEAD_PER_THREAD = 8
_OUTAGES_BEFORE_STOPPING = 20


@dataclass(frozen=True)
class Task:
    """One row: a case, or why it is not one. Without an entry, it is logged as a file's."""

    id: str
    case: Case | GraderError
    entry: Entry | None = None
    notes: Sequence[str] = ()
    original: Mapping[str, object] = field(default_factory=dict)
    drafted: bool = False
    attachments: Attachments | None = None
    lessons: Sequence[Lesson] = ()

    @property
    def valid_case(self) -> Case | None:
        return self.case if isinstance(self.case, Case) else None


_Outcome = tuple[Task, Assessment | GraderError]


class BulkRun:
    def __init__(
        self,
        pipeline: Pipeline,
        rubric: Rubric,
        concurrency: int,
        *,
        drafter: Drafter | None = None,
        logs_grades: bool = True,
    ) -> None:
        self._pipeline = replace(pipeline, call_slot=threading.Semaphore(concurrency))
        self._rubric = rubric
        self._concurrency = concurrency
        self._drafter = drafter
        self._logs_grades = logs_grades
        self._outages = 0
        self._stopped_by: JudgeError | None = None

    def grade(self, tasks: Iterable[Task]) -> Generator[tuple[Task, Grade]]:
        """Each verdict is stored as it arrives, so a run that is cut short loses none."""
        batched = isinstance(self._pipeline.judge, BatchJudge) and not self._drafter
        for task, outcome in self._in_batches(tasks) if batched else self._on_threads(tasks):
            if isinstance(outcome, Assessment):
                assert isinstance(task.case, Case)
                outcome.grade.notes += task.notes
                try:
                    if self._logs_grades:
                        self._pipeline.log(outcome, task.entry or Entry(Reply.from_file(task.case), "file"))
                except RemovedError as error:
                    outcome = error
                else:
                    yield task, outcome.grade
                    continue
            if task.entry and isinstance(outcome, NotGradedError):
                self._pipeline.log_failure(outcome.cause, task.entry)
            grade = failed_grade(str(outcome), self._rubric, self._pipeline.stamp, task.id)
            grade.usage = outcome.usage if isinstance(outcome, JudgeError) else None
            if isinstance(task.case, NotGradedError):
                grade.status = "skipped"  # A reply that is only a file, say: nothing went wrong.
            yield task, grade

    def _in_batches(self, tasks: Iterable[Task]) -> Iterator[_Outcome]:
        remaining = iter(tasks)
        while batch := list(islice(remaining, _BATCH_SIZE)):
            cases = [(task.case, task.attachments, task.entry) for task in batch if isinstance(task.case, Case)]
            assessments = iter(self._pipeline.assess_together(cases, self._rubric))
            for task in batch:
                yield task, next(assessments) if isinstance(task.case, Case) else task.case

    def _on_threads(self, tasks: Iterable[Task]) -> Iterator[_Outcome]:
        pending: deque[Future[_Outcome]] = deque()
        # The spare threads have a case ready whenever a call ends.
        pool = ThreadPoolExecutor(self._concurrency + self._concurrency // 4)
        try:
            for task in tasks:
                pending.append(pool.submit(self._attempt, task))
                while pending and (pending[0].done() or len(pending) >= self._concurrency * _READ_AHEAD_PER_THREAD):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            # Calls in flight are already paid for: let them be stored.
            pool.shutdown(cancel_futures=True)

    def _attempt(self, task: Task) -> _Outcome:
        case = task.case
        if not isinstance(case, Case):
            return task, case
        if self._stopped_by:
            return task, self._stopped_by
        drafting = None
        try:
            if self._drafter:
                reply, drafting = self._pipeline.draft(case, self._drafter)
                case = case.model_copy(update={"reply": reply})
                task = replace(task, case=case, drafted=True)
            assessment = self._pipeline.assess(
                case, self._rubric, task.attachments, entry=task.entry, lessons=task.lessons
            )
            assessment.grade.usage = Usage.total([drafting, assessment.grade.usage])
        except JudgeError as error:
            self._outages += isinstance(error, JudgeUnavailableError | JudgeRefusedError)
            if isinstance(error, JudgeSetupError) or self._outages >= _OUTAGES_BEFORE_STOPPING + self._concurrency:
                # For the rows that are not tried, and so cost nothing.
                self._stopped_by = JudgeError(error.cause, str(error))
            error.usage = Usage.total([drafting, error.usage])
            return task, error
        self._outages = 0
        return task, assessment
