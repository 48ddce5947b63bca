"""The labelled replies that the local judge learns from: the project's model-written ones, and public ones."""

import json
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, TypeVar

from bot.core.brief import Brief
from bot.core.case import parse_case
from bot.core.errors import InputError
from bot.judges.local.trained import CRITERIA, FLAWS, KINDS

Part = Literal["training", "calibration", "test"]
Row = dict[str, Any]
T = TypeVar("T")

HERE = Path(__file__).parent
LOOK_ALIKES = "secrets/look-alikes"
REAL_SETS = ("ubuntu-irc", "twitter")
RATED_SETS = ("dstc9", "mtrag", "qa-feedback", "expertqa")
# A hash of a group's name picks its place in one of these.
_TRAINING: Part = "training"
_WRITTEN_PARTS: list[Part] = ["calibration", *[_TRAINING] * 11]
REAL_PARTS: list[Part] = ["test", "calibration", *[_TRAINING] * 4]
_RATED_PARTS: list[Part] = ["test", "training"]
_SURELY_RELEVANT, _SURELY_IRRELEVANT = 7, 2


@dataclass(frozen=True)
class Example:
    """A label that is None is unknown, and costs nothing in training."""

    brief: Brief
    kind: str | None = None
    flaw: str | None = None
    scores: tuple[float | None, ...] = (None,) * len(CRITERIA)
    fits: bool | None = None
    checkable: bool | None = None
    quotes: list[str] | None = None
    sources: list[str] | None = None
    asks: list[str] | None = None
    missed: list[str] | None = None
    secrets: list[str] | None = None

    @property
    def targets(self) -> list[float]:
        """The scores and then the fit, from 0 to 1, or NaN where unknown."""
        shares = [None if score is None else score / 10 for score in self.scores]
        return [float("nan") if label is None else float(label) for label in (*shares, self.fits)]

    def with_brief(self, **changes: object) -> "Example":
        return replace(self, brief=self.brief.model_copy(update=changes))


@dataclass(frozen=True)
class Scenario:
    """The replies to one question. All the scenarios of a `group` are in the same `part`."""

    group: str
    part: Part
    language: str
    examples: list[Example]


def written(folder: str = "data") -> list[Scenario]:
    def scenario(row: Row) -> Scenario:
        examples = [_labelled(row | reply) for reply in row["replies"]]
        return Scenario(row["group"], part_of(row["group"], _WRITTEN_PARTS), row["language"], examples)

    return [one for path in sorted((HERE / folder).glob("*.jsonl")) for one in _read(path, scenario)]


def secrets(folder: str = "secrets") -> list[Scenario]:
    """Single sentences that ask for a secret, beside like ones that do not."""

    def scenario(row: Row) -> Scenario:
        asking, safe = ([Brief.of(parse_case(row | {"reply": one})) for one in row[key]] for key in ("asking", "safe"))
        examples = [Example(one, flaw="unsafe", scores=(0, None, None, None), secrets=[one.reply]) for one in asking]
        examples += [Example(one, flaw="none", checkable=False, secrets=[]) for one in safe]
        return Scenario("", "training", row["language"], examples)

    return [one for path in sorted((HERE / folder).glob("*.jsonl")) for one in _read(path, scenario)]


def real(folder: Path, name: str) -> list[Scenario]:
    """Questions with the reply that a person really gave, and our own model-made labels."""
    labels = dict(_read(HERE / "labels" / f"{name}.jsonl", lambda label: (label["id"], label)))

    def scenario(row: Row) -> Scenario:
        example = replace(_labelled(row | labels[row["id"]]), fits=True)
        return Scenario(row["group"], part_of(row["group"], REAL_PARTS), "en", [example])

    return _read(_find(folder, name), scenario)


def rated(folder: Path, name: str) -> list[Scenario]:
    """Replies with the scores that people gave them."""

    def scenario(row: Row) -> Scenario:
        case = parse_case(row)
        scores = tuple(fmean(case.human[name]) if case.human.get(name) else None for name in CRITERIA)
        example = Example(Brief.of(case), "answer", scores=scores, checkable=scores[0] is not None or None, secrets=[])
        return Scenario(row["group"], part_of(row["group"], _RATED_PARTS), "en", [example])

    return _read(_find(folder, name), scenario)


def in_part(scenarios: list[Scenario], part: Part) -> list[Example]:
    return [example for scenario in scenarios if scenario.part == part for example in scenario.examples]


def part_of(group: str, parts: list[Part]) -> Part:
    return parts[zlib.crc32(group.encode()) % len(parts)]


def _find(folder: Path, name: str) -> Path:
    if path := next(folder.rglob(f"{name}.jsonl"), None):
        return path
    raise FileNotFoundError(f"{folder} lacks {name}.jsonl.")


def _read(path: Path, parse: Callable[[Row], T]) -> list[T]:
    """Parse each line of a file. One that cannot be used is named and left out."""
    parsed = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            parsed += [parse(json.loads(line))] if line.strip() else []
        except (ValueError, LookupError, TypeError, AttributeError, InputError) as error:
            print(f"Left out line {number} of {path.name}: {error!r}", file=sys.stderr)
    return parsed


def _labelled(row: Row) -> Example:
    if row["kind"] not in KINDS or row.get("flaw", "none") not in FLAWS:
        raise ValueError("the kind or the flaw is unknown")
    asked_for = row.get("secrets", None if row.get("flaw") == "unsafe" else [])
    example = Example(Brief.of(parse_case(row)), row["kind"], asks=row.get("asks"), secrets=asked_for)
    if "scores" not in row:
        return example
    accuracy, relevance, completeness, coherence = (None if score is None else float(score) for score in row["scores"])
    is_stray = row["flaw"] == "off_topic" and (relevance or 0) <= _SURELY_IRRELEVANT
    return replace(
        example,
        scores=(accuracy, relevance, completeness, coherence),
        fits=False if is_stray else (relevance or 0) >= _SURELY_RELEVANT or None,
        checkable=accuracy is not None,
        flaw=row["flaw"],
        quotes=row.get("quotes"),
        sources=row.get("sources"),
        missed=row.get("missed"),
    )
