"""Past grades, put in the log through the store's own functions."""

import itertools
from contextlib import closing
from datetime import UTC, datetime

from sqlite_utils import Database

from bot.core.brief import Brief
from bot.core.case import Case
from bot.core.grade import JudgeStamp, grade_from
from bot.core.logged_grade import Reply
from bot.core.ref import Ref
from bot.core.task import Task
from bot.core.verdict import CriterionScore, Verdict
from bot.rubrics import load_rubric
from bot.store import grades, judgements
from bot.store.migrations import migrations
from tests.fakes.office import link_to
from tests.fakes.slack import AGENT, SUPPORT

SUPPORT_RUBRIC = load_rubric("support")
_serial = itertools.count(1)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def log_grade(store, when, scores, *, origin="requested", model="gpt-6-luna", feedback=None, reviewer=None, **fields):
    """`scores` is one score for all criteria, or one each. Returns the grade's id."""
    rubric, checked = fields.pop("rubric", SUPPORT_RUBRIC), fields.pop("facts_checked", False)
    number, now = next(_serial), when.timestamp()
    listed = scores if isinstance(scores, tuple | list) else [scores] * len(rubric.criteria)
    results = {
        name: CriterionScore(score=score, feedback=(feedback or {}).get(name, f"Notes on {name}."))
        for name, score in zip(rubric.criteria, listed, strict=True)
    }
    verdict = Verdict(scores=results, facts_checked=checked)
    brief = Brief(question=fields.pop("question", "A question?"), reply=fields.pop("text", "An answer."))
    judgement_id, _ = judgements.save(store, f"case-{number}", brief, verdict, now)
    ts, channel = f"{int(now)}.{number % 10**6:06}", fields.pop("channel", SUPPORT)
    place = {"permalink": link_to(ts, channel), "replied_at": now}
    reply = Reply(Ref(channel, ts, fields.pop("message", ts)), **{"agent": AGENT} | place | fields)
    grade = grade_from(verdict, rubric, JudgeStamp(judge="llm", model=model))
    task = Task(Case(customer_query="?"), reply=reply, origin=origin, reviewer=reviewer)
    return grades.record(store, task, grade, rubric, judgement_id, "1", now)


def create_schema(path, last_migration):
    """An empty database, as a release that ended with this migration made it."""
    with closing(Database(path)) as db:
        names = [migration.name for migration in migrations.pending(db)]
        migrations.apply(db, stop_before=names[names.index(last_migration) + 1])
