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

# The modules that define those names, the quickest to import first.
_MODULES = ("core.errors", "core.rubric", "core.case", "core.grade", "settings", "rubrics", "api")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `grader --help` does not pay for pydantic.
    if name in __all__:
        modules = (import_module(f"bot.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module 'bot' has no attribute {name!r}")
