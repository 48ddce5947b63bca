"""Every rubric by name: those in files, and those that reviewers saved in Slack."""

from pathlib import Path

from bot.core.errors import RubricError
from bot.core.rubric import Rubric
from bot.files.rubrics import available_rubrics, is_in_a_file, load_rubric, parse_rubric
from bot.store import rubrics
from bot.store.database import Store
from bot.store.rubrics import Edition


def rubric_names(store: Store | None) -> list[str]:
    return list(dict.fromkeys([*available_rubrics(), *(rubrics.latest(store) if store else ())]))


def rubric_in(edition: Edition) -> Rubric:
    return parse_rubric(edition.text, Path(edition.name))


def find_rubric(name_or_path: str | Path, log: Store | Path | None) -> Rubric:
    """A file comes first. The log, if it is given by its path, is opened only when there is none."""
    if is_in_a_file(name_or_path):
        return load_rubric(name_or_path)
    if isinstance(log, Path):
        with Store.if_present(log) as store:
            return find_rubric(name_or_path, store)
    if log and (edition := rubrics.latest(log).get(str(name_or_path))):
        return rubric_in(edition)
    raise RubricError(
        f"There is no rubric {name_or_path}; give a file's path or one of: {', '.join(rubric_names(log))}."
    )
