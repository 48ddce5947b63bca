"""The pipeline that every case goes through: find its passages, mask it, judge it and record its grade."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Self

from bot.core.brief import Brief, Passage
from bot.core.case import Case, Turn
from bot.core.errors import JudgeError, NotGradedError, RemovedError
from bot.core.grade import Grade, JudgeStamp, grade_from
from bot.core.identifiers import fingerprint
from bot.core.locks import KeyedLock
from bot.core.logged_grade import Reply
from bot.core.masking import Masker, masked
from bot.core.quotes import verified
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.core.text import counted, shorten
from bot.core.verdict import Usage, Verdict
from bot.grading.budget import Budget
from bot.judges.protocol import BatchJudge, Drafter, Judge, ServerJudge
from bot.judges.selection import judge_for, search_models
from bot.knowledge import gaps
from bot.knowledge.search import ArticleSearch
from bot.settings import Settings
from bot.store import grades, judgements, privacy, state
from bot.store import messages as removed_messages
from bot.store.database import Store

MAX_HISTORY_CHARS = 16_000


@dataclass
class Pipeline:
    """Grades cases with one judge, and reuses the verdicts that the database already holds.

    Without a `store`, no verdict is read or written. Only the cost is, if there is a `ledger`.
    """

    judge: Judge
    settings: Settings
    store: Store | None
    find_passages: Callable[[Case], list[Passage]] | None
    clock: Callable[[], float] = time.time
    # Held during each call to a model, so that a caller can limit those apart from the work around them.
    call_slot: AbstractContextManager[object] = field(default_factory=nullcontext)
    budget: Budget | None = None
    ledger: Store | None = None
    _judging: KeyedLock = field(default_factory=KeyedLock)
    _needs_noted: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._server_judge = self.judge if isinstance(self.judge, ServerJudge) else None
        if self.store and self._server_judge and (stored_needs := state.get(self.store, self.needs_key)):
            self._needs_noted.update(json.loads(stored_needs))
            self._server_judge.server_needs(self._needs_noted)

    @property
    def needs_key(self) -> str:
        """The database key for what this model server needs in a request, so that later runs know it already."""
        return f"server needs:{self.judge.model}:{self.judge.version}"

    @property
    def takes_lessons(self) -> bool:
        """Whether the judge can be shown lessons."""
        return self._server_judge is not None

    @classmethod
    def configured(
        cls,
        settings: Settings,
        store: Store | None,
        *,
        judge: Judge | None = None,
        clock: Callable[[], float] = time.time,
    ) -> Self:
        """Build a pipeline from the settings, on a database that the caller has opened. A budget needs one."""
        find_passages = ArticleSearch(store, search_models(settings)).passages_for if store else None
        dollars = settings.daily_budget
        budget = Budget(dollars, settings, store, clock) if store and dollars is not None else None
        return cls(judge or judge_for(settings), settings, store, find_passages, clock, budget=budget)

    @classmethod
    @contextmanager
    def opened(cls, settings: Settings, *, logged: bool, judge: Judge | None = None) -> Iterator[Self]:
        """Open the database and yield a pipeline on it.

        Unless `logged`, the database is never migrated. It serves only the help centre and any budget.
        """
        judge = judge or judge_for(settings)
        is_needed = logged or settings.db.is_file() or (settings.daily_budget is not None and settings.has_llm)
        with Store(settings.db, migrates=logged) if is_needed else nullcontext() as store:
            pipeline = cls.configured(settings, store, judge=judge)
            if logged and store:
                privacy.apply_retention(store, settings.retention_days, time.time())
            yield pipeline if logged else pipeline.unlogged()

    def unlogged(self, *, keeps_costs: bool = False) -> Self:
        """Return a copy that still searches the help centre, but stores and reuses no verdict. A budget keeps costs."""
        return replace(self, store=None, ledger=(self.store or self.ledger) if keeps_costs or self.budget else None)

    @property
    def stamp(self) -> JudgeStamp:
        server = self._server_judge.server if self._server_judge else None
        return JudgeStamp(judge=self.judge.name, model=self.judge.model, server=server)

    def grade(self, task: Task, rubric: Rubric) -> Grade:
        return self.grade_with_id(task, rubric)[0]

    def grade_with_id(self, task: Task, rubric: Rubric) -> tuple[Grade, int | None]:
        """Judge one task and record the outcome. Returns the grade, and the id that `record` gives.

        Raises NotGradedError if it gets no verdict, and RemovedError if its text may no longer be stored.
        """
        try:
            brief, masker = self._brief(task)
            [(grade, judgement_id)] = self._assess([task], [brief], rubric)
        except NotGradedError as error:
            self.record_failure(task, error.cause)
            raise
        additions = replace(task.additions, tag_checks=masker.checks)
        return grade, self.record(replace(task, additions=additions), rubric, grade, judgement_id)

    def assess(self, tasks: Sequence[Task], rubric: Rubric) -> list[tuple[Grade, int | None]]:
        """Do the first half of `grade` for a batch, so that a bulk run can record the grades later, in order.

        Each grade comes with the id of its stored verdict, for `record`. Raises JudgeError if there is no verdict.
        """
        return self._assess(tasks, [self._brief(task)[0] for task in tasks], rubric)

    def record(self, task: Task, rubric: Rubric, grade: Grade, judgement_id: int | None) -> int | None:
        """Store a reply's grade, and return its id. Raises RemovedError if its text may no longer be stored."""
        store = self.store
        if store is None:
            return None
        if judgement_id is None:
            raise RemovedError
        if not task.reply.key:
            task = replace(task, reply=Reply.from_file(task.require_case()))
        counts_in_reports = task.origin not in ("pasted", "file")
        uncovered = None
        if counts_in_reports:
            question = judgements.text_of(store, judgement_id, "question")
            uncovered = gaps.uncovered_question(store, grade, question, search_models(self.settings))
        with store.transaction():
            if not removed_messages.may_store(store, task):
                raise RemovedError
            now = self.clock()
            grade_id = grades.record(
                store, self._recordable(task), grade, rubric, judgement_id, self.judge.version, now
            )
            if counts_in_reports:
                gaps.record_gaps(store, grade, grade_id, judgement_id, uncovered, task.reply.replied_at or now)
        return grade_id

    def record_failure(self, task: Task, cause: str) -> None:
        """Count a conversation's reply as not graded, so that the digest can say why."""
        if self.store and task.reply.key:
            with self.store.transaction():
                if removed_messages.may_store(self.store, task):
                    grades.record_failure(self.store, self._recordable(task), cause, self.clock())

    def draft(self, case: Case, drafter: Drafter) -> tuple[str, Usage | None]:
        """Have a model write the reply. Returns it with what it cost, which is nothing if it was stored already."""
        brief, masker = self._brief(Task(case.model_copy(update={"reply": ""})))
        key = fingerprint(brief.model_dump_json(), drafter.version)
        stored = judgements.find(self.store, key) if self.store else None
        if stored:
            return masker.unmask(stored[1].suggested_reply or ""), None
        with self.budget.spending() if self.budget else nullcontext():
            [verdict] = self._call_model(lambda: [drafter.draft(brief)])
            if self.store:
                judgements.save(self.store, key, brief, verdict, self.clock())
        return masker.unmask(verdict.suggested_reply or ""), verdict.usage

    def _recordable(self, task: Task) -> Task:
        """In team-only mode, leave out the agent, and the requester too, since agents grade their own replies."""
        return replace(task, reply=task.reply.without_agents(), requester=None) if self.settings.team_only else task

    def _brief(self, task: Task) -> tuple[Brief, Masker]:
        """Build what the judge may see: the case with its help-centre passages, masked and trimmed."""
        case = task.require_case()
        passages = self.find_passages(case) if self.find_passages else []
        # Masked before it is trimmed: a cut could leave half an address unrecognised.
        brief, masker = masked(Brief.of(case, passages), self.settings.phone_regions, task.additions.tag_checks)
        rest = {"history": _trimmed(brief.history), "attachments": task.attachments, "lessons": list(task.lessons)}
        return brief.model_copy(update=rest), masker

    def _assess(self, tasks: Sequence[Task], briefs: list[Brief], rubric: Rubric) -> list[tuple[Grade, int | None]]:
        """Grade each brief from its stored verdict, and ask the judge only about those that have none."""
        judge = self.judge
        keys = [
            fingerprint(brief.whole_text, rubric.version, judge.name, judge.model, judge.version) for brief in briefs
        ]
        # The same case may arrive on two threads at once. The second waits here, and reuses the first one's verdict.
        with self._judging.holding(tuple(keys)), ExitStack() as until_stored:
            verdicts = self._stored_verdicts(keys)
            unjudged = {key: brief for key, brief in zip(keys, briefs, strict=True) if key not in verdicts}
            if unjudged and self.budget and self._server_judge:
                until_stored.enter_context(self.budget.spending())
            fresh = self._ask_judge(list(unjudged.values()), rubric) if unjudged else []
            for (key, brief), verdict in zip(unjudged.items(), fresh, strict=True):
                _hold_to_case(verdict, brief, rubric)
                verdicts[key] = verdict

            results = []
            for task, brief, key in zip(tasks, briefs, keys, strict=True):
                # If a batch holds one case twice, only the first was paid for.
                is_paid = unjudged.pop(key, None) is not None
                judgement_id, verdict = self._store_verdict(task, brief, key, verdicts[key], is_paid=is_paid)
                case = task.require_case()
                grade = grade_from(verdict, rubric, self.stamp)
                grade.id = case.id
                grade.passages = brief.passages
                grade.notes += [*_trimming_notes(case, brief), *task.notes]
                if not is_paid:
                    grade.reused = True
                    grade.usage = None
                results.append((grade, judgement_id))
            return results

    def _stored_verdicts(self, keys: list[str]) -> dict[str, Verdict]:
        verdicts = {}
        for key in keys:
            if self.store and (stored := judgements.find(self.store, key)):
                verdicts[key] = stored[1]
        return verdicts

    def _store_verdict(
        self, task: Task, brief: Brief, key: str, verdict: Verdict, *, is_paid: bool
    ) -> tuple[int | None, Verdict]:
        """Store a verdict with its case's text and authors, unless a message in it was deleted or erased meanwhile.

        No other code writes a graded case's text. The id is None if nothing was stored.
        """
        store = self.store
        if store is None:
            return None, verdict
        has_authors = bool(task.reply.key)
        if not has_authors and not is_paid and (stored := judgements.find(store, key)):
            return stored
        with store.transaction():
            if not removed_messages.may_store(store, task):
                judgements.count_cost(store, verdict.usage if is_paid else None, self.clock())
                return None, verdict
            stored = None if is_paid else judgements.find(store, key)
            judgement_id, verdict = stored or judgements.save(store, key, brief, verdict, self.clock())
            if has_authors:
                judgements.note_sources(store, judgement_id, self._recordable(task))
        return judgement_id, verdict

    def _ask_judge(self, briefs: list[Brief], rubric: Rubric) -> list[Verdict]:
        judge = self.judge
        if len(briefs) > 1 and isinstance(judge, BatchJudge):
            return self._call_model(lambda: judge.assess_many(briefs, rubric))
        return self._call_model(lambda: [judge.assess(brief, rubric) for brief in briefs])

    def _call_model(self, ask: Callable[[], list[Verdict]]) -> list[Verdict]:
        """Run `ask` in a call slot, then note its cost and anything learnt about the server.

        A stored verdict carries its own cost, so only failed calls and those of an unlogged pipeline are counted here.
        """
        try:
            with self.call_slot:
                verdicts = ask()
        except JudgeError as error:
            self._count_cost(error.usage)
            raise
        if not self.store:
            self._count_cost(Usage.total(verdict.usage for verdict in verdicts))
        if self.store and self._server_judge:
            needs = self._server_judge.server_needs()
            if needs - self._needs_noted:
                self._needs_noted.update(needs)
                state.put(self.store, self.needs_key, json.dumps(sorted(needs)))
        return verdicts

    def _count_cost(self, usage: Usage | None) -> None:
        if usage and (ledger := self.store or self.ledger):
            judgements.count_cost(ledger, usage, self.clock())


def _hold_to_case(verdict: Verdict, brief: Brief, rubric: Rubric) -> None:
    """Keep only the evidence that is really there, and refuse scores that the rubric has no place for."""
    for name, result in verdict.scores.items():
        if name not in rubric.criteria:
            known = ", ".join(rubric.criteria)
            raise JudgeError("unusable answer", f"The judge scored {name}, which is not in the rubric; it has {known}.")
        if result.score is not None and not rubric.criteria[name].allows(result.score):
            raise JudgeError("unusable answer", f"The judge gave {name} {result.score:g}; a yes/no item takes 0 or 10.")
    verdict.evidence = verified(verdict.evidence, brief)
    verdict.facts_checked = verdict.facts_checked and verdict.evidence.checks_a_claim


def _trimming_notes(case: Case, brief: Brief) -> list[str]:
    """Tell the grade's readers if the judge did not see all of a long thread."""
    if left_out := len(case.history) - len(brief.history):
        return [f"Long thread: {counted(left_out, 'message')} from its middle went unread."]
    if _length(case.history) > MAX_HISTORY_CHARS:
        return ["Long thread: earlier messages were trimmed."]
    return []


def _length(turns: Sequence[Turn]) -> int:
    return sum(len(turn.text) for turn in turns)


def _trimmed(history: list[Turn]) -> list[Turn]:
    """Cut a long history from its middle, since the start says what it is about and the end where it stands."""
    if _length(history) <= MAX_HISTORY_CHARS:
        return history
    turns = [turn.model_copy(update={"text": shorten(turn.text, MAX_HISTORY_CHARS // 4)}) for turn in history]
    start = _leading(turns, MAX_HISTORY_CHARS // 4)
    end = _leading(turns[len(start) :][::-1], MAX_HISTORY_CHARS - _length(start))
    return start + end[::-1]


def _leading(turns: list[Turn], budget: int) -> list[Turn]:
    """Return as many of the first turns as fit in `budget` characters."""
    for count, turn in enumerate(turns):
        budget -= len(turn.text)
        if budget < 0:
            return turns[:count]
    return turns
