"""The Python API for grading and drafting replies. It stores no text or grade, and needs no Slack setting."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from bot.core.case import Case, parse_case
from bot.core.errors import JudgeError, SettingsError
from bot.core.grade import Grade, failed_grade
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.grading.grader import Grader
from bot.judges.protocol import Judge
from bot.rubrics import find_rubric
from bot.settings import Settings, load_settings


def grade_reply(
    case: Mapping[str, Any] | Case,
    reply: str | None = None,
    *,
    rubric: Rubric | str | Path | None = None,
    judge: Judge | Literal["auto", "llm", "local"] | None = None,
    settings: Settings | None = None,
) -> Grade:
    """Grade `reply`, or the case's own. A judge that fails gives the status `failed`; bad input raises GraderError."""
    settings = settings or load_settings()
    if isinstance(judge, str):
        if judge not in ("auto", "llm", "local"):
            raise SettingsError("judge should be 'auto', 'llm', 'local' or a Judge.")
        settings = settings.model_copy(update={"judge": judge})
        judge = None
    if not isinstance(rubric, Rubric):
        rubric = find_rubric(rubric or settings.rubric, settings.db)
    parsed = parse_case(case, needs_reply=reply is None)
    if reply is not None:
        parsed = parse_case(parsed.model_dump() | {"reply": reply})
    with Grader.opened(settings, records=False, judge=judge) as grader:
        try:
            return grader.assess([Task(parsed, rubric=rubric)])[0].grade
        except JudgeError as error:
            return failed_grade(str(error), rubric, grader.stamp, parsed.id).model_copy(update={"usage": error.usage})


def draft_reply(
    case: Mapping[str, Any] | Case,
    *,
    settings: Settings | None = None,
    temperature: float = 0,
    max_tokens: int = 500,
) -> str:
    """Have the language model write a reply to the customer. Raises GraderError if it cannot."""
    from bot.judges.llm.drafter import LlmDrafter

    settings = (settings or load_settings()).model_copy(update={"judge": "llm"})
    drafter = LlmDrafter(settings, temperature, max_tokens)
    with Grader.opened(settings, records=False) as grader:
        return grader.draft(parse_case(case, needs_reply=False), drafter)[0]
