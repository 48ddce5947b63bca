"""What the log knows of a reply, beside its text."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from bot.core.case import Case
from bot.core.grade import Grade
from bot.core.review import Review
from bot.core.rubric import Rubric

Origin = Literal["requested", "sampled", "imported", "pasted", "file"]


def fingerprint(*parts: str | None) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def person_mark(user: str) -> str:
    """Stands for someone in a key or a row that must not name them."""
    return fingerprint(user)[:16]


def is_slack_user(name: str) -> bool:
    """Whether it is a member's id, and not that of a channel, an app or a help desk's agent."""
    return name.startswith(("U", "W"))


def is_drawn(reply_key: str, percent: float) -> bool:
    """Whether a sample takes a reply. It goes by a hash of its place: blind to author and text, and repeatable."""
    return int(fingerprint(reply_key)[:12], 16) < percent / 100 * 16**12


@dataclass(frozen=True)
class Reply:
    """`key` is the same whenever the same reply is graded again.

    For a ticket's reply, `channel` names the help desk and `thread_ts` the ticket, and there is no `ts`.
    """

    key: str
    label: str | None = None
    team: str | None = None
    channel: str | None = None
    thread_ts: str | None = None
    ts: str | None = None
    permalink: str | None = None
    agent: str | None = None
    customer: str | None = None
    replied_at: float | None = None
    message_count: int = 1
    # The timestamp and author of each message that the case was made from, so that its text can be found and erased.
    sources: tuple[tuple[str, str | None], ...] = ()
    satisfaction: float | None = None

    def without_agents(self) -> Self:
        customer = None if self.customer == self.agent else self.customer
        sources = tuple((ts, author if author == customer else None) for ts, author in self.sources)
        return replace(self, agent=None, customer=customer, sources=sources)

    @classmethod
    def from_file(cls, case: Case) -> Self:
        key = fingerprint(case.id, case.agent, case.customer_query, case.reply)
        return cls(key=f"file:{key}", label=case.id, agent=case.agent)


@dataclass(frozen=True)
class Entry:
    """Which reply was graded, how it came to be, and who asked when."""

    reply: Reply
    origin: Origin
    requester: str | None = None
    added: Mapping[str, Any] = field(default_factory=dict)
    asked_at: float = math.inf


@dataclass(frozen=True)
class LoggedGrade:
    id: int
    reply_id: int
    reply: Reply
    grade: Grade
    rubric: Rubric
    origin: Origin
    requester: str | None
    graded_at: float
    has_text: bool
    added: Mapping[str, Any]
    review: Review
    # The masked start of what the judge took for the question and the reply. Empty once the text is dropped.
    question_start: str = ""
    reply_start: str = ""
    judge_version: str = ""

    @property
    def standing(self) -> Grade:
        """The grade with a reviewer's scores in place of the judge's, where there are any."""
        if self.review.ruling is None:
            return self.grade
        scores = self.review.ruling.scores
        results = {name: r.model_copy(update={"score": scores[name]}) for name, r in self.grade.detailed_scores.items()}
        final = {"overall_score": self.rubric.overall(scores), "critical": self.rubric.critical(scores)}
        return self.grade.model_copy(update=final | {"detailed_scores": results})
