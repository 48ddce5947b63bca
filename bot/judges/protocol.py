"""What the grader needs of a judge."""

from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

from bot.core.brief import Brief
from bot.core.reading import Line, Reading
from bot.core.rubric import Rubric
from bot.core.verdict import Verdict


@runtime_checkable
class Judge(Protocol):
    """Scores cases, and is safe to call from several threads.

    `version` changes whenever the same brief could get another verdict.
    """

    name: str
    model: str
    version: str

    def assess(self, brief: Brief, rubric: Rubric) -> Verdict:
        """Return a score, or a reason for giving none, for every criterion. Raises JudgeError rather than guess."""


@runtime_checkable
class BatchJudge(Judge, Protocol):
    """A judge that runs on this machine, where cases go faster together than on threads."""

    def load(self) -> None:
        """Load the models now, so that the first grade does not wait."""

    def assess_many(self, briefs: Sequence[Brief], rubric: Rubric) -> list[Verdict]: ...


@runtime_checkable
class ServerJudge(Judge, Protocol):
    """A judge that asks a model server, and reads a brief's lessons. `server` is safe to show."""

    server: str

    def server_needs(self, known: Iterable[str] = ()) -> set[str]:
        """Add the `known` needs to what the judge has learned of the server's dialect, and return them all."""


@runtime_checkable
class ReadingJudge(Judge, Protocol):
    """A judge that can also read a whole conversation."""

    def read(self, lines: Sequence[Line], risks: Sequence[str]) -> Reading:
        """Return its issues, with every number and quotation checked. Raises JudgeError rather than guess."""


class Drafter(Protocol):
    """Has a model write the reply to a case."""

    version: str

    def draft(self, brief: Brief) -> Verdict:
        """Return a verdict with nothing but a suggested reply, so that it can be stored and reused like any other."""
