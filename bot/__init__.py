"""Grade support replies against a weighted rubric."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bot.api import draft_reply, grade_reply
    from bot.core.case import Case
    from bot.core.errors import GraderError
    from bot.core.grade import Grade
    from bot.core.rubric import Rubric
    from bot.rubrics import load_rubric
    from bot.settings import Settings, load_settings

__all__ = [
    "Case",
    "Grade",
    "GraderError",
    "Rubric",
    "Settings",
    "draft_reply",
    "grade_reply",
    "load_rubric",
    "load_settings",
]

_NAMES_BY_MODULE = {
    "bot.api": ("draft_reply", "grade_reply"),
    "bot.core.case": ("Case",),
    "bot.core.errors": ("GraderError",),
    "bot.core.grade": ("Grade",),
    "bot.core.rubric": ("Rubric",),
    "bot.rubrics": ("load_rubric",),
    "bot.settings": ("Settings", "load_settings"),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `grader --help` does not pay for pydantic.
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'bot' has no attribute {name!r}")
