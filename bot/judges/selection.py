"""The judge that the settings ask for. Neither ever stands in for the other."""

from functools import cache
from pathlib import Path

from bot.core.errors import SettingsError
from bot.core.rubric import Rubric
from bot.encoders.models import Models, installed
from bot.judges.protocol import Judge
from bot.settings import Settings


@cache
def shared_models(folder: Path | None) -> Models:
    """One copy of the weights in a process, however many judges and searches use them."""
    return Models(folder)


def search_models(settings: Settings) -> Models | None:
    """Search uses the local models whenever they are installed, whichever the judge."""
    return shared_models(settings.models_dir) if settings.embeddings and installed() else None


def unscorable_warning(settings: Settings, rubric: Rubric) -> str | None:
    """A warning, if the configured judge would leave some of these criteria without a score."""
    if settings.uses_llm:
        return None
    from bot.judges.local.trained import CRITERIA

    names = [name for name, criterion in rubric.criteria.items() if criterion.yes_no or name.lower() not in CRITERIA]
    if not names:
        return None
    rest = "no reply would get a score" if len(names) == len(rubric.criteria) else "they would count for nothing"
    return (
        f"The local judge cannot score {', '.join(names)}, so {rest}. It knows only {', '.join(CRITERIA)}, "
        "from 0 to 10. The LLM judge scores any criterion."
    )


@cache
def judge_for(settings: Settings) -> Judge:
    # Imported late: each takes a second or more, and a run needs only one.
    if settings.uses_llm:
        from bot.judges.llm.judge import LlmJudge

        return LlmJudge(settings)
    if not installed():
        raise SettingsError(
            "There is no judge yet: set OPENAI_API_KEY (or OPENAI_BASE_URL) for the LLM judge, "
            "or install the local one with `pip install '.[local]'` in the project's folder."
        )
    from bot.judges.local.judge import LocalJudge

    return LocalJudge(shared_models(settings.models_dir))
