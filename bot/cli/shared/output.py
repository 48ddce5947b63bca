"""Checks the file that `--output` names, and writes the input's rows with their grades, or the grades alone, to it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bot.core import wording
from bot.core.errors import InputError
from bot.core.grade import Grade
from bot.core.rubric import Rubric
from bot.core.task import Task
from bot.files.writing import WRITERS, CellValue, atomic_write

Results = Iterable[tuple[Task, Grade]]
_SUFFIXES = (".csv", ".xlsx", ".html", ".jsonl")


def check_output(output: Path, file: str) -> None:
    """Refuse an unusable `--output`. Call this before any grade is paid for."""
    if output.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--output should end in one of {', '.join(_SUFFIXES)}.")
    if output.resolve() == Path(file).resolve():
        raise InputError("--output is the input file; name another, so that the original is kept.")


def as_json(task: Task, grade: Grade) -> str:
    """Return a grade as one line of JSON, with the reply if the model drafted it."""
    drafted = {"reply": task.valid_case.reply} if task.drafted and task.valid_case else {}
    return json.dumps(grade.model_dump() | drafted, ensure_ascii=False)


def _cell(value: object) -> CellValue:
    """Convert a value from the input file to one that a table can hold."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return value if isinstance(value, float | int | None) else json.dumps(value, ensure_ascii=False)


def _rows(results: Results, columns: Sequence[str], rubric: Rubric, drafting: bool) -> Iterator[list[CellValue]]:
    for task, grade in results:
        row = [_cell(task.original.get(column)) for column in columns]
        if drafting:
            row.append(task.valid_case.reply if task.drafted and task.valid_case else None)
        row += [grade.status, grade.overall_score, ", ".join(grade.critical)]
        for result in map(grade.detailed_scores.get, rubric.criteria):
            row += [result.score, result.comment] if result else [None, None]
        yield [*row, grade.suggested_reply, grade.reason, wording.graded_with(grade)]


def write_rows(output: Path, results: Results, columns: Sequence[str], rubric: Rubric, *, drafting: bool) -> None:
    """Write the input's rows with their grades as CSV or XLSX, or the grades alone as JSON lines."""
    added = ["draft"] if drafting else []
    added += ["status", "overall_score", "critical"]
    added += [f"{name}_{part}" for name in rubric.criteria for part in ("score", "feedback")]
    added += ["suggested_reply", "reason", "graded_with"]
    header = [*columns, *(f"grade_{name}" if name in columns else name for name in added)]
    with atomic_write(output) as stream:
        if writer := WRITERS.get(output.suffix.lower()[1:]):
            writer(stream, header, _rows(results, columns, rubric, drafting))
        else:
            stream.writelines(as_json(*result).encode(errors="replace") + b"\n" for result in results)
