"""What a requester adds to a case in the form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.core.case import Case
from bot.core.logged_grade import LoggedGrade
from bot.core.rubric import Rubric
from bot.rubrics import rubric_names
from bot.slack.bot import Bot
from bot.store import grades
from bot.store.channels import ChannelSettings


@dataclass(frozen=True)
class Additions:
    """`answers` is the message that the requester said the reply answers. `tag_checks` go with text already masked."""

    question: str = ""
    context: str = ""
    expected_answer: str = ""
    rubric: str = ""
    answers: str = ""
    tag_checks: dict[str, str] = field(default_factory=dict)

    def outline(self, tag_checks: Mapping[str, str]) -> dict[str, Any]:
        """Enough to find these again in the stored case, without a second copy of their text."""
        paragraphs = len(self.context.split("\n\n")) if self.context else 0
        has_text = self.question or self.context or self.expected_answer
        parts = {
            "question": bool(self.question),
            "paragraphs": paragraphs,
            "rubric": self.rubric,
            "answers": self.answers,
            "tag_checks": dict(tag_checks) if has_text else None,
        }
        return {name: part for name, part in parts.items() if part}


def earlier_additions(bot: Bot, logged: LoggedGrade | None) -> Additions:
    brief = logged and grades.brief_of(bot.store, logged.id)
    if not (logged and brief):
        return Additions()
    paragraphs, rubric = int(logged.added.get("paragraphs", 0)), str(logged.added.get("rubric"))
    return Additions(
        question=brief.question if logged.added.get("question") else "",
        context="\n\n".join(brief.context.split("\n\n")[-paragraphs:]) if paragraphs else "",
        expected_answer="".join(brief.expected_answers),
        rubric=rubric if rubric in rubric_names(bot.store) else "",
        answers=logged.added.get("answers", ""),
        tag_checks=logged.added.get("tag_checks", {}),
    )


def with_additions(bot: Bot, case: Case, channel: ChannelSettings, additions: Additions) -> tuple[Case, Rubric]:
    added = {
        "context": "\n\n".join(filter(None, [channel.context, additions.context])),
        "expected_answers": [additions.expected_answer] if additions.expected_answer else [],
    }
    return case.model_copy(update=added), bot.rubric(additions.rubric or channel.rubric)
