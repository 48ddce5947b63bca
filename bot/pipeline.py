"""The one path from a case to a logged grade."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Self

from bot.core.brief import Attachments, Brief, Lesson, Passage
from bot.core.case import Case, Turn
from bot.core.errors import JudgeError, RemovedError
from bot.core.grade import Grade, JudgeStamp, grade_from
from bot.core.identifiers import fingerprint
from bot.core.locks import KeyedLock
from bot.core.logged_grade import Entry
from bot.core.masking import Masker, masked
from bot.core.quotes import verified
from bot.core.rubric import Rubric
from bot.core.text import counted, shorten
from bot.core.verdict import Usage, Verdict
from bot.judges.protocol import BatchJudge, Drafter, Judge, ServerJudge
from bot.judges.selection import judge_for, search_models
from bot.knowledge import gaps
from bot.knowledge.search import ArticleSearch
from bot.settings import Settings
from bot.store import grades, judgements, privacy, removed_messages, state
from bot.store.database import Store

MAX_HISTORY_CHARS = 16_000


@dataclass(frozen=True)
class Assessment:
    """A grade that is not yet attached to a reply in the log. `tag_checks` are its Masker's."""

    grade: Grade
    rubric: Rubric
    judgement_id: int | None = None
    tag_checks: Mapping[str, str] = field(default_factory=dict)
    masked_question: str = ""


@dataclass(frozen=True)
class _Prepared:
    case: Case
    brief: Brief
    key: str
    notes: list[str]
    tag_checks: Mapping[str, str]
    entry: Entry | None


@dataclass
class Pipeline:
    """Without a store, nothing is read from the log or written to it, and `count_cost` hears what is spent."""

    judge: Judge
    settings: Settings
    store: Store | None
    find_passages: Callable[[Case], list[Passage]] | None
    clock: Callable[[], float] = time.time
    # Held during each call to a model, so that a caller can limit those apart from the work around them.
    call_slot: AbstractContextManager[object] = field(default_factory=nullcontext)
    count_cost: Callable[[Usage], object] | None = None
    _judging: KeyedLock = field(default_factory=KeyedLock)
    _needs_noted: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._server_judge = self.judge if isinstance(self.judge, ServerJudge) else None
        if self.store and self._server_judge and (known := state.get(self.store, self.needs_key)):
            self._needs_noted.update(json.loads(known))
            self._server_judge.server_needs(self._needs_noted)

    @property
    def needs_key(self) -> str:
        """Where the log keeps what this server needs, so that no later run has to find that out again."""
        return f"server needs:{self.judge.model}:{self.judge.version}"

    @property
    def takes_lessons(self) -> bool:
        return self._server_judge is not None

    @classmethod
    def configured(cls, settings: Settings, store: Store | None, *, judge: Judge | None = None) -> Self:
        search = ArticleSearch(store, search_models(settings)) if store else None
        return cls(judge or judge_for(settings), settings, store, search.passages_for if search else None)

    @classmethod
    @contextmanager
    def opened(cls, settings: Settings, *, logged: bool, judge: Judge | None = None) -> Iterator[Self]:
        """Unlogged, it creates no file, and reads an existing one for the help centre alone."""
        judge = judge or judge_for(settings)
        with Store(settings.db) if logged else Store.if_present(settings.db) as store:
            pipeline = cls.configured(settings, store, judge=judge)
            if logged and store:
                privacy.apply_retention(store, settings.retention_days, time.time())
            yield pipeline if logged else pipeline.unlogged()

    def unlogged(self, count_cost: Callable[[Usage], object] | None = None) -> Self:
        return replace(self, store=None, count_cost=count_cost)

    @property
    def stamp(self) -> JudgeStamp:
        server = self._server_judge.server if self._server_judge else None
        return JudgeStamp(judge=self.judge.name, model=self.judge.model, server=server)

    def _brief(self, case: Case, tag_checks: Mapping[str, str] | None = None) -> tuple[Brief, Masker]:
        """What a model may see of the case."""
        passages = self.find_passages(case) if self.find_passages else []
        # Masked before it is trimmed: a cut could leave half an address unrecognised.
        brief, masker = masked(Brief.of(case, passages), self.settings.phone_regions, tag_checks)
        return brief.model_copy(update={"history": _trimmed(brief.history)}), masker

    def draft(self, case: Case, drafter: Drafter) -> tuple[str, Usage | None]:
        """The reply, and what it cost unless it was stored already."""
        brief, masker = self._brief(case.model_copy(update={"reply": ""}))
        key = fingerprint(brief.model_dump_json(), drafter.version)
        stored = judgements.find(self.store, key) if self.store else None
        verdict = stored[1] if stored else self._paid_for(lambda: [drafter.draft(brief)])[0]
        if self.store and not stored:
            judgements.save(self.store, key, brief, verdict, self.clock())
        return masker.unmask(verdict.suggested_reply or ""), None if stored else verdict.usage

    def assess(
        self,
        case: Case,
        rubric: Rubric,
        attachments: Attachments | None = None,
        tag_checks: Mapping[str, str] | None = None,
        entry: Entry | None = None,
        lessons: Sequence[Lesson] = (),
    ) -> Assessment:
        """Raises JudgeError when there is no verdict.

        `tag_checks` go with text in the case that is masked already. `entry` says whose words the case holds.
        """
        prepared = self._prepare(case, rubric, attachments, entry, tag_checks, lessons)
        # Twins that arrive together wait here, and share one judgement.
        with self._judging.holding(prepared.key):
            return self._assess([prepared], rubric)[0]

    def assess_together(
        self, cases: Sequence[tuple[Case, Attachments | None, Entry | None]], rubric: Rubric
    ) -> list[Assessment]:
        return self._assess([self._prepare(case, rubric, files, entry) for case, files, entry in cases], rubric)

    def log(self, assessment: Assessment, entry: Entry) -> int | None:
        """The id of the reply's current grade. Raises RemovedError if any of its words may no longer be stored."""
        if self.store is None:
            return None
        store, grade, judgement_id = self.store, assessment.grade, assessment.judgement_id
        counts, uncovered = entry.origin not in ("pasted", "file"), None
        if counts:
            uncovered = gaps.uncovered(store, grade, assessment.masked_question, search_models(self.settings))
        with store.transaction():
            if judgement_id is None or not removed_messages.may_store(store, entry):
                raise RemovedError
            grade_id = grades.record(
                store, self._recordable(entry), grade, assessment.rubric, judgement_id, self.judge.version, self.clock()
            )
            if counts:
                gaps.note(store, grade, grade_id, judgement_id, uncovered, entry.reply.replied_at or self.clock())
            return grade_id

    def log_failure(self, cause: str, entry: Entry) -> None:
        if self.store:
            with self.store.transaction():
                if removed_messages.may_store(self.store, entry):
                    grades.record_failure(self.store, self._recordable(entry), cause, self.clock())

    def _recordable(self, entry: Entry) -> Entry:
        # The requester goes too: agents grade their own replies.
        return replace(entry, reply=entry.reply.without_agents(), requester=None) if self.settings.team_only else entry

    def _prepare(
        self,
        case: Case,
        rubric: Rubric,
        attachments: Attachments | None,
        entry: Entry | None,
        tag_checks: Mapping[str, str] | None = None,
        lessons: Sequence[Lesson] = (),
    ) -> _Prepared:
        brief, masker = self._brief(case, tag_checks)
        brief = brief.model_copy(update={"attachments": attachments or Attachments(), "lessons": list(lessons)})
        notes = []
        if left_out := len(case.history) - len(brief.history):
            notes.append(f"Long thread: {counted(left_out, 'message')} from its middle went unread.")
        elif _length(case.history) > MAX_HISTORY_CHARS:
            notes.append("Long thread: earlier messages were trimmed.")
        judge = self.judge
        key = fingerprint(brief.whole_text, rubric.version, judge.name, judge.model, judge.version)
        return _Prepared(case, brief, key, notes, masker.checks, entry)

    def _assess(self, batch: list[_Prepared], rubric: Rubric) -> list[Assessment]:
        store = self.store
        known = {item.key: found for item in batch if store and (found := judgements.find(store, item.key))}
        new = {item.key: item.brief for item in batch if item.key not in known}
        verdicts = {key: verdict for key, (_, verdict) in known.items()}
        for (key, brief), verdict in zip(new.items(), self._verdicts(list(new.values()), rubric), strict=True):
            verdict.evidence = verified(verdict.evidence, brief)
            verdicts[key] = verdict

        assessments = []
        for item in batch:
            judgement_id, verdict = self._keep(item, verdicts[item.key], is_paid=item.key in new)
            grade = grade_from(verdict, rubric, self.stamp)
            grade.id, grade.passages = item.case.id, item.brief.passages
            grade.notes += item.notes
            if new.pop(item.key, None) is None:
                grade.reused, grade.usage = True, None
            assessments.append(Assessment(grade, rubric, judgement_id, item.tag_checks, item.brief.question))
        return assessments

    def _keep(self, item: _Prepared, verdict: Verdict, *, is_paid: bool) -> tuple[int | None, Verdict]:
        """The one place where a case's text is written: with its sources, and only if none of them was removed."""
        if (store := self.store) is None:
            return None, verdict
        if item.entry is None and not is_paid and (found := judgements.find(store, item.key)):
            return found
        with store.transaction():
            if item.entry and not removed_messages.may_store(store, item.entry):
                judgements.count_cost(store, verdict.usage if is_paid else None, self.clock())
                return None, verdict
            found = None if is_paid else judgements.find(store, item.key)
            judgement_id, verdict = found or judgements.save(store, item.key, item.brief, verdict, self.clock())
            if item.entry:
                judgements.note_sources(store, judgement_id, self._recordable(item.entry))
        return judgement_id, verdict

    def _verdicts(self, briefs: list[Brief], rubric: Rubric) -> list[Verdict]:
        judge = self.judge
        if len(briefs) > 1 and isinstance(judge, BatchJudge):
            return self._paid_for(lambda: judge.assess_many(briefs, rubric))
        return self._paid_for(lambda: [judge.assess(brief, rubric) for brief in briefs])

    def _paid_for(self, ask: Callable[[], list[Verdict]]) -> list[Verdict]:
        """A stored verdict carries its cost. Any other call is counted here."""
        try:
            with self.call_slot:
                verdicts = ask()
        except JudgeError as error:
            if error.usage and self.store:
                judgements.count_cost(self.store, error.usage, self.clock())
            elif error.usage and self.count_cost:
                self.count_cost(error.usage)
            raise
        if self.count_cost and (usage := Usage.total(verdict.usage for verdict in verdicts)):
            self.count_cost(usage)
        if self.store and self._server_judge and (needs := self._server_judge.server_needs()) - self._needs_noted:
            self._needs_noted.update(needs)
            state.put(self.store, self.needs_key, json.dumps(sorted(needs)))
        return verdicts


def _length(turns: Sequence[Turn]) -> int:
    return sum(len(turn.text) for turn in turns)


def _trimmed(history: list[Turn]) -> list[Turn]:
    """The start says what the thread is about and the end where it stands, so the middle goes."""
    if _length(history) <= MAX_HISTORY_CHARS:
        return history
    turns = [turn.model_copy(update={"text": shorten(turn.text, MAX_HISTORY_CHARS // 4)}) for turn in history]
    start = _leading(turns, MAX_HISTORY_CHARS // 4)
    end = _leading(turns[len(start) :][::-1], MAX_HISTORY_CHARS - _length(start))
    return start + end[::-1]


def _leading(turns: list[Turn], budget: int) -> list[Turn]:
    for count, turn in enumerate(turns):
        budget -= len(turn.text)
        if budget < 0:
            return turns[:count]
    return turns
