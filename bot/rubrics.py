"""Finding and parsing rubrics, whether they are YAML files or were saved in the database by a reviewer in Slack."""

import io
import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, walk_tree

from bot.core.errors import InputError, RubricError
from bot.core.rubric import Criterion, Rubric
from bot.files.bundled import bundled
from bot.files.encoding import read_text
from bot.store import rubrics
from bot.store.database import Store
from bot.store.rubrics import Edition

MAX_RUBRIC_BYTES = 200_000
_SUFFIXES = (".yml", ".yaml")


def available_rubrics() -> dict[str, Path]:
    """Return the rubric files by name. One in ./rubrics overrides a bundled one of the same name."""
    folders = [folder for folder in (bundled("rubrics"), Path("rubrics")) if folder.is_dir()]
    return {path.stem: path for folder in folders for path in sorted(folder.iterdir()) if path.suffix in _SUFFIXES}


def _path_of(name_or_path: str | Path) -> Path:
    return available_rubrics().get(str(name_or_path), Path(name_or_path).expanduser())


def is_in_a_file(name_or_path: str | Path) -> bool:
    return _path_of(name_or_path).is_file()


def as_yaml(rubric: Rubric) -> str:
    """Write each text quoted, on one line and with no-break spaces escaped, so that `_cleaned_yaml` leaves it alone."""
    document = rubric.model_dump(exclude_defaults=True)
    walk_tree(document, {"": DoubleQuotedScalarString})  # It converts the texts that contain "", which all do.
    yaml, text = YAML(), io.StringIO()
    yaml.width = sys.maxsize
    yaml.dump(document, text)
    return text.getvalue().replace("\xa0", r"\xa0")


def load_rubric(name_or_path: str | Path) -> Rubric:
    """Read a rubric from a file, given its name or path. Raises RubricError if it is missing or malformed."""
    return find_rubric(name_or_path, None)


def _cleaned_yaml(text: str) -> str:
    """Undo what pasting and editors do to YAML: a code fence, no-break spaces, and tabs for indentation."""
    unfenced = re.sub(r"^```.*", "", text.replace("\xa0", " "), flags=re.MULTILINE)
    return re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), unfenced, flags=re.MULTILINE)


@lru_cache(maxsize=32)
def parse_rubric(text: str, path: Path) -> Rubric:
    """Parse a rubric's YAML, or raise a RubricError that names the line at fault. `path` gives the default name."""
    try:
        document = YAML().load(_cleaned_yaml(text))
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem).split(" with value")[0]
        raise RubricError(f"{path}, line {line}: not valid YAML ({problem}); check indentation and quotes.") from None
    except (YAMLError, RecursionError, ValueError):
        raise RubricError(f"{path}, line 1: not valid YAML; start from the bundled support rubric.") from None
    if not isinstance(document, CommentedMap):
        raise RubricError(f"{path}, line 1: expected a mapping with `name` and `criteria`.")
    try:
        return Rubric.model_validate({"name": path.stem, **document, "text": text})
    except ValidationError as error:
        # A misspelt key is also a missing one; the misspelling is the better hint.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place = [step for step in fault["loc"] if step != "[key]"]
        expected = describe_fault(fault["type"], fault["msg"], place)
        raise RubricError(
            f"{path}, line {_line_number(document, place)}: {'.'.join(map(str, place))} {expected}."
        ) from None


def describe_fault(kind: str, message: str, place: list[int | str]) -> str:
    """Describe a validation error as the rest of a sentence that starts with the faulty key."""
    if kind == "extra_forbidden":
        keys = Criterion.model_fields if len(place) > 1 else [key for key in Rubric.model_fields if key != "text"]
        return f"is not a known key; expected one of: {', '.join(keys)}"
    return {
        "missing": "is missing; add it",
        "string_pattern_mismatch": "should be a name of letters, digits, spaces, - and _",
        "dict_type": "should be a mapping from each criterion's name to its settings",
        "model_type": "should be a mapping with weight, description, low, middle and high",
    }.get(kind, message.split(" ", 1)[-1])


def _line_number(node: Any, place: list[int | str]) -> int:
    """Return the line of the key at `place`, or of its nearest parent that exists."""
    line = 0
    for step in place:
        if not isinstance(node, CommentedMap) or step not in (node.lc.data or {}):
            break
        line = node.lc.key(step)[0]
        node = node[step]
    return line + 1


def rubric_names(store: Store | None) -> list[str]:
    """List the names of all rubrics, in files and in the database."""
    in_files = available_rubrics()
    in_database = rubrics.latest(store) if store else {}
    return list(dict.fromkeys([*in_files, *in_database]))


def rubric_of_edition(edition: Edition) -> Rubric:
    return parse_rubric(edition.text, Path(edition.name))


def find_rubric(name_or_path: str | Path, database: Store | Path | None) -> Rubric:
    """Return the rubric from a file, or else from the database, which is not opened unless it is needed."""
    if (path := _path_of(name_or_path)).is_file():
        try:
            return parse_rubric(read_text(path, MAX_RUBRIC_BYTES), path)
        except InputError as error:
            raise RubricError(str(error)) from None
    if isinstance(database, Path):
        with Store.reading(database) as store:
            return find_rubric(name_or_path, store)
    if database and (edition := rubrics.latest(database).get(str(name_or_path))):
        return rubric_of_edition(edition)
    names = ", ".join(rubric_names(database))
    raise RubricError(f"There is no rubric {name_or_path}; give a file's path or one of: {names}.")
