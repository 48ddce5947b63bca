"""Grading many cases concurrently, and streaming their grades in input order."""

import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice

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
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.core.verdict import Usage
from bot.grading.grader import Pipeline
from bot.judges.protocol import BatchJudge, Drafter

_BATCH_SIZE = 16
# Far enough ahead that one slow case does not leave the other threads idle.
_READ_AHEAD_PER_THREAD = 8
_OUTAGES_BEFORE_STOPPING = 20


# A task with what Pipeline.assess gave for it, or with the error that it failed on.
_Outcome = tuple[Task, tuple[Grade, int | None] | GraderError]


class BulkRun:
    """One run over many tasks, in batches or on threads, whichever suits the judge."""

    def __init__(
        self,
        pipeline: Pipeline,
        rubric: Rubric,
        concurrency: int,
        *,
        drafter: Drafter | None = None,
        records_grades: bool = True,
    ) -> None:
        self._pipeline = replace(pipeline, call_slot=threading.Semaphore(concurrency))
        self._rubric = rubric
        self._concurrency = concurrency
        self._drafter = drafter
        self._records_grades = records_grades
        self._outages = 0
        self._stopped_by: JudgeError | None = None

    def grade(self, tasks: Iterable[Task]) -> Generator[tuple[Task, Grade]]:
        """Yield each task with its grade. Verdicts are stored as they arrive, so a run that is cut short loses none."""
        is_batched = isinstance(self._pipeline.judge, BatchJudge) and not self._drafter
        outcomes = self._assess_in_batches(tasks) if is_batched else self._assess_on_threads(tasks)
        with closing(outcomes):
            for task, outcome in outcomes:
                if isinstance(outcome, GraderError):
                    yield task, self._record_failure(task, outcome)
                else:
                    yield task, self._record(task, *outcome)

    def _record(self, task: Task, grade: Grade, judgement_id: int | None) -> Grade:
        try:
            if self._records_grades:
                self._pipeline.record(task, self._rubric, grade, judgement_id)
        except RemovedError as error:
            return self._record_failure(task, error)
        return grade

    def _record_failure(self, task: Task, error: GraderError) -> Grade:
        if isinstance(error, NotGradedError):
            self._pipeline.record_failure(task, error.cause)
        grade = failed_grade(str(error), self._rubric, self._pipeline.stamp, task.id)
        grade.usage = error.usage if isinstance(error, JudgeError) else None
        if isinstance(task.case, NotGradedError):
            grade.status = "skipped"  # A reply that is only a file, say: nothing went wrong.
        return grade

    def _assess_in_batches(self, tasks: Iterable[Task]) -> Generator[_Outcome]:
        remaining = iter(tasks)
        while batch := list(islice(remaining, _BATCH_SIZE)):
            yield from self._assess_together(batch)

    def _assess_together(self, batch: list[Task]) -> list[_Outcome]:
        """If the batch fails, try its cases one by one, so that a bad one fails alone."""
        try:
            assessments = iter(self._pipeline.assess([task for task in batch if task.valid_case], self._rubric))
        except JudgeSetupError:
            raise
        except JudgeError as error:
            if len(batch) == 1:
                return [(batch[0], error)]
            return [outcome for task in batch for outcome in self._assess_together([task])]
        return [(task, next(assessments) if isinstance(task.case, Case) else task.case) for task in batch]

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
                reply, draft_usage = self._pipeline.draft(case, self._drafter)
                case = case.model_copy(update={"reply": reply})
                task = replace(task, case=case, drafted=True)
            [(grade, judgement_id)] = self._pipeline.assess([task], self._rubric)
            grade.usage = Usage.total([draft_usage, grade.usage])
        except JudgeError as error:
            if isinstance(error, JudgeUnavailableError | JudgeRefusedError):
                self._outages += 1
            if isinstance(error, JudgeSetupError) or self._outages >= _OUTAGES_BEFORE_STOPPING + self._concurrency:
                # The remaining tasks get a copy without the usage, since they are not tried and cost nothing.
                self._stopped_by = JudgeError(error.cause, str(error))
            error.usage = Usage.total([draft_usage, error.usage])
            return task, error
        self._outages = 0
        return task, (grade, judgement_id)
