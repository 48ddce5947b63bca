"""Sums over the replies that count: each once, by its standing grade, without pasted text and case files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from bot.store.database import Store

_SUMS = "count({0}), total({0}), total({0} * {0})"


class Sums(NamedTuple):
    size: int = 0
    total: float = 0
    squares: float = 0

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        return cls(len(values), sum(values), sum(value * value for value in values))


class AgentSums(NamedTuple):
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
    """`checked` covers the replies whose facts were checked against a source."""

    sums: Sums
    setups: frozenset[int]
    hand_picked: int
    checked: Sums

    @property
    def unchecked(self) -> Sums:
        whole, part = self.sums, self.checked
        return Sums(whole.size - part.size, whole.total - part.total, whole.squares - part.squares)


@dataclass(frozen=True)
class Slice:
    setup_id: int
    origin: str
    channel: str
    sums: Sums
    critical: int


@dataclass(frozen=True)
class Setup:
    rubric: str
    rubric_version: str
    judge: str
    model: str
    judge_version: str
    criteria: list[str]
    server: str | None


def _values(store: Store, columns: str, scope: Scope, rest: str = "", **more: object) -> list[list[Any]]:
    sql = f"SELECT {columns} FROM counted_grades WHERE {scope.sql} {rest}"
    return [list(row.values()) for row in store.rows(sql, vars(scope) | more)]


def totals(store: Store, scope: Scope) -> Totals:
    both = ", ".join(_SUMS.format(score) for score in ("overall", "(CASE WHEN facts_checked THEN overall END)"))
    columns = f"{both}, group_concat(DISTINCT setup_id), total(origin = 'requested')"
    [[*sums, setups, hand_picked]] = _values(store, columns, scope)
    setup_ids = frozenset(map(int, setups.split(",") if setups else []))
    return Totals(Sums(*sums[:3]), setup_ids, int(hand_picked), Sums(*sums[3:]))


def slices(store: Store, scope: Scope) -> list[Slice]:
    columns = f"setup_id, origin, channel, {_SUMS.format('overall')}, sum(critical)"
    rows = _values(store, columns, scope, "GROUP BY 1, 2, 3")
    return [Slice(row[0], row[1], row[2], Sums(row[3], row[4], row[5]), row[6]) for row in rows]


def _path(criterion: str) -> str:
    return f'$."{criterion}"'


def _criterion_rows(
    store: Store, scope: Scope, names: Sequence[str], kept: str, lead: str, rest: str
) -> list[list[Any]]:
    """Each row is the `lead` columns, then three sums for each criterion."""
    picked = "".join(f", json_extract(scores, :path{n}) AS s{n}" for n in range(len(names)))
    added = "".join(f", {_SUMS.format(f's{n}')}" for n in range(len(names)))
    paths = {f"path{n}": _path(name) for n, name in enumerate(names)}
    # LIMIT keeps SQLite from inlining the subquery, and so from extracting each score four times.
    sql = f"SELECT {lead}{added} FROM (SELECT {kept}{picked} FROM counted_grades WHERE {scope.sql} LIMIT -1) {rest}"
    return [list(row.values()) for row in store.rows(sql, vars(scope) | paths)]


def _by_criterion(names: Sequence[str], values: list[Any]) -> dict[str, Sums]:
    return {name: Sums(*values[3 * n : 3 * n + 3]) for n, name in enumerate(names) if values[3 * n]}


def criterion_sums(store: Store, scope: Scope, names: Sequence[str]) -> dict[str, Sums]:
    if not names:
        return {}
    return _by_criterion(names, _criterion_rows(store, scope, names, "1", "count(*)", "")[0][1:])


def by_agent(store: Store, scope: Scope, names: Sequence[str]) -> dict[str, AgentSums]:
    lead = f"agent, sum(facts_checked), {_SUMS.format('overall')}"
    rows = _criterion_rows(store, scope, names, "agent, facts_checked, overall", lead, "GROUP BY agent")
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
    sql = f"""
        SELECT not_graded, count(*) AS replies FROM replies
        WHERE not_graded IS NOT NULL AND origin NOT IN ('pasted', 'file') AND {scope.sql}
        GROUP BY 1 ORDER BY 2 DESC, 1
    """
    return {row["not_graded"]: row["replies"] for row in store.rows(sql, vars(scope))}


def _grade_ids(store: Store, scope: Scope, rest: str, **more: object) -> list[int]:
    return [row[0] for row in _values(store, "grade_id", scope, rest, **more)]


def lowest_on(store: Store, scope: Scope, criterion: str, under: float, limit: int) -> list[int]:
    rest = "AND json_extract(scores, :path) < :under ORDER BY json_extract(scores, :path), counted_at DESC LIMIT :limit"
    return _grade_ids(store, scope, rest, path=_path(criterion), under=under, limit=limit)


def critical(store: Store, scope: Scope, limit: int) -> list[int]:
    return _grade_ids(store, scope, "AND critical ORDER BY counted_at DESC LIMIT :limit", limit=limit)


def best(store: Store, scope: Scope, at_least: float) -> list[int]:
    """A reply whose facts went unchecked may be wrong, so it is never the one to praise."""
    rest = "AND facts_checked AND NOT critical AND overall >= :least ORDER BY overall DESC LIMIT 1"
    return _grade_ids(store, scope, rest, least=at_least)


def latest(store: Store, scope: Scope, limit: int) -> list[int]:
    return _grade_ids(store, scope, "ORDER BY counted_at DESC LIMIT :limit", limit=limit)


def overall_scores(store: Store, scope: Scope) -> list[float]:
    return [row[0] for row in _values(store, "overall", scope, "ORDER BY counted_at")]


def count_under(store: Store, scope: Scope, criterion: str, under: float) -> int:
    rest = "AND json_extract(scores, :path) < :under"
    count: int = _values(store, "count(*)", scope, rest, path=_path(criterion), under=under)[0][0]
    return count
