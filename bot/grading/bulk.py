"""Grading many cases concurrently, and streaming their grades in input order."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice

from bot.core.case import Case
from bot.core.errors import (
    EditedError,
    GraderError,
    JudgeError,
    JudgeRefusedError,
    JudgeSetupError,
    JudgeUnavailableError,
    NotGradedError,
    RemovedError,
)
from bot.core.grade import failed_grade
from bot.core.task import Task
from bot.core.verdict import Usage
from bot.grading.briefing import rubric_for
from bot.grading.grader import Assessment, Grader
from bot.judges.protocol import BatchJudge, Drafter

_BATCH_SIZE = 16
# Far enough ahead that one slow case does not leave the other threads idle.
_READ_AHEAD_PER_THREAD = 8
_OUTAGES_BEFORE_STOPPING = 20


_Outcome = Assessment | tuple[Task, GraderError]


class BulkRun:
    """One run over many tasks with one rubric, in batches or on threads, whichever suits the judge."""

    def __init__(
        self, grader: Grader, concurrency: int, *, drafter: Drafter | None = None, records: bool = True
    ) -> None:
        self._grader = replace(grader, call_slot=threading.Semaphore(concurrency))
        self._concurrency = concurrency
        self._drafter = drafter
        self._records = records
        self._outages = 0
        self._stopped_by: JudgeError | None = None

    def grade(self, tasks: Iterable[Task]) -> Generator[Assessment]:
        """Yield each task with its grade. Verdicts are stored as they arrive, so a run that is cut short loses none."""
        is_batched = isinstance(self._grader.judge, BatchJudge) and not self._drafter
        tasks = self._with_first_rubric(tasks)
        with closing(self._assess_in_batches(tasks) if is_batched else self._assess_on_threads(tasks)) as outcomes:
            for outcome in outcomes:
                yield self._record(outcome) if isinstance(outcome, Assessment) else self._record_failure(*outcome)

    def _with_first_rubric(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """Look the rubric up once, so that an edit to its file does not split the run."""
        rubric = None
        for task in tasks:
            rubric = rubric or rubric_for(task, self._grader.settings, self._grader.store)
            yield task if task.rubric else replace(task, rubric=rubric)

    def _record(self, assessment: Assessment) -> Assessment:
        try:
            if self._records:
                self._grader.record(assessment)
        except (RemovedError, EditedError) as error:
            return self._record_failure(assessment.task, error)
        return assessment

    def _record_failure(self, task: Task, error: GraderError) -> Assessment:
        if isinstance(error, NotGradedError) and self._records:
            self._grader.record_failure(task, error.cause)
        assert task.rubric
        grade = failed_grade(str(error), task.rubric, self._grader.stamp, task.id)
        grade.usage = error.usage if isinstance(error, JudgeError) else None
        if isinstance(task.case, NotGradedError):
            grade.status = "skipped"  # A reply that is only a file, say: nothing went wrong.
        return Assessment(task, task.rubric, grade, None)

    def _assess_in_batches(self, tasks: Iterable[Task]) -> Generator[_Outcome]:
        remaining = iter(tasks)
        while batch := list(islice(remaining, _BATCH_SIZE)):
            yield from self._assess_together(batch)

    def _assess_together(self, batch: list[Task]) -> list[_Outcome]:
        """If the batch fails, try its cases one by one, so that a bad one fails alone."""
        try:
            assessments = iter(self._grader.assess([task for task in batch if task.valid_case]))
        except JudgeSetupError:
            raise
        except JudgeError as error:
            if len(batch) == 1:
                return [(batch[0], error)]
            return [outcome for task in batch for outcome in self._assess_together([task])]
        return [next(assessments) if isinstance(task.case, Case) else (task, task.case) for task in batch]

    def _assess_on_threads(self, tasks: Iterable[Task]) -> Generator[_Outcome]:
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
        """Draft the reply if asked to, and judge it. After a set-up error or many outages, fail without trying."""
        case = task.case
        if not isinstance(case, Case):
            return task, case
        if self._stopped_by:
            return task, self._stopped_by
        draft_usage = None
        try:
            if self._drafter:
                reply, draft_usage = self._grader.draft(case, self._drafter)
                case = case.model_copy(update={"reply": reply})
                task = replace(task, case=case, drafted=True)
            [assessment] = self._grader.assess([task])
            assessment.grade.usage = Usage.total([draft_usage, assessment.grade.usage])
        except JudgeError as error:
            if isinstance(error, JudgeUnavailableError | JudgeRefusedError):
                self._outages += 1
            if isinstance(error, JudgeSetupError) or self._outages >= _OUTAGES_BEFORE_STOPPING + self._concurrency:
                # The remaining tasks get a copy without the usage, since they are not tried and cost nothing.
                self._stopped_by = JudgeError(error.cause, str(error))
            error.usage = Usage.total([draft_usage, error.usage])
            return task, error
        self._outages = 0
        return assessment
