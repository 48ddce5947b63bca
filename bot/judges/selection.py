"""Choosing the judge and the search models that the settings ask for. Neither judge ever stands in for the other."""

from functools import cache
from pathlib import Path

from bot.core.errors import SettingsError
from bot.core.rubric import Rubric
from bot.judges.encoders.models import Models, installed
from bot.judges.local.trained import CRITERIA
from bot.judges.protocol import Judge
from bot.settings import Settings


@cache
def shared_models(folder: Path | None) -> Models:
    """Return the process's one copy of the local models, however many judges and searches use them."""
    return Models(folder)


def search_models(settings: Settings) -> Models | None:
    """Return the local models for search if they are installed and turned on, whichever judge is in use."""
    return shared_models(settings.models_dir) if settings.embeddings and installed() else None


def unscorable_warning(settings: Settings, rubric: Rubric) -> str | None:
    """Return a warning if the configured judge would leave some of the rubric's criteria without a score."""
    if settings.judge_name != "local":
        return None
    names = [name for name, criterion in rubric.criteria.items() if criterion.yes_no or name.lower() not in CRITERIA]
    if not names:
        return None
    consequence = "no reply would get a score" if len(names) == len(rubric.criteria) else "they would count for nothing"
    return (
        f"The local judge cannot score {', '.join(names)}, so {consequence}. It knows only {', '.join(CRITERIA)}, "
        "from 0 to 10. The LLM judge scores any criterion."
    )


@cache
def judge_for(settings: Settings) -> Judge:
    """Return the configured judge. Raises SettingsError if there is none."""
    # Imported late: each takes a second or more, and a run needs only one.
    if settings.uses_llm:
        from bot.judges.llm.judge import LlmJudge

        return LlmJudge(settings)
    if settings.judge_name != "local":
        raise SettingsError(f"There is no judge called {settings.judge}; correct GRADER_JUDGE.")
    if not installed():
        raise SettingsError(
            "There is no judge yet: set OPENAI_API_KEY (or OPENAI_BASE_URL) for the LLM judge, "
            "or install the local one with `pip install '.[local]'` in the project's folder."
        )
    from bot.judges.local.judge import LocalJudge

    return LocalJudge(shared_models(settings.models_dir))
