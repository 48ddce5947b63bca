"""Sums and lists of scores for reports.

Each reply counts once, by its final scores. Pasted text and case files do not count.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from bot.store.database import Store

_SUMS = "count({0}), total({0}), total({0} * {0})"


class Sums(NamedTuple):
    """The count, sum and sum of squares of some scores, which give their mean and variance."""

    size: int = 0
    total: float = 0
    squares: float = 0

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        return cls(len(values), sum(values), sum(value * value for value in values))


class AgentSums(NamedTuple):
    """One agent's sums. `checked` is the number of their replies whose facts were checked."""

    overall: Sums
    criteria: dict[str, Sums]
    checked: int


@dataclass(frozen=True)
class Scope:
    """A stretch of time, for everyone or for one agent."""

    start: float
    end: float
    agent: str | None = None

    @property
    def sql(self) -> str:
        return "counted_at >= :start AND counted_at < :end" + (" AND agent = :agent" if self.agent else "")


@dataclass(frozen=True)
class Totals:
    """The sums of the overall scores in a scope.

    `hand_picked` counts the requested grades. `checked` covers the replies whose facts were checked against a source.
    """

    sums: Sums
    setups: frozenset[int]
    hand_picked: int
    checked: Sums
    scope: Scope

    @property
    def unchecked(self) -> Sums:
        whole, part = self.sums, self.checked
        return Sums(whole.size - part.size, whole.total - part.total, whole.squares - part.squares)


@dataclass(frozen=True)
class Slice:
    """The sums for one combination of setup, origin and channel."""

    setup_id: int
    origin: str
    channel: str
    sums: Sums
    critical: int


@dataclass(frozen=True)
class Setup:
    """A rubric version with a judge. Scores are comparable only within one setup."""

    rubric: str
    rubric_version: str
    judge: str
    model: str
    judge_version: str
    criteria: list[str]
    server: str | None


def _select(store: Store, columns: str, scope: Scope, clauses: str = "", **parameters: object) -> list[list[Any]]:
    sql = f"SELECT {columns} FROM counted_grades WHERE {scope.sql} {clauses}"
    return [list(row.values()) for row in store.rows(sql, vars(scope) | parameters)]


def totals(store: Store, scope: Scope) -> Totals:
    both = ", ".join(_SUMS.format(score) for score in ("overall", "(CASE WHEN facts_checked THEN overall END)"))
    columns = f"{both}, group_concat(DISTINCT setup_id), total(origin = 'requested')"
    [[*sums, setups, hand_picked]] = _select(store, columns, scope)
    setup_ids = frozenset(map(int, setups.split(",") if setups else []))
    return Totals(Sums(*sums[:3]), setup_ids, int(hand_picked), Sums(*sums[3:]), scope)


def slices(store: Store, scope: Scope) -> list[Slice]:
    columns = f"setup_id, origin, source, {_SUMS.format('overall')}, sum(critical)"
    rows = _select(store, columns, scope, "GROUP BY 1, 2, 3")
    return [Slice(row[0], row[1], row[2], Sums(row[3], row[4], row[5]), row[6]) for row in rows]


def _json_path(criterion: str) -> str:
    return f'$."{criterion}"'


def _criterion_rows(
    store: Store, scope: Scope, names: Sequence[str], inner_columns: str, leading_columns: str, clauses: str
) -> list[list[Any]]:
    """Return rows of the `leading_columns`, then three sums for each criterion.

    `inner_columns` are the columns of counted_grades that `leading_columns` and `clauses` use.
    """
    scores = "".join(f", json_extract(scores, :path{n}) AS s{n}" for n in range(len(names)))
    sums = "".join(f", {_SUMS.format(f's{n}')}" for n in range(len(names)))
    paths = {f"path{n}": _json_path(name) for n, name in enumerate(names)}
    # LIMIT keeps SQLite from inlining the subquery, and so from extracting each score four times.
    inner = f"SELECT {inner_columns}{scores} FROM counted_grades WHERE {scope.sql} LIMIT -1"
    sql = f"SELECT {leading_columns}{sums} FROM ({inner}) {clauses}"
    return [list(row.values()) for row in store.rows(sql, vars(scope) | paths)]


def _by_criterion(names: Sequence[str], values: list[Any]) -> dict[str, Sums]:
    return {name: Sums(*values[3 * n : 3 * n + 3]) for n, name in enumerate(names) if values[3 * n]}


def criterion_sums(store: Store, scope: Scope, names: Sequence[str]) -> dict[str, Sums]:
    if not names:
        return {}
    return _by_criterion(names, _criterion_rows(store, scope, names, "1", "count(*)", "")[0][1:])


def by_agent(store: Store, scope: Scope, names: Sequence[str]) -> dict[str, AgentSums]:
    columns = f"agent, sum(facts_checked), {_SUMS.format('overall')}"
    rows = _criterion_rows(store, scope, names, "agent, facts_checked, overall", columns, "GROUP BY agent")
    return {row[0]: AgentSums(Sums(*row[2:5]), _by_criterion(names, row[5:]), row[1]) for row in rows if row[0]}


def setups(store: Store, ids: frozenset[int]) -> dict[int, Setup]:
    rows = store.rows(
        """
        SELECT s.id, b.name, s.rubric_version, s.judge, s.model, s.server, s.judge_version, b.definition
        FROM setups s JOIN rubrics b ON b.version = s.rubric_version
        WHERE s.id IN (SELECT value FROM json_each(?)) ORDER BY s.id
        """,
        [json.dumps(list(ids))],
    )
    return {
        row["id"]: Setup(
            row["name"],
            row["rubric_version"],
            row["judge"],
            row["model"],
            row["judge_version"],
            list(json.loads(row["definition"])["criteria"]),
            row["server"],
        )
        for row in rows
    }


def not_graded(store: Store, scope: Scope) -> dict[str, int]:
    """Count the replies that got no score, by cause."""
    sql = f"""
        SELECT not_graded, count(*) AS replies FROM replies
        WHERE not_graded IS NOT NULL AND origin NOT IN ('pasted', 'file') AND {scope.sql}
        GROUP BY 1 ORDER BY 2 DESC, 1
    """
    return {row["not_graded"]: row["replies"] for row in store.rows(sql, vars(scope))}


def _grade_ids(store: Store, scope: Scope, clauses: str, **parameters: object) -> list[int]:
    return [row[0] for row in _select(store, "grade_id", scope, clauses, **parameters)]


def lowest_on(store: Store, scope: Scope, criterion: str, under: float, limit: int) -> list[int]:
    """Return the ids of the grades that scored lowest on a criterion, among those below `under`."""
    clauses = (
        "AND json_extract(scores, :path) < :under ORDER BY json_extract(scores, :path), counted_at DESC LIMIT :limit"
    )
    return _grade_ids(store, scope, clauses, path=_json_path(criterion), under=under, limit=limit)


def critical(store: Store, scope: Scope, limit: int) -> list[int]:
    """Return the ids of the latest critical grades."""
    return _grade_ids(store, scope, "AND critical ORDER BY counted_at DESC LIMIT :limit", limit=limit)


def best(store: Store, scope: Scope, at_least: float) -> list[int]:
    """Return the best grade's id, in a list of one or none.

    A reply with unchecked facts may be wrong, so is left out.
    """
    clauses = "AND facts_checked AND NOT critical AND overall >= :least ORDER BY overall DESC LIMIT 1"
    return _grade_ids(store, scope, clauses, least=at_least)


def latest(store: Store, scope: Scope, limit: int) -> list[int]:
    return _grade_ids(store, scope, "ORDER BY counted_at DESC LIMIT :limit", limit=limit)


def overall_scores(store: Store, scope: Scope) -> list[float]:
    return [row[0] for row in _select(store, "overall", scope, "ORDER BY counted_at")]


def count_under(store: Store, scope: Scope, criterion: str, under: float) -> int:
    clauses = "AND json_extract(scores, :path) < :under"
    count: int = _select(store, "count(*)", scope, clauses, path=_json_path(criterion), under=under)[0][0]
    return count
