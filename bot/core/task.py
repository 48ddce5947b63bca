"""One case on its way through the pipeline, whether it came from Slack, an export or a file."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.core import Json
from bot.core.brief import Attachments, Lesson
from bot.core.case import Case
from bot.core.errors import GraderError
from bot.core.logged_grade import Origin, Reply


@dataclass(frozen=True)
class Additions:
    """What a requester added to a case through "Grade with context…" or by choosing its question."""

    question: str = ""
    context: str = ""
    expected_answer: str = ""
    rubric: str = ""
    # The id of the message that the requester said the reply answers.
    answers: str = ""
    # For text that was masked in an earlier grade: the Masker's checks, which keep each tag with its value.
    tag_checks: dict[str, str] = field(default_factory=dict)

    @property
    def steer_the_judge(self) -> bool:
        """Whether the requester gave words or a rubric of their own, which could decide the score."""
        return bool(self.question or self.context or self.expected_answer or self.rubric)

    def outline(self) -> Json:
        """Describe which parts were added, so that a regrade can find them in the stored case without a second copy."""
        has_text = self.question or self.context or self.expected_answer
        parts = {
            "question": bool(self.question),
            "paragraphs": len(self.context.split("\n\n")) if self.context else 0,
            "rubric": self.rubric,
            "answers": self.answers,
            "tag_checks": self.tag_checks if has_text else None,
        }
        return {name: part for name, part in parts.items() if part}


@dataclass(frozen=True)
class Task:
    """A case to grade, or the error that kept it from being one, with what is needed to record and report its grade."""

    case: Case | GraderError
    id: str = ""

    # Where the reply was written, and how it came to be graded. A file's row or a draft has a Reply with no key.
    reply: Reply = field(default_factory=lambda: Reply(key=""))
    origin: Origin = "file"
    requester: str | None = None
    # The requester again, if they are a reviewer and the reply is not their own.
    reviewer: str | None = None
    asked_at: float = math.inf
    additions: Additions = field(default_factory=Additions)

    # What the judge is shown besides the case.
    attachments: Attachments = field(default_factory=Attachments)
    lessons: Sequence[Lesson] = ()

    # Remarks to show with the grade, such as that a file could not be read.
    notes: Sequence[str] = ()
    # The row as it stood in its file, and whether the model wrote its reply. `--output` writes both back.
    original: Mapping[str, object] = field(default_factory=dict)
    drafted: bool = False

    @property
    def valid_case(self) -> Case | None:
        return self.case if isinstance(self.case, Case) else None

    def require_case(self) -> Case:
        """Return the case, or raise the error that stands in its place."""
        if isinstance(self.case, GraderError):
            raise self.case
        return self.case
